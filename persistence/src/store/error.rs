//! The errors of every store, worded for the operator.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use zonecast_protocol::EntityId;
use zonecast_protocol::cluster::{ClusterNodeId, SLOTS};
use zonecast_protocol::saved::FORMAT;

/// Why a store cannot be used. Each message is complete, and meant for the operator.
///
/// `dir` is always the data directory, and `store` a database's URL without its password.
#[allow(missing_docs, reason = "the fields are described above")]
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// Another process has the store open.
    #[error("the data directory {dir} is locked: another process is using it")]
    Locked { dir: PathBuf },
    /// There is no store to open.
    #[error("there is no saved world in {dir}")]
    Missing { dir: PathBuf },
    /// A cluster's world has used the directory, so any store in it is out of date.
    #[error(
        "the world of {dir} is in the store {store}: give --store. To bring it back, restore a snapshot of it into an empty directory. To use what this directory held before, delete its {file}",
        file = crate::ClusterMarker::FILE
    )]
    Moved { dir: PathBuf, store: String },
    /// A restore into this directory or database has begun and not ended.
    #[error(
        "a restore into {0} has not finished. If it was interrupted, run `snapshot restore` or `snapshot recover` again"
    )]
    UnfinishedRestore(String),
    /// A database has gone back to before a commit that it acknowledged. `tick` is the latest known to be lost.
    #[error(
        "the store {store} lacks commits that players were told are saved, up to tick {tick} at least. It has failed over to a standby that was behind, or been put back to a backup. Bring back the server that has them, or go on without them with `cluster accept-loss`"
    )]
    LostCommits { store: Arc<str>, tick: u64 },
    /// The store does not hold what was committed to it.
    #[error("the saved world in {dir} is damaged: {cause}")]
    Damaged { dir: PathBuf, cause: String },
    /// A later release wrote the store.
    #[error(
        "the saved world in {dir} has format {format}, newer than this release's format {FORMAT}"
    )]
    NewerFormat { dir: PathBuf, format: u32 },
    /// The operating system refused a read or a write.
    #[error("cannot read or write the data directory {dir}: {cause}")]
    Io { dir: PathBuf, cause: Arc<io::Error> },
    /// The world asked for a character that was never saved, or has been deleted.
    #[error("the world asked for character {0}, of which the store has no record")]
    NoRecord(EntityId),
    /// A cluster has gone on without this node.
    #[error("node {0} is no longer a member of the cluster: its lease has run out")]
    Expelled(ClusterNodeId),
    /// A world tried to write what is not its own, which only a bug can cause.
    #[error("node {0} tried to change what is in a lease that it does not have")]
    NotLeaseOwner(ClusterNodeId),
    /// A database's URL is of no use. The message does not quote it, since it may hold a password.
    #[error("the store's URL cannot be used: {0}")]
    BadUrl(String),
    /// This build cannot use a database.
    #[error(
        "a cluster's database needs the `postgres` feature: add it to zonecast's `features` in Cargo.toml"
    )]
    NoPostgres,
    /// A database did not answer, or cannot serve for now.
    #[error("cannot reach the store {store}: {cause}")]
    Unreachable { store: Arc<str>, cause: String },
    /// A database will not serve until the operator changes something, such as a password or a certificate.
    #[error("cannot use the store {store}: {cause}")]
    Refused { store: Arc<str>, cause: String },
    /// A later release wrote a database. `what` is `schema` for its tables, or `format` for their values.
    #[error("the store {store} has {what} {found}, newer than this release's {what} {known}")]
    NewerSchema { store: Arc<str>, what: &'static str, found: u32, known: u32 },
    /// No world is running, and the store has yet to be set up for the one that asked to join.
    #[error("the store {store} is not yet prepared for this game")]
    NotSetUp { store: Arc<str> },
    /// The worlds that are running have another fingerprint.
    #[error(
        "the worlds that use the store {store} run another version of the game, its maps or the engine, or have another `link.secret`. To change those, stop them all first"
    )]
    OtherFingerprint { store: Arc<str> },
    /// Every slot is taken.
    #[error("the store {store} already has {SLOTS} worlds, which is the limit")]
    ClusterFull { store: Arc<str> },
    /// Only a cluster's own worlds may write while it runs.
    #[error("worlds are using the store {store}: stop them all first")]
    ClusterRunning { store: Arc<str> },
}

impl StoreError {
    /// Whether trying again, or joining again, may work with no help from the operator.
    pub fn is_transient(&self) -> bool {
        use StoreError::{Expelled, NotSetUp, Unreachable};
        matches!(self, Unreachable { .. } | Expelled(_) | NotSetUp { .. })
    }

    /// An [`Io`](StoreError::Io) error.
    pub fn io(dir: &Path, cause: io::Error) -> StoreError {
        StoreError::Io { dir: dir.into(), cause: Arc::new(cause) }
    }
}
