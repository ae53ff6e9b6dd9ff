//! `replay match`: runs recorded matches again, and shows where any player's state went out of sync.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use serde_json::{Value, json};
use zonecast_persistence::json::unpack;
use zonecast_process::{CliOutput, DataDir, build_name, say};
use zonecast_protocol::room::recording::{Desync, Recording};
use zonecast_protocol::room::{Pace, differences};
use zonecast_rooms::Verified;

use crate::game::GameRules;

#[derive(Args)]
pub struct MatchCheckOptions {
    /// Files of matches [default: all in the data directory]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    data: DataDir,
}

pub(crate) fn run(
    MatchCheckOptions { mut files, data }: MatchCheckOptions,
    game: &GameRules,
) -> Result<CliOutput> {
    if files.is_empty() {
        let dir = zonecast_persistence::matches::dir(&data.path);
        files = zonecast_persistence::matches::list(&dir)
            .with_context(|| format!("cannot read {}", dir.display()))?;
        ensure!(!files.is_empty(), "there is no match in {}", dir.display());
    }
    let (mut matches, mut verified, mut errors) = (Vec::new(), 0, Vec::new());
    for file in &files {
        match check_file(file, game).with_context(|| file.display().to_string()) {
            Ok(report) => {
                verified += usize::from(report["verified"] == true);
                matches.push(report);
            }
            Err(error) => errors.push(format!("{error:#}")),
        }
    }
    ensure!(errors.is_empty(), "{}", errors.join("\n"));
    Ok(CliOutput {
        text: format!(
            "All {} files are whole; the {verified} that this game can run again go as recorded",
            files.len()
        ),
        json: json!({ "verified": verified, "matches": matches }),
    })
}

/// Prints what a file holds, and then checks it. Anyone may have written its texts.
fn check_file(file: &Path, game: &GameRules) -> Result<Value> {
    let recording = Recording::decode(&std::fs::read(file)?)?;
    let Recording { id, room, reason, pace, .. } = &recording;
    let players: Vec<_> = recording.players.iter().map(|player| player.id.0).collect();
    let result = recording.result.as_ref().map(unpack).transpose()?.unwrap_or_default();
    let (steps, unit) = match pace {
        Pace::Turns => (recording.turns.len() as u32, "turns"),
        _ => (recording.frames.frames, "frames"),
    };
    say(format_args!(
        "Match {id:?} of {room:?}: players {players:?}, {steps} {unit}, {reason}, result {result}"
    ));
    for flag in &recording.flags {
        say(format_args!(
            "  Seat {} was flagged at frame {}: {:?}",
            flag.seat, flag.frame, flag.reason
        ));
    }
    let desyncs: Vec<_> = recording.desyncs.iter().map(explain).collect();

    let outcome = verify(&recording, game)?;
    match outcome {
        Ok(Verified { checks, .. }) => say(format_args!("  Verified, with {checks} checks")),
        Err(why) => say(format_args!("  The file is whole, but was not run: {why}")),
    }
    Ok(json!({
        "file": file.to_string_lossy(), "id": id, "room": room, "players": players, unit: steps,
        "reason": reason, "result": result, "flags": recording.flags, "desyncs": desyncs,
        "verified": outcome.is_ok(),
    }))
}

fn explain(Desync { frame, seat, tied_with, agreed, theirs }: &Desync) -> Value {
    let found = agreed.as_ref().zip(theirs.as_ref());
    let found = found.and_then(|(agreed, theirs)| differences(agreed.bytes(), theirs.bytes()).ok());
    let about = match &found {
        None => "and the two states were not both sent",
        Some(found) if found.is_empty() => {
            "but then sent the agreed state, so its checksum or its result was false"
        }
        Some(_) if tied_with.is_some() => "where they have",
        Some(_) => "where the agreed state and its own have",
    };
    let who = tied_with.map_or(format!("Seat {seat}"), |other| {
        format!("With no majority, seats {other} and {seat}")
    });
    say(format_args!("  {who} first differed at frame {frame}, {about}"));
    found.iter().flatten().for_each(|line| say(format_args!("    {line}")));
    json!({ "frame": frame, "seat": seat, "tied_with": tied_with, "differences": found })
}

/// The inner error is why it cannot be run.
fn verify(recording: &Recording, game: &GameRules) -> Result<Result<Verified, &'static str>> {
    let room = game.rooms.iter().find(|room| room.name() == recording.room);
    let Some(room) = room.filter(|_| recording.game == game.name) else {
        return Ok(Err("this game has no such room"));
    };
    match zonecast_rooms::verify(recording, room) {
        Ok(Some(verified)) => Ok(Ok(verified)),
        Ok(None) if recording.seed.is_none() => Ok(Err("a player's copy has no choices")),
        Ok(None) => Ok(Err("only the clients have this room's rules")),
        Err(cause) => {
            let is_ours = recording.build == build_name();
            let doubt = if is_ours {
                ""
            } else {
                ". Another executable recorded it, perhaps with other rules"
            };
            Err(anyhow!("{}{doubt}", cause.replace(char::is_control, " ")))
        }
    }
}
