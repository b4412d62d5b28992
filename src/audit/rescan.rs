//! Checks an output against its source: nothing that the policy changes may be left anywhere in the same record.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, PipeReader};
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;

use super::Reader;
use crate::base::fault::Fault;
use crate::base::safe_name::SafeName;
use crate::base::value::{Basis, Verdict, is_placeholder};
use crate::detect::{self, custom::stands_whole};
use crate::pipeline::outcome::Failure;
use crate::policy::{Change, Listing};

/// A shorter value, or a shorter number, is too likely to stand elsewhere by chance.
const LEAST_CHARS: usize = 3;
const LEAST_DIGITS: usize = 6;

/// How often a value of the first field was left in the second, and the first record where it was.
pub type Leaks = BTreeMap<(String, String), (u64, u64)>;

/// The output's records, read in step with the source's.
struct Comparison {
    lines: std::io::Lines<BufReader<PipeReader>>,
    /// The source record that the next line belongs to.
    next: u64,
    leaks: Leaks,
}

fn leaves(value: &Value, path: &str, visit: &mut impl FnMut(&str, &str)) {
    match value {
        Value::Object(members) => members.iter().for_each(|(key, member)| {
            visit(path, key);
            leaves(member, &if path.is_empty() { key.clone() } else { format!("{path}.{key}") }, visit);
        }),
        Value::Array(items) => items.iter().for_each(|item| leaves(item, path, visit)),
        Value::String(text) => visit(path, text),
        other => visit(path, &other.to_string()),
    }
}

impl Comparison {
    fn compare(&mut self, changes: &[Change]) -> Result<(), Fault> {
        let Some(first) = changes.first() else { return Ok(()) };
        let is_dropped = changes.iter().any(|change| change.verdict == Verdict::DropRecord);
        let wanted = (first.record + u64::from(!is_dropped)).saturating_sub(self.next);
        let line = self.lines.by_ref().take(wanted as usize).last().transpose()?;
        self.next = first.record + 1;
        let Some(record) = line.filter(|_| !is_dropped).and_then(|line| serde_json::from_str::<Value>(&line).ok())
        else {
            return Ok(());
        };
        // A fake may happen to be another value of the same record.
        let replacements: Vec<_> = changes.iter().flat_map(Change::parts).map(|(_, new, _)| new).collect();
        for (change, old) in changes.iter().flat_map(|change| {
            change
                .parts()
                .filter(|(.., reason)| reason.entity.is_some() || reason.basis == Basis::Rule)
                .map(move |(range, ..)| (change, change.value[range].trim()))
        }) {
            let is_telling = old.chars().count() >= LEAST_CHARS
                && (old.contains(char::is_alphabetic) || old.len() >= LEAST_DIGITS)
                && !is_placeholder(old);
            if !is_telling || replacements.iter().any(|new| new.contains(old)) {
                continue;
            }
            leaves(&record, "", &mut |path, text| {
                if text.match_indices(old).any(|(at, _)| stands_whole(text, at..at + old.len())) {
                    let name = |name: &str| detect::safe_name(name).to_string();
                    self.leaks.entry((name(&change.masked_field), name(path))).or_insert((0, first.record + 1)).0 += 1;
                }
            });
        }
        Ok(())
    }
}

/// `source` reads through the policy, and `output` through one that changes nothing.
pub async fn rescan(source: (&Reader, &str), output: (&Reader, &str)) -> Result<Leaks, Failure> {
    let (reader, writer) = std::io::pipe().map_err(Fault::from)?;
    let comparison =
        Arc::new(Mutex::new(Some(Comparison { lines: BufReader::new(reader).lines(), next: 0, leaks: Leaks::new() })));
    let shared = comparison.clone();
    // Titles and column names belong to no record.
    let listener = move |mut changes: Vec<Change>| {
        changes.retain(|change| !change.field.is_empty() || change.verdict == Verdict::DropRecord);
        shared.lock().iter_mut().try_for_each(|comparison| {
            changes.chunk_by(|a, b| a.record == b.record).try_for_each(|record| comparison.compare(record))
        })
    };
    let read_source = async {
        let counts = source.0.read(source.1, Some((Listing::Changes, Box::new(listener))), None).await;
        let rest = comparison.lock().take();
        // The output is read to its end, so that a fault there shows.
        let leaks = tokio::task::spawn_blocking(move || {
            rest.map(|rest| (rest.lines.map_while(Result::ok).count(), rest.leaks).1)
        })
        .await;
        (counts, leaks.ok().flatten().unwrap_or_default())
    };
    let ((expected, leaks), found) = tokio::join!(read_source, output.0.read(output.1, None, Some(Box::new(writer))));
    let (expected, found) = (expected?, found?);
    let message = match () {
        () if expected.bad_records > 0 => {
            "the source has malformed records, so its records cannot be matched with the output's".into()
        }
        () if expected.records_out != found.records_in => {
            format!("the output has {} records, but its source gives {}", found.records_in, expected.records_out)
        }
        () => return Ok(leaks),
    };
    Err(Failure::Failed { reason: "mismatch", message })
}

pub fn describe(object: &SafeName, leaks: &Leaks) -> Vec<String> {
    let line = |((from, within), (count, first)): (&(String, String), &(u64, u64))| {
        format!("{object}: leak: a value of `{from}` is left in `{within}`, {count} times, first in record {first}")
    };
    leaks.iter().map(line).collect()
}
