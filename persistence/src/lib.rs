//! Zonecast's persistence actor, store and snapshots.
//!
//! A [`Journal`] turns what a world publishes into commits, the [`PersistenceActor`] takes them to
//! a [`Store`], and a [`snapshot`] is one file that holds all of a store.
//!
//! This crate is a part of `zonecast`, which is the one a game should import.

mod actor;
mod files;
mod item;
mod journal;
mod sled_store;
pub mod snapshot;
mod store;

pub use actor::{Observe, PersistenceActor, Report};
pub use journal::{Job, Journal};
pub use sled_store::SledStore;
pub use snapshot::{SnapshotError, Summary};
pub use store::{Commit, Cut, Store, StoreError};
