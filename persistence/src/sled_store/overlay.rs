//! Changes that the journal has, and sled does not yet.

use std::collections::{BTreeMap, BTreeSet};

use zonecast_protocol::index::IndexKey;

use super::fault::Fault;
use super::table::{KeyChange, Value, index_keys};
use crate::encoding::item::Key;

/// An entry's new value, or with `None`, its removal.
pub struct Change {
    pub value: Option<Value>,
    pub index_keys: Vec<IndexKey>,
}

impl Change {
    /// For an entry that is at hand only as bytes.
    pub fn of((key, value): KeyChange) -> Result<(Key, Change), Fault> {
        let index_keys = value.as_ref().map(|it| index_keys(key, it)).transpose()?;
        Ok((key, Change { value, index_keys: index_keys.unwrap_or_default() }))
    }
}

#[derive(Default)]
pub struct Overlay {
    pub changes: BTreeMap<Key, Change>,
    /// Those of all its changes.
    pub index_keys: BTreeSet<IndexKey>,
}

impl Overlay {
    pub fn insert(&mut self, key: Key, change: Change) {
        let old = self.changes.get(&key).map_or(&[][..], |old| &old.index_keys);
        if old != change.index_keys {
            old.iter().for_each(|it| _ = self.index_keys.remove(it));
            self.index_keys.extend(&change.index_keys);
        }
        self.changes.insert(key, change);
    }

    pub fn values(&self) -> impl Iterator<Item = KeyChange> {
        self.changes.iter().map(|(&key, change)| (key, change.value.clone()))
    }
}
