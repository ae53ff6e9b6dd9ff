//! Finding characters by name, and telling whether a name is taken.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Mutex, MutexGuard};

use serde::{Deserialize, Serialize};
use zonecast_protocol::{EntityId, name_key};
use zonecast_text::name::{fold, skeletons};

/// The most characters that one search finds.
const MAX_FOUND: usize = 4;

/// What searches have found on one tick, by the name's key and the id that was asked for. A replay is told
/// this instead of every name.
pub(crate) type NameSearches = BTreeMap<(u64, Option<EntityId>), Vec<Found>>;

/// A name's key, a character that has it, and whether that is online; `None` if it has been deleted.
pub(crate) type NameChange = (u64, EntityId, Option<bool>);

/// How many names in use have each skeleton. Strangers choose them, so they get the keyed hash.
#[derive(Debug, Default)]
pub(crate) struct TakenNames(HashMap<u64, u32>);

impl TakenNames {
    pub fn add(&mut self, name: &str) {
        skeletons(name).for_each(|skeleton| *self.0.entry(skeleton).or_default() += 1);
    }

    pub fn remove(&mut self, name: &str) {
        for skeleton in skeletons(name) {
            match self.0.entry(skeleton) {
                Entry::Occupied(mut count) if *count.get() > 1 => *count.get_mut() -= 1,
                Entry::Occupied(count) => _ = count.remove(),
                Entry::Vacant(_) => {}
            }
        }
    }

    /// Whether this name is in use, or one that looks like it.
    pub fn contains(&self, name: &str) -> bool {
        skeletons(name).any(|skeleton| self.0.contains_key(&skeleton))
    }
}

/// It changes only between ticks, while all zones may read it during one.
#[derive(Debug, Default)]
pub(crate) struct NameIndex(Mutex<NameTables>);

#[derive(Debug, Default)]
struct NameTables {
    all: BTreeSet<(u64, EntityId)>,
    online: BTreeSet<(u64, EntityId)>,
    searches: NameSearches,
    /// What the other worlds of a cluster have yet to be sent, if this is the one that tells them.
    changes: Option<Vec<NameChange>>,
}

impl NameTables {
    fn apply(&mut self, change @ (key, id, is_online): NameChange) {
        let sets =
            [(&mut self.all, is_online.is_some()), (&mut self.online, is_online == Some(true))];
        for (set, is_in) in sets {
            _ = if is_in { set.insert((key, id)) } else { set.remove(&(key, id)) };
        }
        self.changes.iter_mut().for_each(|changes| changes.push(change));
    }
}

fn key_of(name: &str) -> u64 {
    name_key(&fold(name))
}

impl NameIndex {
    fn tables(&self) -> MutexGuard<'_, NameTables> {
        self.0.lock().expect("nothing panics while holding it")
    }

    pub fn insert(&self, name: &str, id: EntityId, online: bool) {
        self.tables().apply((key_of(name), id, Some(online)));
    }

    pub fn remove(&self, name: &str, id: EntityId) {
        self.tables().apply((key_of(name), id, None));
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
        let NameTables { all, online, .. } = &*self.tables();
        all.iter().map(|entry| (entry.0, entry.1, Some(online.contains(entry)))).collect()
    }

    /// Some who have a name, oldest first, for what a replay does not do again.
    pub fn peek(&self, name: &str, most: usize) -> Vec<EntityId> {
        let key = key_of(name);
        let all = (key, EntityId(0))..=(key, EntityId(u64::MAX));
        self.tables().all.range(all).map(|&(_, id)| id).take(most).collect()
    }

    /// The oldest few characters of this name. `Ada#12` is entity 12 alone, if that is called Ada.
    pub fn find(&self, name: &str) -> Vec<Found> {
        let with_id = name.trim().rsplit_once('#').and_then(|(name, id)| {
            Some(self.search(key_of(name), Some(EntityId(id.parse().ok()?))))
        });
        with_id.filter(|found| !found.is_empty()).unwrap_or_else(|| self.search(key_of(name), None))
    }

    fn search(&self, key: u64, id: Option<EntityId>) -> Vec<Found> {
        let NameTables { all, online, searches, .. } = &mut *self.tables();
        let (first, last) = id.map_or((EntityId(0), EntityId(u64::MAX)), |id| (id, id));
        let found = all.range((key, first)..=(key, last)).take(MAX_FOUND);
        let found = found.map(|entry| Found { id: entry.1, online: online.contains(entry) });
        searches.entry((key, id)).or_insert_with(|| found.collect()).clone()
    }

    /// Sets the answers for the next tick, and returns those of the last.
    pub fn swap_searches(&self, next: NameSearches) -> NameSearches {
        std::mem::replace(&mut self.tables().searches, next)
    }
}

/// A character, as a search by name found it.
///
/// ```
/// # use zonecast::*;
/// # fn invite(name: &str, ctx: &mut Context<Mail>) -> Outcome {
/// match ctx.find_character(name).ok_or("nobody has that name")? {
///     Found { id, online: true, .. } => ctx.signal(id, Mail::Invite),
///     _ => return refuse(format!("{name} is offline")),
/// }
/// # Ok(()) }
/// # #[zonecast::data] enum Mail { Invite }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Found {
    /// Who it is. Mail to it waits if it is offline.
    pub id: EntityId,
    /// Whether it is in the world.
    pub online: bool,
}
