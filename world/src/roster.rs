//! Who exists without being in a zone, and which login plays whom. An offline character costs only
//! its id and token here; its state stays on disk.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use zonecast_protocol::link::Action;
use zonecast_protocol::saved::TokenHash;
use zonecast_protocol::{EntityId, GatewayId, Session};

#[derive(Debug, Default)]
pub(crate) struct Roster {
    /// Keyed by hashes that no client can choose, so the fast hasher is safe.
    by_token: FxHashMap<TokenHash, EntityId>,
    /// Entities that exist even when no zone has them: characters, and those of maps not running.
    kept: FxHashSet<EntityId>,
    sessions: BTreeMap<Session, EntityId>,
    /// Characters being read from disk, with what their logins have asked meanwhile. Nothing can
    /// change such a character, so what is read is never stale.
    loading: FxHashMap<EntityId, Vec<(Session, Action)>>,
}

impl Roster {
    pub fn enrol(&mut self, id: EntityId, token: Option<TokenHash>) {
        self.kept.insert(id);
        self.by_token.extend(token.map(|token| (token, id)));
    }

    pub fn keeps(&self, id: EntityId) -> bool {
        self.kept.contains(&id)
    }

    pub fn character_of(&self, token: &TokenHash) -> Option<EntityId> {
        self.by_token.get(token).copied()
    }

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
