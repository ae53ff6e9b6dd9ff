//! An open data directory, as a [`SledStore`](super::SledStore) and its cuts share it. Everything here blocks.
//!
//! sled's iterators are not snapshots. So that a cut still sees one moment, each commit saves the old values of
//! the keys that an open cut has not yet reached.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};

use zonecast_protocol::saved::{Entry, Record};
use zonecast_protocol::{EntityId, pack};

use super::directory::Directory;
use super::fault::{Fault, guard};
use crate::encoding::item::{self, Key};
use crate::system::lock;
use crate::{Commit, StoreError};

/// What keys held when a cut was taken; `None` for those that did not exist.
pub type Values = BTreeMap<Key, Option<Vec<u8>>>;

/// How far a cut has got.
pub struct CutPosition {
    pub next: Key,
    pub old_values: Values,
}

impl CutPosition {
    /// A commit is about to replace `old`.
    fn save_old_value(&mut self, key: Key, old: &Option<Vec<u8>>) {
        if key >= self.next {
            self.old_values.entry(key).or_insert_with(|| old.clone());
        }
    }
}

pub struct OpenStore {
    pub dir: PathBuf,
    pub state: Mutex<State>,
    /// The open cuts. Apart from `state`, so that taking a cut does not wait for the disk.
    pub cuts: Mutex<Vec<Weak<Mutex<CutPosition>>>>,
}

pub struct State {
    pub directory: Directory,
    /// After a failed write, sled serves data that it did not save, and a second fsync can succeed
    /// without saving it.
    failure: Option<StoreError>,
}

impl OpenStore {
    pub fn open(dir: &Path) -> Result<OpenStore, StoreError> {
        let directory = guard(dir, || Directory::open(dir))?;
        let state = Mutex::new(State { directory, failure: None });
        Ok(OpenStore { dir: dir.into(), state, cuts: Mutex::default() })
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
            let cuts = self.open_cuts();
            directory.table.write(changes, |key, old| {
                cuts.iter().for_each(|position| lock(position).save_old_value(key, old));
            })?;
            directory.sync()
        })
    }

    pub fn load(&self, id: EntityId) -> Result<Option<Record>, StoreError> {
        let key = Key::entity(id);
        self.with_directory(|directory| {
            let Some(value) = directory.table.get(key)? else { return Ok(None) };
            let Entry::Entity(mut record) = item::decode(key, &value).map_err(Fault::Damaged)?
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
    pub fn with_directory<T>(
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
