//! What must hold for any bytes at all. `scripts/fuzz` searches for an input that breaks it, and
//! the unit tests replay those in `fuzz/seeds`.

use std::sync::LazyLock;

use parking_lot::Mutex;

use crate::base::fault::Cause;
use crate::format::OnBadRecord;
use crate::source::event::{self, Event};
use crate::testing::{MATCHES_NOTHING, Trial};

/// It drops records and fields, renames keys and changes values, whole and in part.
const CHANGES_MUCH: &str = "{rules: [{when: {b: {is: [x]}}, action: drop_record}, {fields: [c], action: drop}, \
    {fields: [d], action: hash, length: 8}, {entities: [email_address, phone_number], action: redact}], otherwise: keep}";

type Shared = LazyLock<Mutex<Trial>>;

static COPYING: Shared = LazyLock::new(|| Trial::new(MATCHES_NOTHING).into());
static CHANGING: Shared = LazyLock::new(|| Trial::new(CHANGES_MUCH).into());

/// The first byte sets the size of the chunks, and whether bad records are skipped.
pub fn csv(bytes: &[u8]) {
    in_any_chunks("a.csv", bytes);
}

/// The first byte is as for [`csv`], and also picks JSON or JSON Lines.
pub fn json(bytes: &[u8]) {
    let name = ["a.json", "a.jsonl"][usize::from(bytes.first().is_some_and(|first| first & 2 != 0))];
    let is_json = |text: &[u8]| {
        let values = serde_json::Deserializer::from_slice(text).into_iter::<serde::de::IgnoredAny>();
        str::from_utf8(text).is_ok() && { values }.all(|value| value.is_ok())
    };
    if let Some(output) = in_any_chunks(name, bytes).filter(|_| is_json(&bytes[1..])) {
        assert!(is_json(&output), "valid JSON became invalid");
    }
}

/// Checks that chunks change nothing and that untouched bytes are copied. Gives the changed input, unless it is refused.
fn in_any_chunks(name: &str, bytes: &[u8]) -> Option<Vec<u8>> {
    let (&setting, input) = bytes.split_first()?;
    let run = |trial: &Shared, chunk_bytes, on_bad_record| {
        let mut trial = trial.lock();
        (trial.chunk_bytes, trial.options.on_bad_record) = (chunk_bytes, on_bad_record);
        trial.run(name, input).inspect_err(|fault| assert!(!matches!(fault.cause(), Cause::Panic))).ok()
    };
    let (small, on_bad_record) =
        (1 + usize::from(setting >> 2), [OnBadRecord::Fail, OnBadRecord::Skip][usize::from(setting & 1)]);
    if let Some((copy, _)) = run(&COPYING, small, OnBadRecord::Fail)
        && str::from_utf8(input).is_ok_and(|text| !text.contains("zzzzqq") && !text.starts_with("BZh"))
    {
        assert!(copy == input, "bytes that no rule touches have changed");
    }
    let whole = run(&CHANGING, 1 << 20, on_bad_record);
    assert_eq!(run(&CHANGING, small, on_bad_record), whole, "the result depends on the chunks");
    whole.map(|(output, _)| output)
}

/// A message is understood or refused, and any key survives being announced.
pub fn events(bytes: &[u8]) {
    let Ok(body) = str::from_utf8(bytes) else { return };
    for event in event::read(body).unwrap_or_default() {
        if let Event::Created(notice) | Event::Removed(notice) = event {
            assert!(!notice.bucket.is_empty() && !notice.key.is_empty());
        }
    }
    let announced = event::read(&event::write("bucket", body, false));
    assert!(body.is_empty() || matches!(&announced.unwrap()[..], [Event::Created(notice)] if notice.key == body));
}

/// Findings are in order and on characters' edges, and every action of the built-in policies copes
/// with them. The text before the first `=` is the name of the field.
pub fn detectors(bytes: &[u8]) {
    static POLICIES: LazyLock<[Trial; 3]> =
        LazyLock::new(|| ["transform/default", "transform/hash", "transform/hipaa"].map(Trial::new));
    let text = String::from_utf8_lossy(bytes);
    let mut found = Vec::new();
    crate::detect::Detector::default().find(&text, &crate::detect::Search::for_everything(), &mut found);
    found.iter().fold(0, |end, finding| {
        assert!(end <= finding.range.start && text.get(finding.range.clone()).is_some_and(|part| !part.is_empty()));
        finding.range.end
    });
    let (name, value) = text.split_once('=').unwrap_or(("notes", &text));
    let record = serde_json::json!({name: value, "notes": text}).to_string();
    let output = POLICIES[bytes.len() % POLICIES.len()].bytes("a.jsonl", record);
    serde_json::from_slice::<serde_json::Value>(&output).unwrap();
}

#[test]
fn every_seed_passes() {
    for (target, check) in [("csv", csv as fn(&[u8])), ("json", json), ("events", events), ("detectors", detectors)] {
        let seeds = std::fs::read_dir(format!("{}/fuzz/seeds/{target}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        assert!(seeds.map(|seed| check(&std::fs::read(seed.unwrap().path()).unwrap())).count() > 0);
    }
}
