//! Who exists without being in a zone, and which login plays whom. An offline character costs only
//! its id and token here; its state stays on disk.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use zonecast_protocol::link::Action;
use zonecast_protocol::saved::TokenHash;
use zonecast_protocol::{EntityId, GatewayId, Session};

/// An entity that exists outside the zones, with its token if it is a character.
pub(crate) type Enrolment = (EntityId, Option<TokenHash>);

/// Entities that exist even when no zone has them: characters, and those of maps not running.
#[derive(Debug, Default)]
pub(crate) struct Roster {
    /// Keyed by hashes that no client can choose, so the fast hasher is safe.
    by_token: FxHashMap<TokenHash, EntityId>,
    kept: FxHashSet<EntityId>,
    /// What lookups have found on this tick. A replay is told this instead of the whole roster.
    found: Vec<Enrolment>,
}

impl Roster {
    pub fn enrol(&mut self, id: EntityId, token: Option<TokenHash>) {
        self.kept.insert(id);
        self.by_token.extend(token.map(|token| (token, id)));
    }

    pub fn keeps(&mut self, id: EntityId) -> bool {
        let keeps = self.kept.contains(&id);
        self.found.extend(keeps.then_some((id, None)));
        keeps
    }

    pub fn character_of(&mut self, token: &TokenHash) -> Option<EntityId> {
        let id = *self.by_token.get(token)?;
        self.found.push((id, Some(*token)));
        Some(id)
    }

    /// What has been looked up since the last call, of the entities with ids below `limit`.
    pub fn take_found(&mut self, limit: EntityId) -> Vec<Enrolment> {
        self.found.drain(..).filter(|&(id, _)| id < limit).collect()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Logins {
    sessions: BTreeMap<Session, EntityId>,
    /// Characters being read from disk, with what their logins have asked meanwhile. Nothing can
    /// change such a character, so what is read is never stale.
    loading: FxHashMap<EntityId, Vec<(Session, Action)>>,
}

impl Logins {
    pub fn bind(&mut self, session: Session, id: EntityId) {
        self.sessions.insert(session, id);
    }

    pub fn unbind(&mut self, session: Session) -> Option<EntityId> {
        self.sessions.remove(&session)
    }

    pub fn played_by(&self, session: Session) -> Option<EntityId> {
        self.sessions.get(&session).copied()
    }

    pub fn sessions_at(&self, gateway: GatewayId) -> Vec<Session> {
        self.sessions.keys().filter(|session| session.gateway == gateway).copied().collect()
    }

    /// Keeps a request for an offline character. Returns whether it now has to be read from disk.
    pub fn defer(&mut self, id: EntityId, session: Session, action: Action) -> bool {
        let first = !self.loading.contains_key(&id);
        match action {
            Action::Join(_) => self.loading.entry(id).or_default().push((session, action)),
            Action::Leave if !first => self.loading.entry(id).or_default().push((session, action)),
            _ => return false,
        }
        first
    }

    /// The requests kept for a character that has been read.
    pub fn loaded(&mut self, id: EntityId) -> Option<Vec<(Session, Action)>> {
        self.loading.remove(&id)
    }
}
