//! One spelling for each value of an entity, so that all its spellings get one pseudonym.

use std::fmt::Write;
use std::net::{IpAddr, Ipv4Addr};

use super::Subject;
use super::fake::phone::Phone;
use crate::base::date::WrittenDate;
use crate::base::entity::{Entity, Kind, compact, iban_remainder, luhn_remainder};

/// A value that does not have its entity's form stays as it is.
#[inline]
pub fn of<'a>(subject: &Subject<'a>, scratch: &'a mut String) -> &'a str {
    let text = subject.value.text;
    let Some(entity) = subject.entity.filter(|_| subject.is_canonical) else { return text };
    scratch.clear();
    match write(kind_of(entity, text.trim()), text.trim(), subject, scratch) {
        Some(()) if !scratch.is_empty() => scratch,
        _ => text,
    }
}

/// A column such as `tax_id` can hold anything. What is plainly more than a code must get the
/// pseudonym that it has under its own name.
#[inline]
pub fn kind_of(entity: Entity, text: &str) -> Kind {
    const IDS: [Entity; 2] = [Entity::common("national_id"), Entity::common("tax_id")];
    if IDS.contains(&entity) && text.len() >= 9 && ssn_digits(text).is_some() {
        return Kind::Ssn;
    }
    if entity != const { Entity::common("account_number") } || text.len() < 15 || !text.is_ascii() {
        return entity.kind();
    }
    match &compact(text).collect::<Vec<_>>()[..] {
        code @ [b'A'..=b'Z', b'A'..=b'Z', b'0'..=b'9', b'0'..=b'9', ..] if iban_remainder(code) == 1 => Kind::Iban,
        code if (15..=16).contains(&code.len()) && code.iter().all(u8::is_ascii_digit) && luhn_remainder(code) == 0 => {
            Kind::Card
        }
        _ => Kind::Code,
    }
}

fn write(kind: Kind, text: &str, subject: &Subject, out: &mut String) -> Option<()> {
    match kind {
        Kind::Email | Kind::Username | Kind::FullName | Kind::GivenName | Kind::FamilyName | Kind::Street => {
            push_folded(text, out)
        }
        Kind::Phone => Phone::read(text)?.push_canonical(out),
        Kind::Ssn => {
            let digits = ssn_digits(text)?;
            write!(out, "{:03}-{:02}-{:04}", digits / 1_000_000, digits / 10_000 % 100, digits % 10_000).ok()?;
        }
        Kind::Card | Kind::Iban | Kind::Code | Kind::Mac | Kind::Postcode if text.is_ascii() => {
            out.extend(compact(without_point(text)).map(char::from))
        }
        Kind::Ip => write!(out, "{}", ip_address(text)?).ok()?,
        Kind::BirthDate | Kind::Date => {
            let date = WrittenDate::read(text).filter(|date| kind == Kind::BirthDate || !date.has_clock())?;
            write!(out, "{}", date.in_order(date.order(subject.habits.date_order)?)?).ok()?;
        }
        _ => return None,
    }
    Some(())
}

/// In lower case, with single spaces.
pub fn push_folded(text: &str, out: &mut String) {
    let start = out.len();
    if text.bytes().all(|byte| byte.is_ascii_graphic()) {
        out.push_str(text);
        return out[start..].make_ascii_lowercase();
    }
    for word in text.split_whitespace() {
        out.extend((out.len() > start).then_some(' '));
        out.extend(word.chars().flat_map(char::to_lowercase));
    }
}

/// Without the `.0` that a column of numbers gains when pandas finds a gap in it.
pub fn without_point(text: &str) -> &str {
    text.strip_suffix(".0").filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit())).unwrap_or(text)
}

/// Nine digits, or fewer where a column of numbers has lost the zeros in front.
pub fn ssn_digits(text: &str) -> Option<u32> {
    let text = without_point(text);
    let digits = text.bytes().filter(u8::is_ascii_digit);
    let count = digits.clone().count();
    let is_whole = count == 9 || (7..9).contains(&count) && count == text.len();
    (is_whole && !text.contains(char::is_alphabetic))
        .then(|| digits.fold(0, |number, digit| number * 10 + u32::from(digit - b'0')))
}

/// Unlike the standard library, this takes `010.001.002.003`.
pub fn ip_address(text: &str) -> Option<IpAddr> {
    let text = text.trim();
    text.parse().ok().or_else(|| {
        let octets: Vec<u8> = text.split('.').map(|octet| octet.parse().ok()).collect::<Option<_>>()?;
        Some(Ipv4Addr::from(<[u8; 4]>::try_from(octets).ok()?).into())
    })
}
