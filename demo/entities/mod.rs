//! The demo's kinds of entity.

pub mod bolt;
pub mod coin;
pub mod hare;
pub mod loot;
pub mod monster;
pub mod player;
mod player_handlers;
pub mod wisp;
