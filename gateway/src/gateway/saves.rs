//! Lets clients hear what has waited for the disk.

use zonecast_protocol::{SessionId, Tick};

use super::{ConnectionId, Gateway, Output};

impl Gateway {
    /// Everyone's news up to `durable` is on disk.
    pub(super) fn release_all(&mut self, durable: Tick) {
        let mut holding = std::mem::take(&mut self.holding);
        holding.retain(|&connection| self.release(connection, durable));
        self.holding = holding;
        self.release_answers(.., durable);
    }

    /// One session's is.
    pub(super) fn release_session(&mut self, session: SessionId, durable: Tick) {
        let Some(&connection) = self.sessions.get(&session) else {
            return self.release_answers(session..=session, durable);
        };
        if !self.release(connection, durable) {
            self.holding.remove(&connection);
        }
    }

    /// Returns whether the client still has news that waits.
    fn release(&mut self, connection: ConnectionId, durable: Tick) -> bool {
        let (Some(mirror), Some(client)) = (&self.mirror, self.clients.get_mut(&connection)) else {
            return false;
        };
        let terms = (&*mirror.world_info, &self.limits);
        if let Some(welcome) = client.release(durable, mirror.stage(), terms) {
            self.outputs.push(Output::send(connection, &welcome));
            let arrival = client.arrival(mirror.tick).filter(|_| mirror.world_info.has_rooms);
            self.outputs.extend(arrival.map(|(session, it)| Output::Request(session, it)));
        }
        if client.view.is_some() {
            self.logins.forget(connection);
        }
        client.is_holding()
    }
}
