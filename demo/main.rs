//! Meadow, the reference game. It uses only what any game can: the public API of `zonecast`.

mod arena;
mod bots;
mod encounter;
mod entities;
mod items;
mod messages;
mod notices;
mod shelter;
#[cfg(test)]
mod tests;
mod whisper;

use std::process::ExitCode;

use zonecast::{EntityId, Game};

use crate::entities::{bolt, coin, fence, hare, loot, monster, player, wisp};

fn main() -> ExitCode {
    game().run()
}

fn game() -> Game {
    arena::rooms()
        .fold(Game::new("meadow"), Game::room)
        .room(encounter::room())
        .player::<player::Player>()
        .trader::<player::Player>()
        .kind::<monster::Monster>()
        .kind::<coin::Coin>()
        .kind::<loot::Loot>()
        .kind::<bolt::Bolt>()
        .kind::<wisp::Wisp>()
        .kind::<hare::Hare>()
        .kind::<fence::Fence>()
        .events::<messages::Event>()
        .reply::<EntityId>("build")
        .tiled(zonecast::embed!("demo/maps"), "meadow.tmx")
        .page(zonecast::embed!("demo/page"))
        .bot("duel", bots::duel::play)
        .bot("rollback", bots::rollback::play)
        .bot("trade", bots::trade::scenario())
}
