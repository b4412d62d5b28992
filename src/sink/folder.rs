//! Which folder of a lake a record belongs in.

use std::fmt::Write;

use jiff::civil::{DateTime, Time};
use jiff::fmt::strtime;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

use crate::base::date::{WrittenDate, read_epoch};
use crate::format::json::tape::{Kind, Tape};
use crate::policy::name_segments;

const UNKNOWN: &str = "unknown";

/// Go's layout tokens, longest first among those that start alike, and what strftime calls them.
const GO_TOKENS: [(&str, &str); 28] = [
    ("January", "%B"),
    ("Jan", "%b"),
    ("Monday", "%A"),
    ("Mon", "%a"),
    ("MST", "%Z"),
    ("PM", "%p"),
    ("pm", "%P"),
    ("2006", "%Y"),
    ("002", "%j"),
    ("01", "%m"),
    ("02", "%d"),
    ("03", "%I"),
    ("04", "%M"),
    ("05", "%S"),
    ("06", "%y"),
    ("15", "%H"),
    ("-07:00", "%:z"),
    ("-0700", "%z"),
    ("Z07:00", "%:z"),
    ("Z0700", "%z"),
    ("_2006", "_%Y"),
    ("__2", "%_j"),
    ("_2", "%e"),
    ("1", "%-m"),
    ("2", "%-d"),
    ("3", "%-I"),
    ("4", "%-M"),
    ("5", "%-S"),
];

/// A folder's name as a strftime pattern.
#[derive(Clone, Debug, Default)]
pub struct FolderPattern(String);

impl FolderPattern {
    /// A text with a `%` is a strftime pattern; one with `2006` or `06/`, a Go layout; any other is itself.
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim_matches('/');
        let is_go = !text.contains('%')
            && (text.contains("2006") || ["06/01", "01/02", "01-02"].iter().any(|tokens| text.contains(tokens)));
        let pattern = if is_go { from_go(text) } else { text.to_owned() };
        let example = strtime::format(&pattern, &Timestamp::UNIX_EPOCH.to_zoned_datetime(TimeZone::UTC))
            .map_err(|error| format!("invalid folder pattern: {error}"))?;
        match example.split('/').any(|part| matches!(part, "." | "..") || part.is_empty() && !example.is_empty())
            || example.contains(char::is_control)
        {
            true => Err("a folder may have no empty part, `.`, `..` or control character".into()),
            false => Ok(Self(pattern)),
        }
    }

    fn name(&self, time: Option<&ZonedDateTime>) -> String {
        match time {
            Some(time) => strtime::format(&self.0, time).unwrap_or_else(|_| UNKNOWN.into()),
            None => self.unknown(),
        }
    }

    /// `dt=unknown/hour=unknown`: readers of a partitioned lake need the same keys in every path.
    fn unknown(&self) -> String {
        if !self.0.contains('=') {
            return UNKNOWN.into();
        }
        let part = |part: &str| match (part.contains('%'), part.split_once('=')) {
            (false, _) => part.to_owned(),
            (true, Some((key, _))) if !key.contains('%') => format!("{key}={UNKNOWN}"),
            (true, _) => UNKNOWN.into(),
        };
        self.0.split('/').map(part).collect::<Vec<_>>().join("/")
    }
}

fn from_go(mut layout: &str) -> String {
    let mut pattern = String::new();
    while let Some(character) = layout.chars().next() {
        let starts = |(token, _): &&(&str, &str)| {
            // Go reads digits in `v1` or `s3` as tokens too, which nobody means.
            let is_in_word = token.len() == 1
                && pattern.ends_with(|c: char| c.is_ascii_alphabetic())
                && !pattern.trim_end_matches(char::is_alphabetic).ends_with(['%', '-']);
            layout.strip_prefix(token).is_some_and(|rest| {
                !(is_in_word || matches!(*token, "Jan" | "Mon") && rest.starts_with(|c: char| c.is_ascii_lowercase()))
            })
        };
        let (length, _) = match GO_TOKENS.iter().find(starts) {
            Some((token, directive)) => (token.len(), write!(pattern, "{directive}")),
            None => (character.len_utf8(), write!(pattern, "{character}")),
        };
        layout = &layout[length..];
    }
    pattern
}

/// How a sink sorts records into folders.
#[derive(Clone, Debug)]
pub struct Partitioning {
    pub pattern: FolderPattern,
    pub zone: TimeZone,
    pub time_column: Option<String>,
}

/// Sorts the records of one input.
pub(super) struct Sorter<'p> {
    partitioning: &'p Partitioning,
    column: Vec<String>,
    tape: Tape,
    /// Neighbouring records mostly share their second, and then their folder.
    last: (Option<i64>, String),
    pub unknown_times: u64,
}

impl<'p> Sorter<'p> {
    pub fn new(partitioning: &'p Partitioning, arrival: Timestamp) -> Self {
        let column = partitioning.time_column.iter().flat_map(|column| name_segments(column)).collect();
        let folder = partitioning.pattern.name(Some(&arrival.to_zoned_datetime(partitioning.zone.clone())));
        Self {
            partitioning,
            column,
            tape: Tape::default(),
            last: (Some(arrival.as_second()), folder),
            unknown_times: 0,
        }
    }

    /// `line` is a transformed record, so that a folder cannot give away a date that was shifted.
    pub fn folder(&mut self, line: &str) -> &str {
        if !self.column.is_empty() {
            let time = self
                .tape
                .read(line, 0, crate::base::limits::DEEPEST_NESTING)
                .ok()
                .and_then(|_| self.time_at(line, 0, &self.column));
            self.unknown_times += u64::from(time.is_none());
            if time.map(Timestamp::as_second) != self.last.0 {
                let zoned = time.map(|time| time.to_zoned_datetime(self.partitioning.zone.clone()));
                self.last = (time.map(Timestamp::as_second), self.partitioning.pattern.name(zoned.as_ref()));
            }
        }
        &self.last.1
    }

    fn time_at(&self, line: &str, index: usize, path: &[String]) -> Option<Timestamp> {
        let (token, mut scratch) = (&self.tape.tokens[index], String::new());
        match (token.kind, path) {
            (Kind::String | Kind::Number, []) => {
                read_time(token.decoded(line, &mut scratch).trim(), &self.partitioning.zone)
            }
            (Kind::Object, [_, ..]) => self.tape.children(index).find_map(|key| {
                let name = self.tape.tokens[key].decoded(line, &mut scratch);
                let rest = if name == path[0] {
                    &path[1..]
                } else {
                    path.strip_prefix(&name_segments(name).collect::<Vec<_>>()[..])?
                };
                self.time_at(line, key + 1, rest)
            }),
            _ => None,
        }
    }
}

/// A time without an offset is in UTC. A date without a time is that day in any zone.
fn read_time(text: &str, zone: &TimeZone) -> Option<Timestamp> {
    let in_utc = |time: DateTime| TimeZone::UTC.to_timestamp(time).ok();
    let whole = text
        .split_once('.')
        .filter(|(whole, fraction)| whole.len() >= 9 && fraction.bytes().all(|byte| byte.is_ascii_digit()))
        .map_or(text, |(whole, _)| whole);
    if let Some((time, _)) = read_epoch(whole) {
        return in_utc(time);
    }
    text.parse().ok().or_else(|| jiff::fmt::rfc2822::parse(text).ok().map(|time| time.timestamp())).or_else(|| {
        let written = WrittenDate::read(text)?;
        let date = written.in_order(written.order(None)?)?;
        let Some((clock, rest)) = written.clock() else { return zone.to_timestamp(date.at(12, 0, 0, 0)).ok() };
        let time = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p", "%I:%M%p"]
            .iter()
            .find_map(|format| Time::strptime(format, clock).ok())?;
        match rest.trim() {
            "" | "Z" | "UTC" | "GMT" => in_utc(date.to_datetime(time)),
            offset => format!("{}{offset}", date.to_datetime(time)).parse().ok(),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn folder(pattern: &str, zone: &str, line: &str) -> String {
        let partitioning = Partitioning {
            pattern: FolderPattern::parse(pattern).unwrap(),
            zone: TimeZone::get(zone).unwrap(),
            time_column: Some("meta.seen_at".into()),
        };
        Sorter::new(&partitioning, Timestamp::UNIX_EPOCH).folder(&format!(r#"{{"meta":{{"seenAt":{line}}}}}"#)).into()
    }

    #[test]
    fn go_layouts_and_strftime_patterns_agree() {
        for (pattern, expected) in [
            ("2006/01/02/name", "2024/03/09/name"),
            ("v1/2006-Jan-2/15", "v1/2024-Mar-9/07"),
            ("dt=%Y-%m-%d/hour=%H", "dt=2024-03-09/hour=07"),
            ("events5", "events5"),
        ] {
            assert_eq!(folder(pattern, "UTC", "\"2024-03-09T07:30:00Z\""), expected);
        }
    }

    #[test]
    fn every_spelling_of_one_time_gives_one_folder() {
        let spellings = [
            "1709969400",
            "1709969400123",
            "1709969400.5",
            "\"2024-03-09 07:30:00\"",
            "\"2024-03-09T08:30:00+01:00\"",
            "\"March 9, 2024 7:30 AM\"",
            "\"09.03.2024 08:30 +0100\"",
        ];
        spellings.iter().for_each(|time| assert_eq!(folder("%F/%H", "UTC", time), "2024-03-09/07", "{time}"));
    }

    #[test]
    fn hours_follow_daylight_saving() {
        let hour = |time| folder("%d/%H%z", "America/New_York", time);
        assert_eq!([hour("\"2024-03-10T06:59:59Z\""), hour("\"2024-03-10T07:00:00Z\"")], ["10/01-0500", "10/03-0400"]);
        assert_eq!([hour("\"2024-11-03T05:30:00Z\""), hour("\"2024-11-03T06:30:00Z\"")], ["03/01-0400", "03/01-0500"]);
        assert_eq!(folder("%F", "America/New_York", "\"2024-03-10\""), "2024-03-10");
    }

    #[test]
    fn a_time_that_cannot_be_read_is_never_guessed() {
        for time in ["null", "\"soon\"", "\"03/04/2024\"", "7"] {
            assert_eq!(folder("2006/01/02", "UTC", time), "unknown");
            assert_eq!(folder("app/dt=%F/hour=%H", "UTC", time), "app/dt=unknown/hour=unknown");
        }
    }
}
