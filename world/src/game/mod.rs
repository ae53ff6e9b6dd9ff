//! What a game writes its rules with.

mod context;
mod entity;
mod map;
mod rewind;
mod shape;
mod state;

pub use context::{Context, Other};
pub(crate) use context::{Effect, Turn};
pub use entity::{Character, Entity, Outcome, Refusal, refuse};
pub use map::Map;
pub use rewind::{Lag, Ray, Seen};
pub use shape::{Body, metres};
pub use state::{Field, State, Visibility};
pub(crate) use state::{accept_field, fields_of, state_from};
