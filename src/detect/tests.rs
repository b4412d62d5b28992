use super::*;
use crate::format::Format;
use crate::testing::{Trial, random_text};

fn find(text: &str, wanted: EntitySet) -> Vec<Finding> {
    let mut found = Vec::new();
    Detector::default().find(
        text,
        &Search::new(wanted, EntitySet::default(), DEFAULT_MIN_SCORE, Header::default()),
        &mut found,
    );
    found
}

/// The text with each finding in brackets.
fn marked(text: &str) -> String {
    let (mut found, mut marked) = (Vec::new(), text.to_owned());
    Detector::default().find(text, &PERSONAL, &mut found);
    for finding in found.iter().rev() {
        marked.insert(finding.range.end, '»');
        marked.insert(finding.range.start, '«');
    }
    marked
}

/// What comes before an entity's example, the example, and what comes after.
fn example(entity: Entity) -> [&'static str; 3] {
    let (before, rest) = entity.spec().example.split_once('[').unwrap();
    let (value, after) = rest.rsplit_once(']').unwrap();
    [before, value, after]
}

/// Whether a rule on the entity alone changes exactly the value. An example of the form `label: value` may be a field.
fn is_redacted(entity: Entity, [before, value, after]: [&str; 3]) -> bool {
    let trial = Trial::new(&format!(
        "{{rules: [{{entities: [{}], action: replace, with: '#'}}], otherwise: keep}}",
        entity.spec().name
    ));
    let as_field =
        |name: &str| trial.text("a.jsonl", serde_json::json!({name: value}).to_string()).ends_with(":\"#\"}");
    trial.text("a.log", [before, value, after].concat()) == [before, "#", after].concat()
        || before.strip_suffix(": ").is_some_and(as_field)
}

#[test]
fn every_entity_is_found_in_its_example() {
    let missed: Vec<_> = Entity::built_in()
        .filter(|&(entity, _)| !is_redacted(entity, example(entity)))
        .map(|(_, spec)| spec.name)
        .collect();
    assert_eq!(missed, [""; 0]);
    assert!(Entity::built_in().count() >= 100);
}

#[test]
fn no_entity_is_found_in_a_near_miss() {
    // A code without its cue is an order number. What has a form of its own is cut down to a stub.
    let near_misses = |entity: Entity| {
        let [before, value, after] = example(entity);
        let stub = [before, &value[..value.floor_char_boundary(2)], after].concat();
        match entity.kind() {
            Kind::Code | Kind::Digits | Kind::Card | Kind::Ssn | Kind::Postcode => format!("order {value}"),
            Kind::FullName | Kind::GivenName | Kind::FamilyName | Kind::Other | Kind::Coordinate => {
                format!("The {} is not known.", entity.spec().name)
            }
            _ => stub,
        }
    };
    let is_found = |entity: Entity| {
        find(&near_misses(entity), [entity].into_iter().collect()).iter().any(|finding| finding.entity == entity)
    };
    let found: Vec<_> = Entity::built_in().filter(|&(entity, _)| is_found(entity)).map(|(_, spec)| spec.name).collect();
    assert_eq!(found, [""; 0]);
}

#[test]
fn check_digits_hold_for_the_examples_and_catch_a_slip() {
    let with_check =
        Entity::built_in().filter(|(_, spec)| spec.format.as_ref().is_some_and(|format| format.check_characters.1 > 0));
    let is_wrong = |&(entity, _): &(Entity, _)| {
        let code: Vec<_> = crate::base::entity::compact(example(entity)[1]).collect();
        let slips = (0..code.len()).filter(|&at| code[at].is_ascii_digit()).map(|at| {
            let mut slip = code.clone();
            slip[at] = b'0' + (slip[at] - b'0' + 1) % 10;
            slip
        });
        !entity.is_valid(&code) || 2 * slips.clone().filter(|slip| entity.is_valid(slip)).count() > slips.count()
    };
    assert_eq!(with_check.filter(is_wrong).map(|(_, spec)| spec.name).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn findings_have_the_right_edges() {
    let cases = [
        "SSN «512408837», card «2223 0031 2200 3222» and «4111111111111111»",
        "«ann@xn--bcher-kva.example» «bob@example.com»",
        "メール«ann@example.com»です 🎉 «415-555-0132»",
        "IBAN «DE89 3704 0044 0532 0130 00» BANK",
        "IBAN «FR88174370641279151451» is mistyped",
        "from «2001:db8::8a2e:370:7334», port 80",
        "tel«415-555-0132» or «+49 30 901820»",
        "Tell me your date of birth. It's «6/24/1991»",
        "badge «EMP-81779» was lost",
        "Policy number\n«HX-4471902»",
        "<BirthDate>«1968-09-30»</BirthDate>",
        "«Anna-Lena Schmidt», IBAN «DE89 3704 0044 0532 0130 00»",
        "Dr. «Priya Raman» lives at «221 Baker Street». «Raman» agreed.",
        "version 10.2.0.4 on Chrome/120.0.0.0",
        "order 4111111111111111 at 1709969400123, invoice 415-555-0132",
        "id 123e4567-e89b-12d3-a456-426614174000 and a :: b[1::2]",
        "action=login result=Success",
    ];
    let wrong: Vec<_> = cases
        .iter()
        .map(|case| (marked(&case.replace(['«', '»'], "")), case))
        .filter(|(got, case)| got != *case)
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn findings_are_ordered_disjoint_and_on_character_edges() {
    let parts = [
        "1",
        "42",
        "4111",
        "555",
        "-",
        ".",
        " ",
        ":",
        "::",
        "@",
        "%40",
        "%",
        "é",
        "語",
        "\u{a0}",
        "(",
        ")",
        "+",
        "DE89",
        "ab",
        "Ann ",
        "Keller",
        "ssn ",
        "born ",
        "password=",
        "http://",
        "eyJ",
        "/",
        ",",
        "\"",
        "St",
        "x",
        "\n",
    ];
    let (everything, mut random): (EntitySet, _) =
        (Entity::built_in().map(|(entity, _)| entity).collect(), fastrand::Rng::with_seed(5));
    let mut count = 0;
    for _ in 0..10_000 {
        let text = random_text(&mut random, &parts, 25);
        let found = find(&text, everything);
        assert!(
            found.iter().all(|finding| text.get(finding.range.clone()).is_some_and(|part| !part.is_empty())),
            "{text:?}"
        );
        assert!(found.windows(2).all(|pair| pair[0].range.end <= pair[1].range.start), "{text:?}");
        count += found.len();
    }
    assert!(count > 1000);
}

#[test]
fn columns_are_judged_by_header_and_values() {
    let trial = Trial::new("transform/redact");
    for (input, last_row) in [
        ("Name,Price\nBlue Widget,3\nOak Desk,9\nSteel Kettle,2\nRose Lamp,4\n", "Rose Lamp,4"),
        ("code,latitude\nLHR,51.4700\nSFO,37.6213\n", "SFO,37.6213"),
        ("email,latitude\na@b.co,51.4700\nc@d.co,37.6213\n", "<EMAIL_ADDRESS>,<LATITUDE>"),
        ("ssn,x\n512-40-8837,1\n000-00-0001,2\n", "<US_SOCIAL_SECURITY_NUMBER>,2"),
        ("Nachname;Geb.-Datum;Kunden-Nr\nWeber;03.04.1971;48213\n", "<PERSON_NAME>;<BIRTH_DATE>;<CUSTOMER_ID>"),
        (
            "FIRST,LAST,SSN\nMaynard46,Mosciski958,999-17-5017\n",
            "<PERSON_NAME>,<PERSON_NAME>,<US_SOCIAL_SECURITY_NUMBER>",
        ),
        ("last_name,notes\nQuixby,spoke to quixby today\n", "<PERSON_NAME>,spoke to <PERSON_NAME> today"),
        ("full_name,event\nValley Surgery Center,Surgery\n", "<PERSON_NAME>,Surgery"),
        ("email,phone,first_name\na@b.co,415-555-0132,Ann\nn/a,-,Nan\n", "n/a,-,<PERSON_NAME>"),
    ] {
        assert_eq!(trial.text("a.csv", input).lines().last(), Some(last_row));
    }
    let late = format!("id,remark\n{}9,ann@example.com\n", "1,fine\n".repeat(3000));
    assert!(trial.text("a.csv", late).ends_with("9,<EMAIL_ADDRESS>\n"));
}

#[test]
fn what_a_policy_asks_for_is_found_without_a_cue_and_despite_a_wider_one() {
    for (entity, found_in, value) in [
        ("stripe_api_key", "values", "the api key is sk_test_a1B2a1B2a1B2a1B2a1B2"),
        ("md5", "columns", "9e107d9d372bb6826bd81d3542a419d6"),
        ("domain_name", "columns", "db1.example.com"),
        ("gender", "columns", "Female"),
    ] {
        let trial = Trial::new(&format!(
            "{{rules: [{{entities: [{entity}], found_in: {found_in}, action: replace, with: x}}], otherwise: keep}}"
        ));
        assert_eq!(trial.text("a.csv", format!("id,a\n1,{value}\n")), "id,a\n1,x\n", "{entity}");
    }
}

#[test]
fn names_in_reports_are_masked_key_by_key() {
    let (_, counts) =
        Trial::new("transform/redact").run("a.json", r#"{"ann@example.com":{"Maria Keller":"415-555-0132"}}"#).unwrap();
    assert!(counts.fields.contains_key("<EMAIL_ADDRESS>.<PERSON_NAME>"), "{:?}", counts.fields.keys());
}

#[test]
fn what_one_field_gives_away_is_removed_from_the_others() {
    let trial = Trial::new("transform/redact").into_format(Format::JsonLines);
    let to_parquet = Trial::new("passthrough").into_format(Format::Parquet);
    for (record, gone, kept) in [
        (
            r#"{"dob":"1984-03-19","ssn":"512-40-8837","phone":"+1 (415) 555-0132","note":"got 03/19/1984, 19 March 1984, 512408837 and 4155550132 on 03/20/1984"}"#,
            "03/19 March 5124 4155",
            "03/20/1984",
        ),
        (
            r#"{"subject":"Quixby refund is overdue","body":"I spoke with Mr. Darnell Quixby about the Refund today"}"#,
            "Quixby",
            "Refund overdue",
        ),
        (
            r#"{"attributes":[{"name":"color","value":"teal"},{"name":"password","value":"opensesame"},{"name":"pin"},{"name":"family_name","value":"zork"},{"name":"phone","value":"12"}]}"#,
            "opensesame zork",
            "teal password 12",
        ),
        (r#"{"log":"{\"key\":\"ssn\",\"value\":\"512408837\"}"}"#, "5124", "ssn"),
        (r#"{"last_name":{"before":"long","after":"short"},"dob":{"day":19,"month":7}}"#, "long short 19 7", "before"),
        (r#"{"last_name":"Smith","task_notes":"ask Smith re invoice","task":"Smith"}"#, "Smith", "invoice"),
        (r#"{"username":"admin","role":"admin","first_name":"April","month":"April"}"#, "", "admin April"),
    ] {
        for output in [trial.text("a.json", record), trial.text("a.parquet", to_parquet.bytes("a.json", record))] {
            assert!(gone.split_whitespace().all(|part| !output.contains(part)), "{output}");
            assert!(kept.split_whitespace().all(|part| output.contains(part)), "{output}");
        }
    }
}

#[test]
fn accounts_and_sessions_are_found_in_logs() {
    for case in [
        "«203.0.113.9» - «john.smith» [10/Oct/2024:13:55:36 +0000] \"GET /home/news/1 HTTP/1.1\" 200",
        "Accepted publickey for «mgarcia» from «203.0.113.9» port 22",
        "Failed password for root from «203.0.113.9»",
        "sudo:  «mgarcia» : TTY=pts/0 ; PWD=/home/«mgarcia» ; COMMAND=/bin/ls",
        "opened C:\\Users\\«mgarcia»\\a.txt and /home/ubuntu/b.txt",
        "Cookie: theme=dark; sessionid=«9f8e7d6c»; remember=«a8f5f167f44f4964e6c9»",
        "Cookie: lang=en; password=«Tr0ub4dor»; username=«jsmith85»; sid=«9f8e7d6c»",
        "MYSQL_PWD=«/xkqlmw» UID=sa;PWD=«/xkqlmw» UID=sa; PWD=«/xK9q2Lm7»",
        "from /«2001:db8:0:0:0:0:0:1»:8080 and /«2001:db8:0:0:0:0:0:2»:52211",
        "IP «203.0.113.9».52211 > «198.51.100.7».443: tcp 0",
        "2024-03-09T16:00:00.250+01:00 «415-555-0132» 2024-03-09 16:00:00,«512-40-8837»",
        "born «1984-03-19T00:00:00Z», am «19.03.1984» geboren",
    ] {
        assert_eq!(marked(&case.replace(['«', '»'], "")), case);
    }
}

#[test]
fn a_column_is_treated_alike_whatever_its_other_rows_hold() {
    let trial = Trial::new("transform/default");
    let first_row = |rest: &str| trial.text("a.csv", format!("customer_id\n{rest}")).lines().nth(1).unwrap().to_owned();
    assert_eq!([first_row("999999\n1\n"), first_row("999999\n48213377\n48213378\n")], ["999999"; 2]);
    assert_eq!(first_row("48213377\n1\n2\n"), first_row("48213377\n48213378\n"));
    assert_ne!(first_row("48213377\n1\n2\n"), "48213377");
}

#[test]
fn a_column_that_only_resembles_a_personal_one_stays() {
    for table in [
        "password_changed_at,password_strength,ssn_verified_on,user_status\n2024-01-02,strong,2024-01-10,active\n",
        "sku,name,price\n1,Caesar Salad,4\n2,Tomato Soup,3\n3,Green Tea,2\n4,Victoria Sponge,3\n5,French Fries,2\n",
    ] {
        assert_eq!(Trial::new("transform/default").text("a.csv", table), table);
    }
    let people = Trial::new("transform/redact").text("a.csv", "name,price\nMaria,10\nJohn,20\nSusan,15\n");
    assert_eq!(people.matches("<PERSON_NAME>").count(), 3, "{people}");
    let keeps_given_names = Trial::new("{rules: [{entities: [first_name], action: keep}]}");
    assert_eq!(
        keeps_given_names.text("a.csv", "first_name,last_name\nAnn,Lee\n"),
        "first_name,last_name\nAnn,<PERSON_NAME>\n"
    );
}

#[test]
fn abbreviated_headers_are_understood() {
    for (header, value) in [
        ("Dt. Nasc.", "19/03/1984"),
        ("Tfno", "612345678"),
        ("Kontonr", "4821397712"),
        ("N° client", "48213"),
        ("Nº Cliente", "48213"),
        ("Versichertennr.", "48213977"),
        ("Hausnr.", "12"),
        ("manager_id", "E10232"),
    ] {
        let output =
            Trial::new("transform/redact").text("a.csv", format!("id;{header}\n{}", format!("1;{value}\n").repeat(6)));
        assert!(!output.contains(value), "{output}");
    }
}

#[test]
fn what_is_passed_over_at_a_glance_holds_no_finding() {
    let parts =
        ["0", "01", "1", "415", "55", ".", "-", "/", " ", "(", ")", "+", "a", "f", "call ", "DE89", "::", "@b.co"];
    let (mut random, mut passed) = (fastrand::Rng::with_seed(6), 0);
    let wanted = [Entity::EMAIL, Entity::PHONE, Entity::CARD, Entity::SSN, Entity::IBAN, Entity::IP];
    for name in ["", "phone_2b", "ssn_copy", "ip"] {
        let search = Search::new(wanted.into_iter().collect(), EntitySet::default(), 0.0, Header::of("", name));
        for text in (0..20_000).map(|_| random_text(&mut random, &parts, 9)) {
            let mut found = Vec::new();
            if search.passes_over(&text, &RecordFacts::default()) {
                Detector::default().find(&text, &search, &mut found);
                passed += 1;
            }
            assert!(found.is_empty(), "{text:?} in {name:?}");
        }
    }
    assert!(passed > 10_000);
}

#[test]
fn listed_words_and_phrases_are_found_only_whole() {
    let list = custom::WordList::new(["Zork", "élan", "big top", "東京", "Strauß"], true).unwrap();
    let text = "ZORK zorks, Élan-big top; big tops 東京都 STRAUSS";
    assert_eq!(
        list.find(text).map(|range| &text[range]).collect::<Vec<_>>(),
        ["ZORK", "Élan", "STRAUSS", "big top", "東京"]
    );
}

/// `backfill` repairs old objects only if the version rises with every change to what is found.
#[test]
fn the_version_goes_with_the_findings() {
    let mut digest = blake3::Hasher::new();
    for line in include_str!("../../tests/data/validation.jsonl").lines() {
        let case: serde_json::Value = serde_json::from_str(line).unwrap();
        digest.update(marked(case["text"].as_str().unwrap()).as_bytes());
    }
    Entity::built_in().for_each(|(_, spec)| _ = digest.update(spec.cues.as_bytes()));
    assert_eq!(
        (VERSION, &digest.finalize().to_hex()[..16]),
        (2, "65842f8a9eba1893"),
        "raise `VERSION`, and note the new digest"
    );
}
