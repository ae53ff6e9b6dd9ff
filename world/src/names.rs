//! Finding characters by name. It changes only between ticks, while all zones may read it during one.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard};

use rustc_hash::FxHashMap;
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
    oldest: FxHashMap<u64, EntityId>,
    online: BTreeSet<(u64, EntityId)>,
    answers: Answers,
}

impl Names {
    fn tables(&self) -> MutexGuard<'_, Tables> {
        self.0.lock().expect("nothing panics while holding it")
    }

    /// Characters are noted in order of id the first time.
    pub fn note(&self, name: &str, id: EntityId, online: bool) {
        let (key, mut tables) = (name_key(name), self.tables());
        tables.oldest.entry(key).or_insert(id);
        match online {
            true => tables.online.insert((key, id)),
            false => tables.online.remove(&(key, id)),
        };
    }

    pub fn find(&self, name: &str) -> Option<Namesakes> {
        let key = name_key(name.trim());
        let Tables { oldest, online, answers } = &mut *self.tables();
        *answers.entry(key).or_insert_with(|| {
            let here = online.range((key, EntityId(0))..=(key, EntityId(u64::MAX))).next();
            Some(Namesakes { oldest: *oldest.get(&key)?, oldest_online: here.map(|&(_, id)| id) })
        })
    }

    /// Sets the answers for the next tick, and returns those of the last.
    pub fn swap_answers(&self, next: Answers) -> Answers {
        std::mem::replace(&mut self.tables().answers, next)
    }
}
