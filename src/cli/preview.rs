//! `scrubline preview`

use std::ops::Range;
use std::sync::Arc;

use console::{Alignment, Style, measure_text_width, pad_str, truncate_str};
use futures::StreamExt;
use parking_lot::Mutex;

use super::location::Location;
use super::options::{Reading, any_key, load_policy, required_key};
use super::{Exit, logging, print, terminal};
use crate::audit::Reader;
use crate::base::value::Verdict;
use crate::detect;
use crate::pipeline::Resources;
use crate::policy::{Change, DEFAULT_MODEL, Listing, Plan, Policy};

const MAX_FIELD_WIDTH: usize = 24;
/// What is shown of a long value on either side of a change.
const CONTEXT_CHARS: usize = 24;

#[derive(clap::Args)]
pub struct Arguments {
    /// A file, an s3:// URL, or - for standard input; of a folder, the first object
    input: String,
    /// A built-in policy, or a policy's path or s3:// URL
    #[arg(long, default_value = DEFAULT_MODEL)]
    model: String,
    /// How many records to show
    #[arg(long, short = 'n', default_value_t = 5, value_parser = clap::value_parser!(u64).range(1..=1000))]
    records: u64,
    #[command(flatten)]
    reading: Reading,
}

/// Control characters become text, so that data cannot drive the terminal.
fn printable(text: &str) -> String {
    let is_hidden = |c: char| {
        c.is_control() || matches!(c, '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.chars().take(2000).map(|c| if is_hidden(c) { c.escape_default().to_string() } else { c.into() }).collect()
}

struct Screen<'p> {
    plan: &'p Plan,
    width: usize,
    field_width: usize,
}

impl Screen<'_> {
    fn line(&self, field: &str, mark: char, text: &str) -> Result<(), Exit> {
        let field = pad_str(&printable(field), self.field_width, Alignment::Left, Some("…")).into_owned();
        print(truncate_str(&format!("  {field} {mark} {text}"), self.width, "…"))
    }

    /// One change within its surroundings. Without colour, brackets mark it.
    fn marked(value: &str, range: &Range<usize>, text: &str, style: &Style) -> String {
        let start = value[..range.start].char_indices().rev().nth(CONTEXT_CHARS).map_or(0, |(at, _)| at);
        let is_whole = range.len() == value.len();
        let [open, close] = if terminal::has_colour() || is_whole { ["", ""] } else { ["[", "]"] };
        format!(
            "{}{}{open}{}{close}{}",
            if start > 0 { "…" } else { "" },
            printable(&value[start..range.start]),
            style.apply_to(printable(text)),
            printable(&value[range.end..])
        )
    }

    fn show(&self, change: &Change) -> Result<(), Exit> {
        let style = |style: Style| style.force_styling(terminal::has_colour());
        let (old_style, new_style, faint) =
            (style(Style::new().red()), style(Style::new().green()), style(Style::new().dim()));
        if change.verdict == Verdict::Keep {
            return self.line(&change.field, ' ', &printable(&change.value));
        }
        let gone = match change.verdict {
            Verdict::Null => Some("(null)"),
            Verdict::Drop => Some("(dropped)"),
            Verdict::DropRecord => Some("(the record is dropped)"),
            _ => None,
        };
        if change.parts().next().is_none() {
            self.line(&change.field, '-', &old_style.apply_to(printable(&change.value)).to_string())?;
            return self.line("", '+', gone.unwrap_or("(members dropped)"));
        }
        for (index, (range, new, reason)) in change.parts().enumerate() {
            self.line(
                if index == 0 { &change.field } else { "" },
                '-',
                &Self::marked(&change.value, &range, &change.value[range.clone()], &old_style),
            )?;
            let entity = reason.entity.map(|entity| format!(" {}", self.plan.entity_name(entity))).unwrap_or_default();
            let rule = format!(
                "  {}: {}{entity}",
                printable(self.plan.rule_name(reason.rule)),
                self.plan.action_name(reason.rule)
            );
            // Only this change is shown in place: the text after it may hold others.
            let shown = Self::marked(&change.value[..range.end], &range, gone.unwrap_or(new), &new_style)
                + if range.end < change.value.len() { "…" } else { "" };
            let room = self.width.saturating_sub(self.field_width + 5 + measure_text_width(&rule)).max(12);
            self.line("", '+', &format!("{}{}", truncate_str(&shown, room, "…"), faint.apply_to(rule)))?;
        }
        Ok(())
    }
}

pub async fn run(arguments: Arguments) -> Result<(), Exit> {
    let (resources, options) = (Resources::new(std::num::NonZeroUsize::new(1), None), arguments.reading.options()?);
    let plan = load_policy(&arguments.model, &resources)?;
    let key = if plan.is_reversible() { required_key()? } else { any_key(plan.uses_key())? };
    let (policy, input) = (Arc::new(Policy::new(plan, &key)), Location::input(&arguments.input, &resources).await?);
    let first = input
        .objects()
        .next()
        .await
        .ok_or(Exit::Error("there is nothing in it".into()))?
        .map_err(|error| Exit::Error(error.to_string()))?;

    let (shown, records) = (Arc::new(Mutex::new(Vec::new())), arguments.records);
    let list = shown.clone();
    let listener = move |changes: Vec<Change>| {
        list.lock().extend(changes.into_iter().filter(|change| change.record < records));
        Ok(())
    };
    let reader =
        Reader { store: input.store.clone(), stage: policy.clone(), options, resources, most_records: Some(records) };
    let result = reader.read(&first.key, Some((Listing::Values(records), Box::new(listener))), None).await;

    let shown = shown.lock();
    let field_width = shown
        .iter()
        .map(|change| measure_text_width(&printable(&change.field)))
        .max()
        .unwrap_or(0)
        .min(MAX_FIELD_WIDTH);
    let screen = Screen { plan: &policy.plan, width: terminal::width(), field_width };
    for record in shown.chunk_by(|a, b| a.record == b.record) {
        print(format!("record {}", record[0].record + 1))?;
        record.iter().try_for_each(|change| screen.show(change))?;
    }
    if shown.is_empty() && result.is_ok() {
        logging::tell("there are no records");
    }
    result
        .map(drop)
        .map_err(|failure| Exit::Error(format!("{}: {failure}", detect::safe_name(&input.store.url(&first.key)))))
}
