//! Shifts and groups numbers, in exact decimal arithmetic.

use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Outcome, Secrets, Subject};
use crate::base::value::Type;

const OPEN_MARK: &str = "has a number like 1,234 whose comma could mark decimals or thousands, and its first values do not settle which; \
    set `decimal_mark` to \",\" or \".\" in the rule";
/// Sums of two such numbers, at either's scale, stay far inside an `i128`.
const MAX_SCALE: u32 = 20;
const MAX_WHOLE_DIGITS: u32 = 17;

/// `units` divided by ten to the power of `scale`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Decimal {
    units: i128,
    scale: u32,
}

impl Decimal {
    /// Reads a number as programs write it: `-12.50`, `1e6`.
    pub fn parse(text: &str) -> Option<Self> {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let units: i128 =
            fraction.bytes().all(|byte| byte.is_ascii_digit()).then(|| [whole, fraction].concat().parse().ok())??;
        let scale = i64::try_from(fraction.len()).ok()? - i64::from(exponent.parse::<i32>().ok()?);
        let power = |digits: i64| 10i128.checked_pow(u32::try_from(digits).ok()?);
        let number = match scale - i64::from(MAX_SCALE) {
            _ if scale < 0 => Self { units: units.checked_mul(power(-scale)?)?, scale: 0 },
            excess @ 1.. => Self { units: power(excess).map_or(0, |power| units / power), scale: MAX_SCALE },
            _ => Self { units, scale: scale as u32 },
        };
        // A whole number may be any 64-bit value, at the cost of checks wherever it is scaled.
        (number.units.unsigned_abs() / 10u128.pow(number.scale)
            < 10u128.pow(MAX_WHOLE_DIGITS + if number.scale == 0 { 13 } else { 0 }))
        .then_some(number)
    }

    fn at(self, scale: u32) -> Option<i128> {
        self.units.checked_mul(10i128.checked_pow(scale.checked_sub(self.scale)?)?)
    }

    pub fn is_below(self, other: Self) -> bool {
        let scale = self.scale.max(other.scale);
        self.at(scale).zip(other.at(scale)).map_or(self.units < other.units, |(own, other)| own < other)
    }

    pub fn whole(self) -> Option<i64> {
        self.units.try_into().ok().filter(|_| self.scale == 0)
    }

    /// Without zeros at the end of the fraction, so that `1.50` and `1.5` are one number.
    fn reduced(mut self) -> Self {
        while self.scale > 0 && self.units % 10 == 0 {
            self = Self { units: self.units / 10, scale: self.scale - 1 };
        }
        self
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = format!("{:0width$}", self.units.unsigned_abs(), width = self.scale as usize + 1);
        let (whole, fraction) = digits.split_at(digits.len() - self.scale as usize);
        write!(
            f,
            "{}{whole}{}{fraction}",
            if self.units < 0 { "-" } else { "" },
            if fraction.is_empty() { "" } else { "." }
        )
    }
}

/// A number as people write it: `$1,234.50`, `12,5 %`.
struct Written<'a> {
    number: Decimal,
    sign_first: bool,
    prefix: &'a str,
    suffix: &'a str,
    mark: char,
    grouping: Option<char>,
    /// How many digits stand before the mark, if zeros fill them up.
    width: usize,
}

fn figure(text: &str) -> Option<(&str, &str, &str)> {
    let start = text.find(|c: char| c.is_ascii_digit())?;
    let start = start - usize::from(text[..start].ends_with('.'));
    let end = text.rfind(|c: char| c.is_ascii_digit())? + 1;
    let is_unit =
        |unit: &str| unit.chars().count() <= 6 && (!unit.contains(char::is_alphabetic) || unit.trim().len() <= 3);
    (is_unit(&text[..start]) && is_unit(&text[end..])).then(|| (&text[..start], &text[start..end], &text[end..]))
}

/// The decimal mark that a number proves, as `1.234,5` and `12,5` do, and `1,234` does not.
pub fn proven_decimal_mark(text: &str) -> Option<char> {
    let (_, digits, _) = figure(text.trim())?;
    let at = digits.rfind([',', '.'])?;
    let (last, other) = if digits[at..].starts_with(',') { (',', '.') } else { ('.', ',') };
    match () {
        () if digits[..at].contains(last) => Some(other),
        () if digits[..at].contains([other, ' ', '\u{a0}', '\u{202f}', '\''])
            || digits.len() - at != 4
            || at > 3
            || digits.starts_with(['0', '.']) =>
        {
            Some(last)
        }
        () => None,
    }
}

impl<'a> Written<'a> {
    fn read(subject: &Subject<'a>, mark: Option<char>) -> Result<Self, Outcome> {
        let text = subject.value.text.trim();
        let plain =
            |number| Self { number, sign_first: true, prefix: "", suffix: "", mark: '.', grouping: None, width: 0 };
        if subject.value.of_type == Type::Number || text.contains(['e', 'E']) && text.parse::<f64>().is_ok() {
            return Decimal::parse(text).map(plain).ok_or(Outcome::Unreadable);
        }
        let (prefix, digits, suffix) = figure(text).ok_or(Outcome::Unreadable)?;
        let mark = match mark.or(proven_decimal_mark(text)).or(subject.habits.decimal_mark) {
            None if digits.contains(',') => return Err(Outcome::Failed(OPEN_MARK)),
            mark => mark.unwrap_or('.'),
        };
        let (whole, fraction) = digits.split_once(mark).unwrap_or((digits, ""));
        let grouping = whole.chars().find(|c| !c.is_ascii_digit());
        let groups: Vec<_> = whole.split(grouping.unwrap_or('_')).collect();
        let is_grouped = groups.len() == 1
            || groups.last().is_some_and(|last| last.len() == 3)
                && grouping.is_some_and(|c| ",.' \u{a0}\u{202f}".contains(c));
        let sign = if prefix.contains(['-', '−']) { "-" } else { "" };
        let number = Decimal::parse(&format!("{sign}0{}.{fraction}", groups.concat()))
            .filter(|_| is_grouped)
            .ok_or(Outcome::Unreadable)?;
        let width = if whole.starts_with('0') { whole.len() } else { 0 };
        Ok(Self {
            number,
            sign_first: !prefix.ends_with(['-', '−']),
            prefix: prefix.trim_matches(['-', '−', '+']),
            suffix,
            mark,
            grouping,
            width,
        })
    }

    fn write(&self, number: Decimal, out: &mut String) {
        let digits = Decimal { units: number.units.abs(), ..number }.to_string();
        let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, ""));
        let sign = if number.units < 0 { "-" } else { "" };
        out.extend(if self.sign_first { [sign, self.prefix] } else { [self.prefix, sign] });
        out.extend(std::iter::repeat_n('0', self.width.saturating_sub(whole.len())));
        for (index, digit) in whole.char_indices() {
            out.extend(self.grouping.filter(|_| index > 0 && (whole.len() - index).is_multiple_of(3)));
            out.push(digit);
        }
        out.extend((!fraction.is_empty()).then_some(self.mark));
        out.extend([fraction, self.suffix]);
    }
}

/// An amount from `min` to `max`. It is zero only if nothing else is allowed.
pub fn keyed_amount(choice: u128, min: i128, max: i128) -> i128 {
    let skips_zero = min <= 0 && 0 <= max && min < max;
    let amount = min + (choice % (max.abs_diff(min) + u128::from(!skips_zero))) as i128;
    amount + i128::from(skips_zero && amount >= 0)
}

pub fn shift(
    secrets: &Secrets,
    subject: &Subject,
    min: Decimal,
    max: Decimal,
    mark: Option<char>,
    out: &mut String,
) -> Outcome {
    let written = match Written::read(subject, mark) {
        Ok(written) => written,
        Err(outcome) => return outcome,
    };
    let mut shift = || {
        let own = written.number.reduced().to_string();
        let choice = secrets.choose(b'N', subject.by.unwrap_or(&own).as_bytes()).wide();
        let bounds_scale = min.scale.max(max.scale);
        let amount =
            Decimal { units: keyed_amount(choice, min.at(bounds_scale)?, max.at(bounds_scale)?), scale: bounds_scale };
        let scale = written.number.scale.max(amount.reduced().scale);
        written
            .write(Decimal { units: written.number.at(scale)?.checked_add(amount.reduced().at(scale)?)?, scale }, out);
        Some(())
    };
    shift().into()
}

/// What stands for a range.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum BucketLabel {
    /// Text such as `30-39`, `<18` or `90+`.
    #[default]
    Range,
    /// The lower edge, as a number.
    Lower,
    /// The upper edge, as a number.
    Upper,
    /// The middle, as a number.
    Middle,
}

/// Ranges that hold their lower edge and not their upper one.
#[derive(Clone, Debug, PartialEq)]
pub struct Buckets {
    /// In rising order. If there are any, the three settings below are unused.
    pub edges: Vec<Decimal>,
    pub size: Option<Decimal>,
    pub min: Option<Decimal>,
    pub max: Option<Decimal>,
    pub label: BucketLabel,
}

impl Buckets {
    /// The edges around a number. A range that is open at one end lacks that edge.
    fn around(&self, number: Decimal) -> Option<(Option<Decimal>, Option<Decimal>)> {
        if !self.edges.is_empty() {
            let above = self.edges.partition_point(|&edge| !number.is_below(edge));
            return Some((above.checked_sub(1).map(|below| self.edges[below]), self.edges.get(above).copied()));
        }
        let (is_under, is_over) =
            (self.min.is_some_and(|min| number.is_below(min)), self.max.is_some_and(|max| !number.is_below(max)));
        let Some(size) = self.size.filter(|_| self.label != BucketLabel::Range || !is_under && !is_over) else {
            return Some((self.max.filter(|_| is_over), self.min.filter(|_| is_under)));
        };
        // A numeric label cannot say "and over", so what lies outside joins the nearest range.
        let scale = [Some(number), Some(size), self.min, self.max].iter().flatten().map(|number| number.scale).max()?;
        let (start, size, end) = (
            self.min.unwrap_or_default().at(scale)?,
            size.at(scale)?,
            self.max.map_or(Some(i128::MAX), |max| max.at(scale))?,
        );
        let within = if is_under { start } else { number.at(scale)?.min(end - 1) };
        let lower = start + within.checked_sub(start)?.div_euclid(size) * size;
        let edge = |units| Some(Decimal { units, scale }.reduced());
        Some((edge(lower), edge(lower.checked_add(size)?.min(end))))
    }

    fn label(&self, edges: (Option<Decimal>, Option<Decimal>)) -> Option<String> {
        let is_whole = |lower: Decimal, upper: Decimal| {
            lower.scale == 0 && upper.scale == 0 && self.size.is_none_or(|size| size.reduced().scale == 0)
        };
        Some(match (self.label, edges) {
            (BucketLabel::Range, (Some(lower), Some(upper)))
                if is_whole(lower, upper) && upper.units == lower.units + 1 =>
            {
                lower.to_string()
            }
            (BucketLabel::Range, (Some(lower), Some(upper))) if is_whole(lower, upper) => {
                format!("{lower}-{}", upper.units - 1)
            }
            (BucketLabel::Range, (Some(lower), Some(upper))) => format!("{lower}-{upper}"),
            (BucketLabel::Range, (Some(lower), None)) => format!("{lower}+"),
            (BucketLabel::Range, (None, upper)) => format!("<{}", upper?),
            (BucketLabel::Middle, (Some(lower), Some(upper))) => {
                let width = self.size.map_or((lower, upper), |size| (Decimal::default(), size));
                let scale = lower.scale.max(width.0.scale).max(width.1.scale) + 1;
                Decimal { units: lower.at(scale)? + (width.1.at(scale)? - width.0.at(scale)?) / 2, scale }
                    .reduced()
                    .to_string()
            }
            (BucketLabel::Upper, (lower, upper)) => upper.or(lower)?.to_string(),
            (_, (lower, upper)) => lower.or(upper)?.to_string(),
        })
    }
}

pub fn bucket(subject: &Subject, buckets: &Buckets, mark: Option<char>, out: &mut String) -> Outcome {
    match Written::read(subject, mark).map(|written| buckets.around(written.number)) {
        // With only `min` and `max`, what lies between them stays as it is.
        Ok(Some((None, None))) => Outcome::Kept,
        Ok(edges) => edges.and_then(|edges| buckets.label(edges)).map(|label| out.push_str(&label)).into(),
        Err(outcome) => outcome,
    }
}
