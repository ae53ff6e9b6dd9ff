//! Zonecast's persistence actor, store, snapshots and recordings.
//!
//! A [`Journal`] turns what a world publishes into commits, the [`PersistenceActor`] takes them to
//! a [`Store`], and a [`snapshot`] is one file that holds all of a store. A [`recording`] is
//! what the world did, tick by tick.
//!
//! This crate is a part of `zonecast`, which is the one a game should import.

mod actor;
mod blocks;
mod cluster_note;
mod files;
mod image;
mod item;
mod journal;
pub mod json;
mod ledger;
pub mod matches;
mod postgres;
mod priority;
pub mod recording;
mod sled_store;
pub mod snapshot;
mod store;

pub use actor::{Observe, PersistenceActor, Report};
pub use cluster_note::ClusterMarker;
pub use image::Image;
pub use journal::{Job, Journal};
pub use ledger::MemoryClusterStore;
pub use postgres::{NodeSession, PostgresStore, Receipt, SetupLock};
pub use priority::lower_thread_priority;
pub use sled_store::{Lock, SledStore};
pub use snapshot::{SnapshotError, Summary};
pub use store::{Commit, Cut, Store, StoreError, Transfers};
