//! An open data directory, as a [`SledStore`](super::SledStore) and its cuts share it. Everything here blocks.
//!
//! sled's iterators are not snapshots. So that a cut still sees one moment, each commit saves the old values of
//! the keys that an open cut has not yet reached.

use std::collections::{BTreeMap, btree_map};
use std::mem;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use zonecast_protocol::saved::{Record, SavedEntry};
use zonecast_protocol::{EntityId, pack};

use super::deltas::DeltaLog;
use super::directory::DataDirectory;
use super::fault::{Fault, guard};
use super::table::SledTable;
use crate::encoding::item::{self, Key};
use crate::system::lock;
use crate::{Commit, StoreError};

/// What keys held when a cut was taken; `None` for those that did not exist.
type Values = BTreeMap<Key, Option<Vec<u8>>>;

/// How far a cut has got.
struct CutPosition {
    next: Key,
    old_values: Values,
}

impl CutPosition {
    /// A commit is about to replace what a key holds.
    fn save_old_value(&mut self, key: Key, table: &SledTable) -> Result<(), Fault> {
        if key >= self.next
            && let btree_map::Entry::Vacant(entry) = self.old_values.entry(key)
        {
            entry.insert(table.get(key)?);
        }
        Ok(())
    }
}

pub struct OpenStore {
    pub dir: PathBuf,
    pub directory: Mutex<DataDirectory>,
    /// The first error. After a failed write, sled serves data that it did not save, and a second fsync can
    /// succeed without saving it.
    failure: OnceLock<StoreError>,
    /// The open cuts. Apart from `directory`, so that taking a cut does not wait for the disk.
    cuts: Mutex<Vec<Weak<Mutex<CutPosition>>>>,
}

impl OpenStore {
    pub fn open(dir: &Path) -> Result<OpenStore, StoreError> {
        let directory = Mutex::new(guard(dir, || DataDirectory::open(dir))?);
        Ok(OpenStore {
            dir: dir.into(),
            directory,
            failure: OnceLock::new(),
            cuts: Mutex::default(),
        })
    }

    pub fn commit(&self, commit: Commit) -> Result<(), StoreError> {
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
        self.with_directory(|directory| {
            changes.extend(directory.deltas.commit(commit.deltas, commit.entities.into_keys()));
            // A cut that is taken after this line sees all of the commit, and those before, none.
            for position in self.open_cuts() {
                let mut position = lock(&position);
                changes
                    .iter()
                    .try_for_each(|(key, _)| position.save_old_value(*key, &directory.table))?;
            }
            directory.table.write(changes)?;
            directory.sync()
        })
    }

    pub fn load(&self, id: EntityId) -> Result<Option<Record>, StoreError> {
        let key = Key::entity(id);
        self.with_directory(|directory| {
            let Some(value) = directory.table.get(key)? else { return Ok(None) };
            let SavedEntry::Entity(mut record) =
                item::decode(key, &value).map_err(Fault::Damaged)?
            else {
                unreachable!("an entry's key decides its type")
            };
            directory.deltas.apply(&mut record);
            Ok(Some(record))
        })
    }

    fn open_cuts(&self) -> Vec<Arc<Mutex<CutPosition>>> {
        let mut cuts = lock(&self.cuts);
        cuts.retain(|position| position.strong_count() > 0);
        cuts.iter().filter_map(Weak::upgrade).collect()
    }

    /// Gives `work` the directory to itself, unless something has failed before.
    fn with_directory<T>(
        &self,
        work: impl FnOnce(&mut DataDirectory) -> Result<T, Fault>,
    ) -> Result<T, StoreError> {
        let mut directory = lock(&self.directory);
        if let Some(error) = self.failure.get() {
            return Err(error.clone());
        }
        guard(&self.dir, || work(&mut directory))
            .inspect_err(|error| _ = self.failure.set(error.clone()))
    }
}

/// Reads a whole world as of one moment, page by page, while commits go on.
pub struct CutReader {
    store: Arc<OpenStore>,
    /// `None` once there is no other page. Commits forget a position that is dropped.
    position: Option<Arc<Mutex<CutPosition>>>,
    page: btree_map::IntoIter<Key, Option<Vec<u8>>>,
    deltas: DeltaLog,
}

impl CutReader {
    pub fn new(store: Arc<OpenStore>) -> CutReader {
        let position =
            Arc::new(Mutex::new(CutPosition { next: Key::META, old_values: Values::new() }));
        lock(&store.cuts).push(Arc::downgrade(&position));
        let (page, deltas) = Default::default();
        CutReader { store, position: Some(position), page, deltas }
    }

    fn read(&mut self) -> Result<Option<SavedEntry>, StoreError> {
        loop {
            let damaged = |cause| StoreError::Damaged { dir: self.store.dir.clone(), cause };
            while let Some((key, value)) = self.page.find_map(|(key, value)| Some((key, value?))) {
                if key.holds_deltas() {
                    self.deltas.read(&value).map_err(damaged)?;
                    continue;
                }
                let mut entry = item::decode(key, &value).map_err(damaged)?;
                if let SavedEntry::Entity(record) = &mut entry {
                    self.deltas.apply(record);
                }
                return Ok(Some(entry));
            }
            let Some(position) = self.position.take() else { return Ok(None) };
            let (current, old_values, more) = self.store.with_directory(|directory| {
                let CutPosition { next, old_values } = &mut *lock(&position);
                let current = directory.table.page(next)?;
                let ahead = old_values.split_off(next);
                Ok((current, mem::replace(old_values, ahead), *next != Key::END))
            })?;
            let mut page: Values = current.into_iter().map(|(key, new)| (key, Some(new))).collect();
            page.extend(old_values);
            (self.page, self.position) = (page.into_iter(), more.then_some(position));
        }
    }
}

impl Iterator for CutReader {
    type Item = Result<SavedEntry, StoreError>;

    fn next(&mut self) -> Option<Self::Item> {
        let entry = self.read();
        if entry.is_err() {
            (self.page, self.position) = Default::default();
        }
        entry.transpose()
    }
}
