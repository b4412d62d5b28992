//! Parquet that another implementation writes and reads.

use std::process::Command;

use crate::support::*;

const POLICY: &str = "{rules: [{fields: [email], action: hash}, {fields: [card], action: hash}, {fields: [plan], action: replace, with: X}, {fields: [blob], action: keep}]}";

#[test]
#[ignore = "needs pyarrow; run scripts/test"]
fn pyarrow_reads_back_the_same_schema_and_finds_no_original() {
    let sandbox = Sandbox::with(&[("p.yaml", POLICY)]);
    let python = |step| {
        let mut command = Command::new(std::env::var("SCRUBLINE_TEST_PYTHON").unwrap());
        Ran::of(command.arg(project("tests/integration/parquet_files.py")).arg(step).arg(sandbox.path(""))).ok()
    };
    python("write");
    sandbox.run("transform in -o out --model p.yaml").ok();
    assert_eq!(python("check").trim(), format!("{} files", sandbox.list("in").len()));
    sandbox.run("transform in -o refused").ends(1, "field `blob` holds bytes that are not text");
}
