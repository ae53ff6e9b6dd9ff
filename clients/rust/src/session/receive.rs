//! The methods that a transport calls: opening and closing connections, and handling the server's
//! messages.

use std::time::Duration;

use zonecast_protocol::chunks::CHUNKS;
use zonecast_protocol::close::Close;
use zonecast_protocol::crowd::CROWDS;
use zonecast_protocol::downstream::{Downstream, PATCHES, READY, Welcome, websocket_framing};
use zonecast_protocol::pack::PackError;
use zonecast_protocol::room::ROOMS;
use zonecast_protocol::upstream::{Hello, Upstream};
use zonecast_protocol::{Tick, VERSION};

use super::{Phase, Session};
use crate::world::state::WorldState;
use crate::{Error, Event, Options, Status};

/// The transport's side.
impl Session {
    /// A connection is open. Queues the hello, which resumes the stream if there was one.
    pub fn opened(&mut self, now: Duration) {
        self.closed(None, now);
        if self.phase == Phase::Offline {
            (self.phase, self.welcomes) = (Phase::AwaitingWelcome, 0);
            let Options { name, token, character, client, nearest_only, .. } = self.options.clone();
            let capabilities = [PATCHES, ROOMS, READY, CHUNKS]
                .into_iter()
                .chain((!nearest_only).then_some(CROWDS));
            let hello = Hello {
                id: self.character,
                version: VERSION,
                capabilities: capabilities.map(Into::into).collect(),
                client,
                name,
                token: token.map(Into::into),
                character,
                stream: self.stream,
                nonce: None,
            };
            self.outbox.push(Upstream::Hello(hello).encode());
        }
    }

    /// Takes one binary message from the server. One of an unknown type is ignored.
    ///
    /// # Errors
    /// A malformed message closes the session for good, with [`Close::MALFORMED`].
    pub fn receive(&mut self, message: &[u8], now: Duration) -> Result<(), Error> {
        self.outbox.set_time(now);
        if matches!(self.phase, Phase::AwaitingWelcome | Phase::Welcomed)
            && let Err(error) = self.read(message, now)
        {
            self.end(Close::new(Close::MALFORMED, format!("bad message from the server: {error}")));
        }
        self.check_open()
    }

    /// The connection is gone, with the server's close frame if there was one. Unless the status is
    /// now [`Status::Closed`], open another.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use zonecast_client::*;
    /// # let (mut session, now) = (Session::new(Options::default()), Duration::ZERO);
    /// session.closed(None, now);
    /// assert_eq!(session.status(), Status::Connecting);
    /// session.closed(Some(Close::new(Close::BAD_NAME, "too long")), now);
    /// assert_eq!(session.status(), Status::Closed);
    /// ```
    pub fn closed(&mut self, close: Option<Close>, now: Duration) {
        self.outbox.set_time(now);
        match close {
            _ if self.status == Status::Closed => {}
            Some(close) if close.is_final() => self.end(close),
            _ => {
                self.interrupt(Phase::Offline);
                let is_new = self.world.is_none();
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
        let size = (bytes.len() + websocket_framing(bytes.len())) as u64;
        match message {
            Some(Downstream::Welcome(_)) => self.stats.welcome_bytes += size,
            _ => self.stats.bytes_received += size,
        }
        match (message, self.world.as_mut().filter(|_| self.phase == Phase::Welcomed)) {
            (Some(Downstream::Welcome(welcome)), _) => self.start(*welcome, now)?,
            (Some(Downstream::Waiting), _) => {
                // A hello that has not left yet must stay queued.
                if self.phase == Phase::Welcomed {
                    self.interrupt(Phase::AwaitingWelcome);
                }
                self.set_status(Status::Waiting);
            }
            (Some(Downstream::Pong(number, time)), Some(world)) => {
                world.timeline.pong(number, time, now);
            }
            (Some(Downstream::Room(message)), Some(_)) => {
                self.room_client.receive(message, now, &mut self.outbox, &mut self.events);
            }
            (Some(Downstream::Pace(frame_ticks, delay_ticks)), Some(world)) => {
                world.timeline.delay_ticks = frame_ticks.max(delay_ticks)
            }
            (Some(Downstream::Frame(frame)), Some(world)) => {
                let (commands, events) = (&mut self.commands, &mut self.events);
                world.read_frame(frame, now, commands, events, &mut self.stats)?;
                commands.transmit(None, &mut self.outbox);
            }
            _ => {}
        }
        if self.status != Status::Playing
            && self.phase == Phase::Welcomed
            && self.world.as_ref().is_some_and(WorldState::is_ready)
        {
            (self.controls.jump, self.controls.ability) = (false, None);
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
        self.character = Some(welcome.id);
        if !welcome.capabilities.iter().any(|name| name == ROOMS) {
            self.room_client.interrupt(now, &mut self.events);
        }
        let wants_ready = welcome.capabilities.iter().any(|name| name == READY);
        let was_away = self.phase != Phase::Welcomed;
        self.outbox.set_limits(welcome.limits);
        let world = WorldState::new(welcome, self.pings, now)?;
        self.interrupt(Phase::Welcomed);
        self.welcomes += 1;
        if wants_ready && self.welcomes > 1 {
            self.outbox.push(Upstream::Ready(self.welcomes).encode());
        }
        if self.status == Status::Playing {
            self.set_status(Status::Reconnecting);
        }
        self.map_changed |=
            self.terrain().is_some_and(|old| old.layout() != world.chunks.terrain.layout());
        if let Some(old) = self.world.replace(world) {
            old.scene.end(&mut self.events);
            if was_away {
                self.events.push(Event::Missed(None));
            }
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
        // The game's last events, such as why it removed the player, must not wait for an update.
        if let Some(world) = &mut self.world {
            world.scene.apply_until(Tick(u64::MAX), &mut self.events);
        }
        self.interrupt(Phase::Over(close));
        self.commands.abandon(&mut self.events);
        self.room_client.interrupt(self.outbox.now, &mut self.events);
        self.set_status(Status::Closed);
    }

    fn set_status(&mut self, status: Status) {
        if std::mem::replace(&mut self.status, status) != status {
            self.events.push(Event::Status(status));
        }
    }

    #[doc(hidden)]
    pub fn check_open(&self) -> Result<(), Error> {
        match &self.phase {
            Phase::Over(close) => Err(Error::Closed(close.clone())),
            _ => Ok(()),
        }
    }

    /// How long after an update the next is needed; `None` while there is nothing to keep up with.
    pub(crate) fn update_interval(&self) -> Option<Duration> {
        let world = self.world.as_ref().filter(|_| self.phase == Phase::Welcomed)?;
        Some(world.timeline.until_next_tick())
    }
}
