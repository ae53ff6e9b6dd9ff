//! The `map check` command.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use clap::Subcommand;
use zonecast_process::CliOutput;
#[cfg(feature = "map-picture")]
use zonecast_tiled::picture as draw_picture;

use super::flags::{SettingsArgs, WallRuleArg};
use crate::game::{GameDefinition, maps};
use crate::settings::Scope;

const UNCHECKED: &str = "Only the game's own program knows its kinds, their fields and the maps \
    that it builds in code. To check those too: cargo run -- map check FILE";

#[derive(Subcommand)]
pub(super) enum MapCommand {
    /// Report how a Tiled map reads, and check it and the maps that its portals lead to
    Check {
        file: PathBuf,
        #[command(flatten)]
        walls: WallRuleArg,
        /// Write a PNG picture of its walls and zones
        #[arg(long, value_name = "FILE")]
        picture: Option<PathBuf>,
        #[command(flatten)]
        settings: SettingsArgs,
    },
}

pub(super) fn run(
    MapCommand::Check { file, walls, picture, settings }: MapCommand,
    game: GameDefinition,
) -> Result<CliOutput> {
    let tuning = settings.load(|scope| scope == Scope::World, "has no effect on a map")?.tuning;
    let game = walls.apply_to(game);
    let kinds = (!maps::is_of_another_game(&game, &file)).then_some(&game.kinds);
    let plan = maps::check(&game, kinds, &file, tuning).map_err(|error| match kinds {
        Some(_) => error,
        None => anyhow!("{error:#}\n{UNCHECKED}"),
    })?;
    let zones = plan.zone_counts(tuning.zone_size);
    if let Some(path) = picture {
        std::fs::write(&path, draw_picture(&plan, tuning.zone_size)?)
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    let mut json = serde_json::to_value(&plan.report)?;
    json["zones"] = serde_json::to_value(zones)?;
    json["kinds_checked"] = kinds.is_some().into();
    let mut text = format!("{}\nzones          {} by {}", plan.report, zones.x, zones.y);
    if kinds.is_none() {
        text = format!("{text}\n\n{UNCHECKED}");
    }
    Ok(CliOutput { text, json })
}

#[cfg(not(feature = "map-picture"))]
fn draw_picture(_: &zonecast_tiled::MapPlan, _: i32) -> Result<Vec<u8>> {
    Err(crate::features::needs_feature("--picture", "map-picture"))
}
