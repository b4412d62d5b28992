use std::fmt::Write;

use serde_json::{Value, json};

use crate::codec::Codec;
use crate::format::{Format, OnBadRecord};
use crate::testing::{MATCHES_NOTHING, Trial, random_text};

const SCAN: &str = "{rules: [{entities: [email_address, phone_number], action: redact}], otherwise: keep}";
const CELL_PARTS: &[&str] = &["a", "é", ",", "\"", "\n", "\r\n", " ", "\\", "007", " ann@example.com ", " drop-me "];

fn random_csv(random: &mut fastrand::Rng) -> Vec<u8> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(["id", "notes", "email"]).unwrap();
    for id in 0..random.usize(..40) {
        writer
            .write_record([id.to_string(), random_text(random, CELL_PARTS, 6), format!("user{id}@example.com")])
            .unwrap();
    }
    writer.into_inner().unwrap()
}

fn random_records(random: &mut fastrand::Rng) -> Vec<Value> {
    let record = |id| json!({"id": id, "notes": random_text(random, CELL_PARTS, 6), "tags": [{"x": random_text(random, CELL_PARTS, 3)}]});
    (0..30).map(record).collect()
}

fn as_lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

fn random_inputs(random: &mut fastrand::Rng) -> [(&'static str, Vec<u8>); 6] {
    let records = random_records(random);
    [
        ("a.csv", random_csv(random)),
        ("a.jsonl", as_lines(&records).into()),
        ("a.json", format!("{:#}", json!(records)).into()),
        ("a.json", json!({"Records": records}).to_string().into()),
        ("a.json", records.iter().map(|record| format!("{record:#}")).collect::<String>().into()),
        ("a.log", random_text(random, CELL_PARTS, 200).into()),
    ]
}

#[test]
fn any_chunk_size_and_thread_count_give_the_same_bytes() {
    let mut trial = Trial::new(
        "{rules: [{when: {notes: {matches: drop-me}}, action: drop_record}, {fields: [id], action: drop}, {entities: [email_address], action: hash}], otherwise: keep}",
    );
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..15 {
        for (name, input) in random_inputs(&mut random) {
            (trial.chunk_bytes, trial.threads) = (1 << 20, 1);
            let expected = trial.run(name, &input).unwrap();
            assert!(name != "a.jsonl" || expected.1.changes > 0);
            for chunk_bytes in [1, 7, random.usize(8..300)] {
                (trial.chunk_bytes, trial.threads) = (chunk_bytes, random.usize(1..5));
                assert_eq!(trial.run(name, &input).unwrap(), expected, "{name} in chunks of {chunk_bytes}");
            }
        }
    }
}

#[test]
fn what_no_rule_touches_is_copied_byte_for_byte() {
    let (mut trial, mut random) = (Trial::new(MATCHES_NOTHING), fastrand::Rng::with_seed(2));
    for (name, input) in (0..20).flat_map(|_| random_inputs(&mut random)).collect::<Vec<_>>() {
        trial.chunk_bytes = random.usize(1..500);
        assert_eq!(trial.bytes(name, &input), input, "{name}");
    }
    let odd = "{ \"a\" : 1.10,\"n\":123456789012345678901234567890, \"e\":\"\\u00e9 ann\\u0040example.com\\/\" }\r\n";
    assert_eq!(Trial::new(SCAN).text("a.jsonl", odd), odd.replace("ann\\u0040example.com", "<EMAIL_ADDRESS>"));
}

#[test]
fn damaged_input_fails_or_passes_but_never_panics_or_leaks() {
    let (mut trial, mut random) = (Trial::new(SCAN), fastrand::Rng::with_seed(3));
    let parquet =
        Trial::new("passthrough").into_format(Format::Parquet).bytes("a.jsonl", as_lines(&random_records(&mut random)));
    for _ in 0..100 {
        for (name, mut input) in random_inputs(&mut random)
            .into_iter()
            .chain([("a.parquet", parquet.clone())])
            .filter(|(_, input)| !input.is_empty())
        {
            let at = random.usize(..input.len());
            match random.u8(..3) {
                0 => input.truncate(at),
                1 => input[at] = *random.choice(b"\"\\,[]{}\n\xff\0").unwrap(),
                _ => input.insert(at, *random.choice(b"\"\\,[]{}\n").unwrap()),
            }
            trial.chunk_bytes = random.usize(1..2000);
            match trial.run(name, &input) {
                Ok((output, _)) => assert!(
                    name == "a.parquet" || !String::from_utf8_lossy(&output).contains(" ann@example.com "),
                    "{name}"
                ),
                Err(fault) => assert!(
                    !fault.to_string().contains("example.com") && !fault.to_string().contains("internal error"),
                    "{name}: {fault}"
                ),
            }
        }
    }
}

#[test]
fn csv_as_people_save_it_gives_the_same_records() {
    let trial = Trial::new("transform/redact").into_format(Format::JsonLines);
    let clean = "id,email,plan\n007,ann@example.com,pro\n008,bob@example.com,free\n";
    let expected = "{\"id\":\"007\",\"email\":\"<EMAIL_ADDRESS>\",\"plan\":\"pro\"}\n{\"id\":\"008\",\"email\":\"<EMAIL_ADDRESS>\",\"plan\":\"free\"}\n";
    let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let saved = [
        clean.into(),
        clean.replace(',', ";"),
        clean.replace(',', "\t"),
        clean.replace(',', "|"),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace('\n', "\n\n"),
        clean.replace(',', " , "),
        clean.trim_end().into(),
        format!("\u{feff}{clean}"),
        format!("sep=;\n{}", clean.replace(',', ";")),
        format!("Customer export\nCreated: 2024-01-01\n\n{clean}"),
        format!("Customer export,,\n{clean},,\n"),
        format!("{clean}\nTotal: 2\n"),
    ];
    for input in saved.map(String::into_bytes).into_iter().chain([utf16]) {
        assert_eq!(trial.text("A.CSV", &input), expected, "{}", String::from_utf8_lossy(&input));
    }
}

#[test]
fn personal_data_is_found_in_odd_places() {
    let trial = Trial::new("transform/redact");
    for (name, input) in [
        ("a.csv", "Export for ann@example.com\n\nid,plan\n1,pro\n"),
        ("a.csv", "1,ann@example.com\n2,bob@example.com\n"),
        ("a.csv", "id,details\n1,\"{\"\"to\"\":\"\"ann\\u0040example.com\"\"}\"\n"),
        ("a.json", r#"{"ann@example.com": 1, "bob@example.com": 2}"#),
        ("a.json", r#"{"a": "x", "a": "ann@example.com"}"#),
        ("a.json", r#"{"q": "to=ann%40example.com&x=1"}"#),
        ("a.json", r#"{"card": 4242424242424242}"#),
        ("a.json", "[4242424242424242,null,4242424242424242]"),
        ("a.json", r#"{"dob": {"$date": "4242-03-09"}}"#),
        ("a.csv", "username,password\nadmin,password\nzork,example\n"),
        ("a.csv", "password,Red,Green\nexample,Red,\nexample2,,Green\n"),
        ("a.csv", "Export,2024\nid,password\n1,example\n"),
        ("a.txt", "id\tlast_name\tpassword\tHow satisfied are you?\n1\tBlip\texample\tvery\n"),
        ("a.log", "-----BEGIN RSA PRIVATE KEY-----\r\nMIIEowIBAAKCAQEAexample\r\nQWERTYabcdefgh424242\r\n"),
        ("a.log", "-----BEGIN PRIVATE KEY-----\nexample4242\n-----END PRIVATE KEY-----\n"),
    ] {
        let output = trial.text(name, input);
        assert!(!output.contains("example") && !output.contains("4242"), "{output}");
    }
    let renamed: Value =
        serde_json::from_str(&trial.text("a.json", r#"{"ann@example.com": 1, "bob@example.com": 2}"#)).unwrap();
    assert_eq!(renamed.as_object().unwrap().len(), 2);
}

#[test]
fn only_the_personal_part_of_a_line_or_note_changes() {
    let trial = Trial::new("transform/redact");
    for (name, input) in [
        ("a.log", "started 3 workers in 20 ms\nretry 2 of 5 for ann@example.com\n"),
        ("a.log", "\u{1b}[1;31mann@example.com\u{1b}[0m\n"),
        ("a.csv", "id,ratio\n1,0.094351589317074\n"),
        ("a.csv", "a,b,c,d,e\n1,2,3,4,5\n\nBy,ann@example.com,today\n"),
    ] {
        assert_eq!(trial.text(name, input), input.replace("ann@example.com", "<EMAIL_ADDRESS>"));
    }
}

#[test]
fn bad_input_is_named_with_its_place() {
    let mut trial = Trial::new(SCAN);
    let cut = Codec::Gzip.compress(b"a,b\n1,2\n").unwrap();
    for (name, input, expected) in [
        ("a.csv", &b"id,email\n1,a@b.co\n2\n3,c@d.co\n"[..], "record 2 (line 3): the row has 1 field,"),
        ("a.csv", b"id,email\n1,\"a@b.co\n", "never closed"),
        ("a.csv", b"id,name\n1,Ren\xe9\n", "`encoding`"),
        ("a.jsonl", b"{\"a\":1}\n{\"a\":", "record 2"),
        ("a.csv.gz", &cut[..cut.len() - 3], "gzip stream is cut short"),
        ("a.csv", b"%PDF-1.7\n", "PDF"),
        ("a.parquet", b"PAR1....", "Parquet"),
        ("a.json", &[[b'['; 600], [b']'; 600]].concat(), "max_depth"),
        ("a.csv", b"id,name,n\n1,a,2\n\n2,b\n", "the row has 2 fields"),
        ("a.csv", b"code,name,n\r\r\na,b,2\r\r\nc,d,3\r\r\ne,f", "the row has 2 fields"),
        ("a.tsv", b"id\tnote\tpin\n1\t\"5 inch\t1234\n2\tsays\"\t5678\n", "never closed"),
    ] {
        let message = trial.error(name, input);
        assert!(message.contains(expected), "{message}");
    }
    trial.options.on_bad_record = OnBadRecord::Skip;
    let (output, counts) = trial.run("a.csv", "id,plan\n1,x\n2\n3,y\n").unwrap();
    assert_eq!((&output[..], counts.bad_records), (&b"id,plan\n1,x\n3,y\n"[..], 1));
    trial.options.limits.max_record_bytes = 1000;
    assert!(trial.error("a.log", "x".repeat(2000)).contains("max_record_bytes"));
}

#[test]
fn empty_and_header_only_inputs_succeed() {
    let trial = Trial::new("transform/default");
    for (name, input) in
        [("a.csv", ""), ("a.csv.gz", ""), ("a.json", ""), ("a.parquet", ""), ("a.csv", "id,email\n"), ("a.json", "[]")]
    {
        assert_eq!(trial.text(name, input), input);
    }
}

#[test]
fn conversions_drop_round_and_retype_nothing() {
    let through = |format: Format, input: &str| {
        let converted = Trial::new("passthrough").into_format(format).bytes("a.jsonl", input);
        Trial::new("passthrough").into_format(Format::JsonLines).text(&format!("a{}", format.suffix()), converted)
    };
    let mut input = "{\"zip\":\"007\",\"n\":9007199254740993,\"tags\":[\"a\"]}\n".repeat(2000);
    input.push_str("{\"zip\":\"008\",\"n\":1,\"tags\":[],\"late\":true}\n");
    assert_eq!(through(Format::Json, &input), input);
    assert_eq!(through(Format::Parquet, &input), input.replace("[\"a\"]}", "[\"a\"],\"late\":null}"));
    assert_eq!(
        Trial::new("passthrough").into_format(Format::Csv).text("a.jsonl", "{\"a\":\"=1+1\",\"b\":-2}\n"),
        "a,b\n'=1+1,-2\n"
    );
}

#[test]
fn parquet_gets_the_same_results_as_json_and_keeps_no_original() {
    let policy = "{rules: [{fields: [email], action: hash}, {fields: [plan], action: replace, with: X}, {fields: [tags], action: mask}, {entities: [phone_number], action: redact}], otherwise: keep}";
    let mut lines = String::new();
    for id in 0..3000 {
        let email = if id % 7 == 0 { json!(null) } else { json!(format!("user{}@example.com", id % 1100)) };
        let (plan, note) = (["secret-a", "secret-b", ""][id % 3], format!("call 415-555-{:04}", id % 50));
        writeln!(
            lines,
            "{}",
            json!({"id": id, "email": email, "plan": plan, "tags": vec!["secret"; id % 3], "note": note})
        )
        .unwrap();
    }
    let mut writer = Trial::new("passthrough").into_format(Format::Parquet);
    writer.shape.parquet = crate::format::convert::ParquetOptions {
        codec: Some(crate::format::convert::ParquetCodec::None),
        row_group_rows: Some(1000),
    };
    let (output, counts) = Trial { threads: 3, chunk_bytes: 100, ..Trial::new(policy) }
        .run("a.parquet", writer.bytes("a.jsonl", &lines))
        .unwrap();
    assert!(
        ["example.com", "secret", "415-555"]
            .iter()
            .all(|original| !String::from_utf8_lossy(&output).contains(original))
    );
    let (expected, expected_counts) = Trial::new(policy).run("a.jsonl", &lines).unwrap();
    assert_eq!(Trial::new("passthrough").into_format(Format::JsonLines).bytes("a.parquet", output), expected);
    assert_eq!(counts.changes, expected_counts.changes);
}

#[test]
fn hashes_land_in_their_own_cells_when_rows_are_dropped_after_them() {
    let rules = "{rules: [{fields: [email], action: hash}, {fields: [id], action: hash, seed: s, length: 9}, {entities: [phone_number], action: drop_record}]}";
    let rows = (0..100)
        .map(|id| format!("{id},user{id}@example.com,{}\n", if id % 7 == 0 { "call 415-555-0132" } else { "fine" }));
    let input = format!("id,email,note\n{}", rows.collect::<String>());
    let as_lines = |policy, csv: &[u8]| Trial::new(policy).into_format(Format::JsonLines).text("a.csv", csv);
    assert_eq!(as_lines("passthrough", &Trial::new(rules).bytes("a.csv", &input)), as_lines(rules, input.as_bytes()));
}

#[test]
fn a_span_that_takes_a_cells_second_quote_leaves_none_open() {
    let trial = Trial::new(r#"{custom_entities: [{name: x, patterns: ['Bob" \w+']}]}"#);
    assert_eq!(trial.text("a.csv", "id,note\n1,\"Bob\" zork\n2,b\n"), "id,note\n1,\"\"\"<X>\"\n2,b\n");
}

#[test]
fn a_remembered_result_is_the_same_as_a_fresh_one() {
    let trial = Trial::new("transform/default");
    let rows = ["Maria,ask ann@example.com or 415-555-0132", "Jos\u{e9},fine", "Maria,bob@example.com"];
    let table = |repeats| {
        trial.text("a.csv", format!("first_name,remark\n{}", format!("{}\n", rows.join("\n")).repeat(repeats)))
    };
    assert_eq!(table(100), format!("first_name,remark\n{}", table(1).split_once('\n').unwrap().1.repeat(100)));
}

#[test]
fn one_address_gets_one_pseudonym_everywhere() {
    let parquet =
        Trial::new("passthrough").into_format(Format::Parquet).bytes("a.jsonl", "{\"contact\":\"ann@corp.test\"}\n");
    for policy in ["transform/default", "transform/hash"] {
        let trial = Trial::new(policy).into_format(Format::JsonLines);
        let first: Value = serde_json::from_str(&trial.text("a.csv", "id,email\n1,ann@corp.test\n")).unwrap();
        let pseudonym = first["email"].as_str().unwrap();
        assert_ne!(pseudonym, "ann@corp.test");
        for (name, input) in [
            ("a.json", &br#"{"a":[{"b":"Ann@Corp.test"}]}"#[..]),
            ("a.txt", b"Write to ann@corp.test."),
            ("a.parquet", &parquet),
        ] {
            assert!(trial.text(name, input).contains(pseudonym), "{name} under {policy}");
        }
    }
}
