//! The docs and examples say what the binary does.

use crate::support::*;

fn page(name: &str) -> String {
    std::fs::read_to_string(project(name)).unwrap()
}

#[test]
fn every_worked_example_passes_and_every_action_has_one() {
    let (reference, sandbox) = (page("docs/policies.md"), Sandbox::with(&[]));
    let policies: Vec<_> = reference
        .split("```")
        .filter_map(|block| block.strip_prefix("yaml\n"))
        .filter(|block| block.starts_with("version: 1"))
        .collect();
    for policy in &policies {
        sandbox.write("p.yaml", policy);
        sandbox.run("test p.yaml").ok();
    }
    let schema: serde_json::Value = serde_json::from_str(&sandbox.run("schema policy").ok()).unwrap();
    for action in schema["$defs"]["ActionName"]["oneOf"]
        .as_array()
        .unwrap()
        .iter()
        .map(|action| action["const"].as_str().unwrap())
    {
        assert!(
            policies.iter().any(|policy| policy.replace('"', "").contains(&format!("action: {action}"))),
            "{action}"
        );
    }
}

#[test]
fn example_and_built_in_policies_pass_their_cases() {
    let sandbox = Sandbox::with(&[]);
    sandbox.run("test passthrough transform/redact transform/hipaa transform/gdpr transform/pci").ok();
    let examples = std::fs::read_dir(project("pipelines/policies")).unwrap().map(|entry| entry.unwrap().path());
    Ran::of(sandbox.command("test").args(examples.filter(|path| path.extension().unwrap() == "yaml")))
        .ends(0, "0 wrong");
}

#[test]
fn the_table_of_entities_is_current() {
    assert!(
        page("docs/entities.md").contains(&Sandbox::with(&[]).run("entities --markdown").ok()),
        "paste `scrubline entities --markdown` into it"
    );
}
