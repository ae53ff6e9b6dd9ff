//! Who exists without being in a zone, and which login plays whom. An offline character costs only
//! its id, key and name here; its state stays on disk.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use zonecast_protocol::saved::TokenHash;
use zonecast_protocol::{EntityId, GatewayId, Session};

use crate::names::TakenNames;
use zonecast_protocol::link::SessionMessage;

/// An entity that exists outside the zones, with its token if it is a character.
pub(crate) type Enrolment = (EntityId, Option<TokenHash>);

/// Entities that exist even when no zone has them: characters, and those of maps not running.
#[derive(Debug, Default)]
pub(crate) struct Roster {
    /// Keyed by hashes that no client can choose, so the fast hasher is safe.
    by_token: FxHashMap<TokenHash, (EntityId, Arc<str>)>,
    kept: FxHashMap<EntityId, Option<Arc<str>>>,
    taken: TakenNames,
    /// What lookups have found on this tick. A replay is told this instead of the whole roster.
    found: Vec<Enrolment>,
}

impl Roster {
    /// `character` is its key and its name.
    pub fn enrol(&mut self, id: EntityId, character: Option<(TokenHash, Arc<str>)>) {
        self.kept.insert(id, character.as_ref().map(|(_, name)| name.clone()));
        if let Some((key, name)) = character
            && self.by_token.insert(key, (id, name.clone())).is_none()
        {
            self.taken.add(&name);
        }
    }

    /// Removes a character, and returns its id and name.
    pub fn strike(&mut self, key: &TokenHash) -> Option<(EntityId, Arc<str>)> {
        let id = self.character_of(key)?;
        self.kept.remove(&id);
        self.by_token.remove(key).inspect(|(_, name)| self.taken.remove(name))
    }

    /// Removes one whose key may have been struck already.
    pub fn remove(&mut self, id: EntityId) {
        self.kept.remove(&id);
    }

    /// Forgets everyone, but not what has been looked up.
    pub fn clear(&mut self) {
        (self.by_token, self.kept, self.taken) = Default::default();
    }

    pub fn keeps(&mut self, id: EntityId) -> bool {
        let keeps = self.kept.contains_key(&id);
        self.found.extend(keeps.then_some((id, None)));
        keeps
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
        self.kept.get(&id)?.clone()
    }

    /// Whether a character has this name or one that looks like it, likewise.
    pub fn is_taken(&self, name: &str) -> bool {
        self.taken.contains(name)
    }

    /// What has been looked up since the last call, but for those who were made since.
    pub fn take_found(&mut self, new_ids: Range<u64>) -> Vec<Enrolment> {
        self.found.drain(..).filter(|(id, _)| !new_ids.contains(&id.0)).collect()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Logins {
    sessions: BTreeMap<Session, EntityId>,
    /// Characters being read from disk, with what their logins have asked meanwhile. Nothing can
    /// change such a character, so what is read is never stale.
    loading: FxHashMap<EntityId, Vec<(Session, SessionMessage)>>,
}

impl Logins {
    pub fn bind(&mut self, session: Session, id: EntityId) {
        self.sessions.insert(session, id);
    }

    pub fn unbind(&mut self, session: Session) -> Option<EntityId> {
        self.sessions.remove(&session)
    }

    pub fn count(&self) -> usize {
        self.sessions.len()
    }

    pub fn played_by(&self, session: Session) -> Option<EntityId> {
        self.sessions.get(&session).copied()
    }

    pub fn sessions_at(&self, gateway: GatewayId) -> Vec<Session> {
        self.sessions.keys().filter(|session| session.gateway == gateway).copied().collect()
    }

    pub fn playing(&self, id: EntityId) -> Vec<Session> {
        self.sessions.iter().filter(|(_, played)| **played == id).map(|(&it, _)| it).collect()
    }

    /// Keeps a request for an offline character. Returns whether it now has to be read from disk.
    pub fn defer(&mut self, id: EntityId, session: Session, action: SessionMessage) -> bool {
        let first = !self.loading.contains_key(&id);
        match action {
            SessionMessage::Admitted { .. } => {
                self.loading.entry(id).or_default().push((session, action))
            }
            SessionMessage::Leave if !first => {
                self.loading.entry(id).or_default().push((session, action))
            }
            _ => return false,
        }
        first
    }

    /// Returns whether it was not being read already.
    pub fn start_loading(&mut self, id: EntityId) -> bool {
        !self.is_loading(id) && self.loading.insert(id, Vec::new()).is_none()
    }

    pub fn is_loading(&self, id: EntityId) -> bool {
        self.loading.contains_key(&id)
    }

    pub fn stop_loading(&mut self) {
        self.loading.clear();
    }

    /// The requests kept for a character that has been read.
    pub fn loaded(&mut self, id: EntityId) -> Option<Vec<(Session, SessionMessage)>> {
        self.loading.remove(&id)
    }
}
