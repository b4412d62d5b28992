//! The schema of the output, settled before any value is written.

use std::sync::Arc;

use parquet::basic::{ConvertedType, LogicalType, Repetition, Type as Physical};
use parquet::file::properties::{WriterProperties, WriterPropertiesPtr};
use parquet::schema::types::{SchemaDescriptor, Type, TypePtr};

use super::scalar::Scalar;
use super::schema::{Leaf, Step};
use super::{File, WRITING, corrupt, footer};
use crate::base::fault::{Cause, Fault};
use crate::base::value::{Edits, Verdict};
use crate::format::names::UniqueNames;
use crate::format::{Editor, FieldId, Handling};

/// What becomes of one column.
#[derive(Clone, Copy)]
pub(super) struct Fate {
    pub handling: Handling,
    /// Its place in the output, unless it is dropped.
    pub index: Option<usize>,
    pub is_retyped: bool,
    pub is_made_nullable: bool,
}

pub struct Target {
    pub(super) descriptor: SchemaDescriptor,
    pub(super) file_properties: WriterPropertiesPtr,
    /// By column of the input.
    pub(super) fates: Vec<Fate>,
    /// Whether any record can be dropped.
    pub(super) filters: bool,
}

/// The field of a leaf, but for any map keys on the way.
pub(super) fn base_field(leaf: &Leaf, editor: &mut dyn Editor) -> FieldId {
    leaf.steps.iter().fold(
        FieldId::ROOT,
        |parent, step| if let Step::Name(name) = step { editor.field(parent, name) } else { parent },
    )
}

struct Builder<'a> {
    file: &'a File,
    editor: &'a mut dyn Editor,
    fates: Vec<Fate>,
    kept: usize,
}

impl Target {
    /// `keeps_footer` is for a policy that changes nothing, which has no reason to distrust it.
    pub fn new(file: &File, editor: &mut dyn Editor, keeps_footer: bool) -> Result<Self, Fault> {
        let source = file.metadata.file_metadata();
        let mut builder = Builder { file, editor, fates: Vec::new(), kept: 0 };
        let root = builder.group(&source.schema_descr().root_schema_ptr(), Some(FieldId::ROOT), 0, None)?;
        let root = root.ok_or(Cause::Conversion("the policy drops every column, and Parquet needs at least one"))?;
        let descriptor = SchemaDescriptor::new(root);
        let metadata =
            if keeps_footer { source.key_value_metadata().cloned() } else { footer::rebuilt(source, &descriptor) };
        let file_properties = Arc::new(
            WriterProperties::builder().set_key_value_metadata(metadata).set_offset_index_disabled(true).build(),
        );
        let filters =
            builder.editor.filters_records() || builder.fates.iter().any(|fate| fate.handling.may_drop_record);
        Ok(Self { descriptor, file_properties, fates: builder.fates, filters })
    }

    /// The columns of the input that are written, in order.
    pub fn kept_columns(&self) -> Vec<usize> {
        (0..self.fates.len()).filter(|&leaf| self.fates[leaf].index.is_some()).collect()
    }
}

impl Builder<'_> {
    /// `field` is the group's own field, reached in `depth` steps. Nothing is left of a group whose
    /// columns are all dropped.
    fn group(
        &mut self,
        group: &TypePtr,
        field: Option<FieldId>,
        depth: usize,
        name: Option<String>,
    ) -> Result<Option<TypePtr>, Fault> {
        let mut names = UniqueNames::among(group.get_fields().iter().map(|member| member.name()));
        let mut members = Vec::new();
        for member in group.get_fields() {
            // The groups that encode lists and maps are no step on the way to a field.
            let step = self.file.schema.leaves.get(self.fates.len()).and_then(|leaf| leaf.steps.get(depth));
            let is_step = matches!(step, Some(Step::Name(step)) if step == member.name());
            let own = field.filter(|_| is_step).map(|parent| self.editor.field(parent, member.name()));
            let mut edits = Edits::default();
            let new_name = match (field, own) {
                (Some(parent), Some(own))
                    if self.editor.handling(own).renames
                        && self.editor.edit_name(parent, member.name(), &mut edits)? != Verdict::Keep =>
                {
                    Some(names.claim(edits.applied(member.name(), &mut String::new())))
                }
                _ => None,
            };
            let is_key = matches!(step, Some(Step::Key { .. }));
            members.extend(match member.is_primitive() {
                true => self.primitive(member, new_name)?,
                false => self.group(member, own.or(field), depth + usize::from(is_step || is_key), new_name)?,
            });
        }
        if name.is_none() && members == group.get_fields() {
            return Ok(Some(group.clone()));
        }
        if members.is_empty() {
            return Ok(None);
        }
        let info = group.get_basic_info();
        let mut builder = Type::group_type_builder(name.as_deref().unwrap_or(group.name()))
            .with_converted_type(info.converted_type())
            .with_logical_type(info.logical_type_ref().cloned())
            .with_id(info.has_id().then(|| info.id()))
            .with_fields(members);
        if info.has_repetition() {
            builder = builder.with_repetition(info.repetition());
        }
        builder.build().map(|group| Some(Arc::new(group))).map_err(corrupt(WRITING))
    }

    fn primitive(&mut self, column: &TypePtr, name: Option<String>) -> Result<Option<TypePtr>, Fault> {
        let Type::PrimitiveType { basic_info: info, physical_type, type_length, scale, precision } = &**column else {
            return Ok(None);
        };
        let leaves = &self.file.schema.leaves;
        let leaf = &leaves[self.fates.len()];
        let field = base_field(leaf, self.editor);
        let handling = self.editor.handling(field);
        // A map goes whole or not at all: its keys stay as long as any of its values do.
        let is_dropped = handling.drops
            && leaf
                .steps
                .iter()
                .all(|step| !matches!(step, Step::Key { leaf: keys, .. } if self.fates[*keys].index.is_some()));
        let is_value = leaf.keys_of.is_none();
        let holds_any_text = leaf.scalar == Scalar::Bytes
            && *physical_type == Physical::BYTE_ARRAY
            && info.converted_type() != ConvertedType::JSON;
        let is_retyped = is_value && handling.becomes_text && !holds_any_text;
        let is_made_nullable =
            is_value && (handling.becomes_nullable || handling.drops) && info.repetition() == Repetition::REQUIRED;
        self.fates.push(Fate { handling, index: (!is_dropped).then_some(self.kept), is_retyped, is_made_nullable });
        self.kept += usize::from(!is_dropped);
        if is_dropped || !is_retyped && !is_made_nullable && name.is_none() {
            return Ok((!is_dropped).then(|| column.clone()));
        }
        let name = name.as_deref().unwrap_or(column.name());
        let builder = match is_retyped {
            true => {
                Type::primitive_type_builder(name, Physical::BYTE_ARRAY).with_logical_type(Some(LogicalType::String))
            }
            false => Type::primitive_type_builder(name, *physical_type)
                .with_converted_type(info.converted_type())
                .with_logical_type(info.logical_type_ref().cloned())
                .with_length(*type_length)
                .with_precision(*precision)
                .with_scale(*scale),
        };
        let builder = builder
            .with_repetition(if is_made_nullable { Repetition::OPTIONAL } else { info.repetition() })
            .with_id(info.has_id().then(|| info.id()));
        builder.build().map(|column| Some(Arc::new(column))).map_err(corrupt(WRITING))
    }
}
