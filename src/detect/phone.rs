//! Telephone numbers, from any country.

use super::cues;
use super::numbers::{Group, Groups};
use super::scan::Scan;
use crate::base::date::WrittenDate;
use crate::base::entity::{Entity, Kind};

/// The most digits, country code included, for countries whose numbers do not vary much.
/// It tells a number's last group from a figure that happens to follow.
fn longest_number(digits: &[u8]) -> usize {
    match digits {
        [b'1' | b'7', ..] | [b'3', b'1'..=b'4' | b'6', ..] | [b'4', b'1' | b'6' | b'8', ..] | [b'6', b'1', ..] => 11,
        [b'4', b'5' | b'7', ..] | [b'6', b'5', ..] => 10,
        [b'4', b'4', ..] | [b'8', b'1', ..] | [b'9', b'0' | b'1', ..] => 12,
        _ => 15,
    }
}

impl Scan<'_> {
    pub(super) fn phone(&mut self, groups: &Groups, is_joined: bool) -> Option<usize> {
        let mut start = groups.start;
        let has_plus = self.byte_before(start, 1) == b'+';
        start -= usize::from(has_plus);
        let in_brackets =
            self.byte_before(start, 1) == b'(' && groups.all().get(1).is_some_and(|second| second.joint == b')');
        start -= usize::from(in_brackets);

        let by_form = if has_plus {
            self.international(groups, start, 0)
        } else {
            self.national(groups, start, is_joined, in_brackets)
        };
        let is_announced = self.announces(start, Entity::PHONE);
        let (last, score) = match (by_form, is_announced) {
            (Some(last), Some(_)) => (last, 1.0),
            (Some(_), None) if !has_plus && (self.is_disowned(start) || self.is_announced_as_code(start)) => {
                return None;
            }
            (Some(last), None) => (last, 0.8),
            (None, Some(is_strong)) => {
                (self.any_form(groups, if is_strong || groups.all().len() > 1 { 7 } else { 9 })?, 0.7)
            }
            (None, None) => {
                let last = self
                    .longest(groups, 8, 15)
                    .filter(|last| last.joint != 0 && !is_joined && last.end < self.text.len())?;
                cues::after(self.text, last.end)?.strength(Entity::PHONE)?;
                (self.any_form(groups, 8)?, 0.6)
            }
        };
        let end = self.extension_end(last.end);
        Some(self.add(start..end, Entity::PHONE, score))
    }

    /// As in `NHS number 943 476 5919`.
    pub(super) fn is_announced_as_code(&self, start: usize) -> bool {
        let is_sure_code = |&(entity, is_strong): &(Entity, bool)| {
            is_strong && entity.kind() == Kind::Code && self.search.wants(entity)
        };
        self.context(start).is_some_and(|context| {
            context.distance == 0 && !context.is_header && context.cue.entities.iter().any(is_sure_code)
        })
    }

    fn can_end(&self, last: &Group) -> bool {
        let is_time = last.length <= 2 && self.byte(last.end) == b':' && self.byte(last.end + 1).is_ascii_digit();
        !is_time && (self.is_boundary(last.end) || self.extension_end(last.end) > last.end)
    }

    /// The last group of the longest number of `least` to `most` digits.
    fn longest(&self, groups: &Groups, least: usize, most: usize) -> Option<Group> {
        groups.all().iter().rfind(|last| (least..=most).contains(&last.total) && self.can_end(last)).copied()
    }

    /// `exit_digits` is the length of a `00` that stands for the plus.
    fn international(&self, groups: &Groups, start: usize, exit_digits: usize) -> Option<Group> {
        let all = groups.all();
        let digits = groups.digits(all.last()?).get(exit_digits..)?;
        let is_decimal = all.get(1).is_some_and(|second| second.joint == b'.')
            && all.get(2).is_none_or(|third| third.joint != b'.')
            && all.last()?.total < 11;
        let follows_word = self.byte_before(start, 1).is_ascii_digit()
            || self.byte_before(start, 1).is_ascii_alphabetic() && all.len() == 1;
        if digits.first() == Some(&b'0') || is_decimal || follows_word {
            return None;
        }
        // As in `+44 (0)20`.
        let extra =
            exit_digits + usize::from(all.get(1).is_some_and(|second| groups.digits(second)[all[0].total] == b'0'));
        let least = if digits.first() == Some(&b'1') { 11 } else { 8 + usize::from(all.len() == 1) };
        self.longest(groups, least + exit_digits, longest_number(digits) + extra)
            .or_else(|| self.longest(groups, 10 + exit_digits, 15))
    }

    fn national(&self, groups: &Groups, start: usize, is_joined: bool, in_brackets: bool) -> Option<Group> {
        let all = groups.all();
        let (first, digits) = (all.first()?, groups.digits(all.last()?));
        if all.len() < 2 || digits.len() < 8 {
            return None;
        }
        let skipped = usize::from(matches!(groups.digits(first), b"1" | b"001"));
        if let Some([area, exchange, line]) = all.get(skipped..skipped + 3)
            && [area.length, exchange.length, line.length] == [3, 3, 4]
            && self.can_end(line)
        {
            let is_spaced = exchange.joint == b' ' && line.joint == b' ';
            let could_be_dialled = digits[area.total - 3] >= b'2' && digits[area.total] >= b'2';
            let is_plain = !is_spaced
                || could_be_dialled && !is_joined && (skipped == 1 || !self.is_among_figures(start, line.end));
            return is_plain.then_some(*line);
        }
        if is_joined || digits[0] != b'0' && !in_brackets || self.starts_with_date(groups) {
            return None;
        }
        match digits {
            [b'0', b'0', ..] => {
                self.international(groups, start, 2).filter(|last| last.total >= 12 && (2..=5).contains(&first.length))
            }
            [b'0', ..] if (2..=5).contains(&first.length) && (all[1].joint != b'.' || all.len() > 3) => {
                // Nine digits in two groups are a ZIP+4 code.
                let last = self.longest(groups, if all.len() == 2 && !in_brackets { 10 } else { 9 }, 12)?;
                let own = all.iter().take_while(|group| group.end <= last.end);
                (own.clone().all(|group| group.length >= 2) && !self.is_among_figures(start, start)).then_some(last)
            }
            // Four digits in brackets are more often a year in a citation.
            _ if in_brackets && (2..=3).contains(&first.length) => {
                self.longest(groups, 8, 12).filter(|last| last.joint != b'.')
            }
            _ => None,
        }
    }

    fn starts_with_date(&self, groups: &Groups) -> bool {
        let is_free_standing = |date: WrittenDate| self.is_boundary(groups.start + date.len());
        groups.all().get(2).is_some()
            && WrittenDate::read_start(&self.text[groups.start..]).is_some_and(is_free_standing)
    }

    fn any_form(&self, groups: &Groups, least: usize) -> Option<Group> {
        let is_decimal = |last: &Group| last.joint == b'.' && groups.all()[1].end == last.end && last.length <= 2;
        self.longest(groups, least, 15).filter(|last| !is_decimal(last) && !self.starts_with_date(groups))
    }

    fn extension_end(&self, end: usize) -> usize {
        let rest = &self.bytes[end..];
        let words = ["x", " x", " ext. ", " ext.", " ext ", "ext", ", ext. ", " extension "];
        let starts = |word: &&&str| {
            rest.len() > word.len()
                && rest[word.len()].is_ascii_digit()
                && rest[..word.len()].eq_ignore_ascii_case(word.as_bytes())
        };
        let Some(word) = words.iter().find(starts) else { return end };
        let digits_end = self.run(end + word.len(), |byte| byte.is_ascii_digit());
        if digits_end - end - word.len() <= 6 && self.is_boundary(digits_end) { digits_end } else { end }
    }
}
