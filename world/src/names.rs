//! Finding characters by name. It changes only between ticks, while all zones may read it during one.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard};

use serde::{Deserialize, Serialize};
use zonecast_protocol::{EntityId, name_key};

/// What searches have found on one tick, by the name's key. A replay is told this instead of every name.
pub(crate) type Answers = BTreeMap<u64, Option<Namesakes>>;

/// The characters that have one name.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Namesakes {
    pub oldest: EntityId,
    pub oldest_online: Option<EntityId>,
}

/// A name's key, a character that has it, and whether that is online; `None` if it has been deleted.
pub(crate) type NameChange = (u64, EntityId, Option<bool>);

#[derive(Debug, Default)]
pub(crate) struct Names(Mutex<Tables>);

#[derive(Debug, Default)]
struct Tables {
    all: BTreeSet<(u64, EntityId)>,
    online: BTreeSet<(u64, EntityId)>,
    answers: Answers,
    /// What the other worlds of a cluster have yet to hear, if this is the one that tells them.
    changes: Option<Vec<NameChange>>,
}

impl Tables {
    fn apply(&mut self, change @ (key, id, is_online): NameChange) {
        let sets =
            [(&mut self.all, is_online.is_some()), (&mut self.online, is_online == Some(true))];
        for (set, is_in) in sets {
            _ = if is_in { set.insert((key, id)) } else { set.remove(&(key, id)) };
        }
        self.changes.iter_mut().for_each(|changes| changes.push(change));
    }
}

fn with_key(table: &BTreeSet<(u64, EntityId)>, key: u64) -> impl Iterator<Item = EntityId> {
    table.range((key, EntityId(0))..=(key, EntityId(u64::MAX))).map(|&(_, id)| id)
}

impl Names {
    fn tables(&self) -> MutexGuard<'_, Tables> {
        self.0.lock().expect("nothing panics while holding it")
    }

    pub fn note(&self, name: &str, id: EntityId, online: bool) {
        self.tables().apply((name_key(name), id, Some(online)));
    }

    pub fn forget(&self, name: &str, id: EntityId) {
        self.tables().apply((name_key(name), id, None));
    }

    pub fn apply(&self, changes: Vec<NameChange>) {
        let mut tables = self.tables();
        changes.into_iter().for_each(|change| tables.apply(change));
    }

    pub fn clear(&self) {
        let mut tables = self.tables();
        (tables.all, tables.online, tables.changes) = Default::default();
    }

    pub fn track_changes(&self) {
        self.tables().changes = Some(Vec::new());
    }

    pub fn take_changes(&self) -> Vec<NameChange> {
        self.tables().changes.as_mut().map(std::mem::take).unwrap_or_default()
    }

    /// The changes that lead here from nothing.
    pub fn all(&self) -> Vec<NameChange> {
        let Tables { all, online, .. } = &*self.tables();
        all.iter().map(|entry| (entry.0, entry.1, Some(online.contains(entry)))).collect()
    }

    /// Some who have a name, oldest first, for what a replay does not do again.
    pub fn peek(&self, name: &str, most: usize) -> Vec<EntityId> {
        with_key(&self.tables().all, name_key(name.trim())).take(most).collect()
    }

    pub fn find(&self, name: &str) -> Option<Namesakes> {
        let key = name_key(name.trim());
        let Tables { all, online, answers, .. } = &mut *self.tables();
        *answers.entry(key).or_insert_with(|| {
            let oldest_online = with_key(online, key).next();
            Some(Namesakes { oldest: with_key(all, key).next()?, oldest_online })
        })
    }

    /// Sets the answers for the next tick, and returns those of the last.
    pub fn swap_answers(&self, next: Answers) -> Answers {
        std::mem::replace(&mut self.tables().answers, next)
    }
}
