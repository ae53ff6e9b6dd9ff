//! The gateway as a state machine: connections on one side, a world on the other. Time arrives as an
//! argument, measured from any fixed start, and effects leave as [`Output`]s.

mod auth_requests;
mod frames;
mod saves;

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use zonecast_protocol::changes::{Private, THROTTLED, Timing};
use zonecast_protocol::close::Close;
use zonecast_protocol::downstream::{Downstream, Reliable};
use zonecast_protocol::link::{Command, SessionMessage, Status, WorldInfo, WorldUpdate};
use zonecast_protocol::room::LobbyMessage;
use zonecast_protocol::upstream::{Delivery, Upstream};
use zonecast_protocol::{EntityId, SessionId, Tick};

use self::auth_requests::Pending;
use crate::client::Client;
use crate::governor::{Governor, Relief};
use crate::limits::Limits;
use crate::logins::Logins;
use crate::mirror::Mirror;
use crate::round::Round;
use crate::view::Scratch;

/// Clients' clocks never go back, and slew too slowly to absorb more than this. When the world gives
/// up more at once, they start over.
const MAX_SLIP: Duration = Duration::from_millis(500);

/// Clients are sorted by place this many ticks apart, in which few walk far.
const SORT_TICKS: u64 = 100;

/// Names one connection. Whoever accepts it chooses the number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConnectionId(pub u64);

/// Something for the gateway's shell to do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Output {
    /// Send this message.
    Send(ConnectionId, Bytes),
    /// Close this connection. The gateway has already forgotten it.
    Close(ConnectionId, Close),
    /// Pass this to the world.
    Request(SessionId, SessionMessage),
}

impl Output {
    fn send(connection: ConnectionId, message: &Downstream<'_>) -> Output {
        Output::Send(connection, message.encode().into())
    }
}

/// How things stand at a gateway.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ClientCounts {
    /// Those who are logged in.
    pub players: usize,
    /// Those who wait to be.
    pub queued: usize,
    /// Whether any of those wait because it has as many players as it may.
    pub is_full: bool,
    /// Those with news that waits for the disk.
    pub holding: usize,
    /// Whether it is giving anything up for want of time.
    pub is_shedding: bool,
}

/// What a token is made for. An address has a limit for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenPurpose {
    /// A new guest.
    Guest,
    /// A request about an account.
    Request,
    /// One that makes room for new characters, and so counts as both.
    Turnover,
}

/// Makes a token, or says why that connection may not have one.
type Mint = Box<dyn FnMut(ConnectionId, TokenPurpose) -> Result<String, Close>>;

/// Serves clients from a replica of a world.
pub struct Gateway {
    mint: Mint,
    limits: Limits,
    /// Whether its requests are piling up on their way to the world. The shell keeps this true.
    pub(crate) is_congested: bool,
    mirror: Option<Mirror>,
    /// In the order of their frames.
    clients: IndexMap<ConnectionId, Client, FxBuildHasher>,
    sessions: FxHashMap<SessionId, ConnectionId>,
    auth_requests: BTreeMap<SessionId, Pending>,
    next_session: u64,
    /// How many workers share one attachment to the world, and so its session ids.
    workers: u64,
    logins: Logins,
    /// The clients with news that waits for the disk.
    holding: BTreeSet<ConnectionId>,
    governor: Governor,
    round: Option<Round>,
    /// The index of the client whose turn it is for a frame.
    next_turn: usize,
    scratch: Scratch,
    /// Frames are cut from this, which is used again once they have been written.
    frames: BytesMut,
    outputs: Vec<Output>,
}

impl Gateway {
    /// A gateway with no world yet. `mint` makes a token.
    pub fn new(mut mint: impl FnMut() -> String + 'static) -> Gateway {
        Gateway::worker(0, 1, Limits::default(), Box::new(move |_, _| Ok(mint())))
    }

    /// One of `workers` that all hear the same news, and that the world takes for one gateway.
    pub fn worker(index: usize, workers: usize, limits: Limits, mint: Mint) -> Gateway {
        Gateway {
            mint,
            limits,
            is_congested: false,
            mirror: None,
            clients: IndexMap::default(),
            sessions: FxHashMap::default(),
            auth_requests: BTreeMap::new(),
            next_session: index as u64,
            workers: workers as u64,
            logins: Logins::new(index, workers, &limits),
            holding: BTreeSet::new(),
            governor: Governor::default(),
            round: None,
            next_turn: 0,
            scratch: Scratch::default(),
            frames: BytesMut::new(),
            outputs: Vec::new(),
        }
    }

    /// Takes what has to be done, in order.
    pub fn outputs(&mut self) -> std::vec::Drain<'_, Output> {
        self.outputs.drain(..)
    }

    /// A world is there. Everyone who is connected logs in to it, in turn.
    pub fn attach(&mut self, world_info: impl Into<Arc<WorldInfo>>) {
        self.detach();
        self.mirror = Some(Mirror::new(world_info.into(), self.governor.relief()));
        self.start_logins();
    }

    /// The world has gone. Connections stay open and wait for it.
    pub fn detach(&mut self) {
        (self.mirror, self.round) = (None, None);
        self.abandon_auth_requests(..);
        self.clients.values_mut().for_each(Client::forget_world);
        self.connections().into_iter().for_each(|connection| self.suspend(connection));
    }

    /// One session's part of the world has gone, and what it told may not have been saved. Its client
    /// waits, and logs in again.
    pub fn restart(&mut self, session: SessionId) {
        let Some(&connection) = self.sessions.get(&session) else {
            return self.abandon_auth_requests(session..=session);
        };
        self.clients[&connection].forget_world();
        self.suspend(connection);
        self.start_logins();
    }

    /// Closes every connection.
    pub fn stop(&mut self) {
        for connection in self.connections() {
            self.close(connection, Close::new(Close::STOPPING, "the server is stopping"));
        }
    }

    /// Sends away one in so many `parts` of the connections, to find another gateway.
    pub fn drain(&mut self, parts: usize) {
        for connection in self.connections().into_iter().skip(parts - 1).step_by(parts) {
            let reason = "this gateway is closing; connect again to reach another";
            self.close(connection, Close::new(Close::DRAINING, reason));
        }
    }

    /// Counts its clients.
    pub fn client_counts(&self) -> ClientCounts {
        ClientCounts {
            players: self.sessions.len(),
            queued: self.logins.in_line(),
            is_full: self.logins.is_full(self.sessions.len()),
            holding: self.holding.len(),
            is_shedding: self.governor.relief() != Relief::NONE,
        }
    }

    /// Lists its players for the world's operator.
    pub fn status(&self) -> Status {
        let players = self.clients.values().filter_map(Client::connected).collect();
        Status { worker: (self.next_session % self.workers) as usize, sent_bytes: 0, players }
    }

    fn connections(&self) -> Vec<ConnectionId> {
        self.clients.keys().copied().collect()
    }

    /// A connection has opened from this machine.
    pub fn connect(&mut self, connection: ConnectionId) {
        self.connect_from(connection, None, false);
    }

    /// A connection has opened, from an address that a ban could name. It `is_cleartext` if it has
    /// crossed the internet unencrypted.
    pub fn connect_from(
        &mut self,
        connection: ConnectionId,
        address: Option<IpAddr>,
        is_cleartext: bool,
    ) {
        self.clients.insert(connection, Client::new(address, is_cleartext));
    }

    /// A connection has ended.
    pub fn disconnect(&mut self, connection: ConnectionId) {
        self.logins.forget(connection);
        self.auth_requests.retain(|_, pending| pending.connection != connection);
        let Some(mut client) = self.clients.swap_remove(&connection) else { return };
        let session = client.reset();
        self.leave(session);
        if let Some(token) = client.new_token.filter(|_| session.is_some() && !client.has_nonce) {
            self.delete_unwelcomed_guest(&token);
        }
    }

    /// A connection's round trip has been measured.
    pub fn record_round_trip(&mut self, connection: ConnectionId, round_trip: Duration) {
        if let Some(client) = self.clients.get_mut(&connection) {
            client.record_round_trip(round_trip);
        }
    }

    /// A connection has sent a WebSocket control frame that was not asked for.
    pub fn receive_control_frame(&mut self, connection: ConnectionId, now: Duration) {
        if let Some(Err(close)) = self
            .clients
            .get_mut(&connection)
            .map(|client| client.admit(now, &self.limits, self.is_congested))
        {
            self.close(connection, close);
        }
    }

    /// A connection has sent a message.
    pub fn receive(&mut self, connection: ConnectionId, bytes: &[u8], now: Duration) {
        if let Err(close) = self.handle(connection, bytes, now) {
            self.close(connection, close);
        }
    }

    fn handle(
        &mut self,
        connection: ConnectionId,
        bytes: &[u8],
        now: Duration,
    ) -> Result<(), Close> {
        let Some(client) = self.clients.get_mut(&connection) else { return Ok(()) };
        client.admit(now, &self.limits, self.is_congested)?;
        let message =
            match (Upstream::decode_within(bytes, self.limits.nesting)?, client.login.is_some()) {
                _ if client.has_petitioned => {
                    return Err(Close::new(Close::MALFORMED, "nothing follows an account request"));
                }
                (Upstream::Account(request), false) => {
                    return self.auth_request(connection, *request);
                }
                (Upstream::Hello(hello), false) => {
                    let waits = self.logins.admit(
                        connection,
                        self.sessions.len(),
                        self.mirror.is_some(),
                    )?;
                    client.greet(hello, || (self.mint)(connection, TokenPurpose::Guest))?;
                    self.outputs
                        .extend(waits.then(|| Output::send(connection, &Downstream::Waiting)));
                    self.start_logins();
                    return Ok(());
                }
                (Upstream::Hello(_) | Upstream::Account(_), true) => {
                    return Err(Close::new(Close::MALFORMED, "a second hello or account request"));
                }
                (_, false) => {
                    return Err(Close::new(Close::MALFORMED, "the first message must be hello"));
                }
                (message, true) => message,
            };
        match message {
            Upstream::Ping(_) if !client.admit_ping(now) => return Ok(()),
            Upstream::Command { .. } => client.admit_command(now, &self.limits)?,
            _ => {}
        }
        match message {
            Upstream::Ready(welcomes) => {
                client.welcomes_read = welcomes;
                return Ok(());
            }
            Upstream::Input(_) | Upstream::Command { delivery: Delivery::Volatile { .. }, .. }
                if client.is_on_old_map() =>
            {
                return Ok(());
            }
            _ => {}
        }
        let round_trip = client.round_trip();
        let (Some(mirror), Some(session), Some(view)) =
            (&self.mirror, client.session, &mut client.view)
        else {
            return Ok(());
        };
        let time = mirror.clock.now(now);
        let action = match message {
            Upstream::Hello(_) | Upstream::Account(_) | Upstream::Ready(_) => {
                unreachable!("handled above")
            }
            Upstream::Ping(number) => {
                let pong = Downstream::Pong(number, time).encode();
                view.charge(pong.len());
                self.outputs.push(Output::Send(connection, pong.into()));
                return Ok(());
            }
            Upstream::Room(_) if !(client.takes_rooms && mirror.world_info.has_rooms) => {
                return Ok(());
            }
            Upstream::Room(message) => SessionMessage::Room(LobbyMessage::FromClient(message)),
            Upstream::Input(input) => SessionMessage::Input(input),
            Upstream::Command { delivery: Delivery::Volatile { reference }, .. }
                if mirror.tick < client.throttled_until =>
            {
                if reference != 0 {
                    let verdict = Err(THROTTLED.into());
                    view.messages.reply(&Reliable::Answer { reference, verdict });
                }
                return Ok(());
            }
            Upstream::Command { delivery, command, claim } => {
                let sight = Box::new(view.sight(claim, time, round_trip, mirror.stage()));
                SessionMessage::Command(Command { delivery, command, client_view: sight })
            }
        };
        self.outputs.push(Output::Request(session, action));
        Ok(())
    }

    /// Logs in as many of those who wait as there is room for.
    fn start_logins(&mut self) {
        while self.mirror.is_some()
            && let Some(connection) = self.logins.start_next(self.sessions.len())
        {
            self.join(connection);
        }
    }

    /// Logs a connection in under a new session.
    fn join(&mut self, connection: ConnectionId) {
        let session = self.new_session();
        let client = self.clients.get_mut(&connection).expect("a login has a client");
        if let Some(Err(close)) =
            self.mirror.as_ref().map(|it| client.check_version(&it.world_info))
        {
            return self.close(connection, close);
        }
        let login = client.login.clone().expect("a login follows a hello");
        client.session = Some(session);
        self.sessions.insert(session, connection);
        self.outputs.push(Output::Request(session, SessionMessage::Join(login)));
    }

    fn new_session(&mut self) -> SessionId {
        self.next_session += self.workers;
        SessionId(self.next_session)
    }

    fn leave(&mut self, session: Option<SessionId>) {
        let Some(session) = session else { return };
        self.sessions.remove(&session);
        if self.mirror.is_some() {
            self.outputs.push(Output::Request(session, SessionMessage::Leave));
        }
    }

    /// Starts a connection over, and tells it to wait.
    fn suspend(&mut self, connection: ConnectionId) {
        if self.clients.get(&connection).is_some_and(|client| client.session.is_some()) {
            self.outputs.push(Output::send(connection, &Downstream::Waiting));
        }
        self.start_over(connection);
    }

    /// Ends a connection's session, if it has one, and puts it in line for another.
    fn start_over(&mut self, connection: ConnectionId) {
        let session = self.clients.get_mut(&connection).and_then(Client::reset);
        if session.is_some() {
            self.logins.enqueue(connection);
        }
        self.leave(session);
    }

    fn close(&mut self, connection: ConnectionId, close: Close) {
        if let Some(EntityId(id)) = self.clients.get(&connection).and_then(Client::character) {
            let _player = tracing::error_span!("player", id).entered();
            tracing::debug!(connection = connection.0, code = close.code, "sending a player away");
        }
        self.disconnect(connection);
        self.outputs.push(Output::Close(connection, close));
    }

    /// The world has news. After the end of a tick, call [`Gateway::send_frames`].
    pub fn apply_update(&mut self, news: &WorldUpdate<'_>, now: Duration) {
        if !matches!(news, WorldUpdate::Durable(_)) {
            self.end_round(now);
        }
        let Some(mirror) = &mut self.mirror else { return };
        match *news {
            WorldUpdate::Zone { zone, tick, ref changes, ref private } => {
                mirror.apply(zone.space, tick, changes);
                for (session, news) in private {
                    self.tell(*session, tick, news, now);
                }
            }
            WorldUpdate::End { tick, timing, ref private } => {
                private.iter().for_each(|(session, news)| self.tell(*session, tick, news, now));
                self.end_tick(tick, timing, now);
                for (session, news) in private {
                    if let Private::Saved(tick) = **news {
                        self.release_session(*session, tick);
                    }
                }
            }
            WorldUpdate::Durable(tick) => self.release_all(tick),
        }
        self.start_logins();
    }

    /// A room has a message for a login. It goes out at once, and outside the view's budget.
    pub fn send_room_message(&mut self, session: SessionId, message: &[u8]) {
        if let Some(&connection) = self.sessions.get(&session) {
            self.frames.extend_from_slice(message);
            self.outputs.push(Output::Send(connection, self.frames.split().freeze()));
        }
    }

    fn tell(&mut self, session: SessionId, tick: Tick, news: &Private, now: Duration) {
        let Some(&connection) = self.sessions.get(&session) else {
            return self.answer(session, tick, news);
        };
        let news = news.clone();
        match news {
            Private::Closed(close) => return self.close(connection, close),
            // It may bring a welcome, which is made of a whole tick.
            Private::Saved(_) => return,
            Private::Answer(0, _) if !self.clients[&connection].admit_mistake(now) => return,
            _ => {}
        }
        let client = self.clients.get_mut(&connection).expect("a session has a client");
        client.hear(tick, news);
        if client.is_holding() {
            self.holding.insert(connection);
        }
    }

    fn end_tick(&mut self, tick: Tick, timing: Timing, now: Duration) {
        if tick.0.is_multiple_of(SORT_TICKS) {
            self.sort_clients();
        }
        let Some(mirror) = &mut self.mirror else { return };
        let slipped = mirror.clock.observe(tick, timing, now) > MAX_SLIP;
        mirror.tick = tick;
        mirror.events.sort(&mirror.replica);
        mirror.replica.sweep();
        self.round = Some(Round::new(tick, self.clients.len(), mirror.clock.now(now)));
        if !self.sessions.is_empty() {
            mirror.replica.place(tick, &mut mirror.places);
        }
        let (mut lost, mut travellers) = (Vec::new(), Vec::new());
        for (&connection, client) in &mut self.clients {
            let follows = client.follow(mirror.stage(), &mirror.events, &mut self.scratch);
            if slipped || client.is_overwhelmed() {
                lost.push(connection);
            } else if !follows {
                travellers.push(connection);
            }
        }
        lost.into_iter().for_each(|connection| self.suspend(connection));
        // Nothing is wrong, so these are not told to wait: the next that they hear is a welcome.
        travellers.into_iter().for_each(|connection| self.start_over(connection));
    }
}
