use crate::support::*;

#[test]
fn transform_reads_files_folders_and_stdin_and_the_name_picks_the_format() {
    let sandbox = Sandbox::with(&[("in/a.csv", PEOPLE), ("in/deep/b.log", PLANTED)]);
    assert_eq!(sandbox.run("transform in/a.csv --model transform/redact").ok(), REDACTED);
    assert_eq!(sandbox.run_on("transform - --model transform/redact", PEOPLE).ok(), REDACTED);
    sandbox.run("transform in -o out --model transform/redact").ends(0, "2 written");
    assert_eq!(sandbox.read("out/deep/b.log"), "<EMAIL_ADDRESS>");
    for name in ["a.jsonl.gz", "a.json.zst", "a.parquet", "a.tsv"] {
        sandbox.run(&format!("transform in/a.csv -o {name} --model transform/redact")).ok();
        assert_eq!(sandbox.run(&format!("transform {name} --format csv --model passthrough")).ok(), REDACTED, "{name}");
    }
}

#[test]
fn a_bad_file_writes_nothing_and_holds_up_no_other() {
    let sandbox = Sandbox::with(&[("in/a.csv", PEOPLE), ("in/bad.csv", &format!("{PEOPLE}9,{PLANTED}\n"))]);
    sandbox.run("transform in -o out").ends(1, "record 3 (line 4)");
    assert_eq!(sandbox.list("out"), ["out/a.csv"]);
    assert_eq!(sandbox.run("transform in/bad.csv").ends(1, "1 failed").stdout, "");
}

#[test]
fn keys_are_demanded_where_they_matter() {
    let sandbox = Sandbox::with(&[
        ("in/a.csv", PEOPLE),
        ("p.yaml", &folder_pipeline("", "transform/default")),
        ("key", &format!("{KEY}\n")),
    ]);
    let without_key = |arguments| Ran::of(sandbox.command(arguments).env_remove("SCRUBLINE_KEY"));
    without_key("run p.yaml --once").ends(2, "keygen");
    let (one_off, keyed) = (
        without_key("transform in/a.csv").ends(0, "one-off random key").stdout,
        sandbox.run("transform in/a.csv").ok(),
    );
    assert_ne!(one_off, keyed);
    assert_eq!(
        Ran::of(sandbox.command("transform in/a.csv").env_remove("SCRUBLINE_KEY").env("SCRUBLINE_KEY_FILE", "key"))
            .ok(),
        keyed
    );
    assert_eq!(sandbox.run("keygen").ok().trim().len(), 64);
}

#[test]
fn reveal_undoes_encrypt_and_fpe_under_the_right_key_only() {
    let input = format!("card,note\n4111-1111-1111-1111,ask {PLANTED} now\n");
    let policy = "{rules: [{fields: [card], action: fpe}, {entities: [email_address], action: encrypt}]}";
    let sandbox = Sandbox::with(&[("a.csv", &input), ("p.yaml", policy)]);
    sandbox.run("transform a.csv -o b.csv --model p.yaml").ok();
    assert!(!sandbox.read("b.csv").contains(PLANTED) && !sandbox.read("b.csv").contains("1111-1111"));
    assert_eq!(sandbox.run("reveal b.csv --model p.yaml").ok(), input);
    Ran::of(sandbox.command("reveal b.csv --model p.yaml").env("SCRUBLINE_KEY", KEY.to_uppercase()))
        .ends(1, "this key did not make");
}

#[test]
fn validate_refuses_each_bad_pipeline_with_its_reason() {
    let sandbox = Sandbox::with(&[]);
    let batch = |settings| folder_pipeline(&format!("mode: batch, {settings}"), "passthrough");
    for (pipeline, reason) in [
        (folder_pipeline("formt: csv", "passthrough"), "p.yaml:3:54: unknown key `formt`; did you mean `format`?"),
        (folder_pipeline("", "transform/defualt"), "did you mean `transform/default`?"),
        (folder_pipeline("", "60f1c2d3e4a5b6c7d8e9f0a1"), "Gretel hosted"),
        (folder_pipeline("", "passthrough").replace("path: out", "path: in/out"), "its own"),
        (folder_pipeline("", "passthrough").replace("path: out", "path: '${NOT_SET}'"), "NOT_SET is not set"),
        (
            folder_pipeline("", "passthrough").replace("local, config: {path: out", "s3, config: {bucket: ''"),
            "`bucket` is empty",
        ),
        (folder_pipeline("format: parquet, compression: gzip", "passthrough"), "parquet_compression"),
        (
            folder_pipeline("emit_verification_manifest: true, integrity_enabled: false", "passthrough"),
            "integrity_enabled",
        ),
        (batch("max_batch_bytes: 100, max_object_bytes: 10"), "max_object_bytes"),
        (batch("time_zone: Mars/Olympus"), "zone"),
        (batch("max_batch_age_ms: 50000000"), "lease"),
        (batch("on_delete: propagate"), "append-only"),
    ] {
        sandbox.write("p.yaml", pipeline);
        sandbox.run("validate p.yaml").ends(2, reason);
    }
}

#[test]
fn a_converted_gretel_policy_gives_the_same_bytes_and_kept_columns_are_named() {
    let policy = "schema_version: '1.0'\nmodels:\n- transforms:\n    policies:\n    - rules:\n      - conditions: {field_label: [email_address], field_name: ['$${x}']}\n        transforms: [{type: fake, attrs: {seed: 7}}, {type: hash}]\n";
    let sandbox = Sandbox::with(&[
        ("a.csv", "email,ssn\nplanted@corp.test,512-40-8837\n"),
        ("g.yml", policy),
        ("closed.yaml", "{extends: g.yml, otherwise: redact}"),
    ]);
    let original = sandbox.run("transform a.csv --model g.yml").ends(0, "ssn (us_social_security_number)").stdout;
    assert!(!original.contains(PLANTED) && original.contains("512-40-8837"));
    sandbox.write("ours.yaml", sandbox.run("convert g.yml").ok());
    assert_eq!(sandbox.run("transform a.csv --model ours.yaml").ok(), original);
    assert_eq!(
        sandbox.run("transform a.csv --model closed.yaml").ok(),
        original.replace("512-40-8837", "<US_SOCIAL_SECURITY_NUMBER>")
    );
}

#[test]
fn init_gives_a_pipeline_that_runs() {
    let sandbox = Sandbox::with(&[("in/a.csv", PEOPLE)]);
    sandbox.run("init").ok();
    sandbox.run("test policy.yaml").ok();
    sandbox.run("doctor pipeline.yaml").ok();
    sandbox.run("backfill pipeline.yaml").ends(0, "1 written");
    assert!(!sandbox.read("out/a.csv").contains(PLANTED));
    assert!(
        sandbox.run("schema").ok().contains("keep_last") && sandbox.run("completions bash").ok().contains("backfill")
    );
}

#[test]
fn test_reports_a_wrong_case_with_its_line() {
    let sandbox = Sandbox::with(&[(
        "p.yaml",
        "rules: [{fields: [a], action: mask}]\ntests:\n- {input: {a: x}, output: {a: x}}\n",
    )]);
    assert!(sandbox.run("test p.yaml").ends(1, "1 wrong").stdout.starts_with("p.yaml:3:3"));
}
