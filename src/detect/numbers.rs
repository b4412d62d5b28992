//! Numbers written in groups of digits: cards, Social Security numbers and IPv4 addresses.

use super::cues::Sense;
use super::scan::Scan;
use crate::base::entity::{Entity, luhn_remainder};
use crate::base::simd::ByteSet;

pub const DIGITS: ByteSet<0> = ByteSet::of([]).and_range(b'0', b'9');
/// In a local phone number. Cards, IBANs and Social Security numbers have more.
pub const LEAST_DIGITS: u32 = 7;
/// In any number that is known with no help from what stands around it, but for an IP address.
pub const LEAST_BARE_DIGITS: u32 = 9;
const MAX_GROUPS: usize = 8;
const MAX_DIGITS: usize = 24;

#[derive(Clone, Copy, Default)]
pub struct Group {
    pub length: usize,
    pub end: usize,
    /// The digits in this group and all before it.
    pub total: usize,
    /// What joins it to the group before: a space, `-`, `.`, `/`, `(` or `)`.
    pub joint: u8,
}

/// Groups of digits that may belong together. Each detector decides how many of them do.
pub struct Groups {
    pub start: usize,
    groups: [Group; MAX_GROUPS],
    count: usize,
    digits: [u8; MAX_DIGITS],
}

impl Groups {
    pub fn all(&self) -> &[Group] {
        &self.groups[..self.count]
    }

    pub fn digits(&self, last: &Group) -> &[u8] {
        &self.digits[..last.total]
    }

    /// The last of the first groups, if they have these lengths and one and the same joint.
    #[inline]
    pub fn shaped(&self, lengths: &[usize], joints: &[u8]) -> Option<&Group> {
        let groups = self.all().get(..lengths.len())?;
        let fits = groups.iter().zip(lengths).all(|(group, &length)| group.length == length)
            && groups[1..].iter().all(|group| group.joint == groups[1].joint && joints.contains(&group.joint));
        groups.last().filter(|_| fits)
    }
}

/// The lengths that the issuer of a card gives its numbers.
fn issuer_lengths(digits: &[u8]) -> &'static [usize] {
    match digits[..4].iter().fold(0, |number, digit| number * 10 + u32::from(digit - b'0')) {
        4000..=4999 => &[13, 16, 19],
        2221..=2720 | 5100..=5599 => &[16],
        3400..=3499 | 3700..=3799 | 1800 | 2131 => &[15],
        3000..=3059 | 3095 | 3600..=3699 | 3800..=3999 => &[14, 16],
        2200..=2204 | 3500..=3599 | 6011 | 6200..=6299 | 6440..=6599 => &[16, 17, 18, 19],
        5000..=5099 | 5600..=5899 | 6000..=6799 => &[16, 18, 19],
        _ => &[],
    }
}

impl Scan<'_> {
    /// The joint at `at` and its length in bytes.
    #[inline]
    fn joint(&self, at: usize) -> Option<(u8, usize)> {
        Some(match self.bytes.get(at..)? {
            [b' ', b'(', ..] | [b'-', b'(', ..] => (b'(', 2),
            [b')', b' ' | b'-' | b'.', ..] => (b')', 2),
            [b' ', joint @ (b'-' | b'/'), b' ', ..] => (*joint, 3),
            [joint @ (b' ' | b'-' | b'.' | b'/' | b'(' | b')'), ..] => (*joint, 1),
            // No-break spaces and typeset dashes, as in text copied from a page.
            [0xc2, 0xa0, ..] => (b' ', 2),
            [0xe2, 0x80, 0xaf | 0x89, ..] => (b' ', 3),
            [0xe2, 0x80, 0x90..=0x93, ..] => (b'-', 3),
            _ => return None,
        })
    }

    #[inline]
    fn groups(&self, start: usize) -> Groups {
        let mut found = Groups { start, groups: [Group::default(); MAX_GROUPS], count: 0, digits: [0; MAX_DIGITS] };
        let (mut at, mut total, mut joint) = (start, 0, 0);
        while found.count < MAX_GROUPS && self.byte(at).is_ascii_digit() {
            let from = at;
            while self.byte(at).is_ascii_digit() {
                let Some(slot) = found.digits.get_mut(total) else { return found };
                *slot = self.bytes[at];
                (at, total) = (at + 1, total + 1);
            }
            found.groups[found.count] = Group { length: at - from, end: at, total, joint };
            found.count += 1;
            let Some((next, length)) = self.joint(at) else { break };
            (at, joint) = (at + length, next);
        }
        found
    }

    /// `at` is the first digit of the word that begins at `word`.
    #[inline]
    pub(super) fn number(&mut self, word: usize, at: usize) -> Option<usize> {
        let groups = self.groups(at);
        let total = groups.all().last()?.total;
        if total < 4 {
            return None;
        }
        let is_joined = word < at;
        self.ipv4(&groups, word).or_else(|| {
            (total >= LEAST_DIGITS as usize).then(|| {
                self.card(&groups, is_joined)
                    .or_else(|| self.ssn(&groups, is_joined))
                    .or_else(|| self.phone(&groups, is_joined))
            })?
        })
    }

    /// Whether more digits stand on either side with only a space between, as in a row of figures.
    pub(super) fn is_among_figures(&self, start: usize, end: usize) -> bool {
        self.byte_before(start, 1) == b' ' && self.byte_before(start, 2).is_ascii_digit()
            || self.byte(end) == b' ' && self.byte(end + 1).is_ascii_digit()
    }

    fn card(&mut self, groups: &Groups, is_joined: bool) -> Option<usize> {
        const LAYOUTS: [&[usize]; 9] = [
            &[4, 4, 4, 4, 3],
            &[4, 4, 4, 4],
            &[4, 6, 5],
            &[4, 6, 4],
            &[4, 4, 4, 3],
            &[4, 4, 4, 2],
            &[4, 4, 4, 1],
            &[4, 4, 5],
            &[4, 4, 4],
        ];
        let first = groups.all().first()?;
        let is_bare = (12..=19).contains(&first.length);
        if first.length != 4 && !is_bare || self.byte_before(groups.start, 1) == b'+' {
            return None;
        }
        let grouped = LAYOUTS.iter().filter_map(|layout| groups.shaped(layout, b" -."));
        let mut candidates = grouped.chain(is_bare.then_some(first)).filter(|last| self.is_boundary(last.end));
        let longest = *candidates.clone().next()?;
        let passes = |last: &&Group| luhn_remainder(groups.digits(last)) == 0;
        let is_issued = |last: &&Group| issuer_lengths(groups.digits(last)).contains(&last.total);
        let cue = self.announces(groups.start, Entity::CARD);
        let (end, score) = match (candidates.clone().filter(is_issued).find(passes), cue) {
            (Some(last), Some(_)) => (last.end, 1.0),
            (Some(_), None)
                if self.is_disowned(groups.start)
                    || is_bare && (is_joined || self.search.header.is_reference && groups.start == 0) =>
            {
                return None;
            }
            // One in ten 64-bit ids passes for a long card number, so those need a text around them.
            (Some(last), None) if last.total > 16 && last.end - groups.start == self.text.len() && is_bare => {
                return None;
            }
            (Some(last), None) => (last.end, 0.9),
            (None, Some(is_strong)) => match candidates.find(passes) {
                Some(last) => (last.end, 0.85),
                None if is_strong || !is_bare || is_issued(&&longest) => (longest.end, 0.7),
                None => return None,
            },
            (None, None) => return None,
        };
        Some(self.add(groups.start..end, Entity::CARD, score))
    }

    fn ssn(&mut self, groups: &Groups, is_joined: bool) -> Option<usize> {
        let last =
            groups.shaped(&[3, 2, 4], b"- .").or(groups.shaped(&[9], b"")).filter(|last| self.is_boundary(last.end))?;
        let digits = groups.digits(last);
        let is_issued = &digits[..3] != b"000" && &digits[3..5] != b"00" && &digits[5..] != b"0000";
        let score = match (self.announces(groups.start, Entity::SSN), last.joint) {
            (Some(_), _) if digits.iter().any(|&digit| digit != b'0') => 1.0,
            _ if !is_issued || self.is_disowned(groups.start) || self.is_announced_as_code(groups.start) => {
                return None;
            }
            (_, b'-') => 0.85,
            (_, b' ' | b'.') if !is_joined && !self.is_among_figures(groups.start, last.end) => 0.6,
            _ => return None,
        };
        Some(self.add(groups.start..last.end, Entity::SSN, score))
    }

    #[inline]
    fn ipv4(&mut self, groups: &Groups, word: usize) -> Option<usize> {
        let octets = groups.all().get(..4)?;
        if !octets.iter().all(|octet| octet.length <= 3) || !octets[1..].iter().all(|octet| octet.joint == b'.') {
            return None;
        }
        let (start, end) = (groups.start, octets[3].end);
        let too_large = |octet: &Group| octet.length == 3 && groups.digits(octet)[octet.total - 3..] > b"255"[..];
        // `tcpdump` writes `203.0.113.9.52211 > 198.51.100.7.443`.
        let has_port = || {
            groups.all().get(4).is_some_and(|port| self.text[port.end..].starts_with(" > "))
                || self.text[..start].ends_with(" > ")
        };
        let runs_on = self.byte(end).is_ascii_alphanumeric()
            || self.byte(end) == b'.' && self.byte(end + 1).is_ascii_digit() && !has_port();
        let address = &self.text[start..end];
        if octets.iter().any(too_large) || runs_on || address == "0.0.0.0" || address.starts_with("255.") {
            return None;
        }
        let score = match self.context(start) {
            Some(context) if context.cue.strength(Entity::IP).is_some() => 1.0,
            Some(context)
                if context.cue.sense == Sense::Version && context.distance <= usize::from(!context.is_header) =>
            {
                return None;
            }
            // As in `lib-1.2.3.4.jar`.
            _ if word < start || self.follows_product(start) => return None,
            _ => 0.85,
        };
        self.add(start..end, Entity::IP, score);
        self.logged_in_account(end).or(Some(end))
    }

    /// As in a user agent's `Chrome/120.0.0.0`, and unlike `/hosts/10.0.0.1` or `TCP/10.0.0.1`.
    fn follows_product(&self, start: usize) -> bool {
        let Some(before) = self.text[..start].strip_suffix('/') else { return false };
        let rest = before.trim_end_matches(|c: char| c.is_ascii_alphabetic());
        let product = &before[rest.len()..];
        product.starts_with(|c: char| c.is_ascii_uppercase())
            && !rest.ends_with('/')
            && !matches!(product, "TCP" | "UDP")
    }
}
