//! The store for one machine, in a sled database. It opens with every commit that it acknowledged, or not at
//! all. After its first error, every call returns that error.

mod checksum_file;
mod deltas;
mod directory;
mod fault;
mod open_store;
mod part_files;
mod restore;
mod table;

use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

use futures_util::future::BoxFuture;
use zonecast_protocol::EntityId;
use zonecast_protocol::saved::Record;

use self::directory::DataDirectory;
pub use self::directory::DirectoryLock;
use self::open_store::{CutReader, OpenStore};
use crate::snapshot::{SnapshotError, SnapshotProgress, Summary};
use crate::{Commit, Cut, Store, StoreError};

/// A world in a data directory, which stays locked until this and all its cuts are dropped.
///
/// Its futures need a tokio runtime, on whose blocking threads they do their work.
pub struct SledStore(Arc<OpenStore>);

impl SledStore {
    /// Opens the store in `dir`, creating both if need be. Blocks while it checks every entry.
    pub fn open(dir: &Path) -> Result<SledStore, StoreError> {
        Ok(SledStore(Arc::new(OpenStore::open(dir)?)))
    }

    /// Like [`SledStore::open`], but creates nothing where there is no store.
    pub fn open_existing(dir: &Path) -> Result<SledStore, StoreError> {
        if !DataDirectory::exists(dir).map_err(|error| StoreError::io(dir, error))? {
            return Err(StoreError::Missing { dir: dir.into() });
        }
        SledStore::open(dir)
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
            task.await.map_err(|error| StoreError::io(&self.0.dir, io::Error::from(error)))?
        })
    }
}

impl Store for SledStore {
    fn commit(&self, commit: Commit) -> BoxFuture<'_, Result<(), StoreError>> {
        self.run_blocking(move |store| store.commit(commit))
    }

    fn load(&self, id: EntityId) -> BoxFuture<'_, Result<Option<Record>, StoreError>> {
        self.run_blocking(move |store| store.load(id))
    }

    fn cut(&self) -> Cut {
        Box::new(CutReader::new(self.0.clone()))
    }
}

impl fmt::Debug for SledStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SledStore").field(&self.0.dir).finish()
    }
}

#[cfg(test)]
mod tests {
    use zonecast_protocol::saved::Meta;

    use super::checksum_file::ChecksumFile;
    use super::*;
    use crate::system::lock;

    #[test]
    fn after_one_failed_write_the_store_neither_writes_nor_reads() {
        let dir = tempfile::tempdir().unwrap();
        let store = SledStore::open(dir.path()).unwrap();
        let commit = Commit::new(Meta::new("test", 0, 0));
        store.0.commit(commit.clone()).unwrap();

        lock(&store.0.directory).checksum_file = ChecksumFile::read_only(dir.path());
        assert!(matches!(store.0.commit(commit.clone()), Err(StoreError::Io { .. })));

        lock(&store.0.directory).checksum_file = ChecksumFile::open(dir.path()).unwrap().0;
        assert!(matches!(store.0.commit(commit.clone()), Err(StoreError::Io { .. })));
        assert!(matches!(store.0.load(EntityId(1)), Err(StoreError::Io { .. })));
        assert!(matches!(store.cut().collect::<Vec<_>>()[..], [Err(StoreError::Io { .. })]));
    }
}
