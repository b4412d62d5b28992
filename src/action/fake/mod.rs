//! Believable stand-ins, chosen by the key and the value.
//!
//! Identifiers are permuted, so distinct ones stay distinct. The word lists and every rule here are
//! frozen: a change would give stored people new pseudonyms.

mod codes;
mod lists;
mod people;
pub mod phone;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{DateReading, Outcome, Secrets, Subject, canonical, dates};
use crate::base::date::read_epoch;
use crate::base::entity::{Entity, Kind};
use crate::base::value::Case;

/// The country whose names and streets fakes have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
pub enum Locale {
    #[default]
    #[serde(rename = "en_US")]
    UnitedStates,
    #[serde(rename = "en_GB")]
    Britain,
    #[serde(rename = "de_DE")]
    Germany,
    #[serde(rename = "fr_FR")]
    France,
    #[serde(rename = "es_ES")]
    Spain,
}

const CITY: Entity = Entity::common("city");
const ORGANISATION: Entity = Entity::common("organization_name");
const DOMAIN: Entity = Entity::common("domain_name");
const HOST: Entity = Entity::common("hostname");
const UUID: Entity = Entity::common("uuid");

pub fn has_fake(entity: Entity) -> bool {
    !matches!(entity.kind(), Kind::Token | Kind::Password | Kind::Other)
        || [CITY, ORGANISATION, DOMAIN, HOST, UUID].contains(&entity)
}

/// Whether the fake of a number is a number, and that of a date a date.
pub fn keeps_type(entity: Entity) -> bool {
    matches!(
        entity.kind(),
        Kind::Phone
            | Kind::Card
            | Kind::Ssn
            | Kind::Code
            | Kind::Digits
            | Kind::Postcode
            | Kind::Coordinate
            | Kind::BirthDate
            | Kind::Date
    )
}

pub fn write(secrets: &Secrets, subject: &Subject, locale: Locale, scratch: &mut String, out: &mut String) -> Outcome {
    let Some(entity) = subject.entity.filter(|&entity| has_fake(entity)) else { return Outcome::NoFake };
    let text = subject.value.text.trim();
    let mut people = people::People { secrets, locale, scratch };
    match canonical::kind_of(entity, text) {
        kind @ (Kind::FullName | Kind::GivenName | Kind::FamilyName) => people.name(text, kind, out),
        Kind::Email => lists::emails(&mut people, text, out),
        Kind::Username => people.username(text, out),
        Kind::Url => people.url(text, out),
        Kind::Street => people.street(text, out),
        Kind::BirthDate if text.len() <= 2 => people.day_or_month(text, out),
        Kind::BirthDate | Kind::Date if read_epoch(text).is_some() => {
            return dates::shift(secrets, subject, -3 * 365..=-365, &DateReading::default(), out);
        }
        Kind::BirthDate | Kind::Date => people.date(text, out),
        Kind::Phone => lists::phones(secrets, text, out),
        Kind::Card => codes::card(secrets, text, out),
        Kind::Ssn => codes::ssn(secrets, text, out),
        Kind::Iban => codes::iban(secrets, text, out),
        Kind::Ip => lists::ips(secrets, text, out),
        Kind::Mac => codes::mac(secrets, text, out),
        Kind::Coordinate => codes::coordinates(secrets, text, out),
        _ if entity == CITY => people.named_after_family(text, &["ton", "ville", "field", "burg", "ford", "port"], out),
        _ if entity == ORGANISATION => {
            people.named_after_family(text, &[" Group", " Holdings", " Partners", " Trading"], out)
        }
        _ if entity == DOMAIN || entity == HOST => people.domain(text, out),
        _ => codes::code(secrets, entity, text, out),
    }
    .into()
}

/// Appends `text` with the characters that `is_slot` picks replaced by `new`, in their letter case.
fn push_in_layout(text: &str, is_slot: impl Fn(&u8) -> bool, new: &[u8], out: &mut String) {
    let is_lower = new.iter().any(u8::is_ascii_alphabetic) && Case::of(text) == Case::Lower;
    let (mut new, mut short, mut long) = (new.iter(), [0; 64], Vec::new());
    let room = short.get_mut(..text.len()).unwrap_or_else(|| {
        long.resize(text.len(), 0);
        &mut long
    });
    // Only ASCII takes the place of ASCII, so the bytes stay valid text.
    for (slot, old) in room.iter_mut().zip(text.bytes()) {
        *slot = match is_slot(&old).then(|| new.next()).flatten() {
            Some(new) if is_lower || old.is_ascii_lowercase() => new.to_ascii_lowercase(),
            Some(&new) => new,
            None => old,
        };
    }
    out.push_str(str::from_utf8(room).unwrap_or_default());
}

/// A tweak that differs with the purpose and with what is kept of a value.
fn tweak(purpose: u8, kept: &[u8], length: usize) -> u64 {
    let mix = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
    kept.iter().fold(u64::from(purpose) << 56 | (length as u64) << 40, mix)
}
