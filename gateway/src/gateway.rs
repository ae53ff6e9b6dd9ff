//! The gateway as a state machine: connections on one side, a world on the other. Time arrives as
//! an argument, measured from any fixed start, and effects leave as [`Output`]s.

use std::net::IpAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use zonecast_protocol::changes::Private;
use zonecast_protocol::close::Close;
use zonecast_protocol::link::{Netcode, WorkerStatus, WorldInfo, WorldUpdate};
use zonecast_protocol::upstream::Upstream;
use zonecast_protocol::{SessionId, Tick};

use crate::clients::wait_for_disk::WaitingForDisk;
use crate::clients::{Clients, ConnectedClient, player_input};
use crate::frames::FrameSender;
use crate::limits::Limits;
use crate::output::{ClientCounts, ConnectionId, Output, TokenSource};
use crate::replica::{Replica, SharedReplica, TickSummary};
use crate::tuning::load_shedding::Shedding;

/// Clients' clocks never go back, and slew too slowly to absorb more than this. When the world gives
/// up more at once, they start over.
const MAX_SLIP: Duration = Duration::from_millis(500);

/// Clients are sorted by place this many ticks apart, in which few walk far. Neighbours then get
/// their frames together, and find what those read in the cache.
const SORT_TICKS: u64 = 100;

/// Serves clients from a replica of a world. A real gateway has one of these for each worker.
pub struct Gateway {
    clients: Clients,
    /// `None` while the world is away.
    replica: Option<SharedReplica>,
    waiting_for_disk: WaitingForDisk,
    frames: FrameSender,

    /// Whether its requests are piling up on their way to the world. The shell keeps this true.
    pub(crate) is_congested: bool,
}

impl Gateway {
    /// A gateway with no world yet.
    pub fn new(mut make_token: impl FnMut() -> String + 'static) -> Gateway {
        Gateway::worker(0, 1, Limits::default(), Box::new(move |_, _| Ok(make_token())))
    }

    /// One of `workers` that all get the same updates, and that the world takes for one gateway.
    pub(crate) fn worker(
        index: usize,
        workers: usize,
        limits: Limits,
        make_token: TokenSource,
    ) -> Gateway {
        let clients = Clients::new(index, workers, limits, make_token);
        let (waiting_for_disk, frames) = Default::default();
        Gateway { clients, replica: None, waiting_for_disk, frames, is_congested: false }
    }

    /// Takes what has to be done, in order.
    pub fn outputs(&mut self) -> std::vec::Drain<'_, Output> {
        self.clients.outputs.drain(..)
    }

    /// A world is there. Everyone who is connected logs in to it, in turn.
    pub fn attach(&mut self, world_info: impl Into<Arc<WorldInfo>>) {
        self.attach_shared(SharedReplica::new(world_info.into()));
    }

    /// The same, with a replica that other workers have too.
    pub(crate) fn attach_shared(&mut self, shared: SharedReplica) {
        self.detach();
        let replica = self.replica.insert(shared).read();
        self.clients.world_info = Some(replica.world_info.clone());
        self.frames.update_pacing(&mut self.clients, &replica);
        self.clients.start_logins();
    }

    /// Its replica, while it has a world.
    pub fn replica(&self) -> Option<&SharedReplica> {
        self.replica.as_ref()
    }

    /// The world has gone. Connections stay open and wait for it.
    pub fn detach(&mut self) {
        (self.replica, self.frames.pass) = (None, None);
        self.clients.detach();
    }

    /// One session's part of the world has gone, and what it sent may not have been saved. Its client
    /// waits, and logs in again.
    pub fn restart(&mut self, session: SessionId) {
        self.clients.restart(session);
    }

    pub(crate) fn stop(&mut self) {
        for connection in self.clients.connections() {
            self.clients.close(connection, Close::new(Close::STOPPING, "the server is stopping"));
        }
    }

    /// Sends away one in so many `parts` of the connections, to find another gateway.
    pub(crate) fn drain(&mut self, parts: usize) {
        for connection in self.clients.connections().into_iter().skip(parts - 1).step_by(parts) {
            let reason = "this gateway is closing; connect again to reach another";
            self.clients.close(connection, Close::new(Close::DRAINING, reason));
        }
    }

    pub(crate) fn client_counts(&self) -> ClientCounts {
        let Clients { sessions, logins, .. } = &self.clients;
        ClientCounts {
            players: sessions.len(),
            queued: logins.count_waiting(),
            is_full: logins.is_full(sessions.len()),
            holding: self.waiting_for_disk.count(),
            is_shedding: self.frames.shedder.shedding() != Shedding::NONE,
        }
    }

    /// Lists its players for the world's operator.
    pub(crate) fn status(&self) -> WorkerStatus {
        self.clients.status()
    }

    /// A connection has opened from this machine.
    pub fn connect(&mut self, connection: ConnectionId) {
        self.connect_from(connection, None, false);
    }

    /// A connection has opened, from an address that a ban could name. It `is_cleartext` if it has
    /// crossed the internet unencrypted.
    pub fn connect_from(&mut self, id: ConnectionId, address: Option<IpAddr>, is_cleartext: bool) {
        self.clients.by_connection.insert(id, ConnectedClient::new(address, is_cleartext));
    }

    /// A connection has ended.
    pub fn disconnect(&mut self, connection: ConnectionId) {
        self.clients.disconnect(connection);
    }

    /// A connection's round trip has been measured.
    pub fn record_round_trip(&mut self, connection: ConnectionId, round_trip: Duration) {
        if let Some(client) = self.clients.by_connection.get_mut(&connection) {
            client.record_round_trip(round_trip);
        }
    }

    /// A connection has sent a WebSocket control frame that was not asked for.
    pub(crate) fn receive_control_frame(&mut self, connection: ConnectionId, now: Duration) {
        if let Some(client) = self.clients.by_connection.get_mut(&connection)
            && let Err(close) = client.admit(now, &self.clients.limits, self.is_congested)
        {
            self.clients.close(connection, close);
        }
    }

    /// A connection has sent a message.
    pub fn receive(&mut self, connection: ConnectionId, bytes: &[u8], now: Duration) {
        if let Err(close) = self.try_receive(connection, bytes, now) {
            self.clients.close(connection, close);
        }
    }

    fn try_receive(&mut self, id: ConnectionId, bytes: &[u8], now: Duration) -> Result<(), Close> {
        let Clients { by_connection, limits, views, outputs, .. } = &mut self.clients;
        let Some(client) = by_connection.get_mut(&id) else { return Ok(()) };
        client.admit(now, limits, self.is_congested)?;
        let malformed = |reason| Err(Close::new(Close::MALFORMED, reason));
        match (Upstream::decode_within(bytes, limits.client.nesting)?, client.login.is_some()) {
            _ if client.sent_account_request => malformed("nothing follows an account request"),
            (Upstream::Account(it), false) => self.clients.receive_account_request(id, *it),
            (Upstream::Hello(hello), false) => self.clients.receive_hello(id, hello),
            (_, false) => malformed("the first message must be hello"),
            (Upstream::Hello(_) | Upstream::Account(_), true) => {
                malformed("a second hello or account request")
            }
            (message, true) => {
                let replica = self.replica.as_ref().map(SharedReplica::read);
                let output = player_input::handle(
                    (id, client),
                    message,
                    replica.as_deref(),
                    limits,
                    views,
                    now,
                )?;
                outputs.extend(output);
                Ok(())
            }
        }
    }

    /// Takes an update from the world. After the end of a tick, call [`Gateway::send_frames`].
    pub fn apply_update(&mut self, update: &WorldUpdate<'_>, now: Duration) {
        self.apply_shared_updates(std::slice::from_ref(update), &OnceLock::new(), now);
    }

    /// Takes updates of one tick that every worker gets, each with the same `summary`. The first to do so
    /// [applies](SharedReplica::apply) them to the replica, and sets that.
    pub fn apply_shared_updates(
        &mut self,
        updates: &[WorldUpdate<'_>],
        summary: &OnceLock<Option<TickSummary>>,
        now: Duration,
    ) {
        let Some(shared) = self.replica.clone() else { return };
        let summary = summary.get_or_init(|| shared.apply(updates, now));
        let replica = &*shared.read();
        for update in updates {
            let (tick, private) = match *update {
                WorldUpdate::Zone { tick, ref private, .. }
                | WorldUpdate::End { tick, ref private, .. } => (tick, private),
                WorldUpdate::Durable(tick) => {
                    self.waiting_for_disk.release_all(tick, &mut self.clients, replica);
                    continue;
                }
            };
            self.frames.end_pass(&mut self.clients, replica, now);
            for (session, update) in private {
                self.apply_private(*session, tick, update, now);
            }
            let (WorldUpdate::End { .. }, Some(summary)) = (update, summary) else { continue };
            self.end_tick(summary, replica, now);
            for (session, update) in private {
                if let Private::Saved(tick) = **update {
                    self.waiting_for_disk.release_session(
                        *session,
                        tick,
                        &mut self.clients,
                        replica,
                    );
                }
            }
        }
        self.clients.start_logins();
    }

    fn apply_private(&mut self, session: SessionId, tick: Tick, update: &Private, now: Duration) {
        let Some(&connection) = self.clients.sessions.get(&session) else {
            let refusal = self.clients.account_requests.receive(session, tick, update);
            return refusal.into_iter().for_each(|(id, close)| self.clients.close(id, close));
        };
        let client = &mut self.clients.by_connection[&connection];
        match update.clone() {
            Private::Closed(close) => self.clients.close(connection, close),
            // It may bring a welcome, which is made of a whole tick, so it waits for the tick's end.
            Private::Saved(_) => {}
            Private::Answer(0, _) if !client.admit_bad_command(now) => {}
            update => self.waiting_for_disk.deliver_or_hold(connection, client, tick, update),
        }
    }

    fn end_tick(&mut self, summary: &TickSummary, replica: &Replica, now: Duration) {
        let clients = &mut self.clients;
        if !summary.new_zones.is_empty() && clients.worker() == 0 {
            clients.outputs.push(Output::Watch(summary.new_zones.clone()));
        }
        if summary.tick.0.is_multiple_of(SORT_TICKS) {
            let by_connection = &mut clients.by_connection;
            by_connection
                .sort_by_cached_key(|_, it| Some(it.view.as_ref()?.sort_key(&replica.positions)));
        }
        self.frames.begin_pass(clients, summary, replica, now);
        let (mut lost, mut changed_map, mut indices) = (Vec::new(), Vec::new(), Vec::new());
        for (&connection, client) in &mut clients.by_connection {
            let is_on_same_map = client.follow(summary, replica, &mut indices);
            if summary.slipped > MAX_SLIP || client.is_overwhelmed() {
                lost.push(connection);
            } else if !is_on_same_map {
                changed_map.push(connection);
            }
        }

        lost.into_iter().for_each(|connection| clients.suspend(connection));
        // Nothing is wrong, so these are not told to wait: their next message is a welcome.
        changed_map.into_iter().for_each(|connection| clients.start_over(connection));
    }

    /// Makes the last tick's frames for the next `most` clients, if they need one and their
    /// connection `has_room`. Call it until it returns false, carrying out the outputs each time: it
    /// judges its load by how late those calls come. A tick may be skipped, for one client or for
    /// all, and the next frame makes up for it.
    pub fn send_frames(
        &mut self,
        most: usize,
        now: Duration,
        has_room: impl Fn(ConnectionId) -> bool,
    ) -> bool {
        let Some(replica) = &self.replica.as_ref().map(SharedReplica::read) else { return false };
        let has_more = self.frames.send(most, &mut self.clients, replica, now, has_room);
        if !has_more {
            self.frames.end_pass(&mut self.clients, replica, now);
        }
        has_more
    }

    /// Sends a room's message at once, and outside the view's budget.
    pub fn send_room_message(&mut self, session: SessionId, message: &[u8]) {
        if let Some(&connection) = self.clients.sessions.get(&session) {
            let message = self.frames.copy_to_buffer(message);
            self.clients.outputs.push(Output::Send(connection, message));
        }
    }

    /// The world's settings have changed. The view radius and the rewind limit stay as they were at
    /// [`Gateway::attach`], since clients and zones depend on them.
    pub fn set_netcode(&mut self, netcode: Netcode) {
        if let Some(shared) = &self.replica {
            shared.set_netcode(netcode);
            self.frames.update_pacing(&mut self.clients, &shared.read());
        }
    }

    /// The time between a client's frames.
    pub(crate) fn pace(&self) -> Duration {
        let frame_ticks = self.clients.views.pacing.frame_ticks as u32;
        self.clients.world_info.as_ref().map_or(Duration::ZERO, |it| it.rate.period() * frame_ticks)
    }
}
