//! Reads a whole world as of one moment, page by page, while commits go on.

use std::collections::btree_map;
use std::mem;
use std::sync::{Arc, Mutex};

use zonecast_protocol::saved::Entry;

use super::deltas::DeltaLog;
use super::open_store::{CutPosition, OpenStore, Values};
use crate::StoreError;
use crate::encoding::item::{self, Key};
use crate::system::lock;

pub struct Reader {
    store: Arc<OpenStore>,
    /// `None` once there is no other page. Commits forget a position that is dropped.
    position: Option<Arc<Mutex<CutPosition>>>,
    page: btree_map::IntoIter<Key, Option<Vec<u8>>>,
    deltas: DeltaLog,
}

impl Reader {
    pub fn new(store: Arc<OpenStore>) -> Reader {
        let position =
            Arc::new(Mutex::new(CutPosition { next: Key::META, old_values: Values::new() }));
        lock(&store.cuts).push(Arc::downgrade(&position));
        let (page, deltas) = Default::default();
        Reader { store, position: Some(position), page, deltas }
    }

    fn read(&mut self) -> Result<Option<Entry>, StoreError> {
        loop {
            let damaged = |cause| StoreError::Damaged { dir: self.store.dir.clone(), cause };
            while let Some((key, value)) = self.page.find_map(|(key, value)| Some((key, value?))) {
                if key.holds_deltas() {
                    self.deltas.read(&value).map_err(damaged)?;
                    continue;
                }
                let mut entry = item::decode(key, &value).map_err(damaged)?;
                if let Entry::Entity(record) = &mut entry {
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

impl Iterator for Reader {
    type Item = Result<Entry, StoreError>;

    fn next(&mut self) -> Option<Self::Item> {
        let entry = self.read();
        if entry.is_err() {
            (self.page, self.position) = Default::default();
        }
        entry.transpose()
    }
}
