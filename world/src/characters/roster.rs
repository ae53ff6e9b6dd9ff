//! The entities that exist without being in a zone: characters, and those of maps that are not running.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use zonecast_protocol::account::TokenHash;
use zonecast_protocol::index::{Index, key_term, name_term};
use zonecast_protocol::saved::{SavedCharacter, SavedEntry};
use zonecast_protocol::{EntityId, Tick};
use zonecast_text::name::skeletons;

use super::lookups::Lookups;
use super::names::{NameIndex, NameState, TakenNames};

/// The most ids that are remembered not to be characters'.
const MAX_STRANGERS: usize = 16_384;

/// An entity that exists outside the zones, with its token if it is a character.
pub(crate) type RosterEntry = (EntityId, Option<TokenHash>);

/// A character that is online, or has changed since the last commit.
#[derive(Debug)]
struct Recent {
    key: TokenHash,
    name: Arc<str>,
    state: NameState,
}

#[derive(Debug, Default)]
pub(crate) struct CharacterRoster {
    pub saved: Arc<Lookups>,
    pub names: Arc<NameIndex>,
    /// In a cluster, whether another world has the characters who are offline.
    is_elsewhere: bool,
    recent: FxHashMap<EntityId, Recent>,
    /// Of those, the ones that have not been deleted. No client can choose a key, so the fast hasher is safe.
    by_key: FxHashMap<TokenHash, EntityId>,
    taken: TakenNames,
    /// When each of those that are not online left or was deleted.
    left: FxHashMap<EntityId, Tick>,
    /// Those that the store does not list as characters.
    others: FxHashSet<EntityId>,
    /// Mail keeps coming for entities that have gone, or are in other worlds.
    strangers: FxHashSet<EntityId>,
    /// What lookups have found on this tick. A replay is told this, and needs no store.
    found: Vec<RosterEntry>,
    /// In a replay, what the recorded tick found.
    expected: Vec<RosterEntry>,
}

impl CharacterRoster {
    pub fn new(saved: Arc<Lookups>) -> CharacterRoster {
        CharacterRoster {
            names: NameIndex::new(saved.clone()).into(),
            saved,
            ..CharacterRoster::default()
        }
    }

    /// Notes a character that is in a zone, or on its way to one.
    pub fn set_online(&mut self, id: EntityId, key: TokenHash, name: Arc<str>) {
        self.forget(id);
        self.names.apply([(name_term(&name), id, Some(NameState::Online))]);
        self.taken.add(&name);
        self.by_key.insert(key, id);
        self.strangers.remove(&id);
        self.recent.insert(id, Recent { key, name, state: NameState::Online });
    }

    /// Returns false if it has been deleted.
    pub fn set_offline(&mut self, id: EntityId, now: Tick) -> bool {
        let Some(recent) = self.recent.get_mut(&id).filter(|it| it.state == NameState::Online)
        else {
            return self.name_of(id).is_some();
        };
        recent.state = NameState::Offline;
        self.names.apply([(name_term(&recent.name), id, Some(recent.state))]);
        self.left.insert(id, now);
        true
    }

    /// Frees a character's key and name.
    pub fn delete(&mut self, key: &TokenHash, now: Tick) {
        let Some((id, name)) = self.character_of(key).and(self.peek(key)) else { return };
        self.forget(id);
        self.names.apply([(name_term(&name), id, Some(NameState::Deleted))]);
        self.recent.insert(id, Recent { key: *key, name, state: NameState::Deleted });
        self.left.insert(id, now);
    }

    fn forget(&mut self, id: EntityId) -> Option<Recent> {
        self.left.remove(&id);
        let recent = self.recent.remove(&id)?;
        if recent.state != NameState::Deleted {
            self.by_key.remove(&recent.key);
            self.taken.remove(&recent.name);
        }
        Some(recent)
    }

    /// Forgets those whom the store now has right. In a cluster, another world may have yet to delete one.
    pub fn on_durable(&mut self, durable: Tick) {
        let is_deleted = |id: &EntityId| self.recent[id].state == NameState::Deleted;
        let mut due =
            Vec::from_iter(self.left.iter().filter(|it| *it.1 <= durable).map(|it| *it.0));
        self.saved
            .prefetch(due.iter().filter(|id| is_deleted(id)).map(|id| (Index::CHARACTER, id.0)));
        due.retain(|id| !is_deleted(id) || self.saved.get(Index::CHARACTER, id.0).is_empty());
        for id in due {
            let forgotten = self.forget(id).map(|it| (name_term(&it.name), id, None));
            self.names.apply(forgotten);
        }
    }

    /// Notes an entity that stays saved.
    pub fn add_other(&mut self, id: EntityId) {
        self.others.insert(id);
    }

    pub fn remove_other(&mut self, id: EntityId) {
        self.others.remove(&id);
    }

    /// Forgets everyone, but not what has been looked up. A world of a cluster does so when the global shard comes or goes.
    pub fn reset(&mut self, has_global_shard: bool) {
        (self.recent, self.by_key, self.taken, self.left, self.others, self.strangers) =
            Default::default();
        self.is_elsewhere = !has_global_shard;
        for (id, key) in self.expected.clone() {
            match key {
                Some(key) => self.set_online(id, key, "".into()),
                None => self.add_other(id),
            }
        }
    }

    /// The first saved character that has a term and is wanted, among those that are not in memory.
    fn find_saved(
        &self,
        index: Index,
        term: u64,
        is_wanted: impl Fn(&SavedCharacter) -> bool,
    ) -> Option<(EntityId, Arc<str>)> {
        let found = (!self.is_elsewhere).then(|| self.saved.get(index, term))?;
        found.iter().find_map(|entry| match entry {
            SavedEntry::Entity(record) if !self.recent.contains_key(&record.id) => Some((
                record.id,
                record.character.as_ref().filter(|it| is_wanted(it))?.name.clone(),
            )),
            _ => None,
        })
    }

    /// Looks up all at once those that [`Self::contains`] is about to be asked for.
    pub fn prefetch(&self, ids: impl Iterator<Item = EntityId>) {
        let is_unknown = |id: &EntityId| {
            !(self.is_elsewhere
                || self.recent.contains_key(id)
                || self.others.contains(id)
                || self.strangers.contains(id))
        };
        self.saved.prefetch(ids.filter(is_unknown).map(|id| (Index::CHARACTER, id.0)));
    }

    pub fn contains(&mut self, id: EntityId) -> bool {
        let contains = self.others.contains(&id)
            || !self.strangers.contains(&id) && self.name_of(id).is_some();
        if contains {
            self.found.push((id, None));
        } else if self.strangers.insert(id) && self.strangers.len() > MAX_STRANGERS {
            self.strangers.clear();
        }
        contains
    }

    pub fn character_of(&mut self, key: &TokenHash) -> Option<EntityId> {
        let (id, _) = self.peek(key)?;
        self.found.push((id, Some(*key)));
        Some(id)
    }

    /// A character's id and name, for what a replay does not do again.
    pub fn peek(&self, key: &TokenHash) -> Option<(EntityId, Arc<str>)> {
        let recent = self.by_key.get(key).map(|id| (*id, self.recent[id].name.clone()));
        recent.or_else(|| self.find_saved(Index::KEY, key_term(key), |it| it.token == *key))
    }

    /// A character's name, likewise.
    pub fn name_of(&self, id: EntityId) -> Option<Arc<str>> {
        match self.recent.get(&id) {
            Some(recent) => (recent.state != NameState::Deleted).then(|| recent.name.clone()),
            None => Some(self.find_saved(Index::CHARACTER, id.0, |_| true)?.1),
        }
    }

    /// Whether a character has this name or one that looks like it, likewise.
    pub fn is_taken(&self, name: &str) -> bool {
        self.taken.contains(name)
            || skeletons(name).any(|it| self.find_saved(Index::SKELETON, it, |_| true).is_some())
    }

    /// Whether a character is online, or has only just left.
    pub fn is_recent(&self, id: EntityId) -> bool {
        self.recent.contains_key(&id)
    }

    /// What has been looked up since the last call, but for those who were made since.
    pub fn take_found(&mut self, new_ids: Range<u64>) -> Vec<RosterEntry> {
        self.found.drain(..).filter(|(id, _)| !new_ids.contains(&id.0)).collect()
    }

    /// In a replay, makes the next tick find what the recorded one did.
    pub fn expect(&mut self, found: Vec<RosterEntry>) {
        self.expected = found;
        self.names.clear();
        self.reset(true);
    }
}
