//! Identifiers: IBANs, wallets, and the many numbers that the entity tables describe.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use regex::bytes::{Regex, RegexBuilder, RegexSet, RegexSetBuilder};
use sha2::{Digest, Sha256};

use super::cues::Context;
use super::scan::Scan;
use crate::base::date::WrittenDate;
use crate::base::entity::{Entity, Kind, Scope, compact, iban_remainder};

const WALLET: Entity = Entity::common("crypto_wallet");
const PLATE: Entity = Entity::common("license_plate");
const MAX_PARTS: usize = 7;

/// Capitals that say whose number follows, as in `EMP-81779`.
const LABELS: [(&str, Entity); 3] = [
    ("EMP", Entity::common("employee_id")),
    ("CUST", Entity::common("customer_id")),
    ("ACCT", Entity::common("account_number")),
];

/// The countries whose IBANs have each length.
const IBAN_LENGTHS: [(usize, &str); 18] = [
    (15, "NO"),
    (16, "BE"),
    (18, "DK FI FO GL NL FK SD"),
    (19, "MK SI"),
    (20, "AT BA EE KZ LT LU XK MN"),
    (21, "CH HR LI LV"),
    (22, "BG BH CR DE GB GE IE ME RS VA"),
    (23, "AE GI IL IQ TL OM SO"),
    (24, "AD CZ ES MD PK RO SA SE SK TN VG"),
    (25, "PT ST LY"),
    (26, "IS TR"),
    (27, "FR GR IT MC MR SM BI DJ"),
    (28, "AL AZ BY CY DO GT HU LB PL SV NI HN"),
    (29, "BR EG PS QA UA"),
    (30, "JO KW MU YE"),
    (31, "MT SC"),
    (32, "LC"),
    (33, "RU"),
];

/// The identifiers that need no cue, in one automaton, so that more of them cost no more passes.
struct Distinctive {
    set: RegexSet,
    entities: Vec<(Entity, String, OnceLock<Option<Regex>>)>,
}

impl Distinctive {
    fn new(wanted: impl Fn(Scope) -> bool) -> Self {
        let with_pattern = |(entity, spec): (Entity, &crate::base::entity::Spec)| {
            let format = spec.format.as_ref().filter(|format| !format.alone.is_empty() && wanted(spec.scope))?;
            Some((entity, format!(r"^(?:{})\b", format.alone), OnceLock::new()))
        };
        let entities: Vec<_> = Entity::built_in().filter_map(with_pattern).collect();
        let set = RegexSetBuilder::new(entities.iter().map(|(_, pattern, _)| pattern)).unicode(false).build();
        Self { set: set.unwrap_or_else(|_| RegexSet::empty()), entities }
    }

    /// Each entity whose pattern `rest` starts with, and the length of the match.
    fn matches<'a>(&'a self, rest: &'a [u8]) -> impl Iterator<Item = (Entity, usize)> + 'a {
        self.set.is_match(rest).then(|| self.set.matches(rest)).into_iter().flatten().filter_map(move |index| {
            let (entity, pattern, regex) = &self.entities[index];
            let regex = regex.get_or_init(|| RegexBuilder::new(pattern).unicode(false).build().ok());
            Some((*entity, regex.as_ref()?.find(rest)?.end()))
        })
    }
}

static PERSONAL: LazyLock<Distinctive> = LazyLock::new(|| Distinctive::new(|scope| scope != Scope::OnRequest));
static ALL: LazyLock<Distinctive> = LazyLock::new(|| Distinctive::new(|_| true));

fn is_wallet(word: &str) -> bool {
    const BASE58: &[u8] = b"123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz";
    const BECH32: &[u8] = b"qpzry9x8gf2tvdw0s3jn54khce6mua7l";
    match word.as_bytes() {
        [b'0', b'x', hex @ ..] => hex.len() == 40 && hex.iter().all(u8::is_ascii_hexdigit),
        [b'b', b'c', b'1', data @ ..] => data.len() >= 39 && data.iter().all(|byte| BECH32.contains(byte)),
        all @ [b'1' | b'3', ..] if all.len() <= 35 => {
            let mut decoded = [0u8; 25];
            for byte in all {
                let Some(mut carry) = BASE58.iter().position(|digit| digit == byte) else { return false };
                for place in decoded.iter_mut().rev() {
                    carry += usize::from(*place) * 58;
                    (*place, carry) = (carry as u8, carry >> 8);
                }
            }
            Sha256::digest(Sha256::digest(&decoded[..21]))[..4] == decoded[21..]
        }
        _ => false,
    }
}

impl Scan<'_> {
    /// `at` is where the check digits would be.
    #[inline]
    pub(super) fn iban(&mut self, at: usize) -> Option<usize> {
        let start = at.checked_sub(2)?;
        let country = [self.bytes[start], self.bytes[start + 1]].map(|letter| letter.to_ascii_uppercase());
        if !country.iter().all(u8::is_ascii_uppercase)
            || self.byte_before(start, 1).is_ascii_alphanumeric()
            || !self.byte(at + 1).is_ascii_digit()
        {
            return None;
        }
        let has_country =
            |(_, countries): &&(usize, &str)| countries.as_bytes().chunks(3).any(|known| known[..2] == country);
        let length = IBAN_LENGTHS.iter().find(has_country)?.0;
        self.iban_of_length(start, length).or_else(|| {
            // After its cue, one with a digit too few or too many still tells the account.
            let end = self.run(start, |byte| byte.is_ascii_alphanumeric());
            let is_mistyped = (15..=34).contains(&(end - start)) && self.announces(start, Entity::IBAN).is_some();
            is_mistyped.then(|| self.add(start..end, Entity::IBAN, 0.6))
        })
    }

    fn iban_of_length(&mut self, start: usize, length: usize) -> Option<usize> {
        // It is cut at the country's length, since an upper-case word may follow.
        let (mut code, mut end) = (Vec::with_capacity(length), start);
        while code.len() < length {
            end += usize::from(matches!(self.byte(end), b' ' | b'-'))
                + 2 * usize::from(self.bytes[end..].starts_with("\u{a0}".as_bytes()));
            code.push(Some(self.byte(end).to_ascii_uppercase()).filter(u8::is_ascii_alphanumeric)?);
            end += 1;
        }
        let score = match (iban_remainder(&code) == 1, self.byte(end).is_ascii_alphanumeric()) {
            (true, false) => 1.0,
            (false, false) if self.announces(start, Entity::IBAN).is_some() => 0.7,
            _ => return None,
        };
        Some(self.add(start..end, Entity::IBAN, score))
    }

    /// A code that is known by its form or by its cue.
    pub(super) fn code(&mut self, word: &Range<usize>) -> Option<usize> {
        if word.len() >= 26 && is_wallet(&self.text[word.clone()]) {
            return Some(self.add(word.clone(), WALLET, 0.95));
        }
        // A code may start with capitals of its own, as `JT 48 20 63 B` does.
        let capitals = self.bytes[..word.start.saturating_sub(1)]
            .iter()
            .rev()
            .take(5)
            .take_while(|byte| byte.is_ascii_uppercase())
            .count();
        let has_capitals = self.byte_before(word.start, 1) == b' '
            && (1..=4).contains(&capitals)
            && !self.byte_before(word.start, capitals + 2).is_ascii_alphanumeric();
        let starts = [Some(word.start), has_capitals.then(|| word.start - 1 - capitals)];
        for start in starts.into_iter().flatten() {
            if let Some(end) = self.distinctive(start) {
                return Some(end);
            }
        }
        // In `MRN-482139` and `MRN482139` the cue is part of the word.
        let digit = self.run(word.start, |byte| !byte.is_ascii_digit());
        let label = self.text[word.start..digit].trim_end_matches('-');
        if let Some(&(_, entity)) = LABELS.iter().find(|(known, _)| *known == label && word.end - digit >= 4) {
            return Some(self.add(word.clone(), entity, 0.7));
        }
        let joined = (digit > word.start)
            .then(|| self.context(digit))
            .flatten()
            .filter(|context| context.cue.entities.iter().any(|(_, is_strong)| *is_strong));
        let is_announcing = |context: &Context| !context.is_header && context.distance <= 1;
        let (start, context) = match (self.context(word.start).filter(is_announcing), joined.filter(is_announcing)) {
            (Some(context), _) if context.distance == 0 => (word.start, context),
            (Some(context), _) => match starts[1].and_then(|start| Some((start, self.context(start)?))) {
                Some((start, nearer)) if nearer.distance == 0 => (start, nearer),
                _ => (word.start, context),
            },
            (None, joined) => (word.start, joined?),
        };
        self.announced(start, word.end, context)
    }

    fn distinctive(&mut self, start: usize) -> Option<usize> {
        let rest = &self.bytes[start..];
        let wants_all = self.search.needs.on_request;
        // No format is shorter, which rules out most amounts and row ids.
        let shortest = if self.byte(start).is_ascii_digit() { 9 } else { 7 };
        if !wants_all && (rest.len() < shortest || self.is_uuid(&(start..self.bytes.len().min(start + 36)))) {
            return None;
        }
        let holds = |&(entity, length): &(Entity, usize)| {
            self.search.wants(entity)
                && self.is_boundary(start + length)
                && entity.is_valid(&compact(&self.text[start..start + length]).collect::<Vec<_>>())
        };
        let (entity, length) =
            if wants_all { &ALL } else { &PERSONAL }.matches(rest).filter(holds).max_by_key(|(_, length)| *length)?;
        let is_disowned = entity.spec().scope != Scope::OnRequest && self.is_disowned(start);
        (!is_disowned).then(|| self.add(start..start + length, entity, 0.85))
    }

    /// Where each further part of a code ends: `482 139 771`, `48213/09`.
    fn part_ends(&self, first_end: usize) -> impl Iterator<Item = usize> {
        let next = |&end: &usize| {
            let part_end = self.run(self.bytes.len().min(end + 1), |byte| byte.is_ascii_alphanumeric() || byte == b'-');
            let part = &self.bytes[self.bytes.len().min(end + 1)..part_end];
            let is_code = part.last().is_some_and(u8::is_ascii_alphanumeric)
                && (self.byte(end) != b' ' || !part.iter().any(u8::is_ascii_lowercase));
            (matches!(self.byte(end), b' ' | b'/' | b'_') && is_code).then_some(part_end)
        };
        std::iter::successors(Some(first_end), next).take(MAX_PARTS)
    }

    fn announced(&mut self, start: usize, first_end: usize, context: Context) -> Option<usize> {
        let is_code =
            |(entity, _): &&(Entity, bool)| matches!(entity.kind(), Kind::Code | Kind::Digits | Kind::Postcode);
        let cued = context.cue.entities.iter().filter(is_code);
        cued.clone().next()?;
        let ends: Vec<_> = self.part_ends(first_end).collect();
        let code = |end: usize| compact(&self.text[start..end]).collect::<Vec<_>>();
        let has_format = |entity: Entity| entity.kind() == Kind::Code && entity.spec().format.is_some();
        for &(entity, _) in cued.clone().filter(|(entity, _)| has_format(*entity)) {
            if let Some(&end) = ends.iter().rfind(|&&end| entity.is_valid(&code(end))) {
                return Some(self.add(start..end, entity, 0.95));
            }
        }
        // With no format to go by, it ends with the last part that has a digit.
        let has_digit = |pair: &&[usize]| {
            self.bytes[pair[0]..pair[1]].iter().any(u8::is_ascii_digit)
                && (self.byte(pair[0]) != b' ' || pair[1] - pair[0] > 2)
        };
        let end = ends.windows(2).take_while(has_digit).last().map_or(first_end, |pair| pair[1]);
        let (text, code) = (&self.text[start..end], code(end));
        let digits = code.iter().filter(|byte| byte.is_ascii_digit()).count();
        let is_amount = text.contains('.') && text.parse::<f64>().is_ok()
            || matches!(self.byte_before(start, 1), b'$' | 0xa3 | 0xac)
            || self.byte(end) == b'%'
            || self.byte(end) == b',' && self.byte(end + 1).is_ascii_digit() && code.len() <= 3;
        if is_amount || text.len() > 8 && WrittenDate::read(text).is_some() {
            return None;
        }
        let fits = |&&(entity, is_strong): &&(Entity, bool)| match (entity.kind(), is_strong) {
            (Kind::Digits, _) => context.distance == 0 && digits == text.len() && (3..=8).contains(&digits),
            (Kind::Postcode, _) => context.distance == 0 && (4..=9).contains(&code.len()),
            (_, true) if context.distance == 0 => {
                code.len() >= 4 && (digits >= 2 || entity == PLATE || code.len() >= 6) && !is_year(text)
            }
            (_, true) => code.len() >= 6 && digits >= 4,
            (_, false) => {
                context.distance == 0
                    && code.len() >= 5
                    && (digits >= 3 || entity == PLATE)
                    && (!has_format(entity) || entity.has_shape(&code))
            }
        };
        let &(entity, is_strong) = cued.clone().find(fits)?;
        Some(self.add(start..end, entity, if is_strong { 0.8 } else { 0.6 }))
    }
}

fn is_year(text: &str) -> bool {
    text.len() == 4 && text.parse().is_ok_and(|year: u32| (1900..2100).contains(&year))
}
