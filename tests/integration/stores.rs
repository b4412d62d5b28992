//! What the emulators never do, from a scripted store on loopback.

use crate::support::*;

const MISSING: &str = "404 Not Found";

/// From the folder `in`, which holds one file, to a bucket at `url`.
fn writing_to(url: &str) -> Sandbox {
    let sink = format!("type: s3, config: {{bucket: out, endpoint: '{url}', region: eu-north-1");
    let pipeline = folder_pipeline("", "transform/redact").replace("type: local, config: {path: out", &sink);
    Sandbox::with(&[("in/a.csv", PEOPLE), ("p.yaml", &pipeline)])
}

#[test]
fn a_broken_download_resumes_at_its_byte_and_only_from_the_same_version() {
    const CUT: usize = 20;
    for later_version in ["one", "two"] {
        let (url, requests) = listen(move |head, _| {
            Some(if head.contains("range: bytes=") {
                let range = format!("content-range: bytes {CUT}-{}/{}", PEOPLE.len() - 1, PEOPLE.len());
                response(&format!("206 Partial Content\r\netag: \"{later_version}\"\r\n{range}"), &PEOPLE[CUT..])
            } else {
                response("200 OK\r\netag: \"one\"", PEOPLE).replace(&PEOPLE[CUT..], "")
            })
        });
        let sandbox = Sandbox::with(&[]);
        let ran =
            Ran::of(sandbox.command("transform s3://in/a.csv --model transform/redact").env("AWS_ENDPOINT_URL", url));
        let (code, output) = if later_version == "one" { (0, REDACTED) } else { (1, "") };
        assert_eq!(ran.ends(code, "").stdout, output);
        let resumes =
            |head: String| head.contains(&format!("range: bytes={CUT}-")) && head.contains("if-match: \"one\"");
        assert!(requests.try_iter().any(resumes));
    }
}

#[test]
fn a_role_that_may_only_write_is_enough_and_a_sink_signs_for_its_own_region() {
    let (url, requests) = listen(|head, body| {
        let is_the_write = head.starts_with("PUT /out/a.csv") && body.contains(REDACTED);
        Some(response(if is_the_write { "200 OK" } else { "403 Forbidden" }, ""))
    });
    writing_to(&url).run("run p.yaml --once").ends(0, "1 written");
    assert!(requests.try_iter().last().unwrap().contains("/eu-north-1/s3/"));
}

#[test]
fn a_store_without_conditional_writes_gets_plain_ones() {
    let (url, requests) = listen(|head, _| {
        let status = match () {
            () if head.starts_with("HEAD") => MISSING,
            () if head.contains("if-none-match: *") => "501 Not Implemented",
            () => "200 OK",
        };
        Some(response(status, ""))
    });
    writing_to(&url).run("run p.yaml --once").ends(0, "1 written");
    let writes: Vec<_> = requests.try_iter().filter(|head| head.starts_with("PUT")).collect();
    assert_eq!(writes.iter().map(|head| head.contains("if-none-match: *")).collect::<Vec<_>>(), [true, false]);
}

#[test]
fn a_second_signal_does_not_wait_for_a_stalled_upload() {
    let (url, requests) = listen(|head, _| head.starts_with("HEAD").then(|| response(MISSING, "")));
    let sandbox = writing_to(&url);
    let service = sandbox.serve("run p.yaml --grace-secs 600");
    requests.iter().find(|head| head.starts_with("PUT")).unwrap();
    service.terminate();
    wait_until(|| service.ask("GET /readyz").contains("503"));
    assert_eq!(service.stop(), Some(128 + 15));
}
