//! Percent-encoded text, as in URLs and form bodies.

use super::Finding;
use crate::base::entity::Kind;
use crate::base::simd::ByteSet;

/// A URL within a URL within a URL.
const MAX_LAYERS: usize = 3;

pub struct Decoded {
    pub text: String,
    /// Where each escape ends, in the decoded text and in the original.
    shifts: Vec<(usize, usize)>,
}

/// The byte that the escape at the start of `bytes` stands for, and its length: `%40`, `%2540`.
fn escape(bytes: &[u8]) -> Option<(u8, usize)> {
    let pair = |at: usize| {
        bytes
            .get(at..at + 2)?
            .iter()
            .try_fold(0, |byte, &digit| Some(byte << 4 | char::from(digit).to_digit(16)? as u8))
    };
    let (mut byte, mut length) = (pair(1).filter(|_| bytes[0] == b'%')?, 3);
    while let Some(inner) = pair(length).filter(|_| byte == b'%' && length <= 2 * MAX_LAYERS) {
        (byte, length) = (inner, length + 2);
    }
    Some((byte, length))
}

/// Nothing if the text has no escapes.
#[inline]
pub fn decode(text: &str) -> Option<Decoded> {
    ByteSet::of([b'%', b'&']).find(text.as_bytes(), 0).and_then(|_| decode_marked(text))
}

fn decode_marked(text: &str) -> Option<Decoded> {
    let bytes = text.as_bytes();
    // A plus is a space only in a form, and there an `@` would have been escaped too.
    let is_form = text.contains('=') && !text.contains([' ', '@']);
    let (mut decoded, mut at, mut changed) = (Decoded { text: String::new(), shifts: Vec::new() }, 0, false);
    while let Some(mark) = ByteSet::of([b'%', b'+']).find(bytes, at) {
        decoded.text.push_str(&text[at..mark]);
        let (mut run, mut end) = (Vec::new(), mark);
        while let Some((byte, length)) = bytes
            .get(end..)
            .and_then(escape)
            .filter(|_| run.len() < 4 && (run.is_empty() || str::from_utf8(&run).is_err()))
        {
            run.push(byte);
            end += length;
        }
        if let Some(character) = str::from_utf8(&run).ok().filter(|character| !character.is_empty()) {
            decoded.text.push_str(character);
            decoded.shifts.push((decoded.text.len(), end));
            (at, changed) = (end, true);
        } else {
            let is_space = is_form && bytes[mark] == b'+' && mark > 0 && !b"=&".contains(&bytes[mark - 1]);
            decoded.text.push(if is_space { ' ' } else { char::from(bytes[mark]) });
            (at, changed) = (mark + 1, changed || is_space);
        }
    }
    changed.then(|| Decoded { text: decoded.text + &text[at..], ..decoded })
}

impl Decoded {
    fn original(&self, at: usize) -> usize {
        let before = self.shifts.partition_point(|&(decoded, _)| decoded <= at);
        before.checked_sub(1).map_or(at, |last| self.shifts[last].1 + at - self.shifts[last].0)
    }

    /// Adds what was found in the decoded text to what was found in the original. Where they meet,
    /// the decoded one has the truer edges: `to%20ann@example.com` holds no `20ann`.
    pub(super) fn merge(&self, mut inside: Vec<Finding>, found: &mut Vec<Finding>) {
        let is_whole_as_written = |finding: &Finding| {
            matches!(finding.entity.kind(), Kind::Url | Kind::Token | Kind::Password) || finding.entity.is_custom()
        };
        inside
            .iter_mut()
            .for_each(|finding| finding.range = self.original(finding.range.start)..self.original(finding.range.end));
        inside.sort_by_key(|finding| finding.range.end);
        found.retain(|raw| {
            let next = inside.get(inside.partition_point(|finding| finding.range.end <= raw.range.start));
            is_whole_as_written(raw)
                || next.is_none_or(|next| next.range.start >= raw.range.end || next.entity != raw.entity)
        });
        found.extend(inside);
    }
}
