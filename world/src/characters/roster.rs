//! The entities that exist without being in a zone. An offline character costs only its id, key and name
//! here; its state stays on disk.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use zonecast_protocol::EntityId;
use zonecast_protocol::account::TokenHash;

use super::names::TakenNames;

/// An entity that exists outside the zones, with its token if it is a character.
pub(crate) type RosterEntry = (EntityId, Option<TokenHash>);

/// Entities that exist even when no zone has them: characters, and those of maps not running.
#[derive(Debug, Default)]
pub(crate) struct CharacterRoster {
    /// Keyed by hashes that no client can choose, so the fast hasher is safe.
    by_token: FxHashMap<TokenHash, (EntityId, Arc<str>)>,
    entities: FxHashMap<EntityId, Option<Arc<str>>>,
    taken: TakenNames,
    /// What lookups have found on this tick. A replay is told this instead of the whole roster.
    found: Vec<RosterEntry>,
}

impl CharacterRoster {
    /// `character` is its key and its name.
    pub fn insert(&mut self, id: EntityId, character: Option<(TokenHash, Arc<str>)>) {
        self.entities.insert(id, character.as_ref().map(|(_, name)| name.clone()));
        if let Some((key, name)) = character
            && self.by_token.insert(key, (id, name.clone())).is_none()
        {
            self.taken.add(&name);
        }
    }

    /// Removes a character, and returns its id and name.
    pub fn remove_character(&mut self, key: &TokenHash) -> Option<(EntityId, Arc<str>)> {
        let id = self.character_of(key)?;
        self.entities.remove(&id);
        self.by_token.remove(key).inspect(|(_, name)| self.taken.remove(name))
    }

    /// Removes one whose key may have been removed already.
    pub fn remove(&mut self, id: EntityId) {
        self.entities.remove(&id);
    }

    /// Forgets everyone, but not what has been looked up.
    pub fn clear(&mut self) {
        (self.by_token, self.entities, self.taken) = Default::default();
    }

    pub fn contains(&mut self, id: EntityId) -> bool {
        let contains = self.entities.contains_key(&id);
        self.found.extend(contains.then_some((id, None)));
        contains
    }

    pub fn character_of(&mut self, token: &TokenHash) -> Option<EntityId> {
        let &(id, _) = self.by_token.get(token)?;
        self.found.push((id, Some(*token)));
        Some(id)
    }

    /// A character's id and name, for what a replay does not do again.
    pub fn peek(&self, key: &TokenHash) -> Option<(EntityId, Arc<str>)> {
        self.by_token.get(key).cloned()
    }

    /// A character's name, likewise.
    pub fn name_of(&self, id: EntityId) -> Option<Arc<str>> {
        self.entities.get(&id)?.clone()
    }

    /// Whether a character has this name or one that looks like it, likewise.
    pub fn is_taken(&self, name: &str) -> bool {
        self.taken.contains(name)
    }

    /// What has been looked up since the last call, but for those who were made since.
    pub fn take_found(&mut self, new_ids: Range<u64>) -> Vec<RosterEntry> {
        self.found.drain(..).filter(|(id, _)| !new_ids.contains(&id.0)).collect()
    }
}
