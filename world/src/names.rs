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

#[derive(Debug, Default)]
pub(crate) struct Names(Mutex<Tables>);

#[derive(Debug, Default)]
struct Tables {
    all: BTreeSet<(u64, EntityId)>,
    online: BTreeSet<(u64, EntityId)>,
    answers: Answers,
}

fn with_key(table: &BTreeSet<(u64, EntityId)>, key: u64) -> impl Iterator<Item = EntityId> {
    table.range((key, EntityId(0))..=(key, EntityId(u64::MAX))).map(|&(_, id)| id)
}

impl Names {
    fn tables(&self) -> MutexGuard<'_, Tables> {
        self.0.lock().expect("nothing panics while holding it")
    }

    pub fn note(&self, name: &str, id: EntityId, online: bool) {
        let (key, mut tables) = (name_key(name), self.tables());
        tables.all.insert((key, id));
        match online {
            true => tables.online.insert((key, id)),
            false => tables.online.remove(&(key, id)),
        };
    }

    pub fn forget(&self, name: &str, id: EntityId) {
        let (entry, mut tables) = ((name_key(name), id), self.tables());
        tables.all.remove(&entry);
        tables.online.remove(&entry);
    }

    /// Some who have a name, oldest first, for what a replay does not do again.
    pub fn peek(&self, name: &str, most: usize) -> Vec<EntityId> {
        with_key(&self.tables().all, name_key(name.trim())).take(most).collect()
    }

    pub fn find(&self, name: &str) -> Option<Namesakes> {
        let key = name_key(name.trim());
        let Tables { all, online, answers } = &mut *self.tables();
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
