//! Reads a world as of one moment, page by page, while commits go on.
//!
//! sled's iterators are not snapshots. So a cut starts with a copy of the changes that sled lacks, and each checkpoint
//! gives it the old values of the keys that it has yet to reach.

use std::collections::{BTreeMap, btree_map};
use std::sync::{Arc, Mutex};
use std::{iter, mem};

use zonecast_protocol::index::Index;
use zonecast_protocol::saved::SavedEntry;

use super::deltas::Deltas;
use super::fault::Fault;
use super::seal::Digest;
use super::table::Value;
use super::view::{CutPosition, View};
use crate::encoding::item::{self, Key};
use crate::store::SAMPLED_CHARACTERS;
use crate::system::lock;
use crate::{Cut, StoreError};

/// It fails at its end if what it has read is not what was committed.
pub struct CutReader {
    view: Arc<View>,
    /// `None` once there is no other page. Checkpoints forget a position that is dropped.
    position: Option<Arc<Mutex<CutPosition>>>,
    page: btree_map::IntoIter<Key, Option<Value>>,
    deltas: Deltas,
    expected: Digest,
    found: Digest,
}

impl CutReader {
    pub fn new(view: Arc<View>) -> CutReader {
        let (deltas, mut layers) = (lock(&view.deltas), lock(&view.layers));
        let values = layers.older.values().chain(layers.newer.values()).collect();
        let position = Arc::new(Mutex::new(CutPosition { next: Key::META, values }));
        layers.cuts.retain(|it| it.strong_count() > 0);
        layers.cuts.push(Arc::downgrade(&position));
        let (page, found) = Default::default();
        let (view, deltas, expected) = (view.clone(), deltas.clone(), layers.digest);
        CutReader { view, position: Some(position), page, deltas, expected, found }
    }

    fn read(&mut self) -> Result<Option<SavedEntry>, StoreError> {
        loop {
            if let Some((key, value)) = self.page.find_map(|(key, value)| Some((key, value?))) {
                let mut entry =
                    self.view.run(|_| item::decode(key, &value).map_err(Fault::Damaged))?;
                if let SavedEntry::Entity(record) = &mut entry {
                    self.deltas.apply(record);
                }
                return Ok(Some(entry));
            }
            let Some(position) = self.position.take() else { return Ok(None) };
            let (page, has_more) = self.view.run(|view| {
                let CutPosition { next, values } = &mut *lock(&position);
                let mut page = BTreeMap::from_iter(
                    view.table.page(next)?.into_iter().map(|(key, it)| (key, Some(it.into()))),
                );
                let ahead = values.split_off(next);
                page.extend(mem::replace(values, ahead));
                page.iter()
                    .for_each(|(key, value)| value.iter().for_each(|it| self.found.add(*key, it)));
                if *next == Key::END {
                    self.expected.check(self.found)?;
                }
                Ok((page, *next != Key::END))
            })?;
            (self.page, self.position) = (page.into_iter(), has_more.then_some(position));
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

/// See [`Store::cut_for_start`](crate::Store::cut_for_start). Nothing may be committed meanwhile.
pub fn for_start(view: Arc<View>) -> Cut {
    const AT_ONCE: usize = 1_000;
    let is_early =
        |it: &Result<_, _>| !matches!(it, Ok(SavedEntry::Entity(_) | SavedEntry::Account(..)));
    let mut early = CutReader::new(view.clone()).take_while(is_early).peekable();
    // Keys are hashes, so the first of them are a fair sample.
    let mut queries =
        vec![Index::SANCTIONED.first(usize::MAX), Index::KEY.first(SAMPLED_CHARACTERS)];
    if let Some(Ok(SavedEntry::Meta(meta))) = early.peek() {
        queries.extend(meta.instances.iter().map(|it| Index::INSTANCE.with_term(it.1, usize::MAX)));
    }
    let residents = |from| Index::RESIDENT.between((0, from)..=(0, u64::MAX), AT_ONCE);
    queries.push(residents(0));
    let pages = iter::from_fn(move || {
        let query = queries.pop()?;
        let mut page = match view.run(|view| view.find(&query)) {
            Ok(page) => page,
            Err(error) => {
                queries.clear();
                return Some(vec![Err(error)]);
            }
        };
        let deltas = lock(&view.deltas);
        for entry in &mut page {
            if let SavedEntry::Entity(record) = entry {
                deltas.apply(record);
            }
        }
        if let (Some(SavedEntry::Entity(last)), Index::RESIDENT) =
            (page.get(AT_ONCE - 1), query.keys.start().index)
        {
            queries.extend(last.id.0.checked_add(1).map(residents));
        }
        Some(page.into_iter().map(Ok).collect())
    });
    Box::new(early.chain(pages.flatten()))
}
