//! Mistakes in configuration files.

use std::fmt;

/// A place in a file, counted from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: u32,
    pub column: u32,
    /// The value here stands in for one that was reported, so nothing more is said about it.
    pub patched: bool,
}

impl Position {
    pub const START: Self = Self { line: 1, column: 1, patched: false };

    pub(super) fn pack(self) -> u64 {
        u64::from(self.line) << 33 | u64::from(self.column) << 1 | u64::from(self.patched)
    }

    pub(super) fn unpack(packed: u64) -> Self {
        Self { line: (packed >> 33) as u32, column: (packed >> 1) as u32, patched: packed & 1 == 1 }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Problem {
    file: String,
    at: Option<Position>,
    is_warning: bool,
    message: String,
}

/// Every mistake found in a pipeline or policy, a line each, as `file:line:column: message`.
#[derive(Clone, Debug, Default)]
pub struct Problems(Vec<Problem>);

impl Problems {
    /// A mistake that has no place within a file.
    pub(crate) fn whole(file: &str, message: impl fmt::Display) -> Self {
        Self(vec![Problem { file: file.into(), at: None, is_warning: false, message: message.to_string() }])
    }

    pub(crate) fn about<'a>(&'a mut self, file: &'a str) -> Reporter<'a> {
        Reporter { problems: self, file }
    }

    pub(crate) fn has_errors(&self) -> bool {
        self.0.iter().any(|problem| !problem.is_warning)
    }

    /// The lines to show, in the order of the file.
    pub(crate) fn lines(&self) -> Vec<String> {
        let mut problems: Vec<_> = self.0.iter().collect();
        problems.sort();
        problems.dedup();
        let line = |Problem { file, at, is_warning, message }: &Problem| {
            let place = at.map(|at| format!(":{}:{}", at.line, at.column)).unwrap_or_default();
            format!("{file}{place}: {}{message}", if *is_warning { "warning: " } else { "" })
        };
        problems.into_iter().map(line).collect()
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.lines().join("\n"))
    }
}

impl std::error::Error for Problems {}

/// Adds the problems of one file.
pub struct Reporter<'a> {
    problems: &'a mut Problems,
    file: &'a str,
}

impl Reporter<'_> {
    pub fn error(&mut self, at: Position, message: impl Into<String>) {
        self.add(at, false, message.into());
    }

    pub fn warning(&mut self, at: Position, message: impl Into<String>) {
        self.add(at, true, message.into());
    }

    /// A reporter for another file that this one refers to.
    pub fn about<'a>(&'a mut self, file: &'a str) -> Reporter<'a> {
        self.problems.about(file)
    }

    fn add(&mut self, at: Position, is_warning: bool, message: String) {
        if !at.patched {
            let at = Some(at).filter(|at| at.line > 0);
            self.problems.0.push(Problem { file: self.file.into(), at, is_warning, message });
        }
    }
}

pub(super) fn closest<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let given = given.to_lowercase();
    let score = |name: &str| {
        let name = name.to_lowercase();
        let is_part = given.len() > 2 && name.split(['_', '/']).any(|word| word == given);
        let likeness = strsim::normalized_damerau_levenshtein(&given, &name);
        if is_part || name.starts_with(&format!("{given}_")) { 0.6 + likeness / 10.0 } else { likeness }
    };
    let scored = known.into_iter().map(|name| (score(name), name));
    scored.filter(|(score, _)| *score >= 0.6).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}

/// The end of a message about an unknown name: the nearest known one, or a few that there are.
pub fn did_you_mean<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<_> = known.into_iter().collect();
    match closest(given, known.iter().copied()) {
        Some(name) => format!("; did you mean `{name}`?"),
        None if (1..=20).contains(&known.len()) => format!("; expected one of {}", known.join(", ")),
        None => String::new(),
    }
}
