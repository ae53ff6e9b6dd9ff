//! What a game writes its rules with.

mod context;
mod entity;
mod map;
mod migration;
mod rewind;
mod shape;
mod state;
pub(crate) mod trade;

pub use context::{Booking, Channel, Context, Found, Other};
pub(crate) use context::{Effect, Persona, Turn};
pub use entity::{Character, Entity, Outcome, Refusal, Walked, refuse};
pub use map::{Area, Map};
pub(crate) use map::{Placement, Sites};
pub(crate) use migration::Migrations;
pub use migration::{Migration, Saved};
pub use rewind::{Lag, Ray, Seen};
pub use shape::{Body, metres};
pub use state::{Field, State, Visibility};
pub(crate) use state::{accept_field, copy_of, fields_of, state_from};
pub use trade::{Trade, TradeStep, Trader};
