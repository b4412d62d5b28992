//! From a Gretel transform and its attributes to an action and its options.

use super::file::{Attributes, Kind, Transform};
use super::names::FAKES;
use super::{list, quoted};
use crate::yaml::{Position, Reporter, ShortOr, did_you_mean};

/// A key, its value as YAML, and the place that it comes from.
pub type Setting = (&'static str, String, Position);

/// Those that have attributes.
const KINDS: [Kind; 6] =
    [Kind::Fake, Kind::Hash, Kind::RedactWithChar, Kind::Numbershift, Kind::Dateshift, Kind::Numberbucket];

impl Kind {
    /// Our action, and each attribute with our option for it.
    fn describe(self) -> (&'static str, &'static [(&'static str, &'static str)]) {
        match self {
            Self::Passthrough => ("keep", &[]),
            Self::Drop => ("drop", &[]),
            Self::Fake => ("fake", &[("method", "as"), ("seed", "seed"), ("locales", "locale"), ("params", "")]),
            Self::Hash => ("hash", &[("length", "length"), ("secret", "secret"), ("seed", "seed")]),
            Self::RedactWithChar => ("mask", &[("char", "char")]),
            Self::Numbershift => {
                ("shift_number", &[("min", "min"), ("max", "max"), ("field_name", "by"), ("seed", "seed")])
            }
            Self::Dateshift => (
                "shift_date",
                &[("min", "min"), ("max", "max"), ("field_name", "by"), ("formats", "formats"), ("seed", "seed")],
            ),
            Self::Numberbucket => {
                ("bucket", &[("min", "min"), ("max", "max"), ("nearest", "size"), ("method", "label")])
            }
        }
    }

    /// Where Gretel's default is not ours.
    fn default_option(self) -> Option<(&'static str, &'static str)> {
        match self {
            Self::RedactWithChar => Some(("char", "X")),
            Self::Numberbucket => Some(("label", "lower")),
            _ => None,
        }
    }
}

/// `defaults` are the policy's, and count where the transform takes them.
pub fn settings(transform: &Transform, defaults: &Attributes, is_first: bool, reporter: &mut Reporter) -> Vec<Setting> {
    let (action, taken) = transform.kind.describe();
    for (name, attribute) in transform.attrs.iter().filter(|(name, _)| taken.iter().all(|(known, _)| known != name)) {
        let advice = did_you_mean(name, taken.iter().map(|(known, _)| *known));
        reporter.error(attribute.at, format!("this transform has no attribute `{name}`{advice}"));
    }
    let every = || KINDS.iter().flat_map(|kind| kind.describe().1).map(|(name, _)| *name);
    for (name, attribute) in defaults.iter().filter(|(name, _)| every().all(|known| known != *name)) {
        reporter.error(attribute.at, format!("no transform has an attribute `{name}`{}", did_you_mean(name, every())));
    }
    let mut settings = vec![("action", action.to_owned(), transform.kind.at)];
    for &(name, option) in taken {
        let Some(attribute) = transform.attrs.get(name).or(defaults.get(name)) else { continue };
        let at = attribute.at;
        let value = match (&attribute.value, option) {
            (ShortOr::Short(values), _) if values.is_empty() => continue,
            (ShortOr::Long(values), _) if values.is_empty() => continue,
            (_, "") => {
                reporter.warning(at, "`params` are not used: a fake takes its layout from the original");
                continue;
            }
            (ShortOr::Short(values), "by" | "formats") => Ok(list(values.iter())),
            (ShortOr::Short(values), "locale") => {
                if values.len() > 1 {
                    reporter.warning(at, "only the first of the locales is used");
                }
                Ok(quoted(&values[0].replace('-', "_")))
            }
            (ShortOr::Short(values), _) if values.len() == 1 => one_value(option, &values[0], is_first),
            _ => Err("expected one value".into()),
        };
        match value {
            Ok(value) => settings.push((option, value, at)),
            Err(message) => reporter.error(at, message),
        }
    }
    let default =
        transform.kind.default_option().filter(|(option, _)| settings.iter().all(|(given, ..)| given != option));
    settings.extend(default.map(|(option, value)| (option, value.into(), transform.kind.at)));
    settings
}

fn one_value(option: &str, value: &str, is_first: bool) -> Result<String, String> {
    match (option, value) {
        ("as", _) if !is_first => {
            Err("a `method` works only in a rule's first transform; move this one to a rule of its own".into())
        }
        ("as", method) => {
            let methods =
                || FAKES.iter().flat_map(|(entity, methods)| methods.split(' ').map(move |method| (*entity, method)));
            methods().find(|(_, known)| *known == method).map(|(entity, _)| entity.into()).ok_or_else(|| {
                let advice = did_you_mean(method, methods().map(|(_, known)| known));
                format!("there is no fake for the Faker method `{method}`; write `type: hash` or `type: redact_with_char` instead{advice}")
            })
        }
        ("label", "min") => Ok("lower".into()),
        ("label", "max") => Ok("upper".into()),
        ("label", "avg") => Ok("middle".into()),
        ("label", _) => Err("expected min, max or avg".into()),
        ("min" | "max" | "size" | "length", _) if value.parse::<f64>().is_ok() => Ok(value.into()),
        _ => Ok(quoted(value)),
    }
}
