//! Which session plays which character, and the routing of a session's messages to that character's zone.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use zonecast_protocol::changes::Private;
use zonecast_protocol::link::SessionMessage;
use zonecast_protocol::{Close, EntityId, GatewayId, SessionKey, Tick, ZoneKey};

use crate::entity::LiveEntity;
use crate::simulation::{SessionProgress, Simulation};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct SessionTable {
    characters: BTreeMap<SessionKey, EntityId>,
    /// Characters being read from disk, with what their sessions have sent meanwhile. Nothing can
    /// change such a character, so what is read is never stale.
    pub loading: FxHashMap<EntityId, Vec<(SessionKey, SessionMessage)>>,
    /// The gateways that are linked to this world. This and the rest matter only in a cluster.
    pub gateways: BTreeSet<GatewayId>,
    progress: BTreeMap<SessionKey, SessionProgress>,
    /// The sessions that have reached their characters on this tick.
    joined: Vec<SessionKey>,
}

impl SessionTable {
    pub fn count(&self) -> usize {
        self.characters.len()
    }

    /// The characters that have a session.
    pub fn played(&self) -> impl Iterator<Item = EntityId> {
        self.characters.values().copied()
    }

    /// Passes a message on to the zone of the session's character.
    pub fn route(&mut self, session: SessionKey, message: SessionMessage, sim: &mut Simulation) {
        let id = match message {
            SessionMessage::Leave => {
                self.progress.remove(&session);
                self.characters.remove(&session)
            }
            _ => self.characters.get(&session).copied(),
        };
        let Some(id) = id else { return };
        if let Some(zone) = sim.directory.zone_of(id) {
            return sim.zones.inbox(zone).messages.push((id, session, message));
        }
        if let SessionMessage::Admitted { .. } = message {
            self.load_character(id, sim);
        }
        if let SessionMessage::Admitted { .. } | SessionMessage::Leave = message
            && let Some(waiting) = self.loading.get_mut(&id)
        {
            waiting.push((session, message));
        }
    }

    /// Routes an input or a command only if it is the session's next. Its gateway sends the rest again
    /// wherever the character goes.
    pub fn route_numbered(
        &mut self,
        number: u64,
        session: SessionKey,
        message: SessionMessage,
        sim: &mut Simulation,
    ) {
        if let SessionMessage::Input(_) | SessionMessage::Command(_) = message
            && let Some(progress) =
                self.progress.get_mut(&session).filter(|it| it.taken + 1 == number)
        {
            progress.taken = number;
            self.route(session, message, sim);
        }
    }

    /// Has the store read an offline character, unless it is doing so already.
    pub fn load_character(&mut self, id: EntityId, sim: &mut Simulation) {
        self.loading.entry(id).or_insert_with(|| {
            sim.commits.loads.push(id);
            Vec::new()
        });
    }

    /// Gives a session its character.
    pub fn attach(
        &mut self,
        session: SessionKey,
        id: EntityId,
        stream: Option<u64>,
        sim: &mut Simulation,
    ) {
        self.characters.insert(session, id);
        self.route(session, SessionMessage::Admitted { stream }, sim);
        if sim.directory.is_clustered() {
            self.progress.insert(session, SessionProgress::default());
            self.joined.push(session);
            self.leave_if_unlinked(session, sim);
        }
    }

    pub fn close(&mut self, session: SessionKey, close: Close, sim: &mut Simulation) {
        sim.commits.close_session(session, close);
        self.route(session, SessionMessage::Leave, sim);
    }

    /// Closes every session of a character that is in this world.
    pub fn disconnect(&mut self, id: EntityId, close: &Close, sim: &mut Simulation) {
        let playing = self.characters.iter().filter(|(_, played)| **played == id);
        for session in Vec::from_iter(playing.map(|(&session, _)| session)) {
            self.close(session, close.clone(), sim);
        }
    }

    pub fn drop_gateway(&mut self, gateway: GatewayId, sim: &mut Simulation) {
        self.gateways.remove(&gateway);
        for session in
            Vec::from_iter(self.characters.keys().filter(|it| it.gateway == gateway).copied())
        {
            self.route(session, SessionMessage::Leave, sim);
        }
    }

    fn leave_if_unlinked(&mut self, session: SessionKey, sim: &mut Simulation) {
        if !self.gateways.contains(&session.gateway) {
            self.route(session, SessionMessage::Leave, sim);
        }
    }

    /// In a cluster, tells a session's gateway which zone its character is in.
    pub fn report_zone(&self, session: SessionKey, zone: ZoneKey, sim: &mut Simulation) {
        if let Some(&SessionProgress { hop, taken }) = self.progress.get(&session) {
            sim.commits.private.push((session, Private::Located { zone, hop, taken }));
        }
    }

    /// Does that for the sessions that have joined on this tick.
    pub fn report_joined(&mut self, sim: &mut Simulation) {
        for session in mem::take(&mut self.joined) {
            if let Some(zone) =
                self.characters.get(&session).and_then(|&id| sim.directory.zone_of(id))
            {
                self.report_zone(session, zone, sim);
            }
        }
    }

    /// Sends an entity to another world's zone, and its session with it.
    pub fn hand_off(
        &mut self,
        zone: ZoneKey,
        entity: LiveEntity,
        reached: Tick,
        sim: &mut Simulation,
    ) {
        let progress = entity.session().and_then(|session| {
            self.characters.remove(&session);
            sim.commits.private.push((session, Private::HandedOff(zone)));
            self.progress.remove(&session)
        });
        sim.hand_off(zone, entity, reached, progress);
    }

    /// Takes over the session of a character that has come from another world.
    pub fn adopt(
        &mut self,
        session: SessionKey,
        id: EntityId,
        progress: SessionProgress,
        sim: &mut Simulation,
    ) {
        self.characters.insert(session, id);
        self.progress.insert(session, SessionProgress { hop: progress.hop + 1, ..progress });
        let zone = sim.directory.zone_of(id).expect("it has been registered");
        self.report_zone(session, zone, sim);
        self.leave_if_unlinked(session, sim);
    }
}
