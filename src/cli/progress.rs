//! The progress bar. It is drawn only on a terminal.

use std::io::{IsTerminal, stderr};
use std::sync::atomic::Ordering;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;

use crate::pipeline::Resources;

const REDRAW_EVERY: Duration = Duration::from_millis(150);

static BAR: Mutex<Option<ProgressBar>> = Mutex::new(None);

/// Takes the bar off the screen while something else is written.
pub fn suspended<T>(write: impl FnOnce() -> T) -> T {
    let bar = BAR.lock().clone();
    match bar {
        Some(bar) => bar.suspend(write),
        None => write(),
    }
}

/// Shows the bytes read while `work` runs. `status` gives the total, if it is known, and a text to go with it.
pub async fn showing<T>(
    resources: &Resources,
    status: impl Fn() -> (Option<u64>, String),
    work: impl Future<Output = T>,
) -> T {
    if !stderr().is_terminal() {
        return work.await;
    }
    let draw = async {
        loop {
            // Work that is over before the first drawing needs no bar.
            tokio::time::sleep(REDRAW_EVERY).await;
            let (bar, (total, text)) = (BAR.lock().get_or_insert_with(ProgressBar::no_length).clone(), status());
            let template = if total.is_some() {
                "{bar:30} {bytes}/{total_bytes} {bytes_per_sec} {wide_msg}"
            } else {
                "{spinner} {bytes} {wide_msg}"
            };
            ProgressStyle::with_template(template).into_iter().for_each(|style| bar.set_style(style));
            total.into_iter().for_each(|total| bar.set_length(total));
            bar.set_position(resources.progress.load(Ordering::Relaxed).min(total.unwrap_or(u64::MAX)));
            bar.set_message(text);
            bar.tick();
        }
    };
    let result = tokio::select! {
        result = work => result,
        never = draw => never,
    };
    BAR.lock().take().inspect(ProgressBar::finish_and_clear);
    result
}
