//! The escapes of JSON strings.

use std::fmt::Write;

use crate::base::simd::ByteSet;

/// What cannot stand in a string as itself.
pub const SPECIAL: ByteSet<2> = ByteSet::of([b'"', b'\\']).and_range(0, 0x1f);

/// Appends a text as a JSON string, with its quotes.
#[inline]
pub fn push_string(text: &str, out: &mut String) {
    out.push('"');
    push_escaped(text, out);
    out.push('"');
}

#[inline]
pub fn push_escaped(text: &str, out: &mut String) {
    let mut copied = 0;
    while let Some(at) = SPECIAL.find(text.as_bytes(), copied) {
        out.push_str(&text[copied..at]);
        match text.as_bytes()[at] {
            b'"' => out.push_str("\\\""),
            b'\\' => out.push_str("\\\\"),
            b'\n' => out.push_str("\\n"),
            b'\r' => out.push_str("\\r"),
            b'\t' => out.push_str("\\t"),
            control => _ = write!(out, "\\u{control:04x}"),
        }
        copied = at + 1;
    }
    out.push_str(&text[copied..]);
}

/// The character that the escape at the start of `raw` stands for, and the escape's length.
pub fn read_escape(raw: &[u8]) -> Option<(char, usize)> {
    let unit = |at: usize| {
        let digits = raw.get(at..at + 6)?.strip_prefix(b"\\u")?;
        digits.iter().try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
    };
    let short = match raw.get(1)? {
        b'u' => {
            // Half a surrogate pair is what JavaScript leaves when it cuts a string inside an emoji.
            return match char::decode_utf16([unit(0)?, unit(6).unwrap_or(0)]).next()? {
                Ok(character) => Some((character, 6 * character.len_utf16())),
                Err(_) => Some((char::REPLACEMENT_CHARACTER, 6)),
            };
        }
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        same @ (b'"' | b'\\' | b'/') => char::from(*same),
        _ => return None,
    };
    Some((short, 2))
}

/// Decodes what stands between the quotes of a string.
pub fn unescape<'a>(mut raw: &str, out: &'a mut String) -> &'a str {
    out.clear();
    while let Some(at) = memchr::memchr(b'\\', raw.as_bytes()) {
        let (character, length) = read_escape(&raw.as_bytes()[at..]).unwrap_or(('\\', 1));
        out.push_str(&raw[..at]);
        out.push(character);
        raw = &raw[at + length..];
    }
    out.push_str(raw);
    out
}

/// Turns rising offsets in a decoded string into offsets in its escaped form.
pub struct RawOffsets<'a> {
    raw: &'a [u8],
    in_raw: usize,
    in_decoded: usize,
}

impl<'a> RawOffsets<'a> {
    pub fn new(raw: &'a str) -> Self {
        Self { raw: raw.as_bytes(), in_raw: 0, in_decoded: 0 }
    }

    pub fn of(&mut self, decoded: usize) -> usize {
        while self.in_decoded < decoded {
            let rest = &self.raw[self.in_raw..];
            let (raw, plain) = match memchr::memchr(b'\\', &rest[..decoded - self.in_decoded]) {
                Some(0) => read_escape(rest).map_or((1, 1), |(character, length)| (length, character.len_utf8())),
                Some(plain) => (plain, plain),
                None => (decoded - self.in_decoded, decoded - self.in_decoded),
            };
            self.in_raw += raw;
            self.in_decoded += plain;
        }
        self.in_raw
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offsets_follow_every_kind_of_escape() {
        let raw = r"a\u00e9\n\ud83c\udf89é\ud83c\u0040b";
        let decoded = unescape(raw, &mut String::new()).to_owned();
        assert_eq!(decoded, "aé\n🎉é\u{fffd}@b");
        let mut offsets = RawOffsets::new(raw);
        for (at, _) in decoded.char_indices() {
            assert_eq!(unescape(&raw[offsets.of(at)..], &mut String::new()), &decoded[at..]);
        }
    }
}
