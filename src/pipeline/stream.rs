//! Feeds connectors from standard input.

use std::io::{Cursor, Read};
use std::sync::Arc;

use futures::future::join_all;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::Connector;
use super::outcome::Failure;
use super::poller::conclude;
use super::stats::Stats;
use crate::base::safe_name::SafeName;
use crate::format::stream::StreamCutter;
use crate::format::{Format, ReadOptions};
use crate::source::stdin::{Piece, Pieces};
use crate::store::{Info, Object};

/// A stream cannot be read again, so the first piece that fails ends it.
pub async fn read(
    input: impl Read + Send + 'static,
    connectors: &[Arc<Connector>],
    stats: &Arc<Stats>,
    stop: &CancellationToken,
) {
    let Some(first) = connectors.first().filter(|_| connectors.iter().all(|connector| connector.is_enabled)) else {
        return;
    };
    let cutter = StreamCutter::new(&first.route.options, first.route.model.clone());
    let options = cutter.settled();
    let (mut pieces, mut outcomes) = (Pieces::new(input, cutter), JoinSet::new());
    let (started, stop) = (jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%.6fZ").to_string(), stop.child_token());
    let mut number = 0;
    loop {
        number += 1;
        let fail = |failure: Failure| stats.failed(&first.name, &SafeName::trusted("standard input"), &failure);
        let streams: Vec<Box<dyn Read + Send>> = match pieces.next(&stop).await {
            Ok(None) => break,
            Ok(Some(Piece::Records(bytes))) => std::iter::repeat_n(Arc::<[u8]>::from(bytes), connectors.len())
                .map(|bytes| Box::new(Cursor::new(bytes)) as _)
                .collect(),
            Ok(Some(Piece::Rest(stream))) if connectors.len() == 1 => vec![stream],
            Ok(Some(Piece::Rest(_))) => {
                break fail(Failure::Failed {
                    reason: "unsupported",
                    message: "only plain CSV, JSON Lines or text can feed several connectors".into(),
                });
            }
            Err(error) => break fail(Failure::reading(error.into())),
        };
        let options: ReadOptions = options.lock().clone();
        let key = format!("stdin-{started}-{number:06}{}", options.file_type.map_or("", Format::suffix));
        let info = Info { version: key.clone(), key, size: u64::MAX, ..Info::default() };
        let takes = connectors.iter().zip(streams).map(|(connector, stream)| {
            connector.route.take(Object { info: info.clone(), stream, ranges: None }, options.clone())
        });
        let results = join_all(takes).await;
        let has_failed = results.iter().any(Result::is_err);
        for (connector, result) in connectors.iter().cloned().zip(results) {
            let (stats, stop) = (stats.clone(), stop.clone());
            let name = move || SafeName::trusted(&format!("standard input, piece {number}"));
            outcomes.spawn(async move {
                conclude(&stats, &connector.name, name, result).await.map_or_else(|_| stop.cancel(), drop)
            });
        }
        while outcomes.try_join_next().is_some() {}
        if has_failed {
            break;
        }
    }
    join_all(connectors.iter().flat_map(|connector| connector.route.batches()).map(|batch| batch.flush())).await;
    outcomes.join_all().await;
}
