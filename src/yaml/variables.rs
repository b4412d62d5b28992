//! `${NAME}` and `${NAME:-default}`. They are replaced after parsing, so they cannot add structure.

use super::Reporter;
use super::tree::{Content, Node, Patch};

type Lookup<'a> = &'a dyn Fn(&str) -> Option<String>;

pub(super) fn replace_in(node: &mut Node, lookup: Lookup, reporter: &mut Reporter) {
    match &mut node.content {
        Content::Scalar(text, _) => match replaced(text, lookup) {
            Ok(new) => *text = new,
            Err(message) => {
                reporter.error(node.at, message);
                node.patch.set(Patch::Blank);
            }
        },
        Content::List(items) => items.iter_mut().for_each(|item| replace_in(item, lookup, reporter)),
        Content::Mapping(entries) => {
            entries.iter_mut().for_each(|(_, value)| replace_in(value, lookup, reporter));
        }
    }
}

fn replaced(mut rest: &str, lookup: Lookup) -> Result<String, String> {
    let mut out = String::new();
    while let Some((before, after)) = rest.split_once("${") {
        out.push_str(before);
        if before.ends_with('$') {
            out.push('{');
            rest = after;
            continue;
        }
        let (inside, after) =
            after.split_once('}').ok_or("`${` is never closed; write `$${` for the characters themselves")?;
        let value = match inside.split_once(":-") {
            Some((name, default)) => lookup(name).filter(|value| !value.is_empty()).unwrap_or(default.into()),
            None => lookup(inside)
                .ok_or(format!("the variable {inside} is not set; set it, or write ${{{inside}:-default}}"))?,
        };
        out.push_str(&value);
        rest = after;
    }
    Ok(out + rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_are_replaced_once() {
        let lookup = |name: &str| (name == "A").then(|| "${B}\nx: 1".to_owned());
        assert_eq!(replaced("a${A}-${B:-b}-$${C}", &lookup).unwrap(), "a${B}\nx: 1-b-${C}");
        assert!(replaced("${B}", &lookup).unwrap_err().contains("B is not set"));
        assert!(replaced("${A", &lookup).is_err());
    }
}
