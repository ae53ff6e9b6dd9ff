//! The world as of the last commit: sled's table, under the changes that have yet to reach it. No reader waits for
//! a sync.

use std::ops::{ControlFlow, RangeInclusive};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use zonecast_protocol::EntityId;
use zonecast_protocol::index::{IndexKey, IndexQuery};
use zonecast_protocol::saved::{Record, SavedEntry};

use super::deltas::Deltas;
use super::directory::DirectoryLock;
use super::fault::{Fault, guard};
use super::overlay::{Change, Overlay};
use super::seal::Digest;
use super::table::{SledTable, Value};
use crate::StoreError;
use crate::encoding::item::{self, Key};
use crate::system::lock;

/// How far a cut has got.
pub struct CutPosition {
    pub next: Key,
    /// What keys from there on held when it was taken, where sled may differ. `None` is nothing.
    pub values: std::collections::BTreeMap<Key, Option<Value>>,
}

#[derive(Default)]
pub struct Layers {
    pub digest: Digest,
    /// The changes since the last checkpoint began.
    pub newer: Overlay,
    /// Those that a checkpoint is writing.
    pub older: Arc<Overlay>,
    pub cuts: Vec<Weak<Mutex<CutPosition>>>,
}

impl Layers {
    fn change(&self, key: Key) -> Option<&Change> {
        self.newer.changes.get(&key).or_else(|| self.older.changes.get(&key))
    }
}

pub struct View {
    pub dir: PathBuf,
    pub table: SledTable,
    /// Whoever needs both of these takes this one first.
    pub deltas: Mutex<Deltas>,
    pub layers: Mutex<Layers>,
    /// The first error. After a failed sync, a second can succeed without saving anything.
    failure: OnceLock<StoreError>,
    /// Last, so that it is held until the table has closed.
    _lock: DirectoryLock,
}

impl View {
    pub fn new(
        dir: PathBuf,
        table: SledTable,
        deltas: Deltas,
        layers: Layers,
        _lock: DirectoryLock,
    ) -> View {
        View {
            dir,
            table,
            deltas: deltas.into(),
            layers: layers.into(),
            failure: OnceLock::new(),
            _lock,
        }
    }

    /// Runs `work`, unless something has failed before.
    pub fn run<T>(&self, work: impl FnOnce(&View) -> Result<T, Fault>) -> Result<T, StoreError> {
        if let Some(error) = self.failure.get() {
            return Err(error.clone());
        }
        let result =
            guard(&self.dir, || work(self)).inspect_err(|it| _ = self.failure.set(it.clone()));
        // So the next start rebuilds it, even if `work` has written a stamp since another thread found the damage.
        if let Some(StoreError::Damaged { .. }) = self.failure.get() {
            _ = self.table.begin_writing();
        }
        result
    }

    pub fn get(&self, key: Key) -> Result<Option<Value>, Fault> {
        let changed = lock(&self.layers).change(key).map(|it| it.value.clone());
        changed.map_or_else(|| self.table.get(key), Ok)
    }

    fn entry(&self, key: Key) -> Result<Option<SavedEntry>, Fault> {
        self.get(key)?.map(|value| item::decode(key, &value).map_err(Fault::Damaged)).transpose()
    }

    pub fn load(&self, id: EntityId) -> Result<Option<Record>, Fault> {
        let deltas = lock(&self.deltas);
        let Some(SavedEntry::Entity(mut record)) = self.entry(Key::entity(id))? else {
            return Ok(None);
        };
        deltas.apply(&mut record);
        Ok(Some(record))
    }

    pub fn find(&self, query: &IndexQuery) -> Result<Vec<SavedEntry>, Fault> {
        let (mut keys, mut skip) = (Vec::new(), query.skip);
        self.each_page(query.keys.clone(), |page| {
            keys.extend(page.iter().skip(skip).take(query.most - keys.len()));
            skip = skip.saturating_sub(page.len());
            if keys.len() < query.most { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        keys.into_iter().filter_map(|key| self.entry(Key::indexed_at(key)).transpose()).collect()
    }

    pub fn count(&self, keys: RangeInclusive<IndexKey>) -> Result<usize, Fault> {
        let mut count = 0;
        self.each_page(keys, |page| {
            count += page.len();
            ControlFlow::Continue(())
        })?;
        Ok(count)
    }

    /// Gives `take` the index keys in a range, in order, some at a time.
    fn each_page(
        &self,
        keys: RangeInclusive<IndexKey>,
        mut take: impl FnMut(Vec<IndexKey>) -> ControlFlow<()>,
    ) -> Result<(), Fault> {
        let (mut first, last) = keys.into_inner();
        loop {
            // Held while the page is read, or a checkpoint could end in between and leave a key in neither.
            let layers = lock(&self.layers);
            let (mut page, bound) = self.table.index.read(first)?;
            let end = bound.map_or(last, |bound| bound.min(last));
            page.retain(|&key| key <= end && layers.change(Key::indexed_at(key)).is_none());
            let is_current =
                |key: &&IndexKey| !layers.newer.changes.contains_key(&Key::indexed_at(**key));
            page.extend(layers.older.index_keys.range(first..=end).filter(is_current));
            page.extend(layers.newer.index_keys.range(first..=end));
            drop(layers);
            page.sort();
            if take(page).is_break() || end == last {
                return Ok(());
            }
            let (id, carry) = end.id.overflowing_add(1);
            first = IndexKey { term: end.term + u64::from(carry), id, ..end };
        }
    }
}
