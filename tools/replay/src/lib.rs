//! `replay`: what an operator can do with the flight recorder's files. Only `verify` and `match` run the game.

mod format;
mod game;
mod history;
mod matches;
mod time_range;
mod verify;
mod viewer;

use anyhow::Result;
use clap::Subcommand;
use serde_json::json;
use zonecast_process::{CliOutput, block_on};

pub use crate::game::GameRules;
use crate::time_range::{ReadErrors, TimeRange, timestamp};
pub use crate::verify::describe;

/// The subcommands of `replay`.
#[derive(Subcommand)]
pub enum ReplayCommand {
    /// List what has been recorded
    List(TimeRange),
    /// Run the recordings again, and name the first tick and entity that differ
    Verify(TimeRange),
    /// Print what happened to an entity
    History(history::HistoryOptions),
    /// Watch the recordings in a browser
    View(viewer::ViewerOptions),
    /// Verify recorded matches, and show how any player's state differed
    Match(matches::MatchCheckOptions),
}

/// Does what `command` says.
pub fn run(command: ReplayCommand, game: &GameRules, json: bool) -> Result<CliOutput> {
    match command {
        ReplayCommand::List(range) => list(&range),
        ReplayCommand::Verify(range) => verify::run(&range, game),
        ReplayCommand::History(options) => history::run(&options, json),
        ReplayCommand::Match(options) => matches::run(options, game),
        ReplayCommand::View(options) => block_on(viewer::run(options, game.sdk)),
    }
}

fn list(range: &TimeRange) -> Result<CliOutput> {
    let (mut lines, mut files) = (Vec::new(), Vec::new());
    for (path, label) in range.files(&ReadErrors::default())? {
        let (from, epoch, tick) = (timestamp(label.time_ms), label.header.epoch, label.tick + 1);
        lines.push(format!("{}: from {from}, tick {tick} of epoch {epoch}", path.display()));
        files.push(
            json!({ "file": path.to_string_lossy(), "from": from, "epoch": epoch, "tick": tick }),
        );
    }
    Ok(CliOutput { text: lines.join("\n"), json: json!({ "recordings": files }) })
}
