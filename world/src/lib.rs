//! Zone and entity actors, space and rewinding. Knows no socket and no database.
//!
//! A world is a pure function of what enters it: the saved entries it opened with, and each tick's
//! [`WorldInput`] items. [`actors`] runs it on actix and [`InlineWorld`] in a plain loop, to the same
//! result. This crate is a part of `zonecast`, which is the one a game should import.
//!
//! Start at `world/mod.rs` for the order of a tick, and at `zone/tick.rs` for one zone's part of it. A folder
//! imports only from those listed before it:
//!
//! - `limits`, `space`, `rules`, `characters`, `input`: plain data.
//! - `handler`, `combat`, `game`, `trade`: what a game's handler sees and does.
//! - `entity`, `script`, `setup`, `mail`, `zone`: running handlers.
//! - `simulation`, `accounts`, `sessions`, `cluster`, `recording`: the parts of a world.
//! - `world`, `loading`, `actors`: the whole, and what drives it.

#[cfg(panic = "abort")]
compile_error!(
    "Zonecast undoes a handler that panics, which `panic = \"abort\"` would turn into the end of the \
     whole world: remove that line from the game's Cargo.toml"
);

mod accounts;
pub mod actors;
mod characters;
pub mod cluster;
mod combat;
mod entity;
pub mod game;
mod handler;
mod inline;
mod input;
mod limits;
mod loading;
mod mail;
pub mod recording;
mod replay;
mod rules;
mod schedule;
mod script;
mod sessions;
mod setup;
mod simulation;
mod space;
mod trade;
mod world;
mod zone;

pub use crate::accounts::{AccountEntry, AccountPolicy};
pub use crate::characters::Ranking;
pub use crate::inline::{InlineWorld, Inspected, encode_state};
pub use crate::input::{
    AccountInput, AccountTarget, Admission, ClusterInput, Destination, LeasePlan, MailInput,
    Moderation, PeerUpdate, SessionInput, TickInput, VerifiedSecrets, WorldInput, ZoneInput,
};
pub use crate::limits::MAX_MAIL_BYTES;
pub use crate::loading::{Mismatches, OpenError, Upgrade, Upgraded, WorldLoader};
pub use crate::rules::{Mismatch, RuleTables, RulesError, RunningScript, Tuning};
pub use crate::schedule::Schedule;
#[doc(hidden)]
pub use crate::script::{engine_declarations, map_of};
pub use crate::setup::{Kinds, Rules};
pub use crate::world::{BodyPosition, World};
