//! The gateway as a state machine: connections on one side, a world on the other. Time arrives as an
//! argument, measured from any fixed start, and effects leave as [`Output`]s.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rustc_hash::FxHashMap;
use zonecast_protocol::changes::{Change, Private, Timing};
use zonecast_protocol::close::Close;
use zonecast_protocol::downstream::Downstream;
use zonecast_protocol::link::{Action, Briefing, Command, Netcode, News, Request};
use zonecast_protocol::upstream::Upstream;
use zonecast_protocol::{SessionId, Space, Tick};

use crate::client::Client;
use crate::clock::WorldClock;
use crate::events::Events;
use crate::grid::Places;
use crate::logins::Logins;
use crate::replica::Replica;
use crate::view::{Policy, Scratch, Stage};

/// Clients' clocks never go back, and slew too slowly to absorb more than this. When the world gives
/// up more at once, they start over.
const MAX_SLIP: Duration = Duration::from_millis(500);

/// Names one connection. Whoever accepts it chooses the number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConnectionId(pub u64);

/// Something for the gateway's shell to do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Output {
    /// Send this message.
    Send(ConnectionId, Vec<u8>),
    /// Close this connection. The gateway has already forgotten it.
    Close(ConnectionId, Close),
    /// Pass this to the world.
    Request(Request),
}

/// What the gateway knows of the world it is attached to.
struct Mirror {
    briefing: Briefing,
    policy: Policy,
    clock: WorldClock,
    /// The last tick that ended.
    tick: Tick,
    replica: Replica,
    places: Places,
    events: Events,
}

impl Mirror {
    fn stage(&self) -> Stage<'_> {
        Stage {
            tick: self.tick,
            replica: &self.replica,
            grid: &self.places.grid,
            policy: &self.policy,
        }
    }

    fn apply(&mut self, space: Space, tick: Tick, change: &Change) {
        match change {
            Change::Present { id, kind, motion, fields } => {
                self.replica.present(*id, *kind, space, *motion, fields, tick);
            }
            Change::Moved(id, motion) => self.replica.moved(*id, *motion, tick),
            Change::Field(id, field, value) => self.replica.set_field(*id, *field, value, tick),
            Change::VisibleTo(id, groups) => self.replica.set_visible_to(*id, groups.as_deref()),
            Change::Gone(id) => self.replica.gone(*id, tick),
            Change::Event(event) => self.events.push(space, tick, event.clone()),
        }
    }
}

/// Serves clients from a replica of a world.
pub struct Gateway {
    mint: Box<dyn FnMut() -> String>,
    mirror: Option<Mirror>,
    clients: BTreeMap<ConnectionId, Client>,
    sessions: FxHashMap<SessionId, ConnectionId>,
    next_session: u64,
    logins: Logins,
    /// The clients with news that waits for the disk.
    holding: BTreeSet<ConnectionId>,
    scratch: Scratch,
    outputs: Vec<Output>,
}

impl Gateway {
    /// A gateway with no world yet. `mint` makes a new guest's token.
    pub fn new(mint: impl FnMut() -> String + 'static) -> Gateway {
        Gateway {
            mint: Box::new(mint),
            mirror: None,
            clients: BTreeMap::new(),
            sessions: FxHashMap::default(),
            next_session: 0,
            logins: Logins::default(),
            holding: BTreeSet::new(),
            scratch: Scratch::default(),
            outputs: Vec::new(),
        }
    }

    /// Takes what has to be done, in order.
    pub fn outputs(&mut self) -> std::vec::Drain<'_, Output> {
        self.outputs.drain(..)
    }

    /// A world is there. Everyone who is connected logs in to it, in turn.
    pub fn attach(&mut self, briefing: Briefing) {
        self.detach();
        let policy = Policy::new(briefing.netcode, briefing.rate);
        self.mirror = Some(Mirror {
            clock: WorldClock::new(briefing.rate),
            tick: Tick(0),
            replica: Replica::new(policy.memory),
            places: Places::new(policy.reach),
            events: Events::new(policy.reach),
            policy,
            briefing,
        });
        self.start_logins();
    }

    /// The world has gone. Connections stay open and wait for it.
    pub fn detach(&mut self) {
        self.mirror = None;
        self.clients.values_mut().for_each(Client::forget_world);
        self.connections().into_iter().for_each(|connection| self.suspend(connection));
    }

    /// The world's settings have changed. The view radius and the rewind limit stay as briefed,
    /// since clients and zones depend on them.
    pub fn retune(&mut self, netcode: Netcode) {
        let Some(mirror) = &mut self.mirror else { return };
        let Netcode { view_radius, max_rewind_ms, .. } = mirror.briefing.netcode;
        let policy =
            Policy::new(Netcode { view_radius, max_rewind_ms, ..netcode }, mirror.briefing.rate);
        if std::mem::replace(&mut mirror.policy, policy).frame_ticks == policy.frame_ticks {
            return;
        }
        let pace = Downstream::Pace(policy.frame_ticks).encode();
        for (&connection, client) in &mut self.clients {
            if let Some(view) = &mut client.view {
                view.charge(pace.len());
                self.outputs.push(Output::Send(connection, pace.clone()));
            }
        }
    }

    /// Closes every connection.
    pub fn stop(&mut self) {
        for connection in self.connections() {
            self.close(connection, Close::new(Close::STOPPING, "the server is stopping"));
        }
    }

    fn connections(&self) -> Vec<ConnectionId> {
        self.clients.keys().copied().collect()
    }

    /// A connection has opened.
    pub fn connect(&mut self, connection: ConnectionId) {
        self.clients.insert(connection, Client::default());
    }

    /// A connection has ended.
    pub fn disconnect(&mut self, connection: ConnectionId) {
        self.logins.forget(connection);
        let session = self.clients.remove(&connection).and_then(|mut client| client.reset());
        self.leave(session);
    }

    /// A connection's round trip has been measured.
    pub fn measured(&mut self, connection: ConnectionId, round_trip: Duration) {
        if let Some(client) = self.clients.get_mut(&connection) {
            client.measured(round_trip);
        }
    }

    /// A connection has sent a WebSocket control frame that was not asked for.
    pub fn receive_noise(&mut self, connection: ConnectionId, now: Duration) {
        if let Some(Err(close)) = self.clients.get_mut(&connection).map(|client| client.admit(now))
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
        client.admit(now)?;
        let message = match (Upstream::decode(bytes)?, client.login.is_some()) {
            (Upstream::Hello(hello), false) => {
                if self.mirror.is_some() {
                    self.logins.check_room()?;
                } else {
                    self.outputs.push(Output::Send(connection, Downstream::Waiting.encode()));
                }
                client.greet(hello, &mut self.mint);
                self.logins.enqueue(connection);
                self.start_logins();
                return Ok(());
            }
            (Upstream::Hello(_), true) => {
                return Err(Close::new(Close::MALFORMED, "a second hello"));
            }
            (_, false) => {
                return Err(Close::new(Close::MALFORMED, "the first message must be hello"));
            }
            (message, true) => message,
        };
        if matches!(message, Upstream::Ping(_)) && !client.admit_ping(now) {
            return Ok(());
        }
        let round_trip = client.round_trip();
        let (Some(mirror), Some(session), Some(view)) =
            (&self.mirror, client.session, &mut client.view)
        else {
            return Ok(());
        };
        let time = mirror.clock.now(now);
        let action = match message {
            Upstream::Hello(_) => unreachable!("handled above"),
            Upstream::Ping(number) => {
                let pong = Downstream::Pong(number, time).encode();
                view.charge(pong.len());
                self.outputs.push(Output::Send(connection, pong));
                return Ok(());
            }
            Upstream::Input(input) => Action::Input(input),
            Upstream::Command { delivery, command, claim } => {
                let sight = Box::new(view.sight(claim, time, round_trip, mirror.stage()));
                Action::Command(Command { delivery, command, sight })
            }
        };
        self.outputs.push(Output::Request(Request { session, action }));
        Ok(())
    }

    /// Logs in as many of those who wait as there is room for.
    fn start_logins(&mut self) {
        while self.mirror.is_some()
            && let Some(connection) = self.logins.start_next()
        {
            self.join(connection);
        }
    }

    /// Logs a connection in under a new session.
    fn join(&mut self, connection: ConnectionId) {
        let client = self.clients.get_mut(&connection).expect("a login has a client");
        let login = client.login.clone().expect("a login follows a hello");
        self.next_session += 1;
        let session = *client.session.insert(SessionId(self.next_session));
        self.sessions.insert(session, connection);
        self.outputs.push(Output::Request(Request { session, action: Action::Join(login) }));
    }

    fn leave(&mut self, session: Option<SessionId>) {
        let Some(session) = session else { return };
        self.sessions.remove(&session);
        if self.mirror.is_some() {
            self.outputs.push(Output::Request(Request { session, action: Action::Leave }));
        }
    }

    /// Starts a connection over, and tells it to wait.
    fn suspend(&mut self, connection: ConnectionId) {
        if self.clients.get(&connection).is_some_and(|client| client.session.is_some()) {
            self.outputs.push(Output::Send(connection, Downstream::Waiting.encode()));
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
        self.disconnect(connection);
        self.outputs.push(Output::Close(connection, close));
    }

    /// The world has news. After the end of a tick, call [`Gateway::send_frames`].
    pub fn hear(&mut self, news: News<'_>, now: Duration) {
        let Some(mirror) = &mut self.mirror else { return };
        match news {
            News::Zone { zone, tick, changes, private } => {
                changes.iter().for_each(|change| mirror.apply(zone.space, tick, change));
                for (session, news) in private {
                    self.tell(session, tick, news.into_owned());
                }
            }
            News::End { tick, timing, closed } => {
                for (session, close) in closed {
                    self.tell(session, tick, Private::Closed(close));
                }
                self.end_tick(tick, timing, now);
            }
            News::Durable(tick) => self.holding.retain(|connection| {
                let Some(client) = self.clients.get_mut(connection) else { return false };
                let welcome = client.release(tick, mirror.stage(), &mirror.briefing);
                self.outputs.extend(welcome.map(|welcome| Output::Send(*connection, welcome)));
                if client.view.is_some() {
                    self.logins.forget(*connection);
                }
                client.is_holding()
            }),
        }
        self.start_logins();
    }

    fn tell(&mut self, session: SessionId, tick: Tick, news: Private) {
        let Some(&connection) = self.sessions.get(&session) else { return };
        if let Private::Closed(close) = news {
            return self.close(connection, close);
        }
        let client = self.clients.get_mut(&connection).expect("a session has a client");
        client.hear(tick, news);
        if client.is_holding() {
            self.holding.insert(connection);
        }
    }

    fn end_tick(&mut self, tick: Tick, timing: Timing, now: Duration) {
        let Some(mirror) = &mut self.mirror else { return };
        let slipped = mirror.clock.observe(tick, timing, now) > MAX_SLIP;
        mirror.tick = tick;
        mirror.events.sort(&mirror.replica);
        mirror.replica.sweep();
        let (mut lost, mut travellers) = (Vec::new(), Vec::new());
        for (&connection, client) in &mut self.clients {
            let follows = client.follow(mirror.stage(), &mirror.events);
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

    /// Sends a frame to each client that needs one and whose connection `has_room`. A tick may be
    /// skipped, for one client or for all: the next frame makes up for it.
    pub fn send_frames(&mut self, has_room: impl Fn(ConnectionId) -> bool) {
        let Some(mirror) = self.mirror.as_mut().filter(|_| !self.sessions.is_empty()) else {
            return;
        };
        mirror.replica.place(mirror.tick, &mut mirror.places);
        for (&connection, client) in &mut self.clients {
            let view = client.view.as_mut().filter(|_| has_room(connection));
            let frame = view.and_then(|view| view.frame(mirror.stage(), &mut self.scratch));
            self.outputs.extend(frame.map(|frame| Output::Send(connection, frame)));
        }
    }
}
