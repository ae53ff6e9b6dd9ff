//! Playing matches. A [`Session`] keeps track of the [`Room`] that the game has put it in, and a
//! [`Match`] or a [`TurnMatch`] plays it. `docs/guide/lockstep.md` and `turns.md` have examples.

mod booth;
mod commands;
mod local;
mod lockstep;
mod reports;
mod simulation;
mod timeline;
mod turns;

pub(crate) use booth::Booth;
pub use booth::{Ending, Room};
pub use local::LocalMatch;
pub use lockstep::{Match, MatchOptions, MatchStats};
pub use turns::{TurnEvent, TurnMatch};

#[cfg(doc)]
use crate::Session;
