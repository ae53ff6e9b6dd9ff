//! Finding characters by name, and telling whether a name is taken.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard};

use serde::{Deserialize, Serialize};
use zonecast_protocol::EntityId;
use zonecast_protocol::index::{Index, name_term};
use zonecast_protocol::saved::SavedEntry;
use zonecast_text::name::skeletons;

use super::lookups::Lookups;

/// The most characters that one search finds.
const MAX_FOUND: usize = 4;

/// What searches have found on one tick, by the name's term and the id that was asked for. A replay is told
/// this instead of every name.
pub(crate) type NameSearches = BTreeMap<(u64, Option<EntityId>), Vec<Found>>;

/// A name's term, a character that has it, and how that stands; `None` once the store says all that there is.
pub(crate) type NameChange = (u64, EntityId, Option<NameState>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum NameState {
    Online,
    Offline,
    Deleted,
}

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
pub(crate) struct NameIndex {
    saved: Arc<Lookups>,
    tables: Mutex<NameTables>,
}

#[derive(Debug, Default)]
struct NameTables {
    /// Those of whom the store knows less.
    recent: BTreeMap<(u64, EntityId), NameState>,
    searches: NameSearches,
    /// What the other worlds of a cluster have yet to be sent, if this is the one that tells them.
    changes: Option<Vec<NameChange>>,
    /// In a cluster, the epoch of the global shard's lease that `recent` is of.
    epoch: u64,
}

impl NameIndex {
    pub fn new(saved: Arc<Lookups>) -> NameIndex {
        NameIndex { saved, tables: Mutex::default() }
    }

    fn tables(&self) -> MutexGuard<'_, NameTables> {
        self.tables.lock().expect("nothing panics while holding it")
    }

    pub fn apply(&self, changes: impl IntoIterator<Item = NameChange>) {
        let NameTables { recent, changes: unsent, .. } = &mut *self.tables();
        for change @ (term, id, state) in changes {
            match state {
                Some(state) => recent.insert((term, id), state),
                None => recent.remove(&(term, id)),
            };
            unsent.iter_mut().for_each(|unsent| unsent.push(change));
        }
    }

    pub fn clear(&self) {
        let mut tables = self.tables();
        (tables.recent, tables.changes) = Default::default();
    }

    /// Applies what the global shard's owner has sent, unless a later owner has been heard.
    pub fn follow(&self, epoch: u64, is_whole: bool, changes: Vec<NameChange>) {
        if epoch < self.tables().epoch {
            return;
        }
        if is_whole {
            self.clear();
            self.tables().epoch = epoch;
        }
        self.apply(changes);
    }

    /// Makes this the one that tells the others.
    pub fn track_changes(&self, epoch: u64) {
        let mut tables = self.tables();
        (tables.changes, tables.epoch) = (Some(Vec::new()), epoch);
    }

    pub fn take_changes(&self) -> Vec<NameChange> {
        self.tables().changes.as_mut().map(std::mem::take).unwrap_or_default()
    }

    /// The changes that lead here from nothing.
    pub fn all(&self) -> Vec<NameChange> {
        self.tables().recent.iter().map(|(&(term, id), &state)| (term, id, Some(state))).collect()
    }

    /// Some who have a name, oldest first, for what a replay does not do again.
    pub fn peek(&self, name: &str, most: usize) -> Vec<EntityId> {
        self.look_up(name_term(name), None, most).into_iter().map(|it| it.id).collect()
    }

    /// The oldest few characters of this name. `Ada#12` is entity 12 alone, if that is called Ada.
    pub fn find(&self, name: &str) -> Vec<Found> {
        let with_id = name.trim().rsplit_once('#').and_then(|(name, id)| {
            Some(self.search(name_term(name), Some(EntityId(id.parse().ok()?))))
        });
        with_id
            .filter(|found| !found.is_empty())
            .unwrap_or_else(|| self.search(name_term(name), None))
    }

    fn search(&self, term: u64, id: Option<EntityId>) -> Vec<Found> {
        let known = self.tables().searches.get(&(term, id)).cloned();
        known.unwrap_or_else(|| {
            let found = self.look_up(term, id, MAX_FOUND);
            self.tables().searches.entry((term, id)).or_insert(found).clone()
        })
    }

    fn look_up(&self, term: u64, id: Option<EntityId>, most: usize) -> Vec<Found> {
        let (first, last) = id.map_or((EntityId(0), EntityId(u64::MAX)), |id| (id, id));
        let (mut states, mut left) = (BTreeMap::new(), most);
        for (&(_, id), &state) in self.tables().recent.range((term, first)..=(term, last)) {
            states.insert(id, state);
            left -= usize::from(state != NameState::Deleted);
            if left == 0 {
                break;
            }
        }
        let query = Index::NAME.between((term, first.0)..=(term, last.0), most + states.len());
        for entry in self.saved.find(&[query]).into_iter().flatten() {
            if let SavedEntry::Entity(record) = entry {
                states.entry(record.id).or_insert(NameState::Offline);
            }
        }
        let kept = states.into_iter().filter(|(_, state)| *state != NameState::Deleted);
        kept.map(|(id, state)| Found { id, online: state == NameState::Online })
            .take(most)
            .collect()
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
