//! Meadow, the reference game. It uses only what any game can: the public API of `zonecast`.

mod bolt;
mod coin;
mod duel;
mod hare;
mod items;
mod loot;
mod market;
mod messages;
mod monster;
mod player;
mod wisp;

use std::process::ExitCode;

use zonecast::Game;

fn main() -> ExitCode {
    Game::new("meadow")
        .player::<player::Player>()
        .trader::<player::Player>()
        .kind::<monster::Monster>()
        .kind::<coin::Coin>()
        .kind::<loot::Loot>()
        .kind::<bolt::Bolt>()
        .kind::<wisp::Wisp>()
        .kind::<hare::Hare>()
        .events::<messages::Event>()
        .tiled(zonecast::embed!("demo/maps"), "meadow.tmx")
        .page(zonecast::embed!("demo/page"))
        .bot("duel", duel::play)
        .bot("trade", market::scenario())
        .run()
}
