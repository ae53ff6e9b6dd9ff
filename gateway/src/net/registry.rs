//! The open connections, shared by their tasks and the gateway actor.

use std::sync::atomic::{AtomicU64, Ordering};

use dashmap::DashMap;
use rustc_hash::FxBuildHasher;
use tokio::sync::{mpsc, oneshot};
use zonecast_protocol::close::Close;

use crate::ConnectionId;

/// The most messages that wait for one socket. A connection that overflows this is dropped.
const QUEUE: usize = 64;
/// A connection with this many waiting gets no frames, so a slow reader gets fewer, fresher ones.
const CONGESTED: usize = 4;

struct Outlet {
    messages: mpsc::Sender<Vec<u8>>,
    close: oneshot::Sender<Close>,
}

/// A connection task's end of its [`Outlet`]. `close` is ready once `messages` has ended.
pub(super) struct Inlet {
    pub messages: mpsc::Receiver<Vec<u8>>,
    pub close: oneshot::Receiver<Close>,
}

#[derive(Default)]
pub(super) struct Registry {
    outlets: DashMap<ConnectionId, Outlet, FxBuildHasher>,
    opened: AtomicU64,
}

impl Registry {
    pub fn open(&self) -> (ConnectionId, Inlet) {
        let id = ConnectionId(self.opened.fetch_add(1, Ordering::Relaxed));
        let (messages, close) = (mpsc::channel(QUEUE), oneshot::channel());
        self.outlets.insert(id, Outlet { messages: messages.0, close: close.0 });
        (id, Inlet { messages: messages.1, close: close.1 })
    }

    pub fn has_room(&self, id: ConnectionId) -> bool {
        self.outlets.get(&id).is_some_and(|outlet| QUEUE - outlet.messages.capacity() < CONGESTED)
    }

    pub fn send(&self, id: ConnectionId, message: Vec<u8>) {
        let refused =
            self.outlets.get(&id).is_some_and(|outlet| outlet.messages.try_send(message).is_err());
        if refused {
            self.close(id, Close::new(Close::SILENT, "the client has stopped reading"));
        }
    }

    pub fn close(&self, id: ConnectionId, close: Close) {
        if let Some((_, outlet)) = self.outlets.remove(&id) {
            // The task has already ended if nobody is listening.
            _ = outlet.close.send(close);
        }
    }

    pub fn remove(&self, id: ConnectionId) {
        self.outlets.remove(&id);
    }
}
