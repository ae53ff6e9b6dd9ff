//! The whole client as a state machine: bytes and time come in, bytes and events go out.

use std::fmt;
use std::time::Duration;

use glam::IVec2;
use serde::Serialize;
use zonecast_protocol::close::Close;
use zonecast_protocol::controller::FULL;
use zonecast_protocol::downstream::{Downstream, PATCHES, Welcome};
use zonecast_protocol::maths::with_length;
use zonecast_protocol::pack::PackError;
use zonecast_protocol::terrain::Terrain;
use zonecast_protocol::upstream::{Claim, Hello, Upstream};
use zonecast_protocol::{EntityId, Moment, Tick, TickRate, VERSION};

use crate::clock::Clock;
use crate::commands::{self, Commands};
use crate::event::Events;
use crate::outbox::Outbox;
use crate::play::Play;
use crate::prediction::Controls;
use crate::route::Route;
use crate::{Entity, Error, Event, Ticket, Value};

/// Whom to log in as. The default is a new guest with the server's default name.
#[derive(Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// What to call a new guest.
    pub name: Option<String>,
    /// The token of an existing character.
    pub token: Option<String>,
}

impl Options {
    /// A new character. Keep [`Session::token`] to play it again.
    pub fn guest(name: impl Into<String>) -> Options {
        Options { name: Some(name.into()), token: None }
    }

    /// An existing character, taken from any other connection that has it.
    pub fn token(token: impl Into<String>) -> Options {
        Options { name: None, token: Some(token.into()) }
    }
}

/// The token is a password, so it stays out of logs.
impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options").field("name", &self.name).finish_non_exhaustive()
    }
}

/// Where a session stands. Unless it is playing, what it last drew stands still.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// It has not played yet.
    Connecting,
    /// It has its character, its body and the time.
    Playing,
    /// The server is there but its world is away.
    Waiting,
    /// It is on its way back to the same character, or with it to another map.
    Reconnecting,
    /// It is over for good.
    Closed,
}

/// Measurements of the link, and counts since the session was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// The median recent round trip.
    pub rtt: Duration,
    /// How much round trips or the arrivals of frames vary, whichever is more.
    pub jitter: Duration,
    /// How far the player's character runs ahead of the world.
    pub input_lead: Duration,
    /// How far behind the fastest frames the others are drawn.
    pub interpolation_delay: Duration,
    /// Frames received.
    pub frames: u64,
    /// Bytes received, with WebSocket framing and without welcomes.
    pub bytes_received: u64,
    /// Bytes received in welcomes, with WebSocket framing.
    pub welcome_bytes: u64,
    /// Inputs sent.
    pub inputs_sent: u64,
    /// Times that the server's word moved the predicted position.
    pub corrections: u64,
    /// Times that play started, or started over.
    pub welcomes: u64,
    /// Events dropped because they were not polled.
    pub events_dropped: u64,
}

#[derive(Debug, PartialEq, Eq)]
enum Phase {
    Offline,
    /// Connected, but the server drops everything until its next welcome.
    Unwelcomed,
    Welcomed,
    Over(Close),
}

/// One player's side of the protocol, across any number of connections. It does no I/O.
///
/// A transport calls [`opened`](Self::opened), [`receive`](Self::receive) and
/// [`closed`](Self::closed), and sends what [`poll_transmit`](Self::poll_transmit) gives it. A game
/// calls [`update`](Self::update) at least once a tick. `now` is the time on any monotonic clock.
///
/// ```
/// # use std::time::Duration;
/// # use zonecast_client::{Error, Options, Session};
/// # fn play(received: Vec<Vec<u8>>, send: impl Fn(Vec<u8>), now: Duration) -> Result<(), Error> {
/// let mut session = Session::new(Options::guest("Ada"));
/// session.opened(now);
/// // On every frame:
/// for message in received {
///     session.receive(&message, now)?;
/// }
/// session.update(now);
/// std::iter::from_fn(|| session.poll_transmit()).for_each(send);
/// let hp = session.me().and_then(|me| me.get::<u16>("hp"));
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct Session {
    options: Options,
    stream: Option<u64>,
    phase: Phase,
    status: Status,
    play: Option<Play>,
    /// Whether a welcome has brought another map, and play has yet to start on it.
    map_changed: bool,
    controls: Controls,
    commands: Commands,
    outbox: Outbox,
    events: Events,
    pings: u32,
    stats: Stats,
}

/// The transport's side.
impl Session {
    /// A session that waits for its first connection.
    pub fn new(options: Options) -> Session {
        Session {
            options,
            stream: None,
            phase: Phase::Offline,
            status: Status::Connecting,
            play: None,
            map_changed: false,
            controls: Controls::default(),
            commands: Commands::default(),
            outbox: Outbox::default(),
            events: Events::default(),
            pings: 0,
            stats: Stats::default(),
        }
    }

    /// A connection is open. Queues the hello, which resumes the stream if there was one.
    pub fn opened(&mut self, now: Duration) {
        self.closed(None, now);
        if self.phase == Phase::Offline {
            self.phase = Phase::Unwelcomed;
            let (Options { name, token, .. }, stream) = (self.options.clone(), self.stream);
            let capabilities = vec![PATCHES.into()];
            let hello = Hello { version: VERSION, capabilities, name, token, stream };
            self.outbox.push(Upstream::Hello(hello).encode());
        }
    }

    /// Takes one binary message from the server. One of an unknown type is ignored.
    ///
    /// # Errors
    /// A malformed message closes the session for good, with [`Close::MALFORMED`].
    pub fn receive(&mut self, message: &[u8], now: Duration) -> Result<(), Error> {
        self.outbox.set_time(now);
        if matches!(self.phase, Phase::Unwelcomed | Phase::Welcomed)
            && let Err(error) = self.read(message, now)
        {
            self.end(Close::new(Close::MALFORMED, format!("bad message from the server: {error}")));
        }
        self.check_open()
    }

    /// The connection is gone, with the server's close frame if there was one. Unless the status is
    /// now [`Status::Closed`], open another.
    pub fn closed(&mut self, close: Option<Close>, now: Duration) {
        self.outbox.set_time(now);
        match close {
            _ if self.status == Status::Closed => {}
            Some(close) if close.is_final() => self.end(close),
            _ => {
                self.interrupt(Phase::Offline);
                let is_new = self.play.is_none();
                self.set_status(if is_new { Status::Connecting } else { Status::Reconnecting });
            }
        }
    }

    /// The next binary message to send.
    pub fn poll_transmit(&mut self) -> Option<Vec<u8>> {
        self.outbox.pop()
    }

    fn read(&mut self, bytes: &[u8], now: Duration) -> Result<(), PackError> {
        let message = Downstream::decode(bytes)?;
        match message {
            Some(Downstream::Welcome(_)) => self.stats.welcome_bytes += framed_size(bytes),
            _ => self.stats.bytes_received += framed_size(bytes),
        }
        match (message, self.play.as_mut().filter(|_| self.phase == Phase::Welcomed)) {
            (Some(Downstream::Welcome(welcome)), _) => self.start(*welcome, now)?,
            (Some(Downstream::Waiting), _) => {
                // A hello that has not left yet must stay queued.
                if self.phase == Phase::Welcomed {
                    self.interrupt(Phase::Unwelcomed);
                }
                self.set_status(Status::Waiting);
            }
            (Some(Downstream::Pong(number, time)), Some(play)) => {
                play.timeline.pong(number, time, now);
            }
            (Some(Downstream::Pace(ticks)), Some(play)) => play.timeline.frame_ticks = ticks,
            (Some(Downstream::Frame(frame)), Some(play)) => {
                play.read_frame(frame, now, &mut self.commands, &mut self.events, &mut self.stats)?;
                self.commands.transmit(None, &mut self.outbox);
            }
            _ => {}
        }
        if self.status != Status::Playing
            && self.phase == Phase::Welcomed
            && self.play.as_ref().is_some_and(Play::is_ready)
        {
            self.controls.jump = false;
            if std::mem::take(&mut self.map_changed) {
                self.events.push(Event::MapChanged);
            }
            self.set_status(Status::Playing);
            self.update(now);
        }
        Ok(())
    }

    fn start(&mut self, mut welcome: Welcome, now: Duration) -> Result<(), PackError> {
        let (token, stream) = (welcome.token.take(), welcome.stream);
        let play = Play::new(welcome, Clock::new(self.pings), now)?;
        self.interrupt(Phase::Welcomed);
        if self.status == Status::Playing {
            self.set_status(Status::Reconnecting);
        }
        self.map_changed |= self.terrain().is_some_and(|old| old.layout() != play.terrain.layout());
        if let Some(old) = self.play.replace(play) {
            old.scene.end(&mut self.events);
        }
        if self.stream.replace(stream) != Some(stream) {
            self.commands.end_stream(&mut self.events);
        }
        self.options.token = token.or(self.options.token.take());
        self.stats.welcomes += 1;
        self.update(now);
        Ok(())
    }

    fn interrupt(&mut self, phase: Phase) {
        self.phase = phase;
        self.outbox.clear();
        self.commands.interrupt(&mut self.events);
    }

    pub(crate) fn end(&mut self, close: Close) {
        if self.status == Status::Closed {
            return;
        }
        // The game's last words, such as why it removed the player, must not wait for an update.
        if let Some(play) = &mut self.play {
            play.scene.play_to(Tick(u64::MAX), &mut self.events);
        }
        self.interrupt(Phase::Over(close));
        self.commands.abandon(&mut self.events);
        self.set_status(Status::Closed);
    }

    fn set_status(&mut self, status: Status) {
        if std::mem::replace(&mut self.status, status) != status {
            self.events.push(Event::Status(status));
        }
    }

    pub(crate) fn check_open(&self) -> Result<(), Error> {
        match &self.phase {
            Phase::Over(close) => Err(Error::Closed(close.clone())),
            _ => Ok(()),
        }
    }

    /// How long after an update the next is needed; `None` while there is nothing to keep up with.
    pub(crate) fn update_interval(&self) -> Option<Duration> {
        let play = self.play.as_ref().filter(|_| self.phase == Phase::Welcomed)?;
        Some(play.timeline.until_next_tick())
    }

    pub(crate) fn take_reply(&mut self, ticket: Ticket) -> Option<Result<Value, Error>> {
        self.events.take_reply(ticket)
    }
}

/// What the game does.
impl Session {
    /// Moves time on to `now`: predicts, draws, and queues the inputs, pings and calls that are due.
    pub fn update(&mut self, now: Duration) {
        self.outbox.set_time(now);
        let Some(play) = self.play.as_mut().filter(|_| self.phase == Phase::Welcomed) else {
            return;
        };
        if let Some(number) = play.timeline.ping(now) {
            self.pings = number.wrapping_add(1);
            self.outbox.push(Upstream::Ping(number).encode());
        }
        if self.status == Status::Playing {
            if let Some(input) = play.update(now, &mut self.controls, &mut self.events) {
                self.stats.inputs_sent += 1;
                self.outbox.push(Upstream::Input(input).encode());
            }
            play.timeline.report(&mut self.stats);
        }
        self.commands.transmit(None, &mut self.outbox);
    }

    /// Walks this way from the next tick on, in thousandths of full speed. Zero stops, but leaves
    /// the character to walk its [path](Self::path); anything else ends that.
    pub fn steer(&mut self, direction: IVec2) {
        // The server would clamp each axis, which changes the heading.
        let fits = direction == direction.clamp(IVec2::splat(-FULL), IVec2::splat(FULL));
        self.controls.direction = if fits { direction } else { with_length(direction, FULL) };
        let prediction = self.play.as_mut().and_then(|play| play.prediction.as_mut());
        if let Some(prediction) = prediction.filter(|_| direction != IVec2::ZERO) {
            prediction.route = Route::default();
        }
    }

    /// Looks this way, in 256ths of a turn. With `None`, the default, it faces the way it walks.
    pub fn face(&mut self, facing: Option<u8>) {
        self.controls.facing = facing;
    }

    /// Jumps on the next tick.
    pub fn jump(&mut self) {
        self.controls.jump = true;
    }

    /// Sends a variant of the game's command enum, to run at most once and with no answer. It is
    /// dropped while there is no world to take it, or with a warning if it is
    /// [unsendable](Error::Unsendable).
    pub fn send(&mut self, command: &impl Serialize) {
        match commands::encode(command) {
            Ok(command) if self.phase == Phase::Welcomed => {
                self.outbox.push(commands::volatile(0, command, self.sight()));
            }
            Ok(_) => {}
            Err(error) => tracing::warn!(%error, "dropped a command"),
        }
    }

    /// Like [`send`](Self::send), but an [`Event::Reply`] follows.
    pub fn ask(&mut self, command: &impl Serialize) -> Ticket {
        self.with_ticket(|session, ticket| {
            let command = commands::encode(command)?;
            if session.phase != Phase::Welcomed || session.outbox.is_full() {
                return Err(Error::Lost);
            }
            let reference = session.commands.ask(ticket)?;
            session.outbox.push(commands::volatile(reference, command, session.sight()));
            Ok(())
        })
    }

    /// Sends a command that runs exactly once, and whose [`Event::Reply`] comes once it is saved.
    /// Calls keep their order. They wait while the world is out of reach, while 64 are unanswered,
    /// and when more would break the server's rate limit.
    pub fn call(&mut self, command: &impl Serialize) -> Ticket {
        self.with_ticket(|session, ticket| {
            session.check_open().map_err(|_| Error::Lost)?;
            session.commands.queue(ticket, commands::encode(command)?)?;
            if session.phase == Phase::Welcomed {
                let fresh = session.sight().map(|sight| (ticket, sight));
                session.commands.transmit(fresh, &mut session.outbox);
            }
            Ok(())
        })
    }

    fn with_ticket(&mut self, act: impl FnOnce(&mut Self, Ticket) -> Result<(), Error>) -> Ticket {
        let ticket = self.commands.ticket();
        if let Err(error) = act(self, ticket) {
            self.events.reply(ticket, Err(error));
        }
        ticket
    }

    fn sight(&self) -> Option<Claim> {
        self.play.as_ref()?.sight
    }

    /// The oldest event not yet polled. The latest 4,096 are kept, and every reply.
    pub fn poll_event(&mut self) -> Option<Event> {
        self.events.pop()
    }
}

/// What the game sees.
impl Session {
    /// Where the session stands.
    pub fn status(&self) -> Status {
        self.status
    }

    /// The player's character; `None` from each welcome until its body arrives.
    pub fn me(&self) -> Option<&Entity> {
        self.play.as_ref()?.me()
    }

    /// The corners still ahead of a character that the game has told to `walk_to` a point. It walks
    /// them by itself until it arrives, is stuck, is teleported or is [steered](Self::steer).
    pub fn path(&self) -> &[IVec2] {
        let prediction = self.play.as_ref().and_then(|play| play.prediction.as_ref());
        prediction.map_or(&[], |prediction| prediction.route.corners())
    }

    /// The player's character or an entity on screen.
    pub fn entity(&self, id: EntityId) -> Option<&Entity> {
        self.me().filter(|me| me.id() == id).or_else(|| self.play.as_ref()?.scene.entity(id))
    }

    /// The entities on screen in order of id, without the player's character.
    pub fn entities(&self) -> impl Iterator<Item = &Entity> {
        self.play.iter().flat_map(|play| play.scene.entities())
    }

    /// The secret that logs in to this character. A new guest has none until its welcome.
    pub fn token(&self) -> Option<&str> {
        self.options.token.as_deref()
    }

    /// Rises with each start of the world; 0 before the first welcome.
    pub fn epoch(&self) -> u64 {
        self.play.as_ref().map_or(0, |play| play.epoch)
    }

    /// The map.
    pub fn terrain(&self) -> Option<&Terrain> {
        self.play.as_ref().map(|play| &*play.terrain)
    }

    /// The length of a tick; the default before the first welcome.
    pub fn rate(&self) -> TickRate {
        self.play.as_ref().map(|play| play.rate).unwrap_or_default()
    }

    /// How far the player sees; 0 before the first welcome.
    pub fn view_radius(&self) -> i32 {
        self.play.as_ref().map_or(0, |play| play.view_radius)
    }

    /// The world's time at the last update. Only a welcome sets any of the three times back.
    pub fn world_time(&self) -> Moment {
        self.play.as_ref().map(|play| play.timeline.world).unwrap_or_default()
    }

    /// The time at which the last update drew the others.
    pub fn view_time(&self) -> Moment {
        self.play.as_ref().map(|play| play.timeline.view).unwrap_or_default()
    }

    /// The time at which the last update drew the player's character.
    pub fn own_time(&self) -> Moment {
        self.play.as_ref().map(|play| play.timeline.own).unwrap_or_default()
    }

    /// The tick of the newest frame received.
    pub fn newest_frame(&self) -> Tick {
        self.play.as_ref().map(|play| play.timeline.newest).unwrap_or_default()
    }

    /// Measurements and counts.
    pub fn stats(&self) -> Stats {
        Stats { events_dropped: self.events.dropped, ..self.stats }
    }
}

/// The size of a message with the header of an unmasked WebSocket frame.
fn framed_size(message: &[u8]) -> u64 {
    let header = match message.len() {
        0..126 => 2,
        126..65_536 => 4,
        _ => 10,
    };
    header + message.len() as u64
}
