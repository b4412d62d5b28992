//! The counts, in Prometheus's text format.

use std::collections::BTreeMap;
use std::fmt::{Display, Write};
use std::sync::atomic::Ordering;

use crate::pipeline::stats::{DURATION_EDGES, Stats, Totals};

struct Exposition {
    text: String,
    family: &'static str,
}

impl Exposition {
    fn family(&mut self, name: &'static str, kind: &str, help: &str) {
        self.family = name;
        let _ = writeln!(self.text, "# HELP scrubline_{name} {help}\n# TYPE scrubline_{name} {kind}");
    }

    fn sample(&mut self, suffix: &str, labels: &[(&str, &str)], value: impl Display) {
        let label = |(name, text): &(&str, &str)| {
            format!("{name}=\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
        };
        let labels = labels.iter().map(label).collect::<Vec<_>>().join(",");
        let labels = if labels.is_empty() { labels } else { format!("{{{labels}}}") };
        let _ = writeln!(self.text, "scrubline_{}{suffix}{labels} {value}", self.family);
    }
}

pub fn text(stats: &Stats, backlogs: &BTreeMap<String, u64>) -> String {
    let (connectors, mut out) = (stats.connectors.lock().clone(), Exposition { text: String::new(), family: "" });
    let all = || connectors.iter().map(|(name, totals)| (("connector", name.as_str()), totals));
    // Messages that reach no connector are counted under the empty name, and have only an outcome.
    let each = || all().filter(|((_, name), _)| !name.is_empty());

    out.family("objects_total", "counter", "Inputs, by what became of them.");
    for (connector, totals) in all() {
        // A rate needs the series from before its first event.
        let written = [(("written", ""), 0)].into_iter().chain(totals.objects.clone()).collect::<BTreeMap<_, _>>();
        for ((outcome, reason), count) in written {
            out.sample("", &[connector, ("outcome", outcome), ("reason", reason)], count);
        }
    }
    out.family("bytes_total", "counter", "Bytes read, after decompression, and bytes written.");
    for (connector, totals) in each() {
        out.sample("", &[connector, ("direction", "in")], totals.counts.bytes_in);
        out.sample("", &[connector, ("direction", "out")], totals.counts.bytes_out);
    }
    out.family("findings_total", "counter", "Values and spans that were changed, by entity.");
    for (connector, totals) in each() {
        totals
            .counts
            .entities
            .iter()
            .for_each(|(entity, count)| out.sample("", &[connector, ("entity", entity)], count));
    }
    type Figure = fn(&Totals) -> f64;
    let plain: [(_, _, _, Figure); 4] = [
        ("records_total", "counter", "Records written.", |totals| totals.counts.records_out as f64),
        ("retries_total", "counter", "Further tries, here or through the queue.", |totals| {
            (totals.retries + totals.with_outcome("retry")) as f64
        }),
        ("in_progress", "gauge", "Inputs that are being worked on.", |totals| totals.in_progress as f64),
        ("lag_seconds", "gauge", "From the last written object's event to its output.", |totals| {
            totals.lag.unwrap_or_default().as_secs_f64()
        }),
    ];
    for (name, kind, help, figure) in plain {
        out.family(name, kind, help);
        each().for_each(|(connector, totals)| out.sample("", &[connector], figure(totals)));
    }
    out.family("object_duration_seconds", "histogram", "The time to read, transform and write an input.");
    for (connector, totals) in each() {
        let mut count = 0;
        for (edge, more) in DURATION_EDGES.iter().map(f64::to_string).chain(["+Inf".into()]).zip(totals.durations) {
            count += more;
            out.sample("_bucket", &[connector, ("le", &edge)], count);
        }
        out.sample("_sum", &[connector], totals.total_duration.as_secs_f64());
        out.sample("_count", &[connector], count);
    }
    out.family("lost_leases_total", "counter", "Messages whose lease ran out while they were held.");
    out.sample("", &[], stats.lost_leases.load(Ordering::Relaxed));
    out.family("backlog_messages", "gauge", "Messages that wait in the queue, roughly.");
    backlogs.iter().for_each(|(queue, count)| out.sample("", &[("queue", queue)], count));
    out.text
}
