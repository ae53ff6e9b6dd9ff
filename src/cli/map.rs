//! `map`, and the flag that gives a map its wall rule.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};

use super::{SettingsArgs, Summary};
use crate::settings::Scope;
use crate::{Game, maps, tiled};

#[derive(Args)]
pub(super) struct Walls {
    /// What is solid on the Tiled map, such as `layer:Trees, shapes` [default: the map's own rule]
    #[arg(long, value_name = "RULE")]
    walls: Option<String>,
}

impl Walls {
    pub fn on(self, game: Game) -> Game {
        Game { walls: self.walls, ..game }
    }
}

/// The flags of a command that runs a map.
#[derive(Args)]
pub(super) struct WithWalls<T: Args> {
    #[command(flatten)]
    pub others: T,
    #[command(flatten)]
    pub walls: Walls,
}

#[derive(Subcommand)]
pub(super) enum Map {
    /// Report how a Tiled map reads, and check it and the maps that its portals lead to
    Check {
        file: PathBuf,
        #[command(flatten)]
        walls: Walls,
        /// Write a PNG picture of its walls and zones
        #[arg(long, value_name = "FILE")]
        picture: Option<PathBuf>,
        #[command(flatten)]
        settings: SettingsArgs,
    },
}

pub(super) fn run(
    Map::Check { file, walls, picture, settings }: Map,
    game: Game,
) -> Result<Summary> {
    let tuning = settings.load(|scope| scope == Scope::World, "has no effect on a map")?.tuning;
    let plan = maps::check(&walls.on(game), &file, tuning)?;
    let zones = plan.zone_counts(tuning.zone_size);
    if let Some(path) = picture {
        std::fs::write(&path, tiled::picture(&plan, tuning.zone_size)?)
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    let mut json = serde_json::to_value(&plan.report)?;
    json["zones"] = serde_json::to_value(zones)?;
    Ok(Summary {
        text: format!("{}\nzones          {} by {}", plan.report, zones.x, zones.y),
        json,
    })
}
