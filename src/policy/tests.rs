use crate::format::Format;
use crate::testing::{Trial, compile, plan};

#[test]
fn otherwise_decides_what_no_rule_covers() {
    let input = "id,ssn,note\n1,512-40-8837,ask ann@example.com\n";
    let trial =
        |otherwise| Trial::new(&format!("{{rules: [{{fields: [ssn], action: mask}}], otherwise: {otherwise}}}"));
    assert_eq!(trial("redact").text("a.csv", input), "id,ssn,note\n1,***-**-****,ask <EMAIL_ADDRESS>\n");
    assert_eq!(trial("keep").text("a.csv", input), "id,ssn,note\n1,***-**-****,ask ann@example.com\n");
    assert_eq!(trial("drop").text("a.csv", input), "ssn\n***-**-****\n");
    assert!(trial("fail").error("a.csv", input).contains("field `note` holds email_address"));
}

#[test]
fn a_rule_means_the_same_in_every_format() {
    let policy = "
        rules:
          - {when: {plan: test}, action: drop_record}
          - {fields: [secret], action: drop}
          - {fields: [Code], when: {plan: pro}, action: hash, length: 8}
          - {fields: [code], action: expr, expr: 'this | upper ~ row.plan'}
          - {fields: [note], action: keep}
          - {entities: [email_address], action: 'null'}";
    let csv = "plan,code,secret,note,email\npro,a,s,x@y.co,a@b.co\ntest,b,s,n,c@d.co\nfree,c,s,n,e@f.co\n";
    let trial = Trial::new(policy).into_format(Format::JsonLines);
    let expected = trial.text("a.csv", csv);
    assert!(expected.ends_with("\"note\":\"x@y.co\",\"email\":null}\n{\"plan\":\"free\",\"code\":\"Cfree\",\"note\":\"n\",\"email\":null}\n"), "{expected}");
    for format in [Format::Json, Format::JsonLines, Format::Parquet] {
        let input = Trial::new("passthrough").into_format(format).bytes("a.csv", csv);
        assert_eq!(trial.text(&format!("a{}", format.suffix()), input), expected, "{format:?}");
    }
}

#[test]
fn a_missing_required_field_or_a_failing_expression_fails_the_object() {
    let required = Trial::new("{rules: [{fields: [ssn], required: true, action: hash}]}");
    assert!(required.error("a.csv", "id,plan\n1,x\n").contains("`ssn` is required"));
    assert!(required.error("a.jsonl", "{\"id\":1}\n").contains("`ssn` is required"));
    let message = Trial::new("{rules: [{fields: [a], action: expr, expr: 'row.missing ~ this'}]}")
        .error("a.jsonl", "{\"a\":\"secret\"}");
    assert!(message.contains("expression for field `a`") && !message.contains("secret"), "{message}");
}

#[test]
fn mistakes_are_reported_with_their_place_and_a_suggestion() {
    for (rule, expected) in [
        (
            "{entities: [emial_address], action: redact}",
            "p.yaml:2:15: unknown entity `emial_address`; did you mean `email_address`?",
        ),
        ("{fields: [a], action: hsah}", "p.yaml:2:25: unknown value `hsah`; did you mean `hash`?"),
        ("{fields: [a], action: mask, keep_lst: 1}", "did you mean `keep_last`?"),
        ("{fields: [a], action: hash, with: x}", "`hash` does not take `with`"),
        ("{field_patterns: ['(a'], action: hash}", "invalid regex"),
        ("{fields: [a], action: expr, expr: 'ths | upper'}", "did you mean `this`?"),
        (
            "{fields: [a], action: keep}\n- {fields: [b.a], action: hash}",
            "p.yaml:3:3: warning: this rule can never match",
        ),
    ] {
        let (_, problems) = compile(&format!("rules:\n- {rule}"));
        assert!(problems.contains(expected), "{problems}");
    }
}

#[test]
fn the_fingerprint_follows_rules_but_not_layout() {
    let fingerprint = |policy| plan(policy).fingerprint;
    assert_eq!(
        fingerprint("{rules: [{fields: [a], action: hash}]}"),
        fingerprint("# note\nrules:\n  - action: hash\n    fields: a")
    );
    assert_ne!(
        fingerprint("{rules: [{fields: [a], action: hash}]}"),
        fingerprint("{rules: [{fields: [a], action: hash, length: 9}]}")
    );
}

#[test]
fn personal_data_in_an_objects_key_becomes_a_token() {
    let scrubbed = Trial::new("transform/default").policy.scrub_key("in/2024-03-09/ann@example.com/415-555-0132.csv");
    assert!(
        scrubbed.starts_with("in/2024-03-09/")
            && scrubbed.ends_with(".csv")
            && !scrubbed.contains("ann")
            && !scrubbed.contains("555"),
        "{scrubbed}"
    );
    assert_eq!(Trial::new("passthrough").policy.scrub_key("ann@example.com.csv"), "ann@example.com.csv");
}

fn gretel(rules: &str, predictors: &str) -> String {
    format!(
        "schema_version: 1.0\nmodels:\n- transforms:\n    data_source: _\n    policies:\n    - name: p\n      rules:\n{rules}\n{predictors}"
    )
}

#[test]
fn a_gretel_policy_runs_as_gretel_describes() {
    let rules = r#"
      - {conditions: {value_label: [email_address, acme/*]}, transforms: [{type: redact_with_char}]}
      - {conditions: {field_name: [Contact]}, transforms: [{type: passthrough}]}
      - {conditions: {field_name_regex: ['(?i)age$']}, transforms: [{type: numbershift, attrs: {min: 10, max: 10}}]}
      - {conditions: {field_name: [income]}, transforms: [{type: numberbucket, attrs: {min: 0, max: 100, nearest: 30}}]}
      - {conditions: {field_name: [seen]}, transforms: [{type: dateshift, attrs: {min: 2, max: 2, formats: '%Y-%m-%d'}}]}
      - {conditions: {field_name: [user]}, transforms: [{type: hash, attrs: {secret: secret, length: 8}}]}
      - {conditions: {field_label: [us_social_security_number]}, transforms: [{type: drop}]}"#;
    let predictors =
        r"label_predictors: {namespace: acme, regex: {badge: {patterns: [{score: low, regex: 'B\-\d{,3}'}]}}}";
    let input = "contact,Age,mileage,income,seen,user,ssn,note\na@b.co,43,7,65,2024-01-31,alice,512-40-8837,c@d.co has B-12\na@b.co,old,7,500,never,alice,512-40-8838,fine\n";
    let expected = "contact,Age,mileage,income,seen,user,note\na@b.co,53,7,60,2024-02-02,4360c67b,X@X.XX has X-XX\na@b.co,<AGE>,7,90,<REDACTED>,4360c67b,fine\n";
    assert_eq!(Trial::new(&gretel(rules, predictors)).text("a.csv", input), expected);
}

#[test]
fn what_gretel_files_cannot_have_is_refused_at_its_line() {
    let rule = |conditions: &str, transform: &str| {
        gretel(&format!("      - conditions: {conditions}\n        transforms: [{transform}]"), "")
    };
    for (policy, line, expected) in [
        (rule("{field_name: a}", "{type: fake, attrs: {method: job}}"), 9, "Faker method `job`"),
        (rule("{field_name: a}", "{type: hash, attrs: {lenght: 3}}"), 9, "did you mean `length`?"),
        (rule("{field_name: a}", "{type: hash, attrs: {length: 99}}"), 9, "from 1 to 64"),
        (rule("{field_name_regex: 'a(?!b)'}", "{type: drop}"), 8, "look-around"),
        (rule("{value_label: emial_address}", "{type: drop}"), 8, "did you mean `email_address`?"),
        ("schema_version: 1.0\nmodels:\n- transform_v2: {steps: []}".into(), 3, "Transform v2"),
    ] {
        let (plan, problems) = compile(&policy);
        assert!(
            plan.is_none() && problems.starts_with(&format!("p.yaml:{line}:")) && problems.contains(expected),
            "{problems}"
        );
    }
}

#[test]
fn every_gretel_label_and_blueprint_is_known() {
    let all = gretel("      - {conditions: {value_label: '*'}, transforms: [{type: fake}, {type: hash}]}", "");
    for policy in super::gretel::BLUEPRINTS.iter().map(|(name, _)| *name).chain([all.as_str()]) {
        assert_eq!(compile(policy).1, "");
    }
}
