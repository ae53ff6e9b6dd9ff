//! Which gateway session each character is logged in on.

use rustc_hash::FxHashMap;
use zonecast_protocol::{EntityId, GatewayId, SessionKey, Tick};

#[derive(Default)]
pub(super) struct Logins {
    /// Each character's newest session, with the tick of its welcome.
    sessions: FxHashMap<EntityId, (SessionKey, Tick)>,
    characters: FxHashMap<SessionKey, EntityId>,
}

impl Logins {
    /// Returns false if the character has a later login, since two gateways' messages may come in either order.
    pub fn add(&mut self, session: SessionKey, id: EntityId, tick: Tick) -> bool {
        if self.sessions.get(&id).is_some_and(|&(_, newest)| newest > tick) {
            return false;
        }
        if let Some((replaced, _)) = self.sessions.insert(id, (session, tick)) {
            self.characters.remove(&replaced);
        }
        self.characters.insert(session, id);
        true
    }

    pub fn remove(&mut self, session: SessionKey) -> Option<EntityId> {
        self.characters.remove(&session).inspect(|id| _ = self.sessions.remove(id))
    }

    pub fn session(&self, id: EntityId) -> Option<SessionKey> {
        self.sessions.get(&id).map(|&(session, _)| session)
    }

    pub fn character(&self, session: SessionKey) -> Option<EntityId> {
        self.characters.get(&session).copied()
    }

    /// Everyone who is logged in, in a stable order.
    pub fn characters(&self) -> Vec<EntityId> {
        let mut characters: Vec<_> = self.sessions.keys().copied().collect();
        characters.sort();
        characters
    }

    /// The sessions on one gateway, in a stable order.
    pub fn on_gateway(&self, gateway: GatewayId) -> Vec<SessionKey> {
        let mut sessions: Vec<_> =
            self.characters.keys().filter(|it| it.gateway == gateway).copied().collect();
        sessions.sort();
        sessions
    }
}
