//! A simulated store. A commit takes time, and one that a crash interrupts may or may not survive.

use std::collections::BTreeMap;

use zonecast::EntityId;
use zonecast_persistence::Commit;
use zonecast_protocol::saved::{Entry, Letter, LetterId, Meta, Record};

#[derive(Clone, Default)]
pub struct Disk {
    pub meta: Option<Meta>,
    pub letters: BTreeMap<LetterId, Letter>,
    pub entities: BTreeMap<EntityId, Record>,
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

    pub fn gold(&self, id: EntityId) -> u32 {
        #[derive(serde::Deserialize)]
        struct Purse {
            #[serde(default)]
            gold: u32,
        }
        self.entities[&id].state.decode::<Purse>().unwrap().gold
    }
}
