//! A worker's connections, and the batching of their writes. Messages are first queued, each with its
//! connection, and then all written together: in one system call where there is io_uring, and otherwise in
//! one for each connection.

use std::time::Duration;

use rustc_hash::{FxHashMap, FxHashSet};
use zonecast_linux::Ring;

use crate::ConnectionId;
use crate::net::connection::ClientConnection;

#[derive(Default)]
pub(super) struct Sockets {
    pub by_id: FxHashMap<ConnectionId, Box<dyn ClientConnection>>,
    /// Those whose last message the kernel has not taken. A slow reader gets no frames until it has,
    /// and so fewer, fresher ones.
    pub behind: FxHashSet<ConnectionId>,
    /// Those that wait for [`Sockets::write_queued`], each once.
    queued: Vec<ConnectionId>,
    ring: Option<Ring>,
    pub buffer: Vec<u8>,
}

impl Sockets {
    pub fn new() -> Sockets {
        let ring = Ring::new().inspect_err(|error| {
            tracing::debug!(%error, "there is no io_uring, so sockets are written one by one");
        });
        Sockets { ring: ring.ok(), ..Sockets::default() }
    }

    /// Returns whether there is such a connection. Call [`Sockets::write_queued`] before removing any.
    pub fn queue(&mut self, id: ConnectionId, message: &[u8], now: Duration) -> bool {
        let Some(socket) = self.by_id.get_mut(&id) else { return false };
        let was_queued = socket.queued().is_some();
        socket.send(message, now, &mut self.buffer);
        self.queued.extend((!was_queued && socket.queued().is_some()).then_some(id));
        self.behind.extend((!socket.has_room()).then_some(id));
        true
    }

    pub fn write_queued(&mut self) {
        const QUEUED: &str = "it has stayed as it was when it was queued";
        let taken = match &mut self.ring {
            // A lone write gains nothing by the ring.
            Some(ring) if self.queued.len() > 1 => {
                let writes = self.queued.iter().map(|id| self.by_id[id].queued().expect(QUEUED));
                ring.send(&writes.collect::<Vec<_>>())
            }
            _ => Vec::new(),
        };
        for (index, id) in self.queued.drain(..).enumerate() {
            let socket = self.by_id.get_mut(&id).expect(QUEUED);
            socket.write_queued(taken.get(index).copied().unwrap_or(0));
            self.behind.extend((!socket.has_room()).then_some(id));
        }
    }
}

#[cfg(test)]
mod tests;
