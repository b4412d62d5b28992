//! Field names and the patterns that match them.

/// A field's keys, without what rules ignore: letter case, spaces, `_` and `-`.
pub fn segments(name: &str) -> impl Iterator<Item = String> {
    let plain = |segment: &str| {
        segment.chars().filter(|c| !c.is_whitespace() && !matches!(c, '_' | '-')).flat_map(char::to_lowercase).collect()
    };
    name.split('.').map(plain)
}

#[derive(Clone, Debug, PartialEq)]
pub struct FieldPattern {
    pub written: String,
    segments: Vec<String>,
}

impl FieldPattern {
    pub fn new(written: &str) -> Self {
        // Array indexes are no part of a name, but people write them.
        let bare = written.trim_start_matches("$.").replace("[*]", "").replace("[]", "");
        let mut segments: Vec<_> = segments(&bare).collect();
        if segments.len() == 1 {
            segments.insert(0, "**".into());
        }
        segments.dedup_by(|a, b| a == "**" && b == "**");
        Self { written: written.into(), segments }
    }

    /// Whether it names this field, or an object or array that holds it.
    pub fn covers(&self, path: &[String]) -> bool {
        self.reached(path).any(|states| states[self.segments.len()])
    }

    /// Whether it spells out a way into this field, as `details.email` does for `details`.
    pub fn reaches_into(&self, path: &[String]) -> bool {
        let is_spelt_out = |at: usize| self.segments[..at].iter().any(|segment| segment != "**");
        self.reached(path)
            .last()
            .is_some_and(|states| (1..self.segments.len()).any(|at| states[at] && is_spelt_out(at)))
    }

    /// Whether every field that `other` covers is covered by this too.
    pub fn includes(&self, other: &Self) -> bool {
        self.segments == other.segments
            || !other.segments.iter().skip(1).any(|segment| segment.contains('*'))
                && (self.segments[0] == "**" || !other.segments[0].contains('*'))
                && self.covers(&other.segments)
    }

    /// For each length of the path, from none on, how many of the pattern's segments can have matched.
    fn reached<'a>(&'a self, path: &'a [String]) -> impl Iterator<Item = Vec<bool>> + 'a {
        let pass_over_any = move |mut states: Vec<bool>| {
            (0..self.segments.len()).for_each(|at| states[at + 1] |= states[at] && self.segments[at] == "**");
            states
        };
        let start = pass_over_any((0..=self.segments.len()).map(|at| at == 0).collect());
        let mut keys = path.iter();
        std::iter::successors(Some(start), move |states| {
            let key = keys.next()?;
            let mut next = vec![false; states.len()];
            for (at, segment) in self.segments.iter().enumerate().filter(|(at, _)| states[*at]) {
                next[at + usize::from(segment != "**")] |= segment == "**" || fits(segment, key);
            }
            Some(pass_over_any(next))
        })
    }

    /// A quick way to rule most fields out.
    pub fn might_cover(&self, path: &[String]) -> bool {
        self.segments.last().is_none_or(|last| last.contains('*') || path.contains(last))
    }
}

/// Whether a key fits a segment in which `*` is any text.
fn fits(segment: &str, key: &str) -> bool {
    let Some((first, rest)) = segment.split_once('*') else { return segment == key };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = key.strip_prefix(first).and_then(|key| key.strip_suffix(last));
    between
        .and_then(|between| middle.split('*').try_fold(between, |rest, part| Some(rest.split_once(part)?.1)))
        .is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn path(name: &str) -> Vec<String> {
        segments(name).collect()
    }

    #[test]
    fn patterns_cover_what_the_manual_says() {
        for (pattern, field, covers) in [
            ("first_name", "First Name", true),
            ("email", "user.contact.E-Mail", true),
            ("email", "email_verified", false),
            ("user", "user.address.city", true),
            ("user.email", "order.user.email", false),
            ("payment.*.card", "payment.methods.card", true),
            ("payment.*.card", "payment.card", false),
            ("payment.**.card", "payment.card", true),
            ("payment.**.card", "payment.a.b.card.number", true),
            ("users[*].email", "users.email", true),
            ("*_id", "orders.customerId", true),
            ("a*b*c", "ac", false),
            ("**", "anything.at.all", true),
        ] {
            let pattern = FieldPattern::new(pattern);
            assert_eq!(
                pattern.might_cover(&path(field)) && pattern.covers(&path(field)),
                covers,
                "{pattern:?} on {field}"
            );
        }
    }

    #[test]
    fn only_a_spelt_out_path_reaches_into_a_value() {
        assert!(FieldPattern::new("details.email").reaches_into(&path("details")));
        assert!(!FieldPattern::new("email").reaches_into(&path("details")));
        assert!(!FieldPattern::new("other.email").reaches_into(&path("details")));
    }

    #[test]
    fn a_wider_pattern_includes_a_narrower_one() {
        let includes = |wide, narrow| FieldPattern::new(wide).includes(&FieldPattern::new(narrow));
        assert!(includes("email", "user.email") && includes("user", "user.email") && includes("Email", "e_mail"));
        assert!(!includes("user.email", "email") && !includes("*.email", "email"));
    }
}
