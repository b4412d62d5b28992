//! Fakes for identifiers. One that passes its check gets a fake that does; one that fails, a fake
//! that fails in the same way, or the two could collide.

use std::fmt::Write;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use super::phone::scramble_digits;
use super::{push_in_layout, tweak};
use crate::action::Secrets;
use crate::action::canonical::{ip_address, ssn_digits, without_point};
use crate::action::secrets::Place;
use crate::base::entity::{Entity, compact, iban_remainder, luhn_remainder};
use crate::base::value::Case;

const MAX_CODE_CHARS: usize = 64;
/// About one in thirty tries gives a possible date of birth, which is the rarest thing asked for.
const MAX_TRIES: usize = 100_000;

pub fn card(secrets: &Secrets, text: &str, out: &mut String) -> Option<()> {
    let (mut digits, mut count) = ([0; 19], 0);
    for byte in without_point(text).bytes().filter(|byte| !b" -.".contains(byte)) {
        *digits.get_mut(count)? = Some(byte).filter(u8::is_ascii_digit)?;
        count += 1;
    }
    let digits = digits.get_mut(..count).filter(|_| count >= 12)?;
    let remainder = luhn_remainder(digits);
    let issuer = match digits {
        [b'4', ..] => 1,
        [b'3', b'4' | b'7', ..] | [b'5', b'1'..=b'5', ..] => 2,
        _ => 4,
    };
    let (issuer, account) = digits[..count - 1].split_at_mut(issuer);
    scramble_digits(secrets, account, tweak(b'c', issuer, count))?;
    digits[count - 1] = b'0';
    digits[count - 1] += ((remainder + 10 - luhn_remainder(digits)) % 10) as u8;
    push_in_layout(text, u8::is_ascii_digit, digits, out);
    Some(())
}

pub fn ssn(secrets: &Secrets, text: &str, out: &mut String) -> Option<()> {
    let number = ssn_digits(text)?;
    let (area, group, serial) = (number / 1_000_000, number / 10_000 % 100, number % 10_000);
    // Each part moves within its class: a possible number stays possible.
    let (lowest_area, areas) = match area {
        0 | 666 => (area, 1),
        900.. => (900, 100),
        _ => (1, 898),
    };
    let skips_666 = |area: u32, from: u32| u32::from(areas == 898 && area >= from);
    let unless_zero =
        |part: u32, radix| if part == 0 { Place { digit: 0, radix: 1 } } else { Place { digit: part - 1, radix } };
    let mut places = [
        Place { digit: area - lowest_area - skips_666(area, 667), radix: areas },
        unless_zero(serial, 9999),
        unless_zero(group, 99),
    ];
    secrets.scramble(&mut places, tweak(b's', &[], lowest_area as usize))?;
    let area = places[0].digit + lowest_area;
    let new = (area + skips_666(area, 666)) * 1_000_000
        + (places[2].digit + group.min(1)) * 10_000
        + places[1].digit
        + serial.min(1);
    let digits: [u8; 9] = std::array::from_fn(|index| b'0' + (new / 10u32.pow(8 - index as u32) % 10) as u8);
    let lost_zeros = 9 - without_point(text).len().min(9);
    out.extend(digits[..lost_zeros].iter().copied().map(char::from));
    push_in_layout(text, u8::is_ascii_digit, &digits[lost_zeros..], out);
    Some(())
}

/// Digits stay digits, and the letters of hex stay such letters.
fn scramble_characters(secrets: &Secrets, code: &mut [u8], tweak: u64) -> Option<()> {
    let class = |byte: u8| match byte {
        b'0'..=b'9' => (b'0', 10),
        b'A'..=b'F' => (b'A', 6),
        b'G'..=b'Z' => (b'G', 20),
        _ => (byte, 1),
    };
    let mut places = [Place::default(); MAX_CODE_CHARS];
    let places = places.get_mut(..code.len())?;
    places
        .iter_mut()
        .zip(&*code)
        .for_each(|(place, &byte)| *place = Place { digit: (byte - class(byte).0).into(), radix: class(byte).1 });
    secrets.scramble(places, tweak)?;
    code.iter_mut().zip(places).for_each(|(byte, place)| *byte = class(*byte).0 + place.digit as u8);
    Some(())
}

/// Letters outside ASCII would stay as they are, and several words are no code.
fn characters(text: &str) -> Option<Vec<u8>> {
    let is_code = text.chars().all(|c| c.is_ascii() || !c.is_alphanumeric()) && text.split(' ').count() <= 9;
    is_code.then(|| compact(without_point(text)).collect())
}

pub fn iban(secrets: &Secrets, text: &str, out: &mut String) -> Option<()> {
    let mut code = characters(text)?;
    let [first @ b'A'..=b'Z', second @ b'A'..=b'Z', tens @ b'0'..=b'9', ones @ b'0'..=b'9', _, ..] = code[..] else {
        return None;
    };
    let remainder = iban_remainder(&code);
    let tweak = tweak(b'i', &[first, second], code.len());
    scramble_characters(secrets, &mut code[4..], tweak)?;
    // Check digits run from 02 to 98. The three that do not are kept, and so stay apart from them.
    if !matches!(&[tens, ones], b"00" | b"01" | b"99") {
        code[2..4].fill(b'0');
        let check = (remainder + 2 * 97 - iban_remainder(&code) - 2) % 97 + 2;
        code[2..4].copy_from_slice(&[b'0' + (check / 10) as u8, b'0' + (check % 10) as u8]);
    }
    push_in_layout(text, u8::is_ascii_alphanumeric, &code, out);
    Some(())
}

pub fn code(secrets: &Secrets, entity: Entity, text: &str, out: &mut String) -> Option<()> {
    let mut code = characters(text)?;
    match entity.spec().format.as_ref().filter(|_| entity.is_valid(&code)) {
        Some(format) => {
            let (before_end, count) = format.check_characters;
            let check = code.len() - before_end..code.len() - before_end + count;
            valid_code(secrets, entity, &mut code, format.fixed_prefix, check)?;
        }
        None => {
            // A few letters in front of a number are a label, as in `MRN-482139`.
            let letters = code.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
            let is_label = letters <= 3 && code.len() >= letters + 5 && code[letters..].iter().all(u8::is_ascii_digit);
            let length = code.len();
            let (label, rest) = code.split_at_mut(if is_label { letters } else { 0 });
            // A number keeps its length: it gains no zero in front.
            let had_zero = rest.first() == Some(&b'0');
            (0..MAX_TRIES).find(|_| {
                scramble_characters(secrets, rest, tweak(b'k', label, length))
                    .is_none_or(|()| had_zero == (rest[0] == b'0'))
            })?;
        }
    }
    (!compact(without_point(text)).eq(code.iter().copied()))
        .then(|| push_in_layout(text, u8::is_ascii_alphanumeric, &code, out))
}

/// Scrambles again and again until the code has its shape, and some check characters fit. Walking a
/// permutation in this way is a permutation of the valid codes.
fn valid_code(
    secrets: &Secrets,
    entity: Entity,
    code: &mut [u8],
    prefix: usize,
    check: std::ops::Range<usize>,
) -> Option<()> {
    let (original, tweak) = (code.to_vec(), tweak(b'v', &code[..prefix], code.len()));
    let mut body = original.clone();
    body[check.clone()].fill(b'-');
    let passes = entity.spec().format.as_ref()?.check;
    let alphabet: &[u8] = if check.len() == 1 { b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ" } else { b"0123456789" };
    for _ in 0..MAX_TRIES {
        scramble_characters(secrets, &mut body[prefix..], tweak)?;
        code.copy_from_slice(&body);
        code[check.clone()].copy_from_slice(&original[check.clone()]);
        if !entity.has_shape(code) {
            continue;
        }
        // Where two values of the check characters pass, as in Belgium, the original's place among them is kept.
        let fitting = |code: &mut [u8]| {
            let fits = |&choice: &usize| {
                code[check.clone()].iter_mut().rev().fold(choice, |rest, slot| {
                    *slot = alphabet[rest % alphabet.len()];
                    rest / alphabet.len()
                });
                (passes(code) && entity.has_shape(code)).then(|| code.to_vec())
            };
            (0..alphabet.len().pow(check.len() as u32)).collect::<Vec<_>>().iter().filter_map(fits).collect::<Vec<_>>()
        };
        let place = fitting(&mut original.clone()).iter().position(|valid| *valid == original)?;
        if let Some(valid) = fitting(code).get(place) {
            code.copy_from_slice(valid);
            return Some(());
        }
    }
    None
}

pub fn ip(secrets: &Secrets, text: &str, out: &mut String) -> Option<()> {
    let start = out.len();
    match ip_address(text)? {
        IpAddr::V4(address) => return ipv4(secrets, address).map(|fake| push_ipv4(fake, out)),
        IpAddr::V6(address) => match address.to_ipv4_mapped() {
            Some(mapped) => write!(out, "{}", ipv4(secrets, mapped)?.to_ipv6_mapped()),
            None => {
                let host_bits = u128::MAX >> 16;
                write!(
                    out,
                    "{}",
                    Ipv6Addr::from_bits(
                        address.to_bits() & !host_bits | secrets.choose(b'6', &address.octets()).wide() & host_bits
                    )
                )
            }
        },
    }
    .ok()?;
    if Case::of(text) == Case::Upper {
        out[start..].make_ascii_uppercase();
    }
    Some(())
}

/// `write!` would take as long as the fake itself.
fn push_ipv4(address: Ipv4Addr, out: &mut String) {
    for octet in address.octets() {
        let digits = [octet / 100, octet / 10 % 10, octet % 10].map(|digit| char::from(b'0' + digit));
        out.extend(digits[usize::from(octet < 100) + usize::from(octet < 10)..].iter().chain(&['.']));
    }
    out.pop();
}

/// A public address stays public, and a private one stays in its private range.
fn ipv4(secrets: &Secrets, address: Ipv4Addr) -> Option<Ipv4Addr> {
    /// First octets under which some addresses are special.
    const MIXED: [u8; 8] = [10, 100, 127, 169, 172, 192, 198, 203];
    let mut octets = address.octets();
    let kept = match octets[0] {
        0 | 10 | 127 | 224.. => 1,
        first if MIXED.contains(&first) => 2,
        _ => 0,
    };
    let mut places = octets.map(|octet| Place { digit: octet.into(), radix: 256 });
    if kept == 0 {
        places[0] = Place {
            digit: u32::from(octets[0]) - 1 - MIXED.iter().filter(|&&mixed| mixed < octets[0]).count() as u32,
            radix: 223 - MIXED.len() as u32,
        };
    }
    secrets.scramble(&mut places[kept..], tweak(b'4', &octets[..kept], 0))?;
    octets = places.map(|place| place.digit as u8);
    if kept == 0 {
        octets[0] = MIXED.iter().fold(octets[0] + 1, |octet, &mixed| octet + u8::from(octet >= mixed));
    }
    Some(octets.into())
}

pub fn mac(secrets: &Secrets, text: &str, out: &mut String) -> Option<()> {
    let place = |byte: u8| Some(Place { digit: char::from(byte).to_digit(16)?, radix: 16 });
    let mut places: Vec<_> = characters(text)?.into_iter().map(place).collect::<Option<_>>()?;
    secrets.scramble(&mut places, tweak(b'm', &[], 0))?;
    let digits: Vec<_> = places.iter().map(|place| b"0123456789ABCDEF"[place.digit as usize]).collect();
    push_in_layout(text, u8::is_ascii_hexdigit, &digits, out);
    Some(())
}

/// The whole degrees stay, so the fake lies within about 100 km.
pub fn coordinates(secrets: &Secrets, text: &str, out: &mut String) -> Option<()> {
    if text.contains(|c: char| c.is_alphabetic() && !"NSEW".contains(c)) || !text.contains('.') {
        return None;
    }
    for part in text.split_inclusive(',') {
        let (degrees, rest) = part.split_at(part.find('.').map_or(part.len(), |point| point + 1));
        let mut digits: Vec<_> = rest.bytes().filter(u8::is_ascii_digit).collect();
        let tweak = tweak(b'g', degrees.trim().as_bytes(), digits.len());
        scramble_digits(secrets, &mut digits, tweak)?;
        out.push_str(degrees);
        push_in_layout(rest, u8::is_ascii_digit, &digits, out);
    }
    Some(())
}
