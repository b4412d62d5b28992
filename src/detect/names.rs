//! Names and street addresses in text: where the model is asked, and how far it is believed.

use foldhash::HashSet;

use super::tagger::{self, Span};
use super::{Finding, Search, cues};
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
    let (mut start, known) = (0, found.len());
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
    if found.len() > known {
        tell_family_names(text, &mut found[known..]);
    }
}

/// A word by itself is a family name if it ends a full name in the same text, or if its label says so.
/// That gives it the fake that it has there.
fn tell_family_names(text: &str, names: &mut [Finding]) {
    let is_name = |name: &Finding| name.entity == Entity::PERSON_NAME;
    let last_word = |name: &Finding| text[name.range.clone()].rsplit_once(' ').map(|(_, last)| last);
    if names.iter().all(|name| !is_name(name) || last_word(name).is_some()) {
        return;
    }
    let families: HashSet<_> = names.iter().filter(|name| is_name(name)).filter_map(last_word).collect();
    for name in names.iter_mut().filter(|name| is_name(name) && last_word(name).is_none()) {
        let is_labelled = || {
            cues::before(text, name.range.start)
                .is_some_and(|context| context.distance == 0 && context.cue.strength(FAMILY_NAME) == Some(true))
        };
        if families.contains(&text[name.range.clone()]) || is_labelled() {
            name.entity = FAMILY_NAME;
        }
    }
}
