use crate::support::*;

#[test]
fn a_watched_folder_is_mirrored_and_explains_itself() {
    let sandbox = Sandbox::with(&[
        ("in/a.csv", PEOPLE),
        ("p.yaml", &folder_pipeline("on_delete: propagate", "transform/redact")),
    ]);
    let service = sandbox.serve("run p.yaml");
    sandbox.write("in/<b>.csv", format!("{PEOPLE}{PLANTED}\n"));
    sandbox.write("in/unfinished.csv.part", PEOPLE);
    let has = |metric: &str| service.ask("GET /metrics").contains(&format!("\nscrubline_{metric}\n"));
    wait_until(|| {
        has("objects_total{connector=\"c\",outcome=\"failed\",reason=\"malformed\"} 1")
            && has("findings_total{connector=\"c\",entity=\"email_address\"} 2")
    });
    assert_eq!((sandbox.list("out"), sandbox.read("out/a.csv")), (vec!["out/a.csv".into()], REDACTED.into()));

    let page = service.ask("GET /");
    assert!(
        page.contains("&lt;b&gt;.csv") && page.contains("the row has 1 field") && !page.contains(PLANTED),
        "{page}"
    );
    for (request, status) in
        [("GET /healthz", 200), ("GET /readyz", 200), ("GET /other", 404), ("POST /", 405), ("?", 400)]
    {
        assert!(service.ask(request).starts_with(&format!("HTTP/1.1 {status}")), "{request}");
    }
    std::fs::remove_file(sandbox.path("in/a.csv")).unwrap();
    wait_until(|| sandbox.list("out").is_empty());
    assert_eq!(service.stop(), Some(0));
}

#[test]
fn a_queue_that_does_not_answer_is_not_ready() {
    let pipeline = folder_pipeline("", "passthrough")
        .replace("local, config: {path: in, settle_ms: 0}", "sqs, config: {endpoint: 'http://127.0.0.1:9/0/q'}");
    let sandbox = Sandbox::with(&[("p.yaml", &pipeline)]);
    assert!(sandbox.serve("run p.yaml").ask("GET /readyz").starts_with("HTTP/1.1 503"));
    assert!(sandbox.run("doctor p.yaml").ends(1, "failed checks: 1").stdout.contains("fix: check the endpoint"));
}

#[test]
fn batches_are_partitioned_verified_and_not_repeated_at_a_restart() {
    let sink =
        "mode: batch, folder: 'dt=%F', row_time_column: at, time_zone: Asia/Tokyo, emit_verification_manifest: true";
    let sandbox = Sandbox::with(&[
        ("in/a.csv", "at,email\n2024-03-09T16:00:00Z,planted@corp.test\nsoon,x@corp.test\n"),
        ("in/b.jsonl", "{\"at\":1710000000,\"other\":1}\n"),
        ("in/cut.jsonl", "{\"at\":1710000000,\"lost\":1}\n{\"at\":"),
        ("p.yaml", &folder_pipeline(sink, "transform/redact")),
    ]);
    sandbox.run("run p.yaml --once").ends(1, "2 written");
    sandbox.run("run p.yaml --once").ends(1, "0 written, 2 skipped");
    sandbox.run("backfill p.yaml").ends(2, "--force");
    let day = sandbox.list("out/dt=2024-03-10");
    let rows: String = day.iter().map(|file| sandbox.read(file)).collect();
    assert!(rows.lines().count() == 2 && rows.contains("<EMAIL_ADDRESS>") && rows.contains("other"), "{rows}");

    sandbox.run("verify p.yaml").ends(0, "0 with problems");
    sandbox.write(&day[0], "changed");
    std::fs::remove_file(sandbox.path(&sandbox.list("out/dt=unknown")[0])).unwrap();
    sandbox.write("out/stray.jsonl", "{}");
    let problems = sandbox.run("verify p.yaml").ends(1, "3 with problems").stdout;
    assert!(["changed", "missing", "unlisted"].iter().all(|kind| problems.contains(kind)), "{problems}");
}

#[test]
fn stdin_feeds_a_batch_and_a_stamp_never_takes_a_column_of_the_data() {
    let pipeline = folder_pipeline("mode: batch, format: csv, timestamp: seen", "transform/redact")
        .replace("local, config: {path: in, settle_ms: 0}", "stdin");
    let sandbox = Sandbox::with(&[("p.yaml", &pipeline)]);
    sandbox.run_on("run p.yaml", "{\"seen\":1}\n").ends(1, "`seen` is in the input already");
    sandbox.run_on("run p.yaml", PEOPLE).ends(0, "2 records");
    let [only] = &sandbox.list("out")[..] else { panic!("expected one object") };
    assert!(sandbox.read(only).starts_with("id,email,plan,seen\n007,<EMAIL_ADDRESS>,pro,20"));
}

#[test]
fn a_pipeline_may_come_from_stdin_and_a_disabled_sink_writes_nothing() {
    let (sandbox, pipeline) = (Sandbox::with(&[("in/a.csv", PEOPLE)]), folder_pipeline("", "transform/redact"));
    sandbox.run_on("run - --once", &pipeline.replace("name: out,", "name: out, enabled: false,")).ends(0, "0 written");
    sandbox.run_on("run - --once", &pipeline).ends(0, "1 written");
}

#[test]
fn inputs_whose_copies_would_share_a_key_never_overwrite_each_other() {
    let sandbox = Sandbox::with(&[
        ("in/Ann@corp.test/a.csv", PEOPLE),
        ("in/ann@corp.test/a.csv", PEOPLE),
        ("p.yaml", &folder_pipeline("", "transform/redact")),
    ]);
    sandbox.run("backfill p.yaml").ends(1, "spells the same personal data in another way");
    sandbox.run("backfill p.yaml").ends(1, "0 written, 1 skipped");

    let shared_sink = "{version: 1, sinks: [{name: out, type: local, config: {path: out}}],
        sources: [{name: a, type: local, config: {path: a}}, {name: b, type: local, config: {path: b}}],
        connectors: [{name: a, source: a, sink: out, model: passthrough}, {name: b, source: b, sink: out, model: passthrough}]}";
    let sandbox = Sandbox::with(&[("a/x.csv", PEOPLE), ("b/x.csv", REDACTED), ("p.yaml", shared_sink)]);
    sandbox.run("backfill p.yaml --connector a").ends(0, "1 written");
    sandbox.run("backfill p.yaml --connector b").ends(1, "taken by an object of the source `a`");
    assert_eq!(sandbox.read("out/x.csv"), PEOPLE);
}

#[test]
fn a_record_that_fits_no_object_fails_only_its_own_input() {
    let members: Vec<_> = (0..100_001).map(|key| format!("\"{key}\":0")).collect();
    let sandbox = Sandbox::with(&[
        ("in/a.csv", PEOPLE),
        ("in/wide.jsonl", &format!("{{{}}}\n", members.join(","))),
        ("p.yaml", &folder_pipeline("mode: batch, format: csv", "passthrough")),
    ]);
    sandbox.run("run p.yaml --once").ends(1, "1 written, 0 skipped, 1 failed").ends(1, "max_columns");
}
