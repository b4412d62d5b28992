//! Cells that hold several addresses or numbers. Each gets the fake that it has when it stands alone.

use super::people::People;
use super::{codes, phone};
use crate::action::Secrets;
use crate::base::entity::Kind;

/// Appends a fake for each part, and keeps the separators and the padding.
fn each_part(
    text: &str,
    separators: &[char],
    out: &mut String,
    mut fake: impl FnMut(&str, &mut String) -> Option<()>,
) -> Option<()> {
    for piece in text.split_inclusive(separators) {
        let padded = piece.strip_suffix(separators).unwrap_or(piece);
        let (part, start) = (padded.trim(), padded.len() - padded.trim_start().len());
        out.push_str(&piece[..start]);
        if !part.is_empty() {
            fake(part, out)?;
        }
        out.push_str(&piece[start + part.len()..]);
    }
    Some(())
}

/// As in `Ann Lee <ann@example.com>; bob@example.com`.
pub fn emails(people: &mut People, text: &str, out: &mut String) -> Option<()> {
    const SEPARATORS: [char; 5] = [';', ',', '<', '>', '\n'];
    if !text.bytes().any(|byte| matches!(byte, b';' | b',' | b'<' | b' ' | b'\n')) || !text.contains('@') {
        return people.email(text, out);
    }
    each_part(text, &SEPARATORS, out, |part, out| match part.matches('@').count() {
        0 => people.name(part, Kind::FullName, out),
        1 => people.email(part, out),
        _ => each_part(part, &[' '], out, |address, out| people.email(address, out)),
    })
}

pub fn phones(secrets: &Secrets, text: &str, out: &mut String) -> Option<()> {
    const SEPARATORS: [char; 5] = [';', ',', '/', '|', '\n'];
    let fake = |number: &str, out: &mut String| phone::Phone::read(number)?.push_fake(secrets, out);
    let is_whole_number = |part: &str| part.bytes().filter(u8::is_ascii_digit).count() >= 7;
    let is_list = text.len() > 18 && text.contains(SEPARATORS) && text.split(SEPARATORS).all(is_whole_number);
    if is_list { each_part(text, &SEPARATORS, out, fake) } else { fake(text, out) }
}

/// As in a proxy's `203.0.113.9:443, 198.51.100.7`. A port says nothing about anybody.
pub fn ips(secrets: &Secrets, text: &str, out: &mut String) -> Option<()> {
    codes::ip(secrets, text, out).or_else(|| {
        each_part(text, &[',', ';'], out, |part, out| {
            codes::ip(secrets, part, out).or_else(|| {
                let (address, port) = part.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok())?;
                let bare = address.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
                out.extend(bare.map(|_| '['));
                codes::ip(secrets, bare.unwrap_or(address), out)?;
                out.extend([bare.map_or("", |_| "]"), ":", port]);
                Some(())
            })
        })
    })
}
