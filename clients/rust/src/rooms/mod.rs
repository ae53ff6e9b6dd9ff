//! Playing matches. A [`Session`](crate::Session) keeps track of the [`Room`](crate::Room) that the
//! game has put it in, and a [`Match`] or a [`TurnMatch`] plays it. `docs/guide/lockstep.md` and
//! `turns.md` have examples.

mod channel;
mod inputs;
mod local;
mod lockstep;
mod pacing;
mod reports;
mod simulation;
mod turns;

pub use local::LocalMatch;
pub use lockstep::{Match, MatchOptions, MatchStats};
pub use turns::{TurnEvent, TurnMatch};
