//! The store for one machine. It opens with every commit it acknowledged or not at all, and after
//! its first error it does nothing but repeat that error.

mod cut;
mod deltas;
mod directory;
mod fault;
mod restore;
mod seal;
mod table;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::{fmt, io};

use futures_util::future::BoxFuture;
use zonecast_protocol::saved::{Entry, Record};
use zonecast_protocol::{EntityId, pack};

use self::cut::{Bookmark, Reader};
use self::directory::Directory;
pub use self::directory::Lock;
use self::fault::{Fault, guard};
pub(crate) use self::restore::Restore;
use crate::item::{self, Key};
use crate::{Commit, Cut, Store, StoreError};

/// A world in a data directory, which stays locked until this and all its cuts are dropped.
///
/// Its futures need a tokio runtime, on whose blocking threads they do their work.
pub struct SledStore(Arc<Shared>);

struct Shared {
    dir: PathBuf,
    state: Mutex<State>,
    /// The open cuts. Apart from `state`, so that taking a cut does not wait for the disk.
    bookmarks: Mutex<Vec<Weak<Mutex<Bookmark>>>>,
}

struct State {
    directory: Directory,
    /// After a failed write, sled serves data that it did not save, and a second fsync can succeed
    /// without saving it.
    failure: Option<StoreError>,
}

impl SledStore {
    /// Opens the store in `dir`, creating both if need be. Blocks while it checks every entry.
    pub fn open(dir: &Path) -> Result<SledStore, StoreError> {
        let directory = guard(dir, || Directory::open(dir))?;
        let state = Mutex::new(State { directory, failure: None });
        Ok(SledStore(Arc::new(Shared { dir: dir.into(), state, bookmarks: Mutex::default() })))
    }

    /// Like [`SledStore::open`], but creates nothing where there is no store.
    pub fn open_existing(dir: &Path) -> Result<SledStore, StoreError> {
        guard(dir, || Directory::exists(dir)?.then_some(()).ok_or(Fault::Missing))?;
        SledStore::open(dir)
    }

    fn unblock<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Shared) -> Result<T, StoreError> + Send + 'static,
    ) -> BoxFuture<'_, Result<T, StoreError>> {
        Box::pin(async move {
            let shared = self.0.clone();
            let outcome = tokio::task::spawn_blocking(move || {
                crate::priority::lower_thread_priority();
                work(&shared)
            })
            .await;
            outcome.map_err(|error| StoreError::io(&self.0.dir, io::Error::from(error)))?
        })
    }
}

impl Store for SledStore {
    fn commit(&self, commit: Commit) -> BoxFuture<'_, Result<(), StoreError>> {
        self.unblock(move |shared| shared.commit(commit))
    }

    fn load(&self, id: EntityId) -> BoxFuture<'_, Result<Option<Record>, StoreError>> {
        self.unblock(move |shared| shared.load(id))
    }

    fn cut(&self) -> Cut {
        Box::new(Reader::new(self.0.clone()))
    }
}

impl fmt::Debug for SledStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SledStore").field(&self.0.dir).finish()
    }
}

impl Shared {
    fn commit(&self, commit: Commit) -> Result<(), StoreError> {
        let mut changes = vec![(Key::META, Some(pack::encode(&commit.meta)))];
        for (&id, envelope) in &commit.envelopes {
            changes.push((Key::envelope(id), envelope.as_ref().map(pack::encode)));
        }
        for (&id, record) in &commit.entities {
            changes.push((Key::entity(id), record.as_ref().map(pack::encode)));
        }
        for (&id, account) in &commit.accounts {
            changes.push((Key::account(id), account.as_ref().map(pack::encode)));
        }
        self.with(|directory| {
            changes.extend(directory.deltas.commit(commit.deltas, commit.entities.into_keys()));
            // A cut that is taken after this line sees all of the commit, and those before, none.
            let bookmarks = self.open_bookmarks();
            directory.table.write(changes, |key, old| {
                bookmarks.iter().for_each(|bookmark| lock(bookmark).put_aside(key, old));
            })?;
            directory.sync()
        })
    }

    fn load(&self, id: EntityId) -> Result<Option<Record>, StoreError> {
        let key = Key::entity(id);
        self.with(|directory| {
            let Some(value) = directory.table.get(key)? else { return Ok(None) };
            let Entry::Entity(mut record) = item::decode(key, &value).map_err(Fault::Damaged)?
            else {
                unreachable!("an entry's key decides its type")
            };
            directory.deltas.apply(&mut record);
            Ok(Some(record))
        })
    }

    fn open_bookmarks(&self) -> Vec<Arc<Mutex<Bookmark>>> {
        let mut bookmarks = lock(&self.bookmarks);
        bookmarks.retain(|bookmark| bookmark.strong_count() > 0);
        bookmarks.iter().filter_map(Weak::upgrade).collect()
    }

    /// Gives `work` the directory to itself, unless something has failed before.
    fn with<T>(
        &self,
        work: impl FnOnce(&mut Directory) -> Result<T, Fault>,
    ) -> Result<T, StoreError> {
        let State { directory, failure } = &mut *lock(&self.state);
        match failure {
            Some(error) => Err(error.clone()),
            None => guard(&self.dir, || work(directory))
                .inspect_err(|error| *failure = Some(error.clone())),
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("a panic fails the store before a poisoned lock can be reached")
}

#[cfg(test)]
mod tests {
    use zonecast_protocol::saved::Meta;

    use super::seal::Seal;
    use super::*;

    #[test]
    fn after_one_failed_write_the_store_neither_writes_nor_reads() {
        let dir = tempfile::tempdir().unwrap();
        let store = SledStore::open(dir.path()).unwrap();
        let commit = Commit::new(Meta::new("test", 0, 0));
        store.0.commit(commit.clone()).unwrap();

        lock(&store.0.state).directory.seal = Seal::read_only(dir.path());
        assert!(matches!(store.0.commit(commit.clone()), Err(StoreError::Io { .. })));

        lock(&store.0.state).directory.seal = Seal::open(dir.path()).unwrap().0;
        assert!(matches!(store.0.commit(commit.clone()), Err(StoreError::Io { .. })));
        assert!(matches!(store.0.load(EntityId(1)), Err(StoreError::Io { .. })));
        assert!(matches!(store.cut().collect::<Vec<_>>()[..], [Err(StoreError::Io { .. })]));
    }
}
