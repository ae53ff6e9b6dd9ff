//! A worker's state machine and its connections, and the moving of messages between the two.

use std::ops::RangeInclusive;
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use zonecast_maths::prefetch;
use zonecast_protocol::link::{ToWorld, WorkerStatus};

use super::sockets::Sockets;
use crate::net::connection::{ClientConnection, ClientEvent};
use crate::net::metrics::WorkerStats;
use crate::net::shared::Options;
use crate::net::world_sender::WorldSender;
use crate::{ConnectionId, Gateway, Output};

/// Frames are made and written in slices, between which input is read. A write costs less in a long
/// batch, so a slice has as many clients as fit in this time, which is little beside an input's lead.
const SLICE_TIME: Duration = Duration::from_millis(5);
const SLICE_CLIENTS: RangeInclusive<usize> = 64..=512;

pub(super) struct WorkerState {
    pub gateway: Gateway,
    pub started: Instant,
    pub sockets: Sockets,
    pub to_world: Option<WorldSender>,
    /// How many clients the next slice visits.
    slice_clients: usize,
    stats: WorkerStats,
    /// What has been added to the metrics so far.
    reported: WorkerStats,
}

impl WorkerState {
    pub fn new(gateway: Gateway, started: Instant) -> WorkerState {
        let (to_world, stats, reported) = Default::default();
        let (sockets, slice_clients) = (Sockets::new(), *SLICE_CLIENTS.start());
        WorkerState { gateway, started, sockets, to_world, slice_clients, stats, reported }
    }

    /// Carries out what the state machine has asked for.
    pub fn flush(&mut self, now: Duration) {
        let mut is_congested = self.gateway.is_congested;
        let outputs = self.gateway.outputs();
        for output in outputs.as_slice() {
            if let Output::Send(connection, _) = output {
                self.sockets
                    .by_id
                    .get(connection)
                    .into_iter()
                    .for_each(|socket| prefetch(&**socket));
            }
        }
        for output in outputs {
            match output {
                Output::Send(connection, message) => {
                    if self.sockets.queue(connection, &message, now) {
                        self.stats.sent_bytes += message.len() as u64;
                    }
                }
                Output::Close(connection, close) => {
                    if let Some(socket) = self.sockets.by_id.get_mut(&connection) {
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
        self.sockets.write_queued();
        self.gateway.is_congested = is_congested;
    }

    /// Writes a slice of frames, and returns whether there may be more.
    pub fn send_frames(&mut self) -> bool {
        let has_room = |connection| !self.sockets.behind.contains(&connection);
        let now = self.started.elapsed();
        let has_more = self.gateway.send_frames(self.slice_clients, now, has_room);
        cfg_select! {
            feature = "udp" => crate::net::udp_socket::batch_sends(|| self.flush(now)),
            _ => self.flush(now),
        }
        // It grows slowly, since the last slice of a tick is short whatever the load.
        let is_long = self.started.elapsed() - now > SLICE_TIME;
        let clients = if is_long { self.slice_clients * 3 / 4 } else { self.slice_clients + 8 };
        self.slice_clients = clients.clamp(*SLICE_CLIENTS.start(), *SLICE_CLIENTS.end());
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
        self.sockets.by_id.get_mut(&id).expect(OWNED).wake(waker);
        let now = self.started.elapsed();
        while let Some(incoming) = self.sockets.by_id.get_mut(&id).expect(OWNED).receive(now) {
            match incoming {
                ClientEvent::Message(bytes) => {
                    self.stats.received_bytes += bytes.len() as u64;
                    self.gateway.receive(id, &bytes, now);
                }
                ClientEvent::Pong(round_trip) => self.gateway.record_round_trip(id, round_trip),
                ClientEvent::OfferRequest => {
                    self.sockets.queue(id, &offer(), now);
                    self.gateway.receive_control_frame(id, now);
                }
                ClientEvent::ControlFrame => self.gateway.receive_control_frame(id, now),
            }
            self.flush(now);
        }
        let has_ended = self.sockets.by_id[&id].ending().is_some();
        if has_ended || self.sockets.by_id[&id].has_room() {
            self.sockets.behind.remove(&id);
        }
        if !has_ended {
            return Poll::Pending;
        }
        self.gateway.disconnect(id);
        self.flush(now);
        Poll::Ready(self.sockets.by_id.remove(&id).expect(OWNED))
    }

    /// Enforces every connection's timeouts, and reports to the metrics and to the world.
    pub fn watch(&mut self, options: &Options) {
        let WorkerState { gateway, sockets, started, stats, reported, to_world, .. } = self;
        let (now, pace) = (started.elapsed(), gateway.pace());
        (stats.clients, stats.sockets, stats.behind) =
            (gateway.client_counts(), [0; 3], sockets.behind.len());
        for socket in sockets.by_id.values_mut() {
            socket.watch(now, pace, options, &mut sockets.buffer);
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
