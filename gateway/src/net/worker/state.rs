//! A worker's state machine and its connections, and the moving of messages between the two.

use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use rustc_hash::{FxHashMap, FxHashSet};
use zonecast_maths::prefetch;
use zonecast_protocol::link::{ToWorld, WorkerStatus};

use crate::net::connection::{ClientConnection, ClientEvent};
use crate::net::metrics::WorkerStats;
use crate::net::shared::Options;
use crate::{ConnectionId, Gateway, Output};

/// How many clients are given their frames before input is read again: about a millisecond's worth.
const CLIENTS_PER_SLICE: usize = 64;

/// Sends a message to the world, and returns whether the link is congested.
pub(super) type WorldSender = Arc<dyn Fn(ToWorld) -> bool + Send + Sync>;

pub(super) struct WorkerState {
    pub gateway: Gateway,
    pub started: Instant,
    pub sockets: FxHashMap<ConnectionId, Box<dyn ClientConnection>>,
    /// Those whose last message the kernel has not taken. A slow reader gets no frames until it has,
    /// and so fewer, fresher ones.
    behind: FxHashSet<ConnectionId>,
    pub to_world: Option<WorldSender>,
    buffer: Vec<u8>,
    stats: WorkerStats,
    /// What has been added to the metrics so far.
    reported: WorkerStats,
}

impl WorkerState {
    pub fn new(gateway: Gateway, started: Instant) -> WorkerState {
        let (sockets, behind, to_world, buffer, stats, reported) = Default::default();
        WorkerState { gateway, started, sockets, behind, to_world, buffer, stats, reported }
    }

    /// Carries out what the state machine has asked for.
    pub fn flush(&mut self, now: Duration) {
        let mut is_congested = self.gateway.is_congested;
        let outputs = self.gateway.outputs();
        for output in outputs.as_slice() {
            if let Output::Send(connection, _) = output {
                self.sockets.get(connection).into_iter().for_each(|socket| prefetch(&**socket));
            }
        }
        for output in outputs {
            match output {
                Output::Send(connection, message) => {
                    if let Some(socket) = self.sockets.get_mut(&connection) {
                        self.stats.sent_bytes += message.len() as u64;
                        socket.send(&message, now, &mut self.buffer);
                        self.behind.extend((!socket.has_room()).then_some(connection));
                    }
                }
                Output::Close(connection, close) => {
                    if let Some(socket) = self.sockets.get_mut(&connection) {
                        socket.end(Some(close));
                    }
                }
                Output::Request(session, request) => {
                    if let Some(to_world) = &self.to_world {
                        is_congested = to_world(ToWorld::Session(session, request));
                    }
                }
                Output::Watch(zones) => {
                    if let Some(to_world) = &self.to_world {
                        is_congested = to_world(ToWorld::Watch(zones, Vec::new()));
                    }
                }
            }
        }
        self.gateway.is_congested = is_congested;
    }

    /// Writes some frames, and returns whether there may be more.
    pub fn send_frames(&mut self) -> bool {
        let has_room = |connection| !self.behind.contains(&connection);
        let now = self.started.elapsed();
        let has_more = self.gateway.send_frames(CLIENTS_PER_SLICE, now, has_room);
        self.flush(now);
        has_more
    }

    /// Passes on what a connection has sent. It is ready, with the socket, once that has ended.
    pub fn poll_connection(
        &mut self,
        id: ConnectionId,
        waker: &Waker,
        offer: impl Fn() -> Vec<u8>,
    ) -> Poll<Box<dyn ClientConnection>> {
        const OWNED: &str = "only its own task removes a socket";
        self.sockets.get_mut(&id).expect(OWNED).wake(waker);
        let now = self.started.elapsed();
        while let Some(incoming) = self.sockets.get_mut(&id).expect(OWNED).receive(now) {
            match incoming {
                ClientEvent::Message(bytes) => {
                    self.stats.received_bytes += bytes.len() as u64;
                    self.gateway.receive(id, &bytes, now);
                }
                ClientEvent::Pong(round_trip) => self.gateway.record_round_trip(id, round_trip),
                ClientEvent::OfferRequest => {
                    let socket = self.sockets.get_mut(&id).expect(OWNED);
                    socket.send(&offer(), now, &mut self.buffer);
                    self.gateway.receive_control_frame(id, now);
                }
                ClientEvent::ControlFrame => self.gateway.receive_control_frame(id, now),
            }
            self.flush(now);
        }
        let has_ended = self.sockets[&id].ending().is_some();
        if has_ended || self.sockets[&id].has_room() {
            self.behind.remove(&id);
        }
        if !has_ended {
            return Poll::Pending;
        }
        self.gateway.disconnect(id);
        self.flush(now);
        Poll::Ready(self.sockets.remove(&id).expect(OWNED))
    }

    /// Enforces every connection's timeouts, and reports to the metrics and to the world.
    pub fn watch(&mut self, options: &Options) {
        let WorkerState { gateway, sockets, behind, started, buffer, stats, reported, to_world } =
            self;
        let (now, pace) = (started.elapsed(), gateway.pace());
        (stats.clients, stats.sockets, stats.behind) =
            (gateway.client_counts(), [0; 3], behind.len());
        for socket in sockets.values_mut() {
            socket.watch(now, pace, options, buffer);
            stats.sockets[socket.transport() as usize] += 1;
        }
        if let Some(to_world) = to_world {
            let sent_bytes = stats.sent_bytes - reported.sent_bytes;
            gateway.is_congested =
                to_world(ToWorld::Status(WorkerStatus { sent_bytes, ..gateway.status() }));
        }
        options.metrics.update(std::mem::replace(reported, *stats), *stats);
    }
}
