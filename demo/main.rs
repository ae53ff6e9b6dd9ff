//! Meadow, the reference game. It uses only what any game can: the public API of `zonecast`.

mod arena;
mod bolt;
mod coin;
mod duel;
mod encounter;
mod hare;
mod items;
mod loot;
mod market;
mod messages;
mod monster;
mod notices;
mod player;
mod shelter;
#[cfg(test)]
mod tests;
mod whisper;
mod wisp;

use std::process::ExitCode;

use zonecast::Game;

fn main() -> ExitCode {
    game().run()
}

fn game() -> Game {
    arena::spar_rooms()
        .fold(Game::new("meadow"), Game::room)
        .room(arena::open_room())
        .room(arena::challenge_room())
        .room(encounter::room())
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
        .bot("rollback", arena::scenario::play)
        .bot("trade", market::scenario())
}
