//! Castaway: gather by day, and build before the wolves come out.

mod buildings;
mod clans;
mod island;
mod player;
#[cfg(test)]
mod tests;
mod wolves;

use std::{collections::BTreeMap, time::Duration};

use zonecast::*;

use crate::{buildings::*, clans::*, island::*, player::*, wolves::*};

#[zonecast::data]
pub enum Mail {
    Hit { damage: u16, harvest: u32 },
    Gain(Good, u32),
    Warmth,
    Joined(Address<Clan>, String),
    Think,
}

#[zonecast::data]
enum Event {
    Swung,
    Struck,
    Gained { what: Good, amount: u32 },
    Died,
}

fn game() -> Game {
    Game::new("castaway")
        .player::<Player>()
        .kind::<Plant>()
        .kind::<Den>()
        .kind::<Wolf>()
        .kind::<Wall>()
        .kind::<Fire>()
        .kind::<Clan>()
        .singleton::<Clans>()
        .singleton::<Island>()
        .tile("rock", Tile::WALL)
        .tile("water", Tile::surface(Surface::new().speed(40)))
        .tile("dirt", Tile::FLOOR)
        .tile("plank", Tile::FLOOR)
        .show_areas("region")
        .events::<Event>()
        .ranking("score")
        .route("/leaderboard", async |_, world: web::WorldClient| {
            Ok(web::Response::json(&world.ranking("score", 0, 100).await?))
        })
        .tiled(embed!("maps"), "island.tmx")
        .page(embed!("page"))
}

fn main() -> std::process::ExitCode {
    game().run()
}
