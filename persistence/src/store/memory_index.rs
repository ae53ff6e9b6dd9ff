//! The indexes of a saved world that is held in memory.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::sync::Mutex;

use zonecast_protocol::index::{IndexKey, IndexQuery, SavedIndex, Unreadable};
use zonecast_protocol::saved::SavedEntry;

use crate::encoding::item::Key;
use crate::system::lock;
use crate::{Commit, Image};

/// The characters and accounts of an [`Image`]. Give it every commit that the image gets.
#[derive(Debug, Default)]
pub struct MemoryIndex(Mutex<Tables>);

#[derive(Debug, Default)]
struct Tables {
    entries: BTreeMap<Key, (SavedEntry, Vec<IndexKey>)>,
    keys: BTreeSet<IndexKey>,
}

impl Tables {
    fn set(&mut self, key: Key, entry: Option<SavedEntry>) {
        for old in self.entries.remove(&key).into_iter().flat_map(|(_, keys)| keys) {
            self.keys.remove(&old);
        }
        if let Some(entry) = entry {
            let keys = IndexKey::of(&entry);
            self.keys.extend(&keys);
            self.entries.insert(key, (entry, keys));
        }
    }
}

impl MemoryIndex {
    /// That of a world as it is now.
    pub fn of(image: &Image) -> MemoryIndex {
        let entities = image.entities.iter().map(|(&id, it)| (id, Some(it.clone()))).collect();
        let accounts = image.accounts.iter().map(|(&id, it)| (id, Some(it.clone()))).collect();
        let index = MemoryIndex::default();
        index.apply(&Commit { entities, accounts, ..Commit::new(Default::default()) });
        index
    }

    /// Takes in a commit.
    pub fn apply(&self, commit: &Commit) {
        let mut tables = lock(&self.0);
        for (&id, record) in &commit.entities {
            let character = record.as_ref().filter(|it| it.character.is_some());
            tables.set(Key::entity(id), character.cloned().map(SavedEntry::Entity));
        }
        for (&id, account) in &commit.accounts {
            tables.set(Key::account(id), account.clone().map(|it| SavedEntry::Account(id, it)));
        }
    }
}

impl SavedIndex for MemoryIndex {
    fn find(&self, queries: &[IndexQuery]) -> Result<Vec<Vec<SavedEntry>>, Unreadable> {
        let Tables { entries, keys } = &*lock(&self.0);
        let answer = |query: &IndexQuery| {
            let found = keys.range(query.keys.clone()).skip(query.skip).take(query.most);
            found.map(|&key| entries[&Key::indexed_at(key)].0.clone()).collect()
        };
        Ok(queries.iter().map(answer).collect())
    }

    fn count(&self, keys: RangeInclusive<IndexKey>) -> Result<usize, Unreadable> {
        Ok(lock(&self.0).keys.range(keys).count())
    }
}
