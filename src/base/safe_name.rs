//! Names that are fit for a log.

use std::fmt;

const MAX_CHARS: usize = 300;

/// An object key or field name with its personal data masked and its control characters escaped.
///
/// `detect::safe_name` makes one from a name that came with the data.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SafeName(String);

impl SafeName {
    /// For a name that is already masked, or that the user wrote in a pipeline or policy.
    pub fn trusted(name: &str) -> Self {
        let mut shown = String::new();
        for (count, character) in name.chars().enumerate() {
            if count == MAX_CHARS {
                shown.push('…');
                break;
            }
            if character.is_control() || matches!(character, '\u{2028}'..='\u{202e}') {
                shown.extend(character.escape_default());
            } else {
                shown.push(character);
            }
        }
        Self(shown)
    }
}

impl fmt::Display for SafeName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_forge_a_log_line() {
        let shown = SafeName::trusted("a\nINFO written\u{1b}[2J").to_string();
        assert_eq!(shown, "a\\nINFO written\\u{1b}[2J");
    }
}
