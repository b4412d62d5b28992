//! What an `@` anchors: e-mail addresses and handles.

use std::ops::Range;

use super::scan::Scan;
use crate::base::entity::Entity;

/// Endings that are no top-level domain, as in `logo@2x.png` or `ann@example.com.csv`.
const FILE_SUFFIXES: [&str; 19] = [
    "png", "jpg", "jpeg", "gif", "svg", "webp", "js", "css", "service", "csv", "tsv", "json", "jsonl", "parquet",
    "txt", "log", "gz", "zst", "pdf",
];
/// What follows an `@` in code and markup.
const KEYWORDS: [&str; 20] = [
    "type",
    "id",
    "context",
    "timestamp",
    "version",
    "param",
    "return",
    "returns",
    "throws",
    "override",
    "media",
    "import",
    "test",
    "deprecated",
    "property",
    "staticmethod",
    "classmethod",
    "everyone",
    "here",
    "channel",
];

/// Chinese, Japanese and Thai leave no space before an address, so their letters are not part of it.
fn is_letter(character: char) -> bool {
    character.is_ascii_alphanumeric()
        || (character.is_alphanumeric() || ('\u{300}'..'\u{370}').contains(&character))
            && !character.is_ascii()
            && !is_unspaced(character)
}

fn is_unspaced(character: char) -> bool {
    character.is_alphabetic() && (character >= '\u{2e80}' || ('\u{e00}'..'\u{f00}').contains(&character))
}

impl Scan<'_> {
    pub(super) fn at_sign(&mut self, at: usize) -> usize {
        if let Some(range) = self.email_at(at) {
            return self.add(range, Entity::EMAIL, 1.0);
        }
        let end = self.run(at + 1, |byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let handle = &self.text[at + 1..end];
        let is_handle = (3..=30).contains(&handle.len())
            && handle.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && !self.byte_before(at, 1).is_ascii_alphanumeric()
            && !matches!(self.byte(end), b'(' | b'/' | b'{' | b'"' | b'=')
            && !KEYWORDS.iter().any(|keyword| keyword.eq_ignore_ascii_case(handle));
        if is_handle { self.add(at..end, Entity::USERNAME, 0.6) } else { at + 1 }
    }

    pub(super) fn email_at(&self, at: usize) -> Option<Range<usize>> {
        let (before, after) = (&self.text[..at], &self.text[at + 1..]);
        let mut start =
            before.trim_end_matches(|c| is_letter(c) || matches!(c, '.' | '_' | '+' | '-' | '\'' | '%')).len();
        if start == at {
            start = before.trim_end_matches(is_unspaced).len();
        }
        // In logs, a line break before an address is often spelt `\n`.
        start += usize::from(
            before[..start].ends_with('\\') && before[start..].starts_with(['n', 'r', 't']) && at - start > 1,
        );
        // So is the end of a terminal's colour code, `\e[1;31m`.
        if before[..start].trim_end_matches(|c: char| c.is_ascii_digit() || c == ';').ends_with("\u{1b}[") {
            start += before[start..].find('m').map_or(0, |end| end + 1);
        }
        // Quotes and an ellipsis in front belong to the sentence.
        start += before[start..].rfind("...").map_or(0, |dots| dots + 3);
        start = at - before[start..].trim_start_matches(['.', '\'', '-']).len();

        let is_in_domain = |c| is_letter(c) || matches!(c, '.' | '-');
        let mut domain = &after[..after.len() - after.trim_start_matches(is_in_domain).len()];
        if !domain.contains('.') {
            domain = &after[..after.len() - after.trim_start_matches(|c| is_in_domain(c) || is_unspaced(c)).len()];
        }
        domain = domain.split("..").next().unwrap_or(domain);
        while let Some((rest, top)) = domain.rsplit_once('.').filter(|_| start < at) {
            let letters = if top.starts_with("xn--") {
                top.trim_end_matches('-')
            } else {
                &top[..top.len() - top.trim_start_matches(char::is_alphabetic).len()]
            };
            if letters.len() >= 2
                && !rest.is_empty()
                && !FILE_SUFFIXES.iter().any(|suffix| suffix.eq_ignore_ascii_case(letters))
            {
                return Some(start..at + rest.len() + letters.len() + 2);
            }
            domain = rest;
        }
        None
    }
}
