//! What a game writes its rules with. `zonecast` re-exports all of it.

mod building;
mod context;
mod entity;
mod mail;
mod map;
mod movement;
mod players;
mod queries;
mod rooms;
mod spawning;
mod speed_effects;
mod timers;

pub use zonecast_maths::map::Surface;
pub use zonecast_maths::tiles::Tile;
pub use zonecast_protocol::saved::Returned;

pub use self::context::Context;
pub use self::entity::{Character, Entity, Walked};
pub use self::map::Map;
pub(crate) use self::map::MapEntity;
pub use self::players::Channel;
pub use self::rooms::Booking;
pub(crate) use self::spawning::NewEntity;
pub use crate::characters::{Found, Ranked};
pub use crate::combat::{Lag, Ray, Seen};
pub use crate::handler::Other;
pub use crate::rules::{
    Ability, Address, Field, FieldRef, Login, Migration, Outcome, Refusal, Saved, State, Tracked,
    Untracked, Visibility, refuse,
};
pub use crate::space::{Area, Body, metres};
pub use crate::trade::{Trade, TradeStep, Trader};
