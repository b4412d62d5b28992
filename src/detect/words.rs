//! Our lists of common names and of places.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::Finding;
use super::custom::WordList;
use crate::base::entity::Entity;
use crate::base::value::Basis;

const GIVEN: &str = include_str!("words/given.txt");
const FAMILY: &str = include_str!("words/family.txt");
/// Names that are also everyday words or places.
const AMBIGUOUS: &str = include_str!("words/ambiguous.txt");
const STATES: &str = include_str!("words/us_states.txt");
const PLACES: [(Entity, &str); 3] = [
    (Entity::common("us_state"), STATES),
    (Entity::common("location"), include_str!("words/countries.txt")),
    (Entity::common("city"), include_str!("words/cities.txt")),
];
const STATE_CODES: &str = "AL AK AZ AR CA CO CT DC DE FL GA HI ID IL IN IA KS KY LA ME MD MA MI MN MS MO MT NE NV NH NJ NM NY NC ND OH OK OR PA PR RI SC SD TN TX UT VT VA WA WV WI WY";

/// By the word in lower case, whether each of the three lists has it.
static NAMES: LazyLock<HashMap<&str, [bool; 3]>> = LazyLock::new(|| {
    let mut names = HashMap::<_, [bool; 3]>::with_capacity_and_hasher(8000, Default::default());
    for (index, list) in [GIVEN, FAMILY, AMBIGUOUS].into_iter().enumerate() {
        list.split_ascii_whitespace().for_each(|word| names.entry(word).or_default()[index] = true);
    }
    names
});

fn listed(word: &str) -> [bool; 3] {
    NAMES.get(word.to_lowercase().as_str()).copied().unwrap_or_default()
}

pub fn is_given_name(word: &str) -> bool {
    listed(word)[0]
}

pub fn is_family_name(word: &str) -> bool {
    listed(word)[1]
}

/// Whether a name is also an ordinary word or a place, as "Will" and "Paris" are.
pub fn is_everyday_word(word: &str) -> bool {
    listed(word)[2]
}

pub fn is_state(text: &str) -> bool {
    STATE_CODES.split(' ').any(|code| code == text) || STATES.lines().any(|state| state.eq_ignore_ascii_case(text))
}

pub fn ends_with_state(text: &str) -> bool {
    let last_word = &text[text.trim_end_matches(|c: char| c.is_ascii_alphabetic()).len()..];
    last_word.starts_with(|c: char| c.is_ascii_uppercase())
        && (is_state(last_word) || STATES.lines().any(|state| text.ends_with(state)))
}

pub fn is_place_entity(entity: Entity) -> bool {
    PLACES.iter().any(|(place, _)| *place == entity)
}

pub fn find_places(text: &str, found: &mut Vec<Finding>) {
    static LISTS: LazyLock<Vec<(Entity, WordList)>> = LazyLock::new(|| {
        PLACES.iter().filter_map(|(entity, list)| Some((*entity, WordList::new(list.lines(), false).ok()?))).collect()
    });
    for (entity, list) in &*LISTS {
        found.extend(list.find(text).map(|range| Finding {
            range,
            entity: *entity,
            score: 0.6,
            basis: Basis::Pattern,
        }));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_listed_name_is_found() {
        assert!(GIVEN.lines().all(is_given_name) && FAMILY.lines().all(is_family_name));
        assert!(AMBIGUOUS.lines().all(is_everyday_word) && is_given_name("MARIA"));
        assert_eq!([listed("zzzq"), listed("")], [[false; 3]; 2]);
    }
}
