//! Shows how far the work on a snapshot has got: as a bar on a terminal, and otherwise in the log.

use std::cell::Cell;
use std::time::{Duration, Instant};

use indicatif::{HumanBytes, ProgressBar, ProgressFinish, ProgressStyle};
use zonecast_persistence::snapshot::SnapshotStage;

const LOG_EVERY: Duration = Duration::from_secs(1);

fn verb(stage: SnapshotStage) -> &'static str {
    match stage {
        SnapshotStage::Writing => "writing",
        SnapshotStage::Checking => "checking",
        SnapshotStage::Restoring => "restoring",
    }
}

/// For work in the background. It says nothing of work that takes under a second.
pub(crate) fn in_log() -> impl Fn(SnapshotStage, u64, Option<u64>) {
    let logged = Cell::new(Instant::now());
    move |stage, done, total| {
        if logged.get().elapsed() >= LOG_EVERY {
            logged.set(Instant::now());
            let of = total.map(|total| format!(" of {}", HumanBytes(total))).unwrap_or_default();
            tracing::info!("{} a snapshot: {}{of}", verb(stage), HumanBytes(done));
        }
    }
}

/// For a command that someone may be watching. The bar goes when this is dropped.
pub(crate) fn for_operator() -> impl Fn(SnapshotStage, u64, Option<u64>) {
    let bar = ProgressBar::no_length().with_finish(ProgressFinish::AndClear);
    let (log, shown) = (in_log(), Cell::new(None));
    move |stage, done, total| {
        if bar.is_hidden() {
            return log(stage, done, total);
        }
        if shown.replace(Some(stage)) != Some(stage) {
            let template = match total {
                Some(_) => "{msg} {wide_bar} {percent}% of {total_bytes}",
                None => "{msg} {bytes}",
            };
            bar.set_style(ProgressStyle::with_template(template).expect("it is a valid template"));
            bar.set_length(total.unwrap_or_default());
            bar.set_message(verb(stage));
        }
        bar.set_position(done);
    }
}
