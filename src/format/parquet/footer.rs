//! The output's key-value metadata. The input's can hold anything, so only what readers need to
//! get the types right is carried over, and that is rebuilt.

use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Schema};
use parquet::arrow::{ARROW_SCHEMA_META_KEY, encode_arrow_schema, parquet_to_arrow_schema};
use parquet::file::metadata::{FileMetaData, KeyValue};
use parquet::schema::types::SchemaDescriptor;
use serde_json::{Value, json};

/// They say which calendar Spark wrote old dates in.
const SPARK_KEYS: [&str; 4] = [
    "org.apache.spark.version",
    "org.apache.spark.legacyDateTime",
    "org.apache.spark.legacyINT96",
    "org.apache.spark.timeZone",
];

pub fn rebuilt(source: &FileMetaData, target: &SchemaDescriptor) -> Option<Vec<KeyValue>> {
    let is_unchanged = |name: &str| {
        let [old, new] = [source.schema_descr(), target]
            .map(|schema| schema.root_schema().get_fields().iter().find(|field| field.name() == name));
        new.is_some() && old == new
    };
    let rebuild = |entry: &KeyValue| match entry.key.as_str() {
        ARROW_SCHEMA_META_KEY => Some(KeyValue::new(entry.key.clone(), arrow_schema(source, target, &is_unchanged)?)),
        "pandas" => Some(KeyValue::new(entry.key.clone(), pandas(entry.value.as_ref()?, &is_unchanged)?)),
        key => SPARK_KEYS.contains(&key).then(|| entry.clone()),
    };
    Some(source.key_value_metadata()?.iter().filter_map(rebuild).collect())
}

/// Arrow's own types, such as zoned times and dictionaries, for the columns whose type is unchanged.
fn arrow_schema(
    source: &FileMetaData,
    target: &SchemaDescriptor,
    is_unchanged: &dyn Fn(&str) -> bool,
) -> Option<String> {
    let old = parquet_to_arrow_schema(source.schema_descr(), source.key_value_metadata()).ok()?;
    let new = parquet_to_arrow_schema(target, None).ok()?;
    let best = |field: &FieldRef| {
        bare(old.fields().find(field.name()).filter(|_| is_unchanged(field.name())).map_or(field, |(_, old)| old))
    };
    Some(encode_arrow_schema(&Schema::new(new.fields().iter().map(best).collect::<Vec<_>>())))
}

fn bare(field: &FieldRef) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::Struct(members) => DataType::Struct(members.iter().map(bare).collect()),
        DataType::List(element) => DataType::List(bare(element)),
        DataType::LargeList(element) => DataType::LargeList(bare(element)),
        DataType::FixedSizeList(element, length) => DataType::FixedSizeList(bare(element), *length),
        DataType::Map(entries, is_sorted) => DataType::Map(bare(entries), *is_sorted),
        other => other.clone(),
    };
    let is_type =
        |(key, _): &(&String, &String)| key.starts_with("ARROW:extension:") || key.as_str() == "PARQUET:field_id";
    let metadata: std::collections::HashMap<_, _> =
        field.metadata().iter().filter(is_type).map(|(key, value)| (key.clone(), value.clone())).collect();
    Arc::new(Field::clone(field).with_data_type(data_type).with_metadata(metadata))
}

/// The index and the types, without the `attrs` that users fill.
fn pandas(text: &str, is_unchanged: &dyn Fn(&str) -> bool) -> Option<String> {
    let old: Value = serde_json::from_str(text).ok()?;
    let stays = |name: &Value| name.as_str().is_some_and(is_unchanged);
    let columns: Vec<_> = old["columns"].as_array()?.iter().filter(|column| stays(&column["field_name"])).collect();
    let index: Vec<_> = old["index_columns"].as_array()?.iter().filter(|name| stays(name)).collect();
    Some(json!({"index_columns": index, "column_indexes": [], "columns": columns}).to_string())
}
