//! Takes what the workers ask to the world that it is for, and ends sessions.

use std::time::Duration;

use zonecast_protocol::SessionId;
use zonecast_protocol::changes::Private;
use zonecast_protocol::close::Close;
use zonecast_protocol::link::{SessionMessage, ToWorld};
use zonecast_protocol::room::LobbyMessage;

use super::session::Session;
use super::{Cluster, RouterOutput};

/// The most logins and account requests that wait for a world to have the global shard. Later ones are turned away.
pub(super) const MAX_UNSENT: usize = 4096;

impl Cluster {
    pub(super) fn ask(&mut self, message: ToWorld, now: Duration) {
        match (message, self.global_shard.holder()) {
            (ToWorld::Session(session, action), _) => self.request(session, action, now),
            (status @ ToWorld::Status(_), Some(global_shard)) => self.send(global_shard, status),
            _ => {}
        }
    }

    fn request(&mut self, session: SessionId, action: SessionMessage, now: Duration) {
        match (&action, self.sessions.get_mut(&session)) {
            (SessionMessage::Join(_) | SessionMessage::Account(_), _) => {
                self.begin(session, action, now)
            }
            // It has been closed or restarted, and its worker has yet to hear.
            (_, None) | (SessionMessage::Admitted { .. }, _) => {}
            (SessionMessage::Leave, _) => self.end(session),
            (SessionMessage::Room(attendance), Some(known)) => {
                if let LobbyMessage::LoggedIn(..) = attendance {
                    known.arrival = Some(attendance.clone());
                }
                // The rest is said again by a client that the next rooms tell where it stands.
                if let Some(rooms) = self.rooms.holder() {
                    self.send(rooms, ToWorld::Session(session, action));
                }
            }
            (SessionMessage::Input(_) | SessionMessage::Command(_), Some(known)) => {
                let number = known.number(action.clone());
                if let Some(world) = known.journey.world() {
                    self.send(world, ToWorld::Numbered(number, session, action));
                }
            }
        }
    }

    fn begin(&mut self, session: SessionId, action: SessionMessage, now: Duration) {
        if self.unsent.len() >= MAX_UNSENT {
            let reason = format!("{MAX_UNSENT} logins are waiting for the world; try again later");
            return self.merge.tell(session, Private::Closed(Close::new(Close::BUSY, reason)));
        }
        self.sessions
            .insert(session, Session::new(matches!(action, SessionMessage::Account(_)), now));
        self.unsent.insert(session, action);
        self.send_unsent(now);
    }

    pub(super) fn send_unsent(&mut self, now: Duration) {
        let Some(global_shard) = self.global_shard.holder() else { return };
        while let Some((session, action)) = self.unsent.pop_first() {
            self.sessions
                .get_mut(&session)
                .expect("what waits has a session")
                .sent(global_shard, now);
            self.send(global_shard, ToWorld::Session(session, action));
        }
    }

    /// Forgets a session, and tells the worlds that may know of it.
    pub(super) fn end(&mut self, session: SessionId) {
        let Some(known) = self.sessions.remove(&session) else { return };
        self.owed.remove(&session);
        if let Some(id) = known.character {
            self.characters.remove(&(id, session));
        }
        if self.unsent.remove(&session).is_some() || known.is_auth_request {
            return;
        }
        let world = known.journey.world();
        let told = self.links.keys().copied();
        let told =
            told.filter(|&it| world.is_none_or(|at| at == it) || self.rooms.is_claimed_by(it));
        self.outputs.extend(told.map(|node| RouterOutput::ToWorld(node, leave(session))));
    }

    pub(super) fn restart(&mut self, session: SessionId) {
        self.end(session);
        self.outputs.push(RouterOutput::Restart(session));
    }

    pub(super) fn restart_where(&mut self, is_lost: impl Fn(&Session) -> bool) {
        let lost = self.sessions.iter().filter(|(_, known)| is_lost(known)).map(|(&id, _)| id);
        lost.collect::<Vec<_>>().into_iter().for_each(|session| self.restart(session));
    }
}

pub(super) fn leave(session: SessionId) -> ToWorld {
    ToWorld::Session(session, SessionMessage::Leave)
}
