//! Finds a policy by its name, path or URL, and the policies that it extends.

use std::path::{Path, PathBuf};

use super::compile::Compiler;
use super::file::PolicyFile;
use super::{Plan, gretel};
use crate::outside::{Registry, WorkerFile};
use crate::yaml::{At, Document, Position, Problems, Reporter, ToldByKeys, did_you_mean};

pub const DEFAULT_MODEL: &str = "transform/default";
const MAX_EXTENDS: usize = 16;

macro_rules! built_in {
    ($($name:literal => $file:literal,)*) => {
        /// Each built-in policy's name and text.
        pub const BUILT_IN: &[(&str, &str)] = &[$(($name, include_str!(concat!("builtin/", $file, ".yaml"))),)*];
    };
}

built_in! {
    "transform/default" => "default",
    "transform/redact" => "redact",
    "transform/hash" => "hash",
    "transform/hipaa" => "hipaa",
    "transform/gdpr" => "gdpr",
    "transform/pci" => "pci",
    "passthrough" => "passthrough",
}

/// Reads the text at an `s3://` URL.
pub type Fetch<'a> = &'a dyn Fn(&str) -> Result<String, String>;

#[derive(Clone, Copy)]
pub struct Loader<'a> {
    /// Without it, a policy in a bucket is taken on trust, with a warning.
    pub fetch: Option<Fetch<'a>>,
    pub registry: Option<&'a Registry>,
}

/// A policy file, and the document that it stands in.
pub(super) struct Layer {
    pub file: PolicyFile,
    pub document: Document,
}

impl Loader<'_> {
    pub const OFFLINE: Self = Self { fetch: None, registry: None };

    /// The text of a built-in policy.
    pub fn built_in(name: &str) -> Option<&'static str> {
        BUILT_IN.iter().chain(gretel::BLUEPRINTS).find(|(known, _)| *known == name).map(|(_, text)| *text)
    }

    /// Loads the policy that a command line names.
    pub fn load(self, reference: &str) -> Result<(Plan, Problems), Problems> {
        let mut problems = Problems::default();
        let reference = At { value: reference.to_owned(), at: Position::default() };
        match self.named(&reference, Path::new(""), &mut problems.about(&reference.value)) {
            Some(plan) if !problems.has_errors() => Ok((plan, problems)),
            _ => Err(problems),
        }
    }

    /// Loads a policy that is given as text.
    pub fn document(self, document: Document, reporter: &mut Reporter) -> Option<Plan> {
        let layer = self.parse(document, reporter)?;
        self.inline(layer.file, &layer.document, reporter)
    }

    pub fn named(self, reference: &At<String>, folder: &Path, reporter: &mut Reporter) -> Option<Plan> {
        self.document(self.find(reference, folder, reporter)?, reporter)
    }

    pub fn inline(self, file: PolicyFile, document: &Document, reporter: &mut Reporter) -> Option<Plan> {
        let mut layers = vec![Layer { file, document: document.clone() }];
        while let Some((base, within)) =
            layers.last().and_then(|layer| Some((layer.file.extends.as_ref()?, &layer.document)))
        {
            let mut reporter = reporter.about(&within.name);
            if layers.len() > MAX_EXTENDS {
                reporter.error(base.at, "`extends` goes round in a circle");
                return None;
            }
            match self
                .find(base, &within.folder, &mut reporter)
                .and_then(|document| self.parse(document, &mut reporter))
            {
                Some(layer) => layers.push(layer),
                None => {
                    // There will be no plan, but what could be read still gets its mistakes reported.
                    Compiler::compile(&layers, false, self, &mut reporter);
                    return None;
                }
            }
        }
        Some(Compiler::compile(&layers, true, self, reporter))
    }

    fn parse(self, mut document: Document, reporter: &mut Reporter) -> Option<Layer> {
        let name = document.name.clone();
        let mut reporter = reporter.about(&name);
        let tree = document.tree(&mut reporter)?;
        if tree.has_any(WorkerFile::KEYS) {
            reporter.error(
                Position::START,
                "this is a worker, but a policy is needed here; try a worker with `scrubline transform`",
            );
            return None;
        }
        if gretel::is_gretel(&tree) {
            document = gretel::convert(&document, &mut reporter)?;
        }
        Some(Layer { file: document.load(&mut reporter)?, document })
    }

    /// The document that `reference` names.
    pub fn find(self, reference: &At<String>, folder: &Path, reporter: &mut Reporter) -> Option<Document> {
        if let Some(text) = Self::built_in(reference) {
            return Some(Document { name: reference.value.clone(), text: text.into(), ..Document::default() });
        }
        let is_file = reference.contains('.') || folder.join(&reference.value).exists();
        if !is_file {
            let advice = gretel::advice_for_name(reference).map_or_else(
                || did_you_mean(reference, BUILT_IN.iter().chain(gretel::BLUEPRINTS).map(|(name, _)| *name)),
                |advice| format!(": {advice}"),
            );
            reporter.error(reference.at, format!("there is no model `{}`{advice}", reference.value));
            return None;
        }
        self.read(reference, folder, reporter)
    }

    /// The text at a path or URL.
    pub fn read(self, reference: &At<String>, folder: &Path, reporter: &mut Reporter) -> Option<Document> {
        let path = if reference.starts_with("s3://") {
            PathBuf::from(&reference.value)
        } else {
            folder.join(&reference.value)
        };
        let name = path.display().to_string();
        let read = match (name.starts_with("s3://"), self.fetch) {
            (false, _) => Document::read(&path).map_err(|error| error.to_string()),
            (true, Some(fetch)) => fetch(&name).map(|text| Document {
                name: name.clone(),
                text,
                folder: path.parent().unwrap_or(&path).into(),
                origins: Vec::new(),
            }),
            (true, None) => {
                reporter.warning(reference.at, format!("{name} is not checked, since that needs the network"));
                return None;
            }
        };
        read.inspect_err(|error| reporter.error(reference.at, format!("cannot read {name}: {error}"))).ok()
    }
}
