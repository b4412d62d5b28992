//! The status page.

use std::collections::BTreeMap;

use super::{SAMPLE_TIME, SAMPLES, Server};
use crate::audit::html::{Cell, Page, grouped};
use crate::pipeline::Connector;

pub(super) fn page(server: &Server) -> String {
    let (running, backlogs) = (&server.running, server.backlogs.lock().clone());
    let totals = running.stats.connectors.lock().clone();
    let state = server.trouble().map_or("Ready".into(), |trouble| format!("Not ready: {trouble}"));
    let subtitle = format!(
        "{state}. Version {}, running since {}.",
        env!("CARGO_PKG_VERSION"),
        server.started.strftime("%F %T UTC")
    );
    let mut page = Page::new("Scrubline", &subtitle, Some(SAMPLE_TIME.as_secs() as u32));
    let with_outcome = |outcome| grouped(totals.values().map(|totals| totals.with_outcome(outcome)).sum());
    page.figures(&[
        (with_outcome("written"), "written"),
        (with_outcome("skipped"), "skipped"),
        (with_outcome("failed"), "failed tries"),
        (with_outcome("retry"), "left for another try"),
        (grouped(backlogs.values().sum()), "waiting in queues"),
    ]);

    let progress: Vec<_> = server.progress.lock().iter().copied().collect();
    let steps: Vec<_> = progress.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let peak = steps.iter().max().map_or(0.0, |&most| most as f64 / SAMPLE_TIME.as_secs_f64() / 1e6);
    page.section(
        "Throughput",
        &format!("Bytes read over the last ten minutes. The highest bar is {peak:.2} MB a second."),
    );
    page.chart(&steps, SAMPLES);

    let row = |connector: &Connector| {
        let own = totals.get(&connector.name).cloned().unwrap_or_default();
        let poller =
            running.pollers.iter().find(|poller| poller.connectors.iter().any(|fed| fed.name == connector.name));
        let source = if connector.bucket.is_empty() {
            connector.source_name.clone()
        } else {
            connector.route.store.url(&connector.filter.prefix)
        };
        let sinks: Vec<_> =
            connector.sinks.iter().map(|(_, sink)| sink.destination().store.url(&sink.destination().prefix)).collect();
        vec![
            Cell::Name(format!("{}{}", connector.name, if connector.is_enabled { "" } else { " (disabled)" })),
            Cell::Text(format!("{source} → {}", sinks.join(", "))),
            Cell::Number(
                poller
                    .and_then(|poller| backlogs.get(&poller.queue.name()))
                    .map_or(String::new(), |&count| grouped(count)),
            ),
            Cell::Number(grouped(own.in_progress)),
            Cell::Number(grouped(own.with_outcome("written"))),
            Cell::Number(grouped(own.with_outcome("failed"))),
            Cell::Number(grouped(own.counts.records_out)),
            Cell::Number(own.lag.map_or(String::new(), |lag| format!("{:.1} s", lag.as_secs_f64()))),
        ]
    };
    page.section("Connectors", "");
    let headings =
        ["Name", "From source to sink", "Waiting#", "In progress#", "Written#", "Failed#", "Records#", "Lag#"];
    page.table(&headings, running.connectors.iter().map(|connector| row(connector)));

    let mut findings = BTreeMap::<_, u64>::new();
    totals
        .values()
        .flat_map(|totals| &totals.counts.entities)
        .for_each(|(entity, count)| *findings.entry(entity).or_default() += count);
    let mut findings: Vec<_> = findings.into_iter().collect();
    findings.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    page.section("Findings", if findings.is_empty() { "None so far." } else { "" });
    if let Some(&(_, most)) = findings.first() {
        let row = |(entity, count): (&String, u64)| {
            vec![Cell::Name(entity.clone()), Cell::Number(grouped(count)), Cell::Bar(count as f64 / most as f64)]
        };
        page.table(&["Entity", "Changed#", ""], findings.into_iter().map(row));
    }

    let failures = running.stats.recent_failures.lock().clone();
    page.section("Recent failures", if failures.is_empty() { "None so far." } else { "The newest comes first." });
    if !failures.is_empty() {
        let rows = failures.into_iter().map(|failure| {
            let when = failure.time.strftime("%F %T UTC");
            vec![Cell::Name(failure.object), Cell::Text(format!("{} ({when})", failure.cause))]
        });
        page.table(&["Object", "Cause"], rows);
    }
    page.finish()
}
