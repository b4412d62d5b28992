//! Telephone numbers. A fake stays in the original's country, and stays mobile if that was.

use std::sync::LazyLock;

use super::{push_in_layout, tweak};
use crate::action::Secrets;
use crate::action::canonical::without_point;
use crate::action::secrets::Place;

const MAX_DIGITS: usize = 24;
const TWO_DIGIT_COUNTRIES: &str = "20 27 30 31 32 33 34 36 39 40 41 43 44 45 46 47 48 49 51 52 53 54 55 56 57 58 60 61 62 63 64 65 66 81 82 84 86 90 91 92 93 94 95 98";

static AREA_CODES: LazyLock<Vec<u32>> =
    LazyLock::new(|| include_str!("words/area_codes.txt").lines().filter_map(|code| code.parse().ok()).collect());

pub struct Phone<'a> {
    text: &'a str,
    digits: [u8; MAX_DIGITS],
    /// Within `digits`: after the `00` comes the country, then any trunk `0`, the number and the extension.
    country: std::ops::Range<usize>,
    number: std::ops::Range<usize>,
    count: usize,
}

fn value(digits: &[u8]) -> u32 {
    digits.iter().fold(0, |number, digit| number * 10 + u32::from(digit - b'0'))
}

impl<'a> Phone<'a> {
    /// Refuses a text with words in it, which a fake in its layout would carry along.
    pub fn read(text: &'a str) -> Option<Self> {
        let bare = without_point(text);
        let main = bare.find(char::is_alphabetic).map_or(bare, |letter| &bare[..letter]);
        let extension = bare[main.len()..].trim_end_matches(|c: char| c.is_ascii_digit()).trim_end_matches([' ', '.']);
        if !["", "x", "ext", "extension"].iter().any(|word| word.eq_ignore_ascii_case(extension)) {
            return None;
        }
        let (mut digits, mut count) = ([0; MAX_DIGITS], 0);
        for digit in bare.bytes().filter(u8::is_ascii_digit) {
            *digits.get_mut(count)? = digit;
            count += 1;
        }
        let end = if main.len() == bare.len() { count } else { main.bytes().filter(u8::is_ascii_digit).count() };
        let start = match &digits[..end] {
            _ if main.trim_start_matches('(').starts_with('+') => Some(0),
            [b'0', b'0', b'1'..=b'9', ..] if end > 10 => Some(2),
            [b'1', ..] if end == 11 => Some(0),
            _ => None,
        };
        let country = start.map_or(0..0, |start| match &digits[start..start + 2] {
            [b'1' | b'7', _] => start..start + 1,
            pair if TWO_DIGIT_COUNTRIES.as_bytes().chunks(3).any(|code| &code[..2] == pair) => start..start + 2,
            _ => start..start + 3,
        });
        let number = country.end + usize::from(digits[country.end] == b'0')..end;
        (number.len() >= 4).then_some(Self { text, digits, country, number, count })
    }

    fn is_north_american(&self) -> bool {
        let has_trunk = self.number.start > self.country.end;
        self.number.len() == 10
            && !has_trunk
            && matches!(&self.digits[self.country.clone()], b"" | b"1")
            && self.digits[self.number.start] >= b'2'
    }

    /// E.164 where the country is known; else the digits.
    pub fn push_canonical(&self, out: &mut String) {
        let push = |digits: &[u8], out: &mut String| out.extend(digits.iter().copied().map(char::from));
        if self.is_north_american() {
            out.push_str("+1");
        } else if self.country.is_empty() {
            push(&self.digits[..self.number.start], out);
        } else {
            out.push('+');
            push(&self.digits[self.country.clone()], out);
        }
        push(&self.digits[self.number.clone()], out);
        out.extend((self.count > self.number.end).then_some('x'));
        push(&self.digits[self.number.end..self.count], out);
    }

    pub fn push_fake(mut self, secrets: &Secrets, out: &mut String) -> Option<()> {
        let is_north_american = self.is_north_american();
        let (number, extension) = self.digits[self.number.start..self.count].split_at_mut(self.number.len());
        if is_north_american {
            north_american(secrets, number)?;
        } else {
            // The country is left out of the tweak, so that `+44 20…` and `020…` get the same number.
            let kept = [1, 2, 3][usize::from(number.len() >= 8) + usize::from(number.len() >= 10)];
            let (kept, rest) = number.split_at_mut(kept);
            scramble_digits(secrets, rest, tweak(b'p', kept, rest.len()))?;
        }
        scramble_digits(secrets, extension, tweak(b'x', number, extension.len()));
        push_in_layout(self.text, u8::is_ascii_digit, &self.digits[..self.count], out);
        Some(())
    }
}

pub fn scramble_digits(secrets: &Secrets, digits: &mut [u8], tweak: u64) -> Option<()> {
    let mut places = [Place::default(); MAX_DIGITS];
    let places = places.get_mut(..digits.len())?;
    places
        .iter_mut()
        .zip(&*digits)
        .for_each(|(place, digit)| *place = Place { digit: u32::from(digit - b'0'), radix: 10 });
    secrets.scramble(places, tweak)?;
    digits.iter_mut().zip(places).for_each(|(digit, place)| *digit = b'0' + place.digit as u8);
    Some(())
}

/// An area code that is in service becomes another that is. Each part stays within its own class,
/// possible or not, which keeps all ten billion numbers apart.
fn north_american(secrets: &Secrets, number: &mut [u8]) -> Option<()> {
    let (area, exchange, line) = (value(&number[..3]), value(&number[3..6]), value(&number[6..]));
    let listed = AREA_CODES.binary_search(&area).ok();
    let lowest_exchange = if exchange < 200 { 0 } else { 200 };
    let mut places = [
        Place { digit: listed.unwrap_or(0) as u32, radix: listed.map_or(1, |_| AREA_CODES.len() as u32) },
        Place { digit: exchange - lowest_exchange, radix: if exchange < 200 { 200 } else { 800 } },
        Place { digit: line / 100, radix: 100 },
        Place { digit: line % 100, radix: 100 },
    ];
    secrets.scramble(
        &mut places,
        tweak(b'1', if listed.is_some() { &[] } else { &number[..3] }, lowest_exchange as usize),
    )?;
    let area = listed.map_or(area, |_| AREA_CODES[places[0].digit as usize]);
    let mut whole = u64::from(area) * 10_000_000
        + u64::from((places[1].digit + lowest_exchange) * 10_000 + places[2].digit * 100 + places[3].digit);
    for digit in number.iter_mut().rev() {
        (*digit, whole) = (b'0' + (whole % 10) as u8, whole / 10);
    }
    Some(())
}
