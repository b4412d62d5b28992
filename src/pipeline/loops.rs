//! Refuses connectors that would get in their own or each other's way.

use std::path::{Component, Path, PathBuf};

use super::check::{ConnectorPlan, Origin, Pipeline, Place, SinkMode, SinkPlan, SourcePlan};
use crate::yaml::Reporter;

/// A path with links, `.` and `..` resolved, whether or not all of it exists yet.
pub fn real_path(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(path.join(".")).unwrap_or(path.into());
    absolute.components().fold(PathBuf::new(), |mut real, part| {
        match part {
            Component::ParentDir => _ = real.pop(),
            _ => real.push(part),
        }
        real.canonicalize().unwrap_or(real)
    })
}

/// A text that starts with the address of everything that holds it.
fn address(place: &Place, prefix: &str) -> String {
    match place {
        Place::Folder(path) => format!("{}/{prefix}", real_path(path).to_string_lossy().trim_end_matches('/')),
        Place::Bucket { name, .. } => format!("s3://{name}/{prefix}"),
    }
}

fn triggers(sink: &SinkPlan, from_prefix: &str, source: &SourcePlan) -> bool {
    let Some(place) = source.place() else { return false };
    // An endpoint that is left out could be any, since the environment may set it.
    if let (Place::Bucket { client: own, .. }, Place::Bucket { client: other, .. }) = (place, &sink.place)
        && own
            .endpoint
            .as_ref()
            .zip(other.endpoint.as_ref())
            .is_some_and(|(own, other)| own.trim_end_matches('/') != other.trim_end_matches('/'))
    {
        return false;
    }
    let is_folder = matches!(sink.mode, SinkMode::Batch(_)) || from_prefix.is_empty() || from_prefix.ends_with('/');
    let slash = if is_folder && !sink.prefix.is_empty() && !sink.prefix.ends_with('/') { "/" } else { "" };
    let (written, watched) =
        (address(&sink.place, &format!("{}{slash}", sink.prefix)), address(place, &source.filter.prefix));
    written.starts_with(&watched) || watched.starts_with(&written)
}

pub(super) fn check(pipeline: &Pipeline, reporter: &mut Reporter) {
    let source = |connector: &ConnectorPlan| &pipeline.sources[connector.source];
    let feeds = |from: &ConnectorPlan, to: &ConnectorPlan| {
        from.sinks.iter().any(|&sink| triggers(&pipeline.sinks[sink], &source(from).filter.prefix, source(to)))
    };
    for (index, connector) in pipeline.connectors.iter().enumerate() {
        let mut reached: Vec<&ConnectorPlan> = vec![connector];
        let mut at = 0;
        while let Some(&from) = reached.get(at) {
            if feeds(from, connector) {
                let way = if at == 0 { String::new() } else { format!(" by way of `{}`", from.name) };
                reporter.error(connector.at, format!("the output of `{}` would trigger its own source{way}; write to another bucket or folder, or under a prefix that the source does not watch", connector.name));
                break;
            }
            let further: Vec<_> = pipeline
                .connectors
                .iter()
                .filter(|to| feeds(from, to) && !reached.iter().any(|known| std::ptr::eq(*known, *to)))
                .collect();
            reached.extend(further);
            at += 1;
        }
        for other in &pipeline.connectors[..index] {
            let (own, theirs) = (source(connector), source(other));
            let share_queue = own.queue().zip(theirs.queue()).is_some_and(|(own, theirs)| own.url == theirs.url);
            let is_mirror = |sink: &&usize| matches!(pipeline.sinks[**sink].mode, SinkMode::Mirror { .. });
            let problem = match (&own.origin, &theirs.origin) {
                (Origin::Stdin, Origin::Stdin) if connector.source != other.source => {
                    "read standard input through different sources"
                }
                (Origin::Messages(_), Origin::Objects { .. }) | (Origin::Objects { .. }, Origin::Messages(_))
                    if share_queue =>
                {
                    "read one queue both as notifications and as records"
                }
                _ if connector.source == other.source
                    && connector.sinks.iter().filter(is_mirror).any(|sink| other.sinks.contains(sink)) =>
                {
                    "would write the same objects"
                }
                _ => continue,
            };
            reporter.error(connector.at, format!("connectors `{}` and `{}` {problem}", other.name, connector.name));
        }
    }
}
