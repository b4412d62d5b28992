//! Re-identification risk: how many records share each combination of quasi-identifiers.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::atomic::{AtomicBool, Ordering};

use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;
use serde::Serialize;

use crate::base::counts::Counts;
use crate::base::fault::{Cause, Fault};
use crate::base::safe_name::SafeName;
use crate::base::value::{Edits, Value, Verdict};
use crate::detect::{self, Header};
use crate::format::sample::Sample;
use crate::format::{Editor, FieldId, Handling, Hints};
use crate::policy::{Change, Listing, name_segments};
use crate::worker::{Job, Lane, Stage};

const VERSION: u32 = 1;
/// No UTF-8 holds these bytes. The first ends each column's part of a key, and the second parts the values of an array.
const END_OF_COLUMN: u8 = 0xff;
const NEXT_VALUE: u8 = 0xfe;
const FLUSH_EVERY: usize = 16 << 10;

#[derive(Default)]
struct Groups {
    /// By key, the group's number; by number, its records.
    numbers: HashMap<Box<[u8]>, usize>,
    sizes: Vec<u64>,
    /// Each group's number with the hash of each of its sensitive values.
    sensitive: HashSet<(usize, u64)>,
}

/// A stage that counts records by group, and changes nothing.
pub struct Census {
    /// The quasi-identifiers, and then the sensitive column if there is one.
    columns: Vec<(String, Vec<String>, AtomicBool)>,
    quasi_count: usize,
    hasher: foldhash::quality::RandomState,
    groups: Mutex<Groups>,
}

#[derive(Serialize)]
pub struct Risk {
    pub version: u32,
    pub quasi_identifiers: Vec<String>,
    pub sensitive: Option<String>,
    pub records: u64,
    pub groups: u64,
    /// The size of the smallest group.
    pub k: u64,
    /// The fewest different sensitive values in any group.
    pub l: Option<u64>,
    pub unique_records: u64,
    pub unique_share: f64,
    pub group_sizes: Vec<Band>,
    /// What would be left without each column, the most helpful first.
    pub without: Vec<Without>,
}

/// The groups whose sizes lie in a range.
#[derive(Serialize)]
pub struct Band {
    pub from: u64,
    pub to: u64,
    pub groups: u64,
    pub records: u64,
}

#[derive(Serialize)]
pub struct Without {
    pub column: String,
    pub k: u64,
    pub unique_records: u64,
    pub groups: u64,
}

impl Census {
    pub fn new(quasi: &[String], sensitive: Option<&String>) -> Self {
        let columns = quasi
            .iter()
            .chain(sensitive)
            .map(|name| (name.clone(), name_segments(name).collect(), AtomicBool::new(false)))
            .collect();
        Self { columns, quasi_count: quasi.len(), hasher: Default::default(), groups: Mutex::default() }
    }

    /// A column that no input has. Every record would agree on it, which would hide the risk.
    pub fn missing_column(&self) -> Option<&str> {
        self.columns.iter().find(|(.., is_seen)| !is_seen.load(Ordering::Relaxed)).map(|(name, ..)| name.as_str())
    }

    pub fn risk(&self) -> Risk {
        let groups = self.groups.lock();
        let (records, names) =
            (groups.sizes.iter().sum::<u64>(), self.columns.iter().map(|(name, ..)| name.clone()).collect::<Vec<_>>());
        let mut diversity = vec![0; groups.sizes.len()];
        groups.sensitive.iter().for_each(|(group, _)| diversity[*group] += 1);
        let mut bands = BTreeMap::<_, (u64, u64)>::new();
        for &size in &groups.sizes {
            let power = 10u64.pow(size.ilog10());
            let range = [(1, 1), (2, 2), (3, 4), (5, 9)]
                .into_iter()
                .find(|(_, to)| size <= *to)
                .unwrap_or((power, power * 10 - 1));
            let band = bands.entry(range).or_default();
            *band = (band.0 + 1, band.1 + size);
        }
        let without = |(index, column): (usize, &String)| {
            let mut sizes = HashMap::<u64, u64>::default();
            for (key, &group) in &groups.numbers {
                let rest: Vec<_> =
                    key.split(|&byte| byte == END_OF_COLUMN).enumerate().filter(|(at, _)| *at != index).collect();
                *sizes.entry(self.hasher.hash_one(rest)).or_default() += groups.sizes[group];
            }
            let unique_records = sizes.values().filter(|&&size| size == 1).count() as u64;
            Without {
                column: column.clone(),
                k: sizes.values().copied().min().unwrap_or(0),
                unique_records,
                groups: sizes.len() as u64,
            }
        };
        let mut without: Vec<_> = names[..self.quasi_count].iter().enumerate().map(without).collect();
        without.sort_by_key(|left| (std::cmp::Reverse(left.k), left.unique_records, left.groups));
        let unique_records = bands.get(&(1, 1)).map_or(0, |(groups, _)| *groups);
        Risk {
            version: VERSION,
            quasi_identifiers: names[..self.quasi_count].to_vec(),
            sensitive: names.get(self.quasi_count).cloned(),
            records,
            groups: groups.sizes.len() as u64,
            k: groups.sizes.iter().copied().min().unwrap_or(0),
            l: names.get(self.quasi_count).map(|_| diversity.into_iter().min().unwrap_or(0)),
            unique_records,
            unique_share: unique_records as f64 / records.max(1) as f64,
            group_sizes: bands
                .into_iter()
                .map(|((from, to), (groups, records))| Band { from, to, groups, records })
                .collect(),
            without,
        }
    }
}

impl Hints for Census {
    fn is_column_name(&self, text: &str) -> bool {
        Header::is_familiar(text)
            || self.columns.iter().any(|(_, path, _)| name_segments(text).eq(path.iter().cloned()))
    }

    fn is_personal_value(&self, text: &str) -> bool {
        detect::is_personal_value(text)
    }
}

impl Stage for Census {
    fn hints(&self) -> &dyn Hints {
        self
    }

    fn start<'a>(&'a self, sample: &Sample, _: bool) -> Result<Box<dyn Job + 'a>, Fault> {
        // A name that a field has exactly means that field, and not also those of that name further in.
        let mut paths = vec![Vec::new()];
        for field in sample.fields.iter().skip(1) {
            paths.push(
                paths[field.parent.index()].iter().cloned().chain(name_segments(&field.name)).collect::<Vec<_>>(),
            );
        }
        Ok(Box::new(Count {
            census: self,
            is_exact: self.columns.iter().map(|(_, path, _)| paths.contains(path)).collect(),
        }))
    }
}

struct Count<'c> {
    census: &'c Census,
    is_exact: Vec<bool>,
}

impl Job for Count<'_> {
    fn lane(&self, _: Listing) -> Box<dyn Lane + '_> {
        let values = vec![Vec::new(); self.census.columns.len()];
        Box::new(Counter {
            count: self,
            fields: vec![(Vec::new(), Vec::new())],
            ids: HashMap::default(),
            values,
            keys: Vec::new(),
            pending: Vec::new(),
        })
    }
}

struct Counter<'c> {
    count: &'c Count<'c>,
    /// Each field's path, and the columns that it is.
    fields: Vec<(Vec<String>, Vec<usize>)>,
    ids: HashMap<(FieldId, String), FieldId>,
    /// Of the record in hand, by column.
    values: Vec<Vec<u8>>,
    /// Records that are not yet in the shared groups: where each one's key ends, and its sensitive value's hash.
    keys: Vec<u8>,
    pending: Vec<(usize, Option<u64>)>,
}

impl Counter<'_> {
    fn flush(&mut self) {
        let (Groups { numbers, sizes, sensitive }, mut start) = (&mut *self.count.census.groups.lock(), 0);
        for (end, hash) in self.pending.drain(..) {
            let key = &self.keys[std::mem::replace(&mut start, end)..end];
            let group = numbers.get(key).copied().unwrap_or_else(|| *numbers.entry(key.into()).or_insert(sizes.len()));
            sizes.resize(sizes.len().max(group + 1), 0);
            sizes[group] += 1;
            sensitive.extend(hash.map(|hash| (group, hash)));
        }
        self.keys.clear();
    }
}

impl Drop for Counter<'_> {
    fn drop(&mut self) {
        self.flush();
    }
}

impl Editor for Counter<'_> {
    fn field(&mut self, parent: FieldId, name: &str) -> FieldId {
        *self.ids.entry((parent, name.into())).or_insert_with(|| {
            let path: Vec<_> = self.fields[parent.index()].0.iter().cloned().chain(name_segments(name)).collect();
            let columns = &self.count.census.columns;
            let own: Vec<_> = (0..columns.len())
                .filter(
                    |&at| if self.count.is_exact[at] { path == columns[at].1 } else { path.ends_with(&columns[at].1) },
                )
                .collect();
            own.iter().for_each(|&at| columns[at].2.store(true, Ordering::Relaxed));
            self.fields.push((path, own));
            FieldId(self.fields.len() as u32 - 1)
        })
    }

    fn handling(&self, field: FieldId) -> Handling {
        Handling { watched: !self.fields[field.index()].1.is_empty(), has_rule: true, ..Handling::default() }
    }

    fn start_record(&mut self, _: u64) {
        self.values.iter_mut().for_each(Vec::clear);
    }

    fn observe(&mut self, field: FieldId, value: Option<Value>) {
        for (&column, Value { text, .. }) in self.fields[field.index()]
            .1
            .iter()
            .zip(value.into_iter().cycle())
            .filter(|(_, value)| !value.text.is_empty())
        {
            self.values[column].extend(text.bytes().chain([NEXT_VALUE]));
        }
    }

    /// The one call that every format makes once for each whole record.
    fn keeps_record(&mut self) -> bool {
        let census = self.count.census;
        self.values[..census.quasi_count]
            .iter()
            .for_each(|value| self.keys.extend(value.iter().chain(&[END_OF_COLUMN])));
        // As in SQL's COUNT(DISTINCT …), a missing value is no value.
        self.pending.push((
            self.keys.len(),
            self.values
                .get(census.quasi_count)
                .filter(|value| !value.is_empty())
                .map(|value| census.hasher.hash_one(value)),
        ));
        if self.pending.len() == FLUSH_EVERY {
            self.flush();
        }
        true
    }

    fn filters_records(&self) -> bool {
        true
    }

    fn edit(&mut self, _: FieldId, _: Value, _: &mut Edits) -> Result<Verdict, Fault> {
        Ok(Verdict::Keep)
    }

    fn fault(&self, _: FieldId, problem: &'static str) -> Fault {
        Cause::Field { field: SafeName::trusted(""), problem }.into()
    }
}

impl Lane for Counter<'_> {
    fn take_changes(&mut self) -> Vec<Change> {
        Vec::new()
    }

    fn drain_counts(&mut self, _: &mut Counts) {}

    fn is_overgrown(&self) -> bool {
        self.fields.len() > 200_000
    }
}

impl Band {
    pub fn label(&self) -> String {
        if self.from == self.to { self.from.to_string() } else { format!("{}-{}", self.from, self.to) }
    }
}
