//! A Parquet schema as records see it: structs, lists and maps, without the groups that encode them.

use std::ops::Range;

use parquet::basic::{ConvertedType, LogicalType, Repetition};
use parquet::schema::types::{SchemaDescriptor, Type};

use super::scalar::Scalar;
use crate::base::fault::Fault;
use crate::base::limits::Limits;

/// Definition and repetition levels.
#[derive(Clone, Copy, Default)]
pub struct Levels {
    pub definition: i16,
    pub repetition: i16,
}

pub struct Node {
    /// It is null below this definition level.
    pub defined_at: i16,
    pub leaves: Range<usize>,
    pub shape: Shape,
}

pub enum Shape {
    Leaf,
    Struct(Vec<(String, Node)>),
    /// With the levels of its elements.
    List(Levels, Box<Node>),
    Map(Levels, Box<[Node; 2]>),
}

#[derive(Clone)]
pub enum Step {
    Name(String),
    /// The name is a map's key, which this leaf holds.
    Key {
        leaf: usize,
        entries: Levels,
    },
}

pub struct Leaf {
    /// From the record to its field.
    pub steps: Vec<Step>,
    pub scalar: Scalar,
    /// If it holds the keys of a map, the levels of the entries. `steps` then leads to the map.
    pub keys_of: Option<Levels>,
}

impl Leaf {
    /// Whether the field of a value depends on keys in the data.
    pub fn is_keyed(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Key { .. }))
    }
}

pub struct Schema {
    pub root: Node,
    pub leaves: Vec<Leaf>,
}

impl Schema {
    pub fn new(descriptor: &SchemaDescriptor, limits: &Limits) -> Result<Self, Fault> {
        if descriptor.num_columns() > limits.max_columns {
            return Err(Fault::too_many_columns(limits.max_columns));
        }
        if descriptor.columns().iter().any(|column| column.path().parts().len() > limits.max_depth) {
            return Err(Fault::limit("the depth of nesting", "max_depth", limits.max_depth));
        }
        let mut builder = Builder { leaves: Vec::new(), steps: Vec::new() };
        let root = builder.present(descriptor.root_schema(), Levels::default());
        Ok(Self { root, leaves: builder.leaves })
    }
}

struct Builder {
    leaves: Vec<Leaf>,
    steps: Vec<Step>,
}

fn is_repeated(field: &Type) -> bool {
    field.get_basic_info().has_repetition() && field.get_basic_info().repetition() == Repetition::REPEATED
}

impl Builder {
    /// A field, with its own repetition, under a parent at these levels.
    fn field(&mut self, field: &Type, parent: Levels) -> Node {
        if !is_repeated(field) {
            return self
                .present(field, Levels { definition: parent.definition + i16::from(field.is_optional()), ..parent });
        }
        let entries = Levels { definition: parent.definition + 1, repetition: parent.repetition + 1 };
        let element = self.present(field, entries);
        Node {
            defined_at: parent.definition,
            leaves: element.leaves.clone(),
            shape: Shape::List(entries, Box::new(element)),
        }
    }

    /// A field that is present at these levels.
    fn present(&mut self, field: &Type, levels: Levels) -> Node {
        let first_leaf = self.leaves.len();
        let shape = if field.is_primitive() {
            self.leaves.push(Leaf { steps: self.steps.clone(), scalar: Scalar::of(field), keys_of: None });
            Shape::Leaf
        } else {
            self.collection(field, levels).unwrap_or_else(|| {
                let member = |member: &std::sync::Arc<Type>| {
                    (member.name().to_owned(), self.within(Step::Name(member.name().into()), member, levels))
                };
                Shape::Struct(
                    field.get_fields().iter().map(member).filter(|(_, node)| !node.leaves.is_empty()).collect(),
                )
            })
        };
        Node { defined_at: levels.definition, leaves: first_leaf..self.leaves.len(), shape }
    }

    fn within(&mut self, step: Step, field: &Type, parent: Levels) -> Node {
        self.steps.push(step);
        let node = self.field(field, parent);
        self.steps.pop();
        node
    }

    /// A list or map, by the format's rules for old and new layouts.
    fn collection(&mut self, group: &Type, levels: Levels) -> Option<Shape> {
        let info = group.get_basic_info();
        let is_list =
            info.converted_type() == ConvertedType::LIST || info.logical_type_ref() == Some(&LogicalType::List);
        let is_map = matches!(info.converted_type(), ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE)
            || info.logical_type_ref() == Some(&LogicalType::Map);
        let [entry] = group.get_fields() else { return None };
        if !is_repeated(entry) || !is_list && !is_map {
            return None;
        }
        let entries = Levels { definition: levels.definition + 1, repetition: levels.repetition + 1 };
        let is_old_element = entry.name() == "array" || entry.name() == format!("{}_tuple", group.name());
        Some(match if entry.is_group() { entry.get_fields() } else { &[] } {
            [key, value] if is_map && key.is_primitive() && !is_repeated(key) => {
                let (leaf, key) = (self.leaves.len(), self.field(key, entries));
                self.leaves[leaf].keys_of = Some(entries);
                Shape::Map(entries, Box::new([key, self.within(Step::Key { leaf, entries }, value, entries)]))
            }
            [element] if !is_old_element && !is_repeated(element) => {
                Shape::List(entries, Box::new(self.field(element, entries)))
            }
            _ => Shape::List(entries, Box::new(self.present(entry, entries))),
        })
    }
}
