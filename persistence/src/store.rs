//! What the rest of the server may assume of a place that keeps a world.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::future::BoxFuture;
use rustc_hash::FxHashMap;
use zonecast_protocol::EntityId;
use zonecast_protocol::account::{Account, AccountId};
use zonecast_protocol::cluster::{LeaseId, NodeId, Placement, SLOTS};
use zonecast_protocol::saved::{Entry, Envelope, EnvelopeId, FORMAT, Meta, Record, TransformDelta};

/// Keeps one world.
pub trait Store: Send + Sync + 'static {
    /// Applies all of `commit` or none of it. `Ok` means that it is durable; after an error it may
    /// or may not be.
    fn commit(&self, commit: Commit) -> BoxFuture<'_, Result<(), StoreError>>;

    /// The record of one entity as of the last commit.
    fn load(&self, id: EntityId) -> BoxFuture<'_, Result<Option<Record>, StoreError>>;

    /// The whole world as of the last commit, or of one that is under way. Later commits neither
    /// show in it nor wait for it. This call does not block; reading the cut does.
    fn cut(&self) -> Cut;
}

/// A whole world, in the order that [`Entry`] documents; nothing if there has been no commit.
/// It blocks, and it ends after its first error.
pub type Cut = Box<dyn Iterator<Item = Result<Entry, StoreError>> + Send>;

/// The difference between one cut of a world and the next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commit {
    /// The world as of the later cut.
    pub meta: Meta,
    /// Entities to save, or with `None`, to delete.
    pub entities: BTreeMap<EntityId, Option<Record>>,
    /// Other entities, which the store already has.
    pub deltas: FxHashMap<EntityId, TransformDelta>,
    /// Messages to save, or with `None`, to delete.
    pub envelopes: BTreeMap<EnvelopeId, Option<Envelope>>,
    /// Accounts to save, or with `None`, to delete.
    pub accounts: BTreeMap<AccountId, Option<Account>>,
    /// Empty unless the world is one of a cluster.
    pub transfers: Transfers,
}

/// What a commit changes of who has what in a cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Transfers {
    /// Where entities now are. Every new one has a place here.
    pub placements: BTreeMap<EntityId, Placement>,
    /// Those of the commit's messages that are for another world to fetch.
    pub posted: BTreeSet<EnvelopeId>,
    /// Leases that the world gives up, each with who is to have it.
    pub releases: BTreeMap<LeaseId, NodeId>,
    /// What the store is to keep for the next owner of the global shard.
    pub meta: Option<Meta>,
    /// Whether the world needs more ids.
    pub wants_ids: bool,
}

impl Commit {
    /// A commit that changes only the meta.
    pub fn new(meta: Meta) -> Commit {
        let (entities, deltas, envelopes, accounts, transfers) = Default::default();
        Commit { meta, entities, deltas, envelopes, accounts, transfers }
    }

    /// The leases that its world must have, besides those of the entities that it touches.
    pub(crate) fn needed_leases(&self) -> impl Iterator<Item = LeaseId> {
        let kept = self.transfers.placements.values().filter_map(|placement| match placement {
            Placement::Live(lease) => Some(*lease),
            Placement::Offline => Some(LeaseId::GLOBAL_SHARD),
            Placement::Sent(..) | Placement::Retired => None,
        });
        let is_common = !self.accounts.is_empty() || self.transfers.meta.is_some();
        kept.chain(self.transfers.releases.keys().copied())
            .chain(is_common.then_some(LeaseId::GLOBAL_SHARD))
    }
}

/// Why a store cannot be used. Each message is complete, and meant for the operator.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// Another process has the store open.
    #[error("the data directory {dir} is locked: another process is using it")]
    Locked {
        /// The data directory.
        dir: PathBuf,
    },
    /// There is no store to open.
    #[error("there is no saved world in {dir}")]
    Missing {
        /// The data directory.
        dir: PathBuf,
    },
    /// A cluster's world has used the directory, so any store in it is out of date.
    #[error(
        "the world of {dir} is in the store {store}: give --store. To bring it back, restore a snapshot of it into an empty directory. To use what this directory held before, delete its {file}",
        file = crate::ClusterMarker::FILE
    )]
    Moved {
        /// The data directory.
        dir: PathBuf,
        /// The database's URL, without the password.
        store: String,
    },
    /// A restore into this directory or database has begun and not ended.
    #[error(
        "a restore into {0} has not finished. If it was interrupted, run `snapshot restore` again"
    )]
    UnfinishedRestore(String),
    /// A database has gone back to before a commit that it acknowledged.
    #[error(
        "the store {store} lacks commits that players were told are saved, up to tick {tick} at least. It has failed over to a standby that was behind, or been put back to a backup. Bring back the server that has them, or go on without them with `cluster accept-loss`"
    )]
    LostCommits {
        /// Its URL, without the password.
        store: Arc<str>,
        /// That of the latest commit which is known to be missing.
        tick: u64,
    },
    /// The store does not hold what was committed to it.
    #[error("the saved world in {dir} is damaged: {cause}")]
    Damaged {
        /// The data directory.
        dir: PathBuf,
        /// What was found.
        cause: String,
    },
    /// A later release wrote the store.
    #[error(
        "the saved world in {dir} has format {format}, newer than this release's format {FORMAT}"
    )]
    NewerFormat {
        /// The data directory.
        dir: PathBuf,
        /// The store's format.
        format: u32,
    },
    /// The operating system refused a read or a write.
    #[error("cannot read or write the data directory {dir}: {cause}")]
    Io {
        /// The data directory.
        dir: PathBuf,
        /// The refusal.
        cause: Arc<io::Error>,
    },
    /// The world asked for a character that was never saved, or has been deleted.
    #[error("the world asked for character {0}, of which the store has no record")]
    NoRecord(EntityId),
    /// A cluster has gone on without this node.
    #[error("node {0} is no longer a member of the cluster: its lease has run out")]
    Expelled(NodeId),
    /// A world tried to write what is not its own, which only a bug can cause.
    #[error("node {0} tried to change what is in a lease that it does not have")]
    NotLeaseOwner(NodeId),
    /// A database's URL is of no use. The message does not quote it, since it may hold a password.
    #[error("the store's URL cannot be used: {0}")]
    BadUrl(String),
    /// A database did not answer, or cannot serve for now.
    #[error("cannot reach the store {store}: {cause}")]
    Unreachable {
        /// Its URL, without the password.
        store: Arc<str>,
        /// What happened.
        cause: String,
    },
    /// A database will not serve until the operator changes something, such as a password or a certificate.
    #[error("cannot use the store {store}: {cause}")]
    Refused {
        /// Its URL, without the password.
        store: Arc<str>,
        /// What is wrong.
        cause: String,
    },
    /// A later release wrote a database.
    #[error("the store {store} has {what} {found}, newer than this release's {what} {known}")]
    NewerSchema {
        /// Its URL, without the password.
        store: Arc<str>,
        /// `schema` for its tables, or `format` for the values in them.
        what: &'static str,
        /// The store's version.
        found: u32,
        /// This release's.
        known: u32,
    },
    /// No world is running, and the store has yet to be shared out for the one that asked to join.
    #[error("the store {store} is not yet prepared for this game")]
    NotSetUp {
        /// Its URL, without the password.
        store: Arc<str>,
    },
    /// The worlds that are running have another fingerprint.
    #[error(
        "the worlds that use the store {store} run another version of the game, its maps or the engine, or have another `link.secret`. To change those, stop them all first"
    )]
    OtherFingerprint {
        /// Its URL, without the password.
        store: Arc<str>,
    },
    /// Every slot is taken.
    #[error("the store {store} already has {SLOTS} worlds, which is the limit")]
    ClusterFull {
        /// Its URL, without the password.
        store: Arc<str>,
    },
    /// Only a cluster's own worlds may write while it runs.
    #[error("worlds are using the store {store}: stop them all first")]
    ClusterRunning {
        /// Its URL, without the password.
        store: Arc<str>,
    },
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
