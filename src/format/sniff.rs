//! Tells an input's format: by setting, else by name, else by content.

use super::{Format, Hints, csv, json};
use crate::base::fault::{Cause, Fault};
use crate::codec::Codec;

pub const PARQUET_MAGIC: &[u8] = b"PAR1";
/// How many leading bytes [`declared`] needs.
pub const SIGNATURE_BYTES: usize = 512;

/// Content that must never pass as text: its personal data would go through unread.
const SIGNATURES: &[(usize, &[u8], &str)] = &[
    (0, b"%PDF-", "PDF"),
    (0, b"PK\x03\x04", "a ZIP archive or Office document"),
    (0, b"PK\x05\x06", "a ZIP archive"),
    (0, b"\xd0\xcf\x11\xe0", "an Office document"),
    (0, b"{\\rtf", "an RTF document"),
    (0, b"\x89PNG", "a PNG image"),
    (0, b"\xff\xd8\xff", "a JPEG image"),
    (0, b"GIF87a", "a GIF image"),
    (0, b"GIF89a", "a GIF image"),
    (0, b"II*\0", "a TIFF image"),
    (0, b"MM\0*", "a TIFF image"),
    (0, b"7z\xbc\xaf", "a 7z archive"),
    (0, b"Rar!\x1a", "a RAR archive"),
    (257, b"ustar\0", "a tar archive"),
    (257, b"ustar  \0", "a tar archive"),
    (0, b"Obj\x01", "Avro"),
    (0, b"ARROW1\0", "Arrow"),
    (0, b"PARE\x15", "encrypted Parquet"),
    (0, b"SQLite format 3", "a SQLite database"),
    (0, b"\x04\x22\x4d\x18", "LZ4 compression"),
    (0, b"\xff\x06\0\0sNaPpY", "Snappy compression"),
];

/// The suffixes of other formats that are made of text, and of those whose signature is not above.
const OTHER_SUFFIXES: &[(&str, &str)] = &[
    ("xml svg kml gpx xhtml", "XML"),
    ("html htm", "HTML"),
    ("eml mbox msg", "e-mail, whose parts may be encoded"),
    ("pdf", "PDF"),
    ("doc docx xls xlsx ppt pptx odt ods rtf", "an Office document"),
    ("png jpg jpeg gif bmp webp heic tif tiff", "an image"),
    ("zip tar tgz 7z rar", "an archive"),
    ("orc", "ORC"),
    ("avro", "Avro"),
];

/// What a name's suffix says that it is, if that is no format of ours.
pub fn other_format(name: &str) -> Option<&'static str> {
    let (_, suffix) = name.rsplit_once('.')?;
    OTHER_SUFFIXES
        .iter()
        .find(|(suffixes, _)| suffixes.split(' ').any(|other| other.eq_ignore_ascii_case(suffix)))
        .map(|(_, what)| *what)
}

/// The format that a setting, the name or a signature gives. `head` is decompressed but not decoded.
pub fn declared(setting: Option<Format>, name: &str, head: &[u8]) -> Result<Option<Format>, Fault> {
    let has =
        |&&(at, signature, _): &&(usize, &[u8], &str)| head.get(at..).is_some_and(|rest| rest.starts_with(signature));
    if let Some((.., what)) = SIGNATURES.iter().find(has) {
        return Err(Cause::Unsupported(what).into());
    }
    if Codec::of_content(head).is_some() {
        return Err(Cause::Unsupported("a file that was compressed twice").into());
    }
    let name = Codec::split_suffix(name).0;
    let suffix = name.rsplit_once('.').map_or("", |(_, suffix)| suffix);
    // `.txt` says little: spreadsheets save tables under it.
    let named = Format::split_suffix(name).1.filter(|_| !suffix.eq_ignore_ascii_case("txt"));
    let is_parquet = head.starts_with(PARQUET_MAGIC)
        && head.iter().take(64).any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace());
    match (setting.or(named), other_format(name)) {
        (None | Some(Format::Parquet), _) if is_parquet => Ok(Some(Format::Parquet)),
        (Some(_), _) if is_parquet => {
            Err(Cause::Unsupported("Parquet under the name or setting of another format").into())
        }
        (None, Some(what)) => Err(Cause::Unsupported(what).into()),
        (format, _) => Ok(format),
    }
}

/// The format of decoded text, unless it is no text after all.
pub fn of_text(
    declared: Option<Format>,
    is_setting: bool,
    text: &str,
    at_end: bool,
    hints: &dyn Hints,
) -> Result<Format, Fault> {
    let start = &text.as_bytes()[..text.len().min(4096)];
    let controls = start.iter().filter(|byte| matches!(byte, 0..=8 | 0x0e..=0x19 | 0x1c)).count();
    if !is_setting && (controls * 20 > start.len() || declared.is_none() && start.contains(&0)) {
        return Err(Cause::Unsupported("binary data, or UTF-16 that needs the `encoding` setting").into());
    }
    if !is_setting && is_markup(text) {
        return Err(Cause::Unsupported("XML or HTML").into());
    }
    Ok(match declared {
        Some(format) => format,
        None if json::looks_like_json(text) => Format::Json,
        None if csv::looks_like_table(text, at_end, hints) => Format::Csv,
        None => Format::Raw,
    })
}

/// Unlike a syslog line, `<34>Oct 11`, or a chat line, `<bob> hello`, markup closes its tags.
fn is_markup(text: &str) -> bool {
    let Some(tag) = text.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}').strip_prefix('<') else {
        return false;
    };
    let is_declared = ["?xml", "!doctype", "!--"]
        .iter()
        .any(|start| tag.get(..start.len()).is_some_and(|tag| tag.eq_ignore_ascii_case(start)));
    is_declared || tag.starts_with(char::is_alphabetic) && (tag.contains("</") || tag.contains("/>"))
}
