//! Saves a Zonecast world, and reads it back.
//!
//! The [`CommitQueue`] turns the changes that a world publishes each tick into commits. The [`PersistenceActor`]
//! writes those to a [`Store`] and reports which tick is durable, so that replies can be released.
//!
//! | Folder | What is in it |
//! | --- | --- |
//! | `store` | What every store promises, and the in-memory stores that tests run on |
//! | `sled_store` | The store for one machine |
//! | `postgres` | The store for a cluster. Nothing else here knows PostgreSQL |
//! | [`snapshot`] | A whole world in one file, for backups and for moving between stores |
//! | [`recording`] | What the world did tick by tick, and the files of finished matches |
//! | `encoding`, `system` | Byte formats, files and threads, which the others share |
//!
//! This crate is a part of `zonecast`, which is the one a game should import.

#![cfg_attr(not(feature = "postgres"), allow(dead_code, unused_imports))]

mod actor;
mod commit_queue;
mod encoding;
#[cfg_attr(not(feature = "postgres"), path = "postgres/disabled.rs")]
mod postgres;
pub mod recording;
mod sled_store;
pub mod snapshot;
mod store;
mod system;

pub use actor::{PersistenceActor, SaveFeed, StoreReport};
pub use commit_queue::{CommitQueue, Job};
pub use encoding::json;
pub use postgres::{ClusterSession, PostgresStore, SetupLock};
pub use recording::matches;
pub use sled_store::{DirectoryLock, JournalLimits, Recovery, SledStore};
pub use snapshot::{SnapshotError, Summary};
pub use store::{
    ClusterMarker, Commit, Cut, Image, MemoryClusterStore, MemoryIndex, Receipt, Store, StoreError,
    Transfers, envelopes_in,
};
pub use system::unix_time;
