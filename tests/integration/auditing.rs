use serde_json::{Value, json};

use crate::support::*;

#[test]
fn findings_count_code_points() {
    let sandbox = Sandbox::with(&[("a.jsonl", "{}\n{\"user\":{\"note\":\"🎉 \\u00e9 planted@corp.test\"}}\n")]);
    let finding: Value = serde_json::from_str(&sandbox.run("scan a.jsonl --findings").ok()).unwrap();
    assert_eq!(
        finding,
        json!({"record": 1, "field": "user.note", "entity": "email_address", "start": 4, "end": 21, "score": 1.0})
    );
}

#[test]
fn scan_gates_a_build_and_never_counts_an_unread_file_as_clean() {
    let sandbox =
        Sandbox::with(&[("a.csv", PEOPLE), ("clean/a.csv", "id,plan\n1,pro\n"), ("mixed/a.png", "GIF89a\0\0")]);
    sandbox.run("scan a.csv --fail-on-findings").ends(3, "2 findings");
    sandbox.run("scan clean --fail-on-findings").ends(0, "0 findings");
    sandbox.run("scan mixed --fail-on-findings").ends(1, "1 failed");
}

#[test]
fn a_suggested_policy_runs_and_keeps_json_within_a_string() {
    let sandbox = Sandbox::with(&[(
        "a.jsonl",
        &json!({"phone": "415-555-0132", "details": json!({"email": PLANTED, "n": 1}).to_string()}).to_string(),
    )]);
    sandbox.write("p.yaml", sandbox.run("scan a.jsonl --suggest").ok());
    let output = sandbox.run("transform a.jsonl --model p.yaml").ok();
    assert!(!output.contains(PLANTED) && !output.contains("555-0132") && output.contains("\\\"n\\\":1"), "{output}");
}

#[test]
fn no_report_holds_a_value_and_names_stay_text() {
    let input = json!({PLANTED: {"<script>": PLANTED}, "ssn": "512-40-8837"}).to_string();
    let policy = "{rules: [{fields: [ssn], action: keep}, {name: idle, fields: [absent], action: drop}]}";
    let sandbox = Sandbox::with(&[("in/planted@corp.test.json", &input), ("p.yaml", policy)]);
    sandbox.run("transform in -o out --model p.yaml --report report.json").ok();
    let printed = ["scan in --html scan.html", "scan in --json", "scan in --findings", "scan in --suggest"]
        .map(|scan| sandbox.run(scan).ok());
    for text in printed
        .into_iter()
        .chain(["report.json", "scan.html"].map(|file| sandbox.read(file)))
        .chain(sandbox.list("out"))
    {
        assert!(!text.contains("corp.test") && !text.contains("8837"), "{text}");
    }
    assert!(sandbox.read("scan.html").contains("&lt;script&gt;"));
    let report = &serde_json::from_str::<Value>(&sandbox.read("report.json")).unwrap()["objects"][0];
    assert_eq!(
        (&report["unmatched_rules"], &report["kept_personal_fields"]),
        (&json!(["idle"]), &json!({"ssn": "us_social_security_number"}))
    );
}

#[test]
fn preview_shows_both_sides_and_no_control_character() {
    let sandbox = Sandbox::with(&[("a.csv", "email,note\nplanted@corp.test,\u{1b}[2J\n")]);
    let shown = sandbox.run("preview a.csv --model transform/redact").ok();
    assert!(
        shown.contains(PLANTED)
            && shown.contains("<EMAIL_ADDRESS>")
            && shown.contains("rule 1")
            && !shown.contains('\u{1b}'),
        "{shown}"
    );
}

#[test]
fn rescan_finds_a_value_that_survives_elsewhere_in_its_record() {
    let leaky = "{rules: [{fields: [email], action: hash}], otherwise: keep}";
    let sandbox = Sandbox::with(&[("in/a.csv", "email,note\nplanted@corp.test,see planted@corp.test\n")]);
    for (model, code) in [(leaky, 1), ("transform/default", 0)] {
        sandbox.write("p.yaml", folder_pipeline("", model));
        sandbox.run("backfill p.yaml").ok();
        assert!(!sandbox.run("verify p.yaml --rescan").ends(code, "with problems").stdout.contains(PLANTED));
    }
}

#[test]
fn risk_counts_groups() {
    let sandbox = Sandbox::with(&[("a.csv", "zip,sex,illness\n1,f,a\n1,f,b\n1,m,a\n1,m,a\n2,m,c\n")]);
    let risk: Value =
        serde_json::from_str(&sandbox.run("risk a.csv --quasi zip,sex --sensitive illness --json").ok()).unwrap();
    assert_eq!(
        [&risk["k"], &risk["l"], &risk["groups"], &risk["without"][0]["column"]],
        [&json!(1), &json!(1), &json!(3), &json!("zip")]
    );
    sandbox.run("risk a.csv --quasi sex --min-k 2").ok();
    sandbox.run("risk a.csv --quasi sex --min-k 3").ends(3, "below 3");
}
