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
mod input;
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

pub use accounts::{AccountEntry, AccountPolicy, AccountTarget, Moderation, VerifiedSecrets};
pub use inline::{InlineWorld, Inspected};
pub use input::{
    AccountInput, ClusterInput, MailInput, SessionInput, TickInput, WorldInput, ZoneInput,
};
pub use misfits::{Mismatch, Mismatches};
pub use opening::{OpenError, WorldLoader};
pub use realm::{Admission, BodyPosition, Destination, PeerUpdate, World};
pub use rules::{Kinds, Rules, RulesError, Tuning};
pub use schedule::Schedule;
pub use upgrade::{Upgrade, Upgraded};
