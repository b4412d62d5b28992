//! Loads YAML into typed settings, keeping positions and reporting every mistake at once.

mod problems;
mod tree;
mod typed;
mod variables;

use std::borrow::Cow;
use std::marker::PhantomData;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, Deserialize, DeserializeOwned, Deserializer};

pub use problems::{Position, Problems, Reporter, did_you_mean};
pub use tree::Node;

/// A configuration file's text, and where it came from.
#[derive(Clone, Default)]
pub struct Document {
    /// How messages name it.
    pub name: String,
    pub text: String,
    /// Where its relative paths start.
    pub folder: PathBuf,
    /// For a text that was made from another, the place there that each line comes from.
    pub origins: Vec<Position>,
}

impl Document {
    pub fn read(path: &Path) -> std::io::Result<Self> {
        Ok(Self {
            name: path.display().to_string(),
            text: std::fs::read_to_string(path)?,
            folder: path.parent().unwrap_or(Path::new("")).to_owned(),
            origins: Vec::new(),
        })
    }

    /// Parses the text and replaces its `${VARIABLES}`.
    pub fn tree(&self, reporter: &mut Reporter) -> Option<Node> {
        let mut tree = tree::parse(&self.text, reporter)?;
        tree.relocate(&self.origins);
        variables::replace_in(&mut tree, &|name| std::env::var(name).ok(), reporter);
        Some(tree)
    }

    /// Reads the settings. Mistakes are reported and patched over, so that checking can go on.
    pub fn load<T: DeserializeOwned>(&self, reporter: &mut Reporter) -> Option<T> {
        typed::read(&self.tree(reporter)?, reporter)
    }
}

/// A setting and its place in the file.
#[derive(Clone)]
pub struct At<T> {
    pub value: T,
    pub at: Position,
}

/// Without the place, so that moving a setting does not change a policy's fingerprint.
impl<T: std::fmt::Debug> std::fmt::Debug for At<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.value.fmt(f)
    }
}

impl<T> Deref for At<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for At<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> de::Visitor<'de> for Visitor<T> {
            type Value = At<T>;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("a value with its position")
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, mut parts: A) -> Result<At<T>, A::Error> {
                let missing = || de::Error::custom("a value has no position");
                let at = Position::unpack(parts.next_element()?.ok_or_else(missing)?);
                Ok(At { at, value: parts.next_element()?.ok_or_else(missing)? })
            }
        }

        deserializer.deserialize_newtype_struct(typed::POSITIONED, Visitor(PhantomData))
    }
}

impl<T: JsonSchema> JsonSchema for At<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }
}

/// A list, which may be written as its only item.
#[derive(Clone, Debug, serde::Deserialize)]
#[serde(transparent)]
pub struct List<T>(pub Vec<T>);

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: JsonSchema> JsonSchema for List<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("List_of_{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let item = generator.subschema_for::<T>();
        json_schema!({"anyOf": [item, {"type": "array", "items": item}]})
    }
}

/// A setting with a short form, a word, and a long one, a mapping.
#[derive(Clone, Debug, JsonSchema)]
#[schemars(untagged, inline)]
pub enum ShortOr<T> {
    Short(List<String>),
    Long(T),
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for ShortOr<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> de::Visitor<'de> for Visitor<T> {
            type Value = ShortOr<T>;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("a word, a list or a mapping")
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, items: A) -> Result<Self::Value, A::Error> {
                List::deserialize(de::value::SeqAccessDeserializer::new(items)).map(ShortOr::Short)
            }

            fn visit_map<A: de::MapAccess<'de>>(self, entries: A) -> Result<Self::Value, A::Error> {
                T::deserialize(de::value::MapAccessDeserializer::new(entries)).map(ShortOr::Long)
            }
        }

        deserializer.deserialize_newtype_struct(typed::LIST_OR_MAPPING, Visitor(PhantomData))
    }
}

/// Settings that are known by having one of some keys.
pub trait ToldByKeys {
    const KEYS: &[&str];
}

/// The first kind of settings where its keys say so, and else the second.
#[derive(Clone, Debug, JsonSchema)]
#[schemars(untagged, inline)]
pub enum Either<A, B> {
    Told(A),
    Other(B),
}

impl<'de, A: Deserialize<'de> + ToldByKeys, B: Deserialize<'de>> Deserialize<'de> for Either<A, B> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor<A, B>(PhantomData<(A, B)>);

        impl<'de, A: Deserialize<'de>, B: Deserialize<'de>> de::Visitor<'de> for Visitor<A, B> {
            type Value = Either<A, B>;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("a mapping")
            }

            fn visit_some<D: Deserializer<'de>>(self, told: D) -> Result<Self::Value, D::Error> {
                A::deserialize(told).map(Either::Told)
            }

            fn visit_newtype_struct<D: Deserializer<'de>>(self, other: D) -> Result<Self::Value, D::Error> {
                B::deserialize(other).map(Either::Other)
            }
        }

        deserializer.deserialize_struct(typed::BY_KEYS, A::KEYS, Visitor(PhantomData))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, serde::Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Settings {
        name: At<String>,
        size: Option<u32>,
        colour: Option<Colour>,
        #[serde(default)]
        tags: List<String>,
    }

    #[derive(Debug, serde::Deserialize)]
    #[serde(rename_all = "snake_case")]
    enum Colour {
        Red,
        Green,
    }

    fn load(text: &str) -> (Option<Vec<Settings>>, String) {
        let document = Document { name: "f.yaml".into(), text: text.into(), ..Document::default() };
        let mut problems = Problems::default();
        (document.load(&mut problems.about("f.yaml")), problems.to_string())
    }

    #[test]
    fn every_mistake_is_reported_with_its_place_and_a_suggestion() {
        let (_, problems) = load("- nmae: a\n  size: big\n- colour: gren\n  other: 1\n");
        let expected = "f.yaml:1:3: unknown key `nmae`; did you mean `name`?\n\
            f.yaml:2:9: expected a whole number\n\
            f.yaml:3:3: `name` is missing\n\
            f.yaml:3:11: unknown value `gren`; did you mean `green`?\n\
            f.yaml:4:3: unknown key `other`; expected one of name, size, colour, tags";
        assert_eq!(problems, expected);
    }

    #[test]
    fn text_keeps_its_spelling() {
        let (settings, problems) =
            load("- {name: 007, tags: [1.10, NO, true, 1e3, null], size: '5', colour: red}\n- {name: é, tags: 2.50}");
        let settings = settings.unwrap();
        assert_eq!(problems, "");
        assert_eq!(*settings[0].name, "007");
        assert_eq!(*settings[0].tags, ["1.10", "NO", "true", "1e3", "null"]);
        assert_eq!(*settings[1].tags, ["2.50"]);
        assert!(matches!((settings[0].size, &settings[0].colour), (Some(5), Some(Colour::Red))));
    }

    #[test]
    fn broken_yaml_has_a_place() {
        assert!(load("- name: a\n  name: b\n").1.starts_with("f.yaml:2:3: "));
    }
}
