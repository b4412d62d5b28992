use std::collections::HashSet;

use super::*;
use crate::base::key::Key;
use crate::testing::{Trial, key, random_text};

fn apply(secrets: &Secrets, action: &Action, entity: Option<Entity>, text: &str) -> Option<String> {
    let subject = Subject {
        value: Value::text(text),
        entity,
        label: "<X>",
        is_canonical: true,
        habits: Habits::default(),
        by: None,
    };
    let mut out = String::new();
    (Actor::new(secrets).apply(action, &subject, &mut out) == Outcome::Written).then_some(out)
}

fn secrets() -> Secrets {
    Secrets::new(&key(), None, None)
}

const FAKE: Action = Action::Fake { locale: Locale::UnitedStates };

/// RFC 4231, test case 2.
#[test]
fn hash_agrees_with_the_published_vector() {
    let hash = apply(
        &Secrets::new(&key(), None, Some("Jefe")),
        &Action::Hash { length: 64 },
        None,
        "what do ya want for nothing?",
    );
    assert_eq!(hash.unwrap(), "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
}

/// Users have stored these. A line may be added, but none may ever change.
#[test]
fn keyed_actions_give_their_golden_vectors() {
    assert_eq!(key().id(), "795b220d");
    assert!(include_str!("golden.tsv").lines().count() >= 100);
    let differing = include_str!("golden.tsv").lines().filter(|line| {
        let [rule, input, expected] = line.split('\t').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let trial = Trial::new(&format!("{{rules: [{{fields: [line], {rule}}}], otherwise: keep}}"));
        trial.text("a.log", input) != expected
    });
    assert_eq!(differing.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn every_fake_differs_from_its_original_and_passes_the_same_check() {
    let secrets = secrets();
    let is_wrong = |&(entity, spec): &(Entity, &crate::base::entity::Spec)| {
        let original = spec.example.split(['[', ']']).nth(1).unwrap();
        let is_valid = |text: &str| {
            spec.format.is_some() && entity.is_valid(&crate::base::entity::compact(text).collect::<Vec<_>>())
        };
        apply(&secrets, &FAKE, Some(entity), original)
            .is_none_or(|fake| fake == original || is_valid(&fake) != is_valid(original))
    };
    let wrong: Vec<_> = Entity::built_in()
        .filter(|(entity, _)| has_fake(*entity))
        .filter(is_wrong)
        .map(|(_, spec)| spec.name)
        .collect();
    assert_eq!(wrong, [""; 0]);
}

#[test]
fn distinct_identifiers_get_distinct_fakes_in_their_layout() {
    let secrets = secrets();
    type Spelling = fn(u32) -> String;
    let spellings: [(Entity, Spelling); 5] = [
        (Entity::PHONE, |n| format!("(415) 555-{n:04}")),
        (Entity::SSN, |n| format!("512-40-{n:04}")),
        (Entity::CARD, |n| format!("4111 1111 1111 {n:04}")),
        (Entity::IBAN, |n| format!("DE89 3704 0044 0532 {n:04} 00")),
        (Entity::common("customer_id"), |n| format!("C-7{n:04}")),
    ];
    let layout = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "9");
    for (entity, spell) in spellings {
        let mut fakes = HashSet::new();
        for original in (0..3000).map(spell) {
            let fake = apply(&secrets, &FAKE, Some(entity), &original).unwrap();
            assert!(fake != original && layout(&fake) == layout(&original) && fakes.insert(fake), "{original}");
        }
    }
}

#[test]
fn a_first_name_gets_one_fake_alone_in_a_full_name_and_in_text() {
    let output = Trial::new("transform/default")
        .text("a.csv", "first_name,full_name,notes\nMaria,Maria Keller,Please call MARIA back\n");
    let cells: Vec<_> = output.lines().nth(1).unwrap().split(',').collect();
    assert_ne!(cells[0], "Maria");
    assert!(
        cells[1].starts_with(&format!("{} ", cells[0]))
            && cells[2] == format!("Please call {} back", cells[0].to_uppercase()),
        "{output}"
    );
}

#[test]
fn reversible_actions_are_undone_and_a_wrong_key_is_noticed() {
    let (secrets, other, mut random) =
        (secrets(), Secrets::new(&Key::new("x".repeat(32)).unwrap(), None, None), fastrand::Rng::with_seed(6));
    for _ in 0..300 {
        let text = random_text(&mut random, &["a", "Z", "7", "042", "-", " ", "qrs"], 20);
        let token = apply(&secrets, &Action::Encrypt { exact: true }, None, &text).unwrap();
        assert_eq!(apply(&secrets, &Action::Decrypt, None, &token).unwrap(), text);
        assert_eq!(apply(&other, &Action::Decrypt, None, &token), None);
        match apply(&secrets, &Action::Fpe, None, &text) {
            Some(sealed) => assert_eq!(
                (sealed.len(), apply(&secrets, &Action::UndoFpe, None, &sealed).unwrap()),
                (text.len(), text)
            ),
            None => assert!(text.bytes().filter(u8::is_ascii_alphanumeric).count() < 6, "{text}"),
        }
    }
}

#[test]
fn a_mask_never_leaves_the_whole_value() {
    let (secrets, mut random) = (secrets(), fastrand::Rng::with_seed(7));
    for _ in 0..2000 {
        let text = format!("k{}", random_text(&mut random, &["a", "7", "é", "-", "語", "0123456789"], 12));
        let action = Action::Mask { with: '*', keep_first: random.usize(..4), keep_last: random.usize(..6) };
        let masked = apply(&secrets, &action, None, &text).unwrap();
        assert!(masked != text && masked.chars().count() == text.chars().count(), "{text}");
    }
}

#[test]
fn no_action_panics_on_odd_values() {
    let parts = [
        "0",
        "19",
        "2024",
        "99999999999999999999",
        "-",
        "/",
        ".",
        ",",
        ":",
        " ",
        "+",
        "é",
        "e",
        "Mar",
        "T",
        "x",
        "@",
        "(",
        "A",
        "'",
    ];
    let (secrets, mut random, reading) =
        (secrets(), fastrand::Rng::with_seed(8), DateReading { order: None, formats: Vec::new() });
    let (min, max) = (Decimal::parse("-1.5").unwrap(), Decimal::parse("20").unwrap());
    let actions = [
        Action::ShiftDate { min: -400, max: 400, reading: reading.clone() },
        Action::TruncateDate { to: Period::default(), earliest_year: None, reading },
        Action::ShiftNumber { min, max, decimal_mark: None },
        Action::Bucket {
            buckets: Buckets { edges: Vec::new(), size: Some(max), min: None, max: None, label: BucketLabel::Range },
            decimal_mark: None,
        },
        Action::TruncateIp { prefix: 24, prefix_v6: 48 },
        Action::TruncateZip,
    ];
    let (entities, mut written): (Vec<_>, _) = (Entity::built_in().map(|(entity, _)| entity).collect(), 0);
    for _ in 0..20_000 {
        let (text, entity) = (random_text(&mut random, &parts, 8), random.choice(&entities).copied());
        for action in [random.choice(&actions).unwrap(), &Action::Hash { length: 8 }, &FAKE] {
            written += usize::from(apply(&secrets, action, entity, &text).is_some());
        }
    }
    assert!(written > 20_000);
}

#[test]
fn dates_keep_their_layout_and_are_never_swapped_silently() {
    let trial = Trial::new("{rules: [{fields: [d], action: shift_date, min: 1, max: 1}], otherwise: keep}");
    for (old, new) in [
        ("2024-02-28", "2024-02-29"),
        ("31.12.2023", "01.01.2024"),
        ("12/31/2023 23:59", "01/01/2024 23:59"),
        ("\"March 31, 2024\"", "\"April 1, 2024\""),
        ("2024-03-09T07:30:00+01:00", "2024-03-10T07:30:00+01:00"),
        ("soon", "<REDACTED>"),
    ] {
        assert_eq!(trial.text("a.csv", format!("id,d\n1,{old}\n")), format!("id,d\n1,{new}\n"));
    }
    assert!(trial.error("a.csv", "id,d\n1,03/04/2021\n").contains("date_order"));
    assert!(trial.text("a.csv", "id,d\n1,03/04/2021\n2,25/04/2021\n").contains("1,04/04/2021"));
    assert_eq!(apply(&secrets(), &Action::TruncateZip, None, "2021-03-04"), None);
}

#[test]
fn a_value_keeps_its_fake_under_another_header_and_among_others() {
    let trial = Trial::new("transform/default");
    let fake = |field: &str, value: &str| {
        let record = trial.text("a.json", serde_json::json!({field: value}).to_string());
        serde_json::from_str::<serde_json::Value>(&record).unwrap()[field].as_str().unwrap().to_lowercase()
    };
    for (own_field, value, field, around) in [
        ("ssn", "512-40-8837", "tax_id", "{}"),
        ("cpf", "529.982.247-25", "tax_id", "{}"),
        ("iban", "DE89370400440532013000", "account_number", "{}"),
        ("card_number", "4242424242424242", "account_number", "{}"),
        ("email", "a@b.com", "email", "Ann Lee <{}>; c@d.com"),
        ("phone", "415-555-0132", "phone", "{} / 415-555-0133"),
        ("client_ip", "203.0.113.9", "client_ip", "{}:443, 198.51.100.7"),
        ("last_name", "NAIR", "full_name", "{} Priya"),
    ] {
        let among = fake(field, &around.replace("{}", value));
        assert!(among.contains(&fake(own_field, value)) && !among.contains(&value.to_lowercase()), "{value}: {among}");
    }
    assert_eq!(fake("last_name", "Lefèvre"), fake("last_name", "LEFEVRE"));
    assert_eq!(fake("note", "Priya Nair called. Nair said yes.").matches(&fake("last_name", "Nair")).count(), 2);
    assert!(!fake("body", "address=12+Elm+Street&x=1").contains([' ']));
}
