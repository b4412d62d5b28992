//! From a rule's action and options to a [`Step`].

use std::sync::Arc;

use super::compile::Compiler;
use super::expression::Expression;
use super::file::{ActionName, RuleFile};
use super::plan::{Does, Step};
use crate::action::{Action, Buckets, DateReading, Decimal};
use crate::yaml::{At, Reporter};

const DEFAULT_SHIFT_DAYS: i64 = 365;
const MAX_SHIFT_DAYS: i64 = 365_000;

impl ActionName {
    /// Its spelling, and the options that it takes.
    fn describe(self) -> (&'static str, &'static [&'static str]) {
        match self {
            Self::Redact => ("redact", &[]),
            Self::Replace => ("replace", &["with"]),
            Self::Drop => ("drop", &[]),
            Self::Null => ("null", &[]),
            Self::Keep => ("keep", &[]),
            Self::DropRecord => ("drop_record", &[]),
            Self::Mask => ("mask", &["char", "keep_first", "keep_last"]),
            Self::Hash => ("hash", &["length", "seed", "secret"]),
            Self::Fake => ("fake", &["locale", "seed"]),
            Self::Encrypt => ("encrypt", &["exact"]),
            Self::Fpe => ("fpe", &[]),
            Self::ShiftDate => ("shift_date", &["min", "max", "by", "seed", "date_order", "formats"]),
            Self::ShiftNumber => ("shift_number", &["min", "max", "by", "seed", "decimal_mark"]),
            Self::TruncateDate => ("truncate_date", &["to", "earliest_year", "date_order", "formats"]),
            Self::Bucket => ("bucket", &["size", "edges", "min", "max", "label", "decimal_mark"]),
            Self::TruncateIp => ("truncate_ip", &["prefix", "prefix_v6"]),
            Self::TruncateZip => ("truncate_zip", &[]),
            Self::Expr => ("expr", &["expr"]),
        }
    }
}

fn check_options(file: &RuleFile, reporter: &mut Reporter) {
    macro_rules! given {
        ($($option:ident)*) => { [$(file.$option.as_ref().map(|option| (stringify!($option), option.at))),*] };
    }
    let given = given!(with char keep_first keep_last length secret seed locale exact min max by date_order formats to earliest_year decimal_mark size edges label prefix prefix_v6 expr);
    let (action, taken) = file.action.describe();
    for (option, at) in
        given.into_iter().flatten().filter(|(option, _)| !taken.contains(option) && !file.action.at.patched)
    {
        let advice =
            if taken.is_empty() { "it has no options".into() } else { format!("its options are {}", taken.join(", ")) };
        reporter.error(at, format!("`{action}` does not take `{option}`; {advice}"));
    }
}

fn value<T: Copy>(option: &Option<At<T>>) -> Option<T> {
    option.as_deref().copied()
}

/// The options of one action, checked as they are read.
struct Options<'a, 'r> {
    file: &'a RuleFile,
    reporter: &'a mut Reporter<'r>,
}

impl Options<'_, '_> {
    fn needs(&mut self, what: &str) {
        self.reporter.error(self.file.action.at, format!("`{}` needs {what}", self.file.action.describe().0));
    }

    fn within<T: Copy + PartialOrd + std::fmt::Display>(
        &mut self,
        option: &Option<At<T>>,
        range: std::ops::RangeInclusive<T>,
        default: T,
    ) -> T {
        if let Some(option) = option.as_ref().filter(|option| !range.contains(&option.value)) {
            self.reporter.error(option.at, format!("expected a number from {} to {}", range.start(), range.end()));
        }
        value(option).unwrap_or(default)
    }

    fn number(&mut self, text: &At<String>) -> Option<Decimal> {
        let number = Decimal::parse(&text.replace('_', ""));
        if number.is_none() {
            self.reporter.error(text.at, "expected a number");
        }
        number
    }

    fn bounds(&mut self) -> [Option<Decimal>; 2] {
        let bounds = [&self.file.min, &self.file.max].map(|bound| self.number(bound.as_ref()?));
        if let ([Some(min), Some(max)], Some(written)) = (bounds, &self.file.max)
            && max.is_below(min)
        {
            self.reporter.error(written.at, "`max` is below `min`");
        }
        bounds
    }

    fn shift_bounds(&mut self, has_default: bool) -> Option<[Decimal; 2]> {
        let [min, max] = self.bounds();
        if self.file.min.is_some() != self.file.max.is_some() || self.file.min.is_none() && !has_default {
            self.needs("both `min` and `max`");
        }
        Some([min?, max?])
    }

    fn shift_date(&mut self) -> Action {
        let bounds = self
            .shift_bounds(true)
            .map(|bounds| bounds.map(|days| days.whole().filter(|days| days.abs() <= MAX_SHIFT_DAYS)));
        let (min, max) = match bounds {
            None => (-DEFAULT_SHIFT_DAYS, DEFAULT_SHIFT_DAYS),
            Some([Some(min), Some(max)]) => (min, max),
            Some(_) => {
                self.needs(&format!("`min` and `max` in whole days, up to {MAX_SHIFT_DAYS}"));
                (0, 0)
            }
        };
        Action::ShiftDate { min, max, reading: self.date_reading() }
    }

    fn date_reading(&mut self) -> DateReading {
        let formats = self.file.formats.as_ref().map(|formats| formats.to_vec()).unwrap_or_default();
        let example = jiff::civil::date(2001, 2, 3).at(4, 5, 6, 0).to_zoned_datetime(jiff::tz::TimeZone::UTC);
        let reads_back = |format: &String| {
            let text = example.as_ref().ok().and_then(|example| jiff::fmt::strtime::format(format, example).ok());
            text.is_some_and(|text| {
                jiff::fmt::strtime::parse(format, text).is_ok_and(|parsed| parsed.to_date().is_ok())
            })
        };
        for format in formats.iter().filter(|format| !reads_back(format)) {
            let at = self.file.formats.as_ref().map_or(self.file.action.at, |formats| formats.at);
            self.reporter
                .error(at, format!("`{format}` is no strftime pattern with a year, month and day, such as `%d.%m.%Y`"));
        }
        DateReading { order: value(&self.file.date_order), formats }
    }

    fn decimal_mark(&mut self) -> Option<char> {
        if let Some(mark) = self.file.decimal_mark.as_ref().filter(|mark| !matches!(mark.value, '.' | ',')) {
            self.reporter.error(mark.at, "expected \".\" or \",\"");
        }
        value(&self.file.decimal_mark)
    }

    fn buckets(&mut self) -> Buckets {
        let file = self.file;
        let [min, max] = self.bounds();
        let size = file.size.as_ref().and_then(|size| self.number(size));
        let edges: Vec<_> =
            file.edges.iter().flat_map(|edges| edges.iter()).filter_map(|edge| self.number(edge)).collect();
        let has_steps = file.size.is_some() || file.min.is_some() || file.max.is_some();
        match () {
            () if file.edges.is_some() == has_steps || file.edges.is_some() && edges.is_empty() => {
                self.needs("either `edges`, or any of `size`, `min` and `max`")
            }
            () if size.is_some_and(|size| !Decimal::default().is_below(size)) => self.needs("a `size` above zero"),
            () if !edges.is_sorted_by(|a, b| a.is_below(*b)) => self.needs("`edges` in rising order"),
            () => {}
        }
        Buckets { edges, size, min, max, label: value(&file.label).unwrap_or_default() }
    }

    fn does(&mut self) -> Does {
        let file = self.file;
        Does::Action(match file.action.value {
            ActionName::Redact => Action::Redact,
            ActionName::Drop => Action::Drop,
            ActionName::Null => Action::Null,
            ActionName::Keep => Action::Keep,
            ActionName::DropRecord => Action::DropRecord,
            ActionName::Fpe => Action::Fpe,
            ActionName::TruncateZip => Action::TruncateZip,
            ActionName::Replace => Action::Replace(file.with.as_deref().cloned().unwrap_or_else(|| {
                self.needs("`with`");
                String::new()
            })),
            ActionName::Mask => Action::Mask {
                with: value(&file.char).unwrap_or('*'),
                keep_first: value(&file.keep_first).unwrap_or(0),
                keep_last: value(&file.keep_last).unwrap_or(0),
            },
            ActionName::Hash => Action::Hash { length: self.within(&file.length, 1..=64, 64) },
            ActionName::Fake => Action::Fake { locale: value(&file.locale).unwrap_or_default() },
            ActionName::Encrypt => Action::Encrypt { exact: value(&file.exact).unwrap_or(false) },
            ActionName::ShiftDate => self.shift_date(),
            ActionName::ShiftNumber => {
                let [min, max] = self.shift_bounds(false).unwrap_or_default();
                Action::ShiftNumber { min, max, decimal_mark: self.decimal_mark() }
            }
            ActionName::TruncateDate => Action::TruncateDate {
                to: value(&file.to).unwrap_or_default(),
                earliest_year: Some(self.within(&file.earliest_year, 0..=9999, 0)),
                reading: self.date_reading(),
            },
            ActionName::Bucket => Action::Bucket { buckets: self.buckets(), decimal_mark: self.decimal_mark() },
            ActionName::TruncateIp => Action::TruncateIp {
                prefix: self.within(&file.prefix, 0..=31, 24),
                prefix_v6: self.within(&file.prefix_v6, 0..=127, 48),
            },
            ActionName::Expr => {
                return self.expression().map_or(Does::Fail, |expression| Does::Expression(Arc::new(expression)));
            }
        })
    }

    fn expression(&mut self) -> Option<Expression> {
        let Some(source) = &self.file.expr else {
            self.needs("`expr`");
            return None;
        };
        Expression::compile(source).inspect_err(|message| self.reporter.error(source.at, message)).ok()
    }
}

impl Compiler<'_> {
    pub(super) fn step(&mut self, file: &RuleFile, reporter: &mut Reporter) -> Step {
        check_options(file, reporter);
        let keying = (file.seed.as_deref().cloned(), file.secret.as_deref().cloned());
        if !self.plan.keyings.contains(&keying) {
            self.plan.keyings.push(keying.clone());
        }
        Step {
            does: Options { file, reporter }.does(),
            name: file.action.describe().0,
            keying: self.plan.keyings.iter().position(|known| *known == keying).unwrap_or(0),
            by: file.by.iter().flat_map(|fields| fields.iter()).map(|field| self.slot(field)).collect(),
        }
    }
}
