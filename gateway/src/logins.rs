//! Bounds the logins that the world works on at once, so that a crowd's return cannot stall a tick.

use std::collections::BTreeSet;

use zonecast_protocol::close::Close;

use crate::ConnectionId;

/// Each costs the world a read and a write, and the gateway a welcome with the whole map in it.
const MAX_IN_PROGRESS: usize = 256;

#[derive(Default)]
pub(crate) struct Logins {
    /// Passed to the world, and not yet welcomed.
    in_progress: BTreeSet<ConnectionId>,
    /// Those who have been told to wait. It holds each open connection at most once.
    waiting: BTreeSet<ConnectionId>,
}

impl Logins {
    /// Turns a newcomer away unless its login could start at once.
    pub fn check_room(&self) -> Result<(), Close> {
        if self.in_progress.len() + self.waiting.len() >= MAX_IN_PROGRESS {
            let reason = format!("{MAX_IN_PROGRESS} logins are in progress; try again later");
            return Err(Close::new(Close::BUSY, reason));
        }
        Ok(())
    }

    /// Puts a connection in line, giving up any login that it has in progress.
    pub fn enqueue(&mut self, connection: ConnectionId) {
        self.in_progress.remove(&connection);
        self.waiting.insert(connection);
    }

    /// The oldest connection that waits, if there is room for its login.
    pub fn start_next(&mut self) -> Option<ConnectionId> {
        if self.in_progress.len() >= MAX_IN_PROGRESS {
            return None;
        }
        self.waiting.pop_first().inspect(|&connection| _ = self.in_progress.insert(connection))
    }

    /// A connection has been welcomed, or has gone.
    pub fn forget(&mut self, connection: ConnectionId) {
        self.in_progress.remove(&connection);
        self.waiting.remove(&connection);
    }
}
