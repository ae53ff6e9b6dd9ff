//! What a game writes its rules with.

mod context;
mod entity;
mod map;
mod migration;
mod rewind;
mod shape;
mod state;
pub(crate) mod trade;

pub use context::{Context, Other};
pub(crate) use context::{Effect, Turn};
pub use entity::{Character, Entity, Outcome, Refusal, refuse};
pub use map::Map;
pub(crate) use migration::Migrations;
pub use migration::{Migration, Saved};
pub use rewind::{Lag, Ray, Seen};
pub use shape::{Body, metres};
pub use state::{Field, State, Visibility};
pub(crate) use state::{accept_field, copy_of, fields_of, state_from};
pub use trade::{Trade, TradeStep, Trader};
