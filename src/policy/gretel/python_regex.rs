//! From Python's regex syntax to ours. What we lack is left for the regex compiler to refuse.

/// Rewrites what the two spell differently, or what means something else to us.
pub fn translate(python: &str) -> String {
    let (mut ours, mut rest) = (String::new(), python);
    // Where the members of the open class start, in `ours`.
    let mut class = None;
    while let Some(first) = rest.chars().next() {
        let mut taken = first.len_utf8();
        match (first, class) {
            ('\\', _) => {
                let escaped = rest[1..].chars().next();
                taken += escaped.map_or(0, char::len_utf8);
                match escaped {
                    Some('Z') => ours.push_str(r"\z"),
                    Some(plain) if matches!(plain, '<' | '>') || !plain.is_ascii() => ours.push(plain),
                    _ => ours.push_str(&rest[..taken]),
                }
            }
            ('[', None) => {
                taken += usize::from(rest.starts_with("[^"));
                ours.push_str(&rest[..taken]);
                class = Some(ours.len());
            }
            (']', Some(start)) if start < ours.len() => {
                ours.push(']');
                class = None;
            }
            // We have nested classes and operations on them.
            ('[' | ']' | '&' | '~', Some(_)) => ours.extend(['\\', first]),
            // A dash beside a class such as `\w` cannot make a range.
            ('-', Some(_)) if rest.starts_with("--") || [r"\w", r"\d", r"\s"].iter().any(|set| ours.ends_with(set)) => {
                ours.push_str(r"\-")
            }
            ('(', None) if rest.starts_with("(?#") => taken = rest.find(')').map_or(rest.len(), |end| end + 1),
            // A group's name could be one that means something to us.
            ('(', None) if rest.starts_with("(?P<") => {
                ours.push('(');
                taken = rest.find('>').map_or(taken, |end| end + 1);
            }
            ('{', None) => {
                let counts = rest[1..].split_once('}').map(|(counts, _)| counts);
                match counts
                    .filter(|counts| !counts.is_empty() && counts.chars().all(|c| c.is_ascii_digit() || c == ','))
                {
                    Some(counts) => ours.push_str(if counts.starts_with(',') { "{0" } else { "{" }),
                    None => ours.push_str(r"\{"),
                }
            }
            _ => ours.push(first),
        }
        rest = &rest[taken..];
    }
    ours
}

#[cfg(test)]
mod tests {
    #[test]
    fn python_spellings_keep_their_meaning() {
        for (python, text) in [
            (r"a\/b\-c\Z", "a/b-c"),
            (r"\<b\>", "<b>"),
            (r"[][&&]+", "[&]"),
            (r"[\w-.]+", "a-b.c"),
            (r"x{,2}{y}", "xx{y}"),
            (r"(?i)(?P<value>A)(?#note)b", "ab"),
        ] {
            let regex = regex::Regex::new(&format!("^(?:{})$", super::translate(python))).unwrap();
            assert!(regex.is_match(text) && regex.capture_names().flatten().count() == 0, "{python}");
        }
    }
}
