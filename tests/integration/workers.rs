//! Outside workers, as real processes and as a real server on loopback.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use crate::support::*;

/// A worker that runs `body` on each request `r`, and then sends `r` back.
fn sandbox(body: &str, settings: &str) -> Sandbox {
    let script = format!(
        "import json, os, subprocess, sys, time\nfor line in sys.stdin:\n    r = json.loads(line)\n    {body}\n    print(json.dumps(r), flush=True)\n"
    );
    let worker = format!("{{command: [python3, worker.py], {settings}}}");
    let policy = format!("{{detectors: [{worker}], rules: [{{entities: [colour], action: redact}}]}}");
    Sandbox::with(&[("a.csv", PEOPLE), ("worker.py", &script), ("worker.yaml", &worker), ("policy.yaml", &policy)])
}

#[test]
fn a_transformer_changes_and_drops_records_in_every_format_and_in_order() {
    let sandbox = sandbox(
        "r['records'] = [None if x['id'] == '5' else {**x, 'plan': x['plan'].upper()} for x in r['records']]",
        "batch_records: 7, concurrency: 3",
    );
    let rows = |plan: &str| {
        (0..100)
            .filter(|&id| id != 5 || plan == "pro")
            .map(|id| format!("{id},<EMAIL_ADDRESS>,{plan}\n"))
            .collect::<String>()
    };
    sandbox.write("b.csv", format!("id,email,plan\n{}", rows("pro").replace("<EMAIL_ADDRESS>", PLANTED)));
    for format in ["csv", "json", "jsonl", "parquet"] {
        sandbox.run(&format!("transform b.csv -o in.{format} --model passthrough")).ok();
        let output = sandbox
            .run(&format!("transform in.{format} --format csv --model transform/redact --model worker.yaml"))
            .ok();
        assert_eq!(output, format!("id,email,plan\n{}", rows("PRO")), "{format}");
    }
}

#[test]
fn what_a_worker_leaves_alone_keeps_its_bytes_and_fields_limits_what_it_sees() {
    let input = "{\"n\" : 1.10, \"e\":\"é\", \"user\": {\"note\": \"x\", \"secret\": 1}}\n";
    assert_eq!(sandbox("pass", "").run_on("transform - --model worker.yaml", input).ok(), input);
    let output =
        sandbox("r['records'][0]['user']['note'] = json.dumps(r['records'][0]).replace('\"', '')", "fields: [note]")
            .run_on("transform - --model worker.yaml", input)
            .ok();
    assert_eq!(output, input.replace("\"x\"", "\"{user: {note: x}}\""));
}

#[test]
fn a_detector_finds_and_the_policy_acts() {
    let body = "r['findings'] = [[{'entity': 'colour', 'start': t.find('teal'), 'end': t.find('teal') + 4, 'score': 0.9}] * ('teal' in t) for t in r['texts']]";
    let sandbox = sandbox(body, "");
    sandbox.write("b.csv", "id,note\n1,🎉 teal for planted@corp.test\n");
    sandbox.run("transform b.csv -o b.parquet --model passthrough").ok();
    for input in ["b.csv", "b.parquet"] {
        let output =
            sandbox.run(&format!("transform {input} --format csv --model policy.yaml")).ends(0, "2 changes").stdout;
        assert_eq!(output, "id,note\n1,🎉 <COLOUR> for <EMAIL_ADDRESS>\n");
    }
}

#[test]
fn each_way_in_which_a_process_fails_writes_nothing_and_is_named() {
    for (body, model, cause) in [
        ("sys.exit(line)", "worker", "ended (exit status: 1)"),
        ("r = {'id': r['id'], 'error': line}", "worker", "reported an error"),
        ("r['id'] += 1", "worker", "wrong id"),
        ("r['records'].pop()", "worker", "wrong count"),
        ("print('debug', line)", "worker", "not one JSON object"),
        ("r['pad'] = 'x' * 99999", "worker", "max_reply_bytes"),
        ("r['records'][0]['new'] = 1", "worker", "added or renamed a field"),
        (
            "r['findings'] = [[{'entity': 'colour', 'start': 0, 'end': 999}] for t in r['texts']]",
            "policy",
            "out of range",
        ),
    ] {
        let sandbox = sandbox(body, "max_reply_bytes: 1000");
        let ran = sandbox.run(&format!("transform a.csv -o out/a.csv --model {model}.yaml")).ends(1, cause);
        assert!(ran.stderr.contains("worker `python3 worker.py`") && sandbox.list("out").is_empty(), "{ran:?}");
    }
}

#[test]
fn a_worker_that_hangs_is_ended_with_its_children() {
    let sandbox = sandbox(
        "open('child', 'w').write(str(subprocess.Popen(['sleep', '600']).pid)); time.sleep(600)",
        "timeout_secs: 3",
    );
    sandbox.run("transform a.csv --model worker.yaml").ends(1, "did not answer within 3 s");
    let state = || {
        std::process::Command::new("sh")
            .args(["-c", "cat /proc/$0/stat", &sandbox.read("child")])
            .output()
            .unwrap()
            .stdout
    };
    wait_until(|| !String::from_utf8(state()).unwrap().contains("(sleep) S"));
}

#[test]
fn a_process_gets_neither_the_key_nor_aws_variables_unless_they_are_passed() {
    let sandbox = sandbox(
        "r['records'][0]['plan'] = ' '.join(n for n in os.environ if n.startswith(('AWS_', 'SCRUBLINE_KEY')))",
        "env: {AWS_REGION: '${AWS_REGION}'}",
    );
    assert_eq!(sandbox.run("transform a.csv --model worker.yaml").ok(), PEOPLE.replace("pro", "AWS_REGION"));
}

/// Answers each request with the next of these heads, and with the request's own body, and after them
/// hangs up. Gives the heads that it got.
fn serve(heads: &'static [&'static str]) -> (Sandbox, mpsc::Receiver<String>) {
    let mut heads = heads.iter();
    let (url, requests) = listen(move |_, body| {
        Some(heads.next().map_or(String::new(), |head| response(head, &body.replace("pro", "PRO"))))
    });
    let worker = format!(
        "{{http: '{url}/x', headers: {{authorization: '${{SCRUBLINE_KEY}}'}}, max_retries: 1, timeout_secs: 5}}"
    );
    (Sandbox::with(&[("a.csv", PEOPLE), ("worker.yaml", &worker)]), requests)
}

#[test]
fn a_service_gets_its_headers_and_is_tried_again_when_it_says() {
    let ((sandbox, requests), started) = (serve(&["429 Wait\r\nretry-after: 1", "200 OK"]), Instant::now());
    assert_eq!(sandbox.run("transform a.csv --model worker.yaml").ok(), PEOPLE.replace("pro", "PRO"));
    assert!(
        started.elapsed() >= Duration::from_secs(1)
            && requests.recv().unwrap().contains(&format!("authorization: {KEY}"))
    );
}

#[test]
fn each_way_in_which_a_service_fails_is_named() {
    let failures: [(&[&str], _); 4] = [
        (&["307 Moved\r\nlocation: /other", "200 OK"], "redirect"),
        (&["500 Oops", "503 Oops", "200 OK"], "status 503"),
        (&["400 No", "200 OK"], "status 400"),
        (&[], "could not be reached"),
    ];
    for (heads, cause) in failures {
        assert_eq!(serve(heads).0.run("transform a.csv --model worker.yaml").ends(1, cause).stdout, "");
    }
    Sandbox::with(&[("worker.yaml", "http: http://worker.invalid/")])
        .run("validate worker.yaml")
        .ends(2, "allow_plain_http");
}

#[test]
fn the_library_runs_a_pipeline_with_a_registered_detector() {
    struct FirstByte;

    impl scrubline::Detector for FirstByte {
        fn detect(&self, texts: &[String]) -> Result<Vec<Vec<scrubline::Finding>>, scrubline::WorkerError> {
            Ok(vec![vec![scrubline::Finding { entity: "unheard_of".into(), range: 0..2, score: 1.0 }]; texts.len()])
        }
    }

    let sandbox = Sandbox::with(&[
        ("in/a.log", "é and more"),
        ("p.yaml", &folder_pipeline("", "{detectors: [{registered: first}]}")),
    ]);
    let scrubline = scrubline::Scrubline::new(scrubline::Key::new(KEY).unwrap()).with_detector("first", FirstByte);
    assert_eq!(scrubline.run_once(sandbox.path("p.yaml").to_str().unwrap()).unwrap().written(), 1);
    assert_eq!(sandbox.read("out/a.log"), "<PERSONAL_DATA> and more");
}
