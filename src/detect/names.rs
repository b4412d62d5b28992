//! Names and street addresses in text: where the model is asked, and how far it is believed.

use super::tagger::{self, Span};
use super::{Finding, Search};
use crate::base::entity::Entity;
use crate::base::value::Basis;

const FAMILY_NAME: Entity = Entity::common("last_name");
/// The model's memory grows with its text, so a longer one is read in stretches.
const STRETCH_BYTES: usize = 256 << 10;
/// In a column of towns or products, one capitalised word proves nothing, and several must be convincing.
const LEAST_SCORE_AMONG_LABELS: f32 = 0.85;
const MAX_LABEL_BYTES: usize = 60;

#[inline]
pub fn find(text: &str, search: &Search, found: &mut Vec<Finding>) {
    let is_label = search.header.holds_labels && text.len() <= MAX_LABEL_BYTES;
    let has_letters = text.bytes().any(|byte| byte >= b'A');
    // A single word with digits in it, such as an id or a time, holds no name that the model would find.
    let is_code = || {
        text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-:+.".contains(&byte))
            && text.bytes().filter(u8::is_ascii_digit).count() * 3 >= text.len()
    };
    if !has_letters || is_label && !text.contains([' ', '_']) || is_code() {
        return;
    }
    let mut start = 0;
    while start < text.len() {
        let mut stretch = &text[start..text.floor_char_boundary(start + STRETCH_BYTES)];
        if start + stretch.len() < text.len() {
            let late_enough = |at: &usize| *at > STRETCH_BYTES / 2;
            stretch = &stretch[..["\n", ". ", " "]
                .iter()
                .find_map(|gap| stretch.rfind(gap).filter(late_enough))
                .unwrap_or(stretch.len())];
        }
        tagger::find(stretch, |Span { range, is_address, score, words, follows_title }| {
            let entity = match (is_address, words) {
                (true, _) => Entity::STREET,
                (false, 1) if follows_title => FAMILY_NAME,
                (false, _) => Entity::PERSON_NAME,
            };
            let is_tag = stretch[..range.start].trim_end_matches('/').ends_with('<')
                && stretch[range.end..].starts_with('>')
                && words == 1;
            if is_tag {
                return;
            }
            if !is_label || follows_title || words > 1 && score >= LEAST_SCORE_AMONG_LABELS {
                found.push(Finding {
                    range: start + range.start..start + range.end,
                    entity,
                    score,
                    basis: Basis::Model,
                });
            }
        });
        start += stretch.len();
    }
}
