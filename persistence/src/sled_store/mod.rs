//! The store for one machine. After any crash or power cut it opens with every commit that it acknowledged.
//! After its first error, every call returns that error.
//!
//! sled cannot promise that, since it overwrites old pages before their replacements are synced. So a commit goes
//! to a journal of our own, and the changes reach sled only at checkpoints. The journal starts from a whole copy of
//! the world, and sled is rebuilt from it whenever there is any doubt.

mod checkpoint;
mod cut;
mod deltas;
mod directory;
mod fault;
mod index_pages;
mod journal_files;
mod open_store;
mod opening;
mod overlay;
mod recover;
mod restore;
mod seal;
mod stamp;
mod table;
mod tree;
mod view;

use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

use futures_util::future::BoxFuture;
use zonecast_protocol::EntityId;
use zonecast_protocol::index::{IndexKey, IndexQuery, SavedIndex, Unreadable};
use zonecast_protocol::saved::{Record, SavedEntry};

pub use self::checkpoint::JournalLimits;
use self::cut::CutReader;
pub use self::directory::DirectoryLock;
use self::open_store::OpenStore;
pub use self::recover::Recovery;
use crate::snapshot::{SnapshotError, SnapshotProgress, Summary};
use crate::{Commit, Cut, Store, StoreError};

/// A world in a data directory, which stays locked until this and all its cuts are dropped.
///
/// Its futures need a tokio runtime, on whose blocking threads they do their work.
pub struct SledStore(Arc<OpenStore>);

impl SledStore {
    /// Opens the store in `dir`, creating both if need be. It blocks.
    pub fn open(dir: &Path) -> Result<SledStore, StoreError> {
        Ok(SledStore(Arc::new(OpenStore::open(dir)?)))
    }

    /// Like [`SledStore::open`], but creates nothing where there is no store.
    pub fn open_existing(dir: &Path) -> Result<SledStore, StoreError> {
        if !directory::has_store(dir).map_err(|error| StoreError::io(dir, error))? {
            return Err(StoreError::Missing { dir: dir.into() });
        }
        SledStore::open(dir)
    }

    /// Sets how large its journal grows.
    #[must_use]
    pub fn with_limits(self, limits: JournalLimits) -> SledStore {
        self.0.set_limits(limits);
        self
    }

    /// Waits for the checkpoint that is under way, if any. A process that ends during one leaves sled to be rebuilt.
    pub fn finish_checkpoint(&self) {
        self.0.finish_checkpoint();
    }

    /// Makes `dir`, which is missing or empty, a data directory that holds the snapshot at `path`.
    /// A restore that fails or is killed midway leaves a directory that refuses to open, and takes another.
    pub fn restore(
        path: &Path,
        dir: &Path,
        progress: SnapshotProgress,
    ) -> Result<Summary, SnapshotError> {
        restore::restore(path, dir, progress)
    }

    fn run_blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&OpenStore) -> Result<T, StoreError> + Send + 'static,
    ) -> BoxFuture<'_, Result<T, StoreError>> {
        Box::pin(async move {
            let store = self.0.clone();
            let task = tokio::task::spawn_blocking(move || {
                zonecast_linux::lower_thread_priority();
                work(&store)
            });
            task.await.map_err(|error| StoreError::io(&self.0.view.dir, io::Error::from(error)))?
        })
    }
}

impl Store for SledStore {
    fn commit(&self, commit: Commit) -> BoxFuture<'_, Result<(), StoreError>> {
        self.run_blocking(move |store| store.commit(commit))
    }

    fn load(&self, id: EntityId) -> BoxFuture<'_, Result<Option<Record>, StoreError>> {
        self.run_blocking(move |store| store.view.run(|view| view.load(id)))
    }

    fn cut(&self) -> Cut {
        Box::new(CutReader::new(self.0.view.clone()))
    }

    fn cut_for_start(&self) -> Cut {
        if self.0.has_indexes() { cut::for_start(self.0.view.clone()) } else { self.cut() }
    }
}

/// A store of format 1 has indexes only after its first commit.
impl SavedIndex for SledStore {
    fn find(&self, queries: &[IndexQuery]) -> Result<Vec<Vec<SavedEntry>>, Unreadable> {
        let found = self.0.view.run(|view| queries.iter().map(|it| view.find(it)).collect());
        found.map_err(|_| Unreadable)
    }

    fn count(&self, keys: RangeInclusive<IndexKey>) -> Result<usize, Unreadable> {
        self.0.view.run(|view| view.count(keys)).map_err(|_| Unreadable)
    }
}

impl fmt::Debug for SledStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SledStore").field(&self.0.view.dir).finish()
    }
}
