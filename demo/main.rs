//! Meadow, the reference game. It uses only what any game can: the public API of `zonecast`.

mod bolt;
mod coin;
mod duel;
mod map;
mod messages;
mod monster;
mod player;
mod wisp;

use std::process::ExitCode;

use zonecast::Game;

fn main() -> ExitCode {
    Game::new("meadow")
        .player::<player::Player>()
        .kind::<monster::Monster>()
        .kind::<coin::Coin>()
        .kind::<bolt::Bolt>()
        .kind::<wisp::Wisp>()
        .map(map::meadow())
        .page(zonecast::embed!("demo/page"))
        .bot("duel", duel::play)
        .run()
}
