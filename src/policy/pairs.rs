//! Values whose meaning stands beside them, as in `{"name": "ssn", "value": "…"}`.

use std::ops::Range;

use foldhash::HashMap;

use crate::base::entity::Entity;
use crate::detect::columns::resemble;
use crate::format::FieldId;

/// With more, the time for a record would grow with the square of its size.
const MAX_PARTS: usize = 2048;
const MAX_LABEL_BYTES: usize = 64;
const MAX_VALUE_BYTES: usize = 300;
const MAX_KNOWN_LABELS: usize = 4096;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Label,
    Value,
}

impl Side {
    pub fn of(field_name: &str) -> Option<Self> {
        let ends_in = |words: &[&str]| {
            let name = field_name.to_ascii_lowercase().replace(['_', '-', ' '], "");
            let own = ["attribute", "attr", "field", "property", "param", "meta", "old", "new"]
                .iter()
                .find_map(|prefix| name.strip_prefix(prefix).filter(|rest| !rest.is_empty()));
            words.contains(&own.unwrap_or(&name))
        };
        let is_label = || ends_in(&["name", "key", "label", "type", "field", "attribute", "property", "question"]);
        if ends_in(&["value", "val", "answer"]) { Some(Self::Value) } else { is_label().then_some(Self::Label) }
    }
}

struct Part {
    parent: FieldId,
    field: FieldId,
    side: Side,
    /// What a label stands for.
    entity: Option<Entity>,
    /// Where a value's text is.
    text: Range<usize>,
}

/// The labels and values of the record in hand.
#[derive(Default)]
pub(super) struct Pairs {
    labels: HashMap<Box<str>, Option<Entity>>,
    parts: Vec<Part>,
    text: String,
    has_personal_label: bool,
    /// The values that their labels show to be personal, and how many parts that was worked out from.
    personal: (Vec<(Range<usize>, Entity)>, usize),
}

impl Pairs {
    #[inline]
    pub fn clear(&mut self) {
        self.parts.clear();
        self.text.clear();
        self.personal.0.clear();
        (self.has_personal_label, self.personal.1) = (false, 0);
    }

    /// `judge` says what a field of this name would hold.
    pub fn add(
        &mut self,
        [parent, field]: [FieldId; 2],
        side: Side,
        text: &str,
        judge: impl Fn(&str) -> Option<Entity>,
    ) {
        if self.parts.len() == MAX_PARTS {
            return;
        }
        let (start, mut entity) = (self.text.len(), None);
        match side {
            Side::Value if text.len() <= MAX_VALUE_BYTES => self.text.push_str(text),
            Side::Label if text.len() <= MAX_LABEL_BYTES => {
                entity = self.labels.get(text).copied().unwrap_or_else(|| {
                    let entity = judge(text);
                    if self.labels.len() < MAX_KNOWN_LABELS {
                        self.labels.insert(text.into(), entity);
                    }
                    entity
                })
            }
            _ => {}
        }
        self.has_personal_label |= entity.is_some();
        self.parts.push(Part { parent, field, side, entity, text: start..self.text.len() });
    }

    #[inline]
    pub fn entity_of(&mut self, value: &str) -> Option<Entity> {
        if !self.has_personal_label {
            return None;
        }
        if self.personal.1 != self.parts.len() {
            self.personal = (self.pair_up(), self.parts.len());
        }
        self.personal.0.iter().find(|(text, _)| self.text[text.clone()] == *value).map(|(_, entity)| *entity)
    }

    /// Parquet gives all labels and then all values, nulls included. JSON gives them in turn, and may leave some out.
    fn pair_up(&self) -> Vec<(Range<usize>, Entity)> {
        let mut by_field = HashMap::<_, Vec<usize>>::default();
        self.parts.iter().enumerate().for_each(|(at, part)| by_field.entry(part.field).or_default().push(at));
        let mut fields: Vec<_> = by_field.into_values().collect();
        fields.sort_unstable();
        let of_side = |side| fields.iter().filter(move |places| self.parts[places[0]].side == side);
        let mut personal = Vec::new();
        for values in of_side(Side::Value) {
            let is_sibling = |labels: &&Vec<usize>| self.parts[labels[0]].parent == self.parts[values[0]].parent;
            for labels in of_side(Side::Label).filter(is_sibling) {
                for (nth, &at) in values.iter().enumerate() {
                    let label_before = || labels.partition_point(|&label| label < at).checked_sub(1);
                    let label = if labels.len() == values.len() { Some(nth) } else { label_before() };
                    let text = self.parts[at].text.clone();
                    let entity = label.and_then(|label| self.parts[labels[label]].entity);
                    let fits = |entity: &Entity| resemble(*entity, self.text[text.clone()].trim());
                    personal.extend(entity.filter(fits).map(|entity| (text, entity)));
                }
            }
        }
        personal
    }
}
