//! Zone and entity actors, space and rewinding. Knows no socket and no database.
//!
//! A world is a pure function of what enters it: the saved entries it opened with, and each tick's
//! [`WorldInput`] items. [`actors`] runs it on actix and [`InlineWorld`] in a plain loop, to the same
//! result. This crate is a part of `zonecast`, which is the one a game should import.

#[cfg(panic = "abort")]
compile_error!(
    "Zonecast undoes a handler that panics, which `panic = \"abort\"` would turn into the end of the \
     whole world: remove that line from the game's Cargo.toml"
);

mod accounts;
pub mod actors;
mod atlas;
mod body;
mod cell;
pub mod cluster;
mod errand;
pub mod game;
mod history;
mod inline;
mod limits;
mod log_limit;
mod misfits;
mod names;
mod opening;
mod orders;
mod pilot;
mod post;
mod realm;
pub mod recording;
mod resident;
mod residents;
mod roster;
mod rules;
mod schedule;
mod senses;
mod shut_in;
mod throttle;
mod upgrade;
mod zone;

pub use accounts::{Admissions, Held, Proof, Target, Verdict};
pub use inline::{InlineWorld, Inspected};
pub use misfits::{Misfit, Misfits};
pub use opening::{OpenError, Opening};
pub use realm::{Admission, Destination, Dot, PeerUpdate, World, WorldInput};
pub use rules::{Kinds, Rules, RulesError, Tuning};
pub use schedule::Schedule;
pub use upgrade::{Upgrade, Upgraded};
