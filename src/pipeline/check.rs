//! Checks a pipeline file, with no network and no key.

mod sink;
mod source;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

pub use sink::{SinkMode, SinkPlan};
pub use source::{Origin, SourcePlan};

use super::file::{ClientFile, ConnectorFile, PipelineFile};
use crate::policy::{DEFAULT_MODEL, Loader};
use crate::store::aws::ClientSettings;
use crate::worker::ModelPlan;
use crate::yaml::{At, Document, Either, List, Position, Problems, Reporter, ShortOr, did_you_mean};

/// A pipeline that has passed every check that needs no network.
pub struct Pipeline {
    pub(crate) sources: Vec<SourcePlan>,
    pub(crate) sinks: Vec<SinkPlan>,
    pub(crate) connectors: Vec<ConnectorPlan>,
    pub(crate) warnings: Problems,
}

pub struct ConnectorPlan {
    pub name: String,
    pub at: Position,
    pub label: Option<String>,
    pub max_active: Option<usize>,
    /// Indexes into the pipeline's lists.
    pub source: usize,
    pub sinks: Vec<usize>,
    pub model: ModelPlan,
}

/// Where objects are kept.
#[derive(Clone, Debug)]
pub enum Place {
    Bucket { name: String, client: Box<ClientSettings> },
    Folder(PathBuf),
}

impl Pipeline {
    /// Reads and checks the pipeline at a path or `s3://` URL, or with `-`, on standard input.
    pub(crate) fn load(reference: &str, loader: Loader) -> Result<Self, Problems> {
        if reference != "-" {
            let (mut problems, place) = (Problems::default(), At { value: reference.into(), at: Position::default() });
            let document = loader.read(&place, Path::new(""), &mut problems.about(reference));
            return Self::check(&document.ok_or(problems)?, loader);
        }
        let name = "standard input";
        let text = std::io::read_to_string(std::io::stdin()).map_err(|error| Problems::whole(name, error))?;
        let pipeline = Self::check(&Document { name: name.into(), text, ..Document::default() }, loader)?;
        if pipeline.sources.iter().any(|source| matches!(source.origin, Origin::Stdin)) {
            return Err(Problems::whole(name, "it cannot hold both the pipeline and the records of a `stdin` source"));
        }
        Ok(pipeline)
    }

    pub(crate) fn check(document: &Document, loader: Loader) -> Result<Self, Problems> {
        let mut problems = Problems::default();
        let mut reporter = problems.about(&document.name);
        let checked =
            document.load::<PipelineFile>(&mut reporter).map(|file| compile(&file, document, loader, &mut reporter));
        match checked {
            Some(pipeline) if !problems.has_errors() => Ok(Self { warnings: problems, ..pipeline }),
            _ => Err(problems),
        }
    }

    /// Keeps only the connectors of these names. Those that share a queue run together or not at all,
    /// since a message that one of them deletes is gone for the others.
    pub(crate) fn select(&mut self, names: &[String], polls: bool) -> Result<(), String> {
        if let Some(name) = names.iter().find(|name| !self.connectors.iter().any(|connector| connector.name == **name))
        {
            return Err(format!(
                "there is no connector `{name}`{}",
                did_you_mean(name, self.connectors.iter().map(|connector| &*connector.name))
            ));
        }
        let is_chosen = |connector: &ConnectorPlan| names.is_empty() || names.contains(&connector.name);
        let queue = |connector: &ConnectorPlan| {
            self.sources[connector.source].queue().map(|queue| &queue.url.url).filter(|_| polls)
        };
        for chosen in self.connectors.iter().filter(|connector| is_chosen(connector) && queue(connector).is_some()) {
            if let Some(other) = self.connectors.iter().find(|other| !is_chosen(other) && queue(other) == queue(chosen))
            {
                return Err(format!(
                    "connectors `{}` and `{}` share a queue, so they run together or not at all",
                    chosen.name, other.name
                ));
            }
        }
        self.connectors.retain(is_chosen);
        Ok(())
    }
}

fn compile(file: &PipelineFile, document: &Document, loader: Loader, reporter: &mut Reporter) -> Pipeline {
    if file.version.value != 1 {
        reporter
            .error(file.version.at, format!("unknown version {}; this release reads version 1", file.version.value));
    }
    if file.connectors.is_empty() {
        reporter.error(file.connectors.at, "a pipeline needs a connector");
    }
    check_unique("source", file.sources.iter().map(|source| &source.name), reporter);
    check_unique("sink", file.sinks.iter().map(|sink| &sink.name), reporter);
    check_unique("connector", file.connectors.iter().map(|connector| &connector.name), reporter);
    let pipeline = Pipeline {
        sources: file.sources.iter().map(|source| SourcePlan::check(source, &document.folder, reporter)).collect(),
        sinks: file.sinks.iter().map(|sink| SinkPlan::check(sink, &document.folder, reporter)).collect(),
        connectors: file
            .connectors
            .iter()
            .filter_map(|connector| ConnectorPlan::check(connector, file, document, loader, reporter))
            .collect(),
        warnings: Problems::default(),
    };
    super::loops::check(&pipeline, reporter);
    pipeline
}

fn check_unique<'a>(what: &str, names: impl Iterator<Item = &'a At<String>>, reporter: &mut Reporter) {
    let mut seen = HashSet::new();
    for name in names.filter(|name| !seen.insert(&name.value)) {
        reporter.error(name.at, format!("there is already a {what} `{}`", name.value));
    }
}

fn find<'a>(
    what: &str,
    wanted: &At<String>,
    names: impl Iterator<Item = &'a At<String>> + Clone,
    reporter: &mut Reporter,
) -> Option<usize> {
    let found = names.clone().position(|name| name.value == wanted.value);
    if found.is_none() {
        reporter.error(
            wanted.at,
            format!("there is no {what} `{}`{}", wanted.value, did_you_mean(wanted, names.map(|name| name.as_str()))),
        );
    }
    found
}

impl ConnectorPlan {
    fn check(
        file: &At<ConnectorFile>,
        all: &PipelineFile,
        document: &Document,
        loader: Loader,
        reporter: &mut Reporter,
    ) -> Option<Self> {
        let default =
            List(vec![At { value: Either::Other(ShortOr::Short(List(vec![DEFAULT_MODEL.into()]))), at: file.at }]);
        let model = ModelPlan::compile(file.model.as_deref().unwrap_or(&default), document, loader, reporter);
        for at in [
            file.model.as_ref().filter(|model| model.is_empty()).map(|model| model.at),
            file.sink.is_empty().then_some(file.sink.at),
        ]
        .into_iter()
        .flatten()
        {
            reporter.error(at, "the list is empty");
        }
        if let Some(max_active) = file.max_active.as_ref().filter(|most| !(1..=10_000).contains(&most.value)) {
            reporter.error(max_active.at, "expected a number from 1 to 10000");
        }
        check_unique("use of sink", file.sink.iter(), reporter);
        let sinks = file
            .sink
            .iter()
            .filter_map(|sink| find("sink", sink, all.sinks.iter().map(|sink| &sink.name), reporter))
            .collect();
        let source = find("source", &file.source, all.sources.iter().map(|source| &source.name), reporter)?;
        Some(Self {
            name: file.name.value.clone(),
            at: file.at,
            label: file.version.clone(),
            max_active: file.max_active.as_deref().copied(),
            source,
            sinks,
            model,
        })
    }
}

/// Reports settings that mean nothing where they stand.
fn refuse(given: Vec<(&str, Position)>, here: &str, reporter: &mut Reporter) {
    given.into_iter().for_each(|(name, at)| reporter.error(at, format!("`{name}` does not apply to {here}")));
}

fn required(setting: &Option<At<String>>, name: &str, at: Position, reporter: &mut Reporter) -> String {
    match setting {
        Some(setting) if setting.trim().is_empty() => reporter.error(setting.at, format!("`{name}` is empty")),
        Some(_) => {}
        None => reporter.error(at, format!("`{name}` is missing from `config`")),
    }
    setting.as_deref().cloned().unwrap_or_default()
}

fn check_client(client: &ClientFile, reporter: &mut Reporter) {
    let place = |wanted: &str| client.given.iter().find(|(name, _)| *name == wanted).map(|(_, at)| *at);
    let needs = [
        ("access_key_id", "secret_access_key"),
        ("secret_access_key", "access_key_id"),
        ("role_session_name", "role_arn"),
        ("external_id", "role_arn"),
    ];
    for (at, name, other) in needs
        .into_iter()
        .filter_map(|(name, other)| Some((place(name)?, name, other)))
        .filter(|(.., other)| place(other).is_none())
    {
        reporter.error(at, format!("`{name}` needs `{other}`"));
    }
    if let Some((at, _)) = place("endpoint")
        .zip(client.settings.endpoint.as_ref())
        .filter(|(_, url)| !url.starts_with("http://") && !url.starts_with("https://"))
    {
        reporter.error(at, "expected a URL that starts with http:// or https://");
    }
}

impl Place {
    fn bucket(bucket: &Option<At<String>>, client: &ClientFile, at: Position, reporter: &mut Reporter) -> Self {
        check_client(client, reporter);
        if let Some(bucket) =
            bucket.as_ref().filter(|bucket| !bucket.starts_with("arn:") && bucket.contains(['/', ' ']))
        {
            reporter.error(bucket.at, "expected a bucket's bare name; a folder within it goes in `path_prefix`");
        }
        Self::Bucket { name: required(bucket, "bucket", at, reporter), client: Box::new(client.settings.clone()) }
    }

    fn folder(path: &Option<At<String>>, base: &Path, at: Position, reporter: &mut Reporter) -> Self {
        Self::Folder(base.join(required(path, "path", at, reporter)))
    }
}
