//! A simulated store. A commit takes time, and one that a crash interrupts may or may not survive.

use std::collections::{BTreeMap, BTreeSet};

use zonecast::EntityId;
use zonecast_persistence::Commit;
use zonecast_protocol::saved::{Entry, Letter, LetterId, Meta, Record};

use crate::game::Receipt;

#[derive(Clone, Default)]
pub struct Disk {
    pub meta: Option<Meta>,
    pub letters: BTreeMap<LetterId, Letter>,
    pub entities: BTreeMap<EntityId, Record>,
}

#[derive(Debug, Default, serde::Deserialize)]
#[serde(default)]
pub struct Purse {
    pub gold: u32,
    pub items: BTreeSet<u64>,
    pub receipts: Vec<Receipt>,
}

fn update<K: Ord, V>(table: &mut BTreeMap<K, V>, changes: BTreeMap<K, Option<V>>) {
    for (key, value) in changes {
        match value {
            Some(value) => table.insert(key, value),
            None => table.remove(&key),
        };
    }
}

impl Disk {
    pub fn apply(&mut self, commit: Commit) {
        self.meta = Some(commit.meta);
        update(&mut self.letters, commit.letters);
        update(&mut self.entities, commit.entities);
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry> {
        let letters = self.letters.iter().map(|(&id, letter)| Entry::Letter(id, letter.clone()));
        let entities = self.entities.values().cloned().map(Entry::Entity);
        self.meta.clone().map(Entry::Meta).into_iter().chain(letters).chain(entities)
    }

    pub fn purse(&self, id: EntityId) -> Purse {
        self.entities[&id].state.decode().unwrap()
    }

    pub fn gold(&self, id: EntityId) -> u32 {
        self.purse(id).gold
    }

    pub fn owners_of(&self, item: u64) -> Vec<EntityId> {
        self.entities.keys().copied().filter(|&id| self.purse(id).items.contains(&item)).collect()
    }
}
