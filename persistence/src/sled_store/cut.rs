//! Reads a whole world while it changes. sled's iterators are not snapshots, so each commit puts
//! aside the old values of the keys that an open cut has not reached.

use std::collections::{BTreeMap, btree_map};
use std::mem;
use std::sync::{Arc, Mutex};

use zonecast_protocol::saved::Entry;

use super::deltas::DeltaLog;
use super::{Shared, lock};
use crate::StoreError;
use crate::item::{self, Key};

/// What keys held when a cut was taken; `None` for those that did not exist.
type Values = BTreeMap<Key, Option<Vec<u8>>>;

/// How far a cut has got.
pub struct Bookmark {
    next: Key,
    aside: Values,
}

impl Bookmark {
    /// A commit is about to replace `old`.
    pub fn put_aside(&mut self, key: Key, old: &Option<Vec<u8>>) {
        if key >= self.next {
            self.aside.entry(key).or_insert_with(|| old.clone());
        }
    }
}

pub struct Reader {
    store: Arc<Shared>,
    /// `None` once there is no other page. Commits forget a bookmark that is dropped.
    bookmark: Option<Arc<Mutex<Bookmark>>>,
    page: btree_map::IntoIter<Key, Option<Vec<u8>>>,
    deltas: DeltaLog,
}

impl Reader {
    pub fn new(store: Arc<Shared>) -> Reader {
        let bookmark = Arc::new(Mutex::new(Bookmark { next: Key::META, aside: Values::new() }));
        lock(&store.bookmarks).push(Arc::downgrade(&bookmark));
        Reader {
            store,
            bookmark: Some(bookmark),
            page: Default::default(),
            deltas: DeltaLog::default(),
        }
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
            let Some(bookmark) = self.bookmark.take() else { return Ok(None) };
            let (current, aside, more) = self.store.with(|directory| {
                let Bookmark { next, aside } = &mut *lock(&bookmark);
                let current = directory.table.page(next)?;
                let ahead = aside.split_off(next);
                Ok((current, mem::replace(aside, ahead), *next != Key::END))
            })?;
            let mut page: Values = current.into_iter().map(|(key, new)| (key, Some(new))).collect();
            page.extend(aside);
            (self.page, self.bookmark) = (page.into_iter(), more.then_some(bookmark));
        }
    }
}

impl Iterator for Reader {
    type Item = Result<Entry, StoreError>;

    fn next(&mut self) -> Option<Self::Item> {
        let entry = self.read();
        if entry.is_err() {
            (self.page, self.bookmark) = Default::default();
        }
        entry.transpose()
    }
}
