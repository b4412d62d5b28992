//! What a field's name says about its values.

use super::cues::{self, Cue, Sense};
use crate::base::entity::{Entity, Kind};

/// Words after the telling one that do not change what the field holds, as in `phone_home`.
const QUALIFIERS: &str = "value val text txt str string raw full primary secondary main home work office business personal private \
    alt alternate other old new current previous prev before after from to original clean normalized formatted list info details data plain day evening \
    yyyy yy mm dd utc e privat geschaeftlich principal casa trabajo of the de del do da du des";

/// The cue in a field's name.
#[derive(Clone, Debug, Default)]
pub struct Header {
    pub(super) cue: Option<&'static Cue>,
    /// The cue is the head of the name: `billing_phone`, not `phone_model`.
    pub(super) is_head: bool,
    pub(super) about_person: bool,
    pub(super) about_thing: bool,
    /// Its values are labels, such as towns or products, which are easily taken for people's names.
    pub(super) holds_labels: bool,
    /// The name ends in `id` or the like.
    pub(super) is_reference: bool,
    /// The name as written, for the entities that a policy defines.
    pub(super) name: std::sync::Arc<str>,
}

/// The folded words of a name in any style: `dateOfBirth`, `DATE_OF_BIRTH`, `Date of birth`.
pub fn words(name: &str) -> Vec<String> {
    let letters: Vec<char> = name.chars().take(200).collect();
    let mut words = vec![String::new()];
    for (at, &letter) in letters.iter().enumerate() {
        let previous = letters[at.saturating_sub(1)];
        let next_is_lower = letters.get(at + 1).is_some_and(|next| next.is_lowercase());
        if !letter.is_alphabetic()
            || letter.is_uppercase() && (previous.is_lowercase() || previous.is_uppercase() && next_is_lower)
        {
            words.push(if letter == '#' { "number".into() } else { String::new() });
        }
        if let Some(word) = words.last_mut().filter(|_| letter.is_alphabetic()) {
            word.extend(cues::fold(letter).iter().map(|&byte| char::from(byte)));
        }
    }
    words.retain(|word| !word.is_empty());
    words
}

/// The longest phrase that ends `words` and names an entity, and how many words it has.
fn ending_cue(words: &[String]) -> Option<(&'static Cue, usize)> {
    let phrase = |count: usize| cues::look_up(words[words.len() - count..].concat().as_bytes());
    (1..=words.len().min(5))
        .rev()
        .find_map(|count| Some((phrase(count).filter(|cue| !cue.entities.is_empty())?, count)))
}

/// A sure cue at the end of words that are run together, as in `customeremail` or `Kundentelefon`.
fn glued_cue(word: &str) -> Option<&'static Cue> {
    let is_sure =
        |cue: &&Cue| cue.entities.iter().any(|&(entity, is_strong)| is_strong || entity == Entity::PERSON_NAME);
    (2..word.len().saturating_sub(3)).find_map(|start| cues::look_up(&word.as_bytes()[start..]).filter(is_sure))
}

impl Header {
    /// `parent` is the name of the object that holds the field, as `phone` is in `phone.number`.
    pub fn of(parent: &str, name: &str) -> Self {
        let (outer, own) = (words(parent), words(name));
        let all = [&outer[..], &own[..]].concat();
        let sense = |word: &String| cues::look_up(word.as_bytes()).map_or(Sense::None, |cue| cue.sense);
        let mut header = Self { name: name.into(), ..Self::default() };
        header.is_reference = own
            .last()
            .is_some_and(|word| matches!(word.as_str(), "id" | "ids" | "key" | "code" | "at" | "time" | "date"));

        let (mut end, mut is_head, mut others) = (all.len(), true, all.clone());
        while end > 0 && header.cue.is_none() {
            if let Some((cue, count)) = ending_cue(&all[..end]) {
                (header.cue, header.is_head) = (Some(cue), is_head);
                others.drain(end - count..end);
            }
            let word = &all[end - 1];
            let is_neutral = QUALIFIERS.split_ascii_whitespace().any(|qualifier| qualifier == word)
                || sense(word) == Sense::Number && !matches!(word.as_str(), "id" | "code")
                || end > outer.len() + 1 && cues::can_mean(word, Sense::Person);
            is_head &= is_neutral;
            end -= 1;
            // The parent speaks for `phone.number`, but not for `phone.type`.
            if end <= outer.len() && !is_head {
                break;
            }
        }
        if header.cue.is_none() {
            header.cue = own.last().and_then(|word| glued_cue(word));
        }
        if header.cue.is_none() {
            let lowers = |word: &&String| matches!(sense(word), Sense::Reference | Sense::Version);
            header.cue = own.iter().rfind(lowers).and_then(|word| cues::look_up(word.as_bytes()));
            header.is_head = true;
        }
        // The nearest word decides: `customer.product_name` names a product.
        let singular = |word: &String| [word.clone(), word.trim_end_matches('s').into()];
        for word in others.iter().flat_map(singular) {
            let is_place = cues::look_up(word.as_bytes()).is_some_and(|cue| cue.of_kind(Kind::Other).is_some());
            if cues::can_mean(&word, Sense::Person) {
                (header.about_person, header.about_thing) = (true, false);
            } else if is_place || cues::can_mean(&word, Sense::Thing) {
                (header.about_person, header.about_thing) = (false, true);
            }
        }
        header
    }

    /// For text that is itself a name of a field or object.
    pub(super) fn of_a_name() -> Self {
        Self { holds_labels: true, ..Self::default() }
    }

    /// Whether a header row is likely to have this name.
    pub fn is_familiar(name: &str) -> bool {
        const COMMON: [&str; 14] = [
            "id",
            "title",
            "description",
            "notes",
            "note",
            "comment",
            "comments",
            "created",
            "updated",
            "value",
            "year",
            "message",
            "quantity",
            "score",
        ];
        let own = words(name);
        let is_known = |word: &String| {
            COMMON.contains(&word.as_str())
                || cues::look_up(word.as_bytes()).is_some_and(|cue| cue.sense != Sense::Filler)
        };
        let is_plain =
            name.len() <= 40 && !name.contains(['@', ':', '=']) && name.bytes().filter(u8::is_ascii_digit).count() <= 2;
        let is_heading = |word: &String| matches!(word.as_str(), "report" | "export" | "list" | "summary");
        is_plain
            && !name.starts_with(|c: char| c.is_ascii_digit())
            && !own.iter().any(is_heading)
            && (own.len() <= 2 && own.last().is_some_and(is_known)
                || ending_cue(&own).is_some_and(|(_, count)| own.len() <= count + 1))
    }
}
