//! Routes each session's messages to the world that has its character, and its updates back, and
//! ends the sessions that have lost their world.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use zonecast_protocol::changes::Private;
use zonecast_protocol::close::Close;
use zonecast_protocol::cluster::ClusterNodeId;
use zonecast_protocol::link::{SessionMessage, ToWorld};
use zonecast_protocol::room::LobbyMessage;
use zonecast_protocol::{EntityId, SessionId, Tick};

use super::entity_owners::EntityOwners;
use super::links::{Links, RouterOutput};
use super::session::RoutedSession;
use crate::watched_zones::WatchedZones;

/// The most logins and account requests that wait for a world to have the global shard. Later ones are
/// turned away.
pub(super) const MAX_UNSENT: usize = 4096;

#[derive(Default)]
pub(super) struct RoutedSessions {
    pub by_id: BTreeMap<SessionId, RoutedSession>,
    /// The logins and account requests that wait for a world to have the global shard.
    unsent: BTreeMap<SessionId, SessionMessage>,
    /// The sessions that may have something for the next merged tick.
    with_pending: BTreeSet<SessionId>,
    /// Whom the sessions play.
    characters: BTreeSet<(EntityId, SessionId)>,
}

impl RoutedSessions {
    pub fn is_played(&self, id: EntityId) -> bool {
        self.characters.range((id, SessionId(0))..=(id, SessionId(u64::MAX))).next().is_some()
    }

    /// Sends a worker's message to the world that it is for.
    pub fn route(
        &mut self,
        id: SessionId,
        message: SessionMessage,
        links: &mut Links,
        now: Duration,
    ) {
        use SessionMessage::*;
        match (&message, self.by_id.get_mut(&id)) {
            (Join(_) | Account(_), _) if self.unsent.len() >= MAX_UNSENT => {
                let reason =
                    format!("{MAX_UNSENT} logins are waiting for the world; try again later");
                links.merger.push_private(id, Private::Closed(Close::new(Close::BUSY, reason)));
            }
            (Join(_) | Account(_), _) => {
                self.by_id.insert(id, RoutedSession::new(matches!(message, Account(_)), now));
                self.unsent.insert(id, message);
                self.send_unsent(links, now);
            }
            // It has been closed or restarted, and its worker does not know yet.
            (_, None) | (Admitted { .. }, _) => {}
            (Leave, _) => self.end(id, links),
            // Any world may come to run its match.
            (Room(logged_in @ LobbyMessage::LoggedIn(..)), Some(session)) => {
                session.logged_in = Some(logged_in.clone());
                links.send_where(&ToWorld::Session(id, message), |_| true);
            }
            (Room(LobbyMessage::FromClient(to_room)), Some(session)) => {
                for node in links.lobbies_for(to_room, session.match_host).into_iter().flatten() {
                    links.send(node, ToWorld::Session(id, message.clone()));
                }
            }
            (Input(_) | Command(_), Some(session)) => {
                let number = session.number(message.clone());
                if let Some(world) = session.tracker.world() {
                    links.send(world, ToWorld::Numbered(number, id, message));
                }
            }
        }
    }

    pub fn send_unsent(&mut self, links: &mut Links, now: Duration) {
        let Some(global_shard) = links.global_shard.holder() else { return };
        while let Some((id, message)) = self.unsent.pop_first() {
            self.by_id.get_mut(&id).expect("what waits has a session").sent(global_shard, now);
            links.send(global_shard, ToWorld::Session(id, message));
        }
    }

    /// Takes an update from a world. If the character has just reached that world, it is sent the
    /// inputs and commands that the last one did not take.
    pub fn receive(
        &mut self,
        (node, tick): (ClusterNodeId, Tick),
        (id, update): (SessionId, Private),
        links: &mut Links,
        watches: &mut WatchedZones,
        now: Duration,
    ) {
        let Some(session) = self.by_id.get_mut(&id) else {
            if matches!(update, Private::Attached { .. } | Private::Located { .. }) {
                links.send(node, ToWorld::Session(id, SessionMessage::Leave));
            }
            return;
        };
        if let Private::Closed(_) = update {
            links.merger.push_private(id, update);
            return self.end(id, links);
        }
        let has_moved = matches!(update, Private::Located { .. } | Private::HandedOff(_));
        let taken = session.tracker.receive(node, tick, update);
        if let Some(zone) = session.tracker.zone().filter(|_| has_moved) {
            watches.need(zone, now);
        }
        let Some(taken) = taken else { return };
        let Some(rest) = session.requests_after(taken) else { return self.restart(id, links) };
        rest.for_each(|(number, message)| links.send(node, ToWorld::Numbered(number, id, message)));
    }

    /// Gives the next merged tick as many of a session's updates as are in order.
    pub fn forward_updates(&mut self, id: SessionId, links: &mut Links, now: Duration) {
        let Some(session) = self.by_id.get_mut(&id) else { return };
        let before = session.character;
        session.forward_updates(id, &mut links.merger, now);
        self.characters.extend(session.character.filter(|_| before.is_none()).zip(Some(id)));
        self.with_pending.insert(id);
        if session.is_overwhelmed() || session.tracker.has_repeated_hop() {
            self.restart(id, links);
        }
    }

    /// Adds what no longer has to wait to the tick that is about to end.
    pub fn release(&mut self, links: &mut Links, owners: &EntityOwners) {
        let mut answered = Vec::new();
        self.with_pending.retain(|&id| {
            let session = self.by_id.get_mut(&id).expect("only sessions have anything pending");
            let has_released = session.release(id, &links.durable, owners, &mut links.merger);
            answered.extend((has_released && session.is_auth_request).then_some(id));
            session.has_pending()
        });
        answered.into_iter().for_each(|id| self.end(id, links));
    }

    /// Forgets a session, and tells the worlds that may know of it.
    fn end(&mut self, id: SessionId, links: &mut Links) {
        let Some(session) = self.by_id.remove(&id) else { return };
        self.with_pending.remove(&id);
        if let Some(character) = session.character {
            self.characters.remove(&(character, id));
        }
        if self.unsent.remove(&id).is_some() || session.is_auth_request {
            return;
        }
        let (world, leave) = (session.tracker.world(), ToWorld::Session(id, SessionMessage::Leave));
        links.send_where(&leave, |node| {
            session.logged_in.is_some()
                || world.is_none_or(|at| at == node)
                || session.tracker.depends_on(node)
        });
    }

    fn restart(&mut self, id: SessionId, links: &mut Links) {
        self.end(id, links);
        links.outputs.push(RouterOutput::Restart(id));
    }

    pub fn restart_where(&mut self, links: &mut Links, is_lost: impl Fn(&RoutedSession) -> bool) {
        let lost = self.by_id.iter().filter(|(_, session)| is_lost(session)).map(|(&id, _)| id);
        lost.collect::<Vec<_>>().into_iter().for_each(|id| self.restart(id, links));
    }
}
