//! Keeps a session connected: it dials, notices silence, and retries with back-off. Its progress is
//! held here rather than in a future, so it can be polled briefly, and a slow dial or a full socket
//! never holds up the game.

use std::pin::Pin;
use std::sync::Mutex;
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::time::Instant;
use tokio_tungstenite::tungstenite::http::Uri;
use zonecast_maths::Random;
use zonecast_protocol::close::Close;

use super::connection::ServerConnection;
use super::websocket::{ConnectionError, needs_feature, socket_address, wrong_address};
use crate::{Error, Options, Session, Status, Transport};

const FIRST_BACK_OFF_MS: i32 = 250;
const LONGEST_BACK_OFF_MS: i32 = 5_000;
const DIAL_LIMIT: Duration = Duration::from_secs(10);
/// Frames come several times a second, so a link this quiet is dead even if TCP has not noticed.
const SILENCE_WHILE_PLAYING: Duration = Duration::from_secs(10);
/// Without a world, the only sign of life is the server's pings.
const SILENCE_OTHERWISE: Duration = Duration::from_secs(40);
/// The most that one gap between polls counts towards those limits. A longer gap is the game's
/// doing, and says nothing about the server.
const LONGEST_GAP: Duration = Duration::from_secs(1);
/// After falling back, it uses only WebSocket for this long, so that reconnecting is not slowed.
/// It does the same if UDP stops within this long: some networks let only a handshake through.
const UDP_COOLDOWN: Duration = Duration::from_mins(1);

/// The mutex is never locked. It only lets a client be shared between threads.
type Dial = Mutex<Pin<Box<dyn Future<Output = Result<ServerConnection, ConnectionError>> + Send>>>;

enum DialState {
    BackingOff { until: Instant },
    Dialling(Dial),
    Open(ServerConnection),
    Ended,
}

pub(super) struct Reconnector {
    uri: Uri,
    transport: Transport,
    requires_transport: bool,
    udp_retry_at: Instant,
    opened_at: Instant,
    state: DialState,
    origin: Instant,
    polled_at: Instant,
    silence: Duration,
    back_off_ms: i32,
    random: Random,
}

impl Reconnector {
    pub fn new(url: &str, options: &Options) -> Result<Reconnector, Error> {
        if options.transport != Transport::WebSocket && !cfg!(feature = "udp") {
            return Err(Error::Url(needs_feature(options.transport.name(), "udp")));
        }
        let now = Instant::now();
        // The seed only spreads a crowd's retries, so a system without randomness may go on.
        let seed = getrandom::u64().unwrap_or_else(|_| std::process::id().into());
        Ok(Reconnector {
            uri: socket_address(url)?,
            transport: options.transport,
            requires_transport: options.requires_transport,
            udp_retry_at: now,
            opened_at: now,
            state: DialState::BackingOff { until: now },
            origin: now,
            polled_at: now,
            silence: Duration::ZERO,
            back_off_ms: FIRST_BACK_OFF_MS,
            random: Random::new(&[seed]),
        })
    }

    pub fn transport(&self) -> Option<Transport> {
        match &self.state {
            DialState::Open(connection) => Some(connection.transport()),
            _ => None,
        }
    }

    /// `instant` on the session's clock.
    pub fn time(&self, instant: Instant) -> Duration {
        instant - self.origin
    }

    /// When to poll again even if the socket is quiet.
    pub fn wake_at(&self) -> Instant {
        match self.state {
            DialState::BackingOff { until } => until,
            _ => self.polled_at + LONGEST_GAP,
        }
    }

    /// Connects if it is time to, and gives the session whatever has arrived.
    pub fn read(&mut self, session: &mut Session, cx: &mut Context<'_>) {
        let now = Instant::now();
        self.silence += (now - std::mem::replace(&mut self.polled_at, now)).min(LONGEST_GAP);
        if matches!(self.state, DialState::BackingOff { until } if until <= now) {
            let transport =
                if now < self.udp_retry_at { Transport::WebSocket } else { self.transport };
            let dial = Box::pin(ServerConnection::dial(
                self.uri.clone(),
                transport,
                self.requires_transport,
            ));
            (self.state, self.silence) = (DialState::Dialling(Mutex::new(dial)), Duration::ZERO);
        }
        if let DialState::Dialling(dial) = &mut self.state {
            match dial.get_mut().expect("it is never locked").as_mut().poll(cx) {
                Poll::Ready(Ok(connection)) => {
                    if connection.transport() != self.transport && now >= self.udp_retry_at {
                        self.udp_retry_at = now + UDP_COOLDOWN;
                    }
                    (self.state, self.silence) = (DialState::Open(connection), Duration::ZERO);
                    self.opened_at = now;
                    session.opened(self.time(now));
                }
                Poll::Ready(Err(error)) => self.handle_error(session, error),
                Poll::Pending if self.silence >= DIAL_LIMIT => {
                    self.disconnect(session, None, "no answer")
                }
                Poll::Pending => {}
            }
        }
        while let DialState::Open(connection) = &mut self.state {
            let Poll::Ready(message) = connection.poll_receive(cx) else {
                return self.check_silence(session);
            };
            self.silence = Duration::ZERO;
            match message {
                Ok(Some(bytes)) => {
                    if let Err(error) = session.receive(&bytes, self.time(Instant::now())) {
                        self.disconnect(session, None, &error.to_string());
                    }
                }
                Ok(None) => {}
                Err(error) => self.handle_error(session, error),
            }
        }
    }

    fn handle_error(&mut self, session: &mut Session, error: ConnectionError) {
        match error {
            ConnectionError::Closed(close) => {
                self.disconnect(session, Some(close), "it was closed")
            }
            ConnectionError::Lost(cause) => self.disconnect(session, None, &cause),
            ConnectionError::Unreachable(error) => {
                // A client that has played there before knows better, and waits out a proxy's errors.
                let is_new = session.status() == Status::Connecting;
                let mistake = wrong_address(&error, &self.uri).filter(|_| is_new);
                let close = mistake.map(|cause| Close::new(Close::MALFORMED, cause));
                self.disconnect(session, close, &error.to_string());
            }
        }
    }

    fn check_silence(&mut self, session: &mut Session) {
        let playing = session.status() == Status::Playing;
        if playing {
            self.back_off_ms = FIRST_BACK_OFF_MS;
        }
        if self.silence >= if playing { SILENCE_WHILE_PLAYING } else { SILENCE_OTHERWISE } {
            self.disconnect(session, None, "the server fell silent");
        }
    }

    /// Sends as much as the socket takes, in one write.
    pub fn write(&mut self, session: &mut Session, cx: &mut Context<'_>) {
        if let DialState::Open(connection) = &mut self.state {
            connection.write(|| session.poll_transmit(), cx);
        }
    }

    fn disconnect(&mut self, session: &mut Session, close: Option<Close>, cause: &str) {
        tracing::debug!(url = %self.uri, ?close, cause, "no connection");
        let now = Instant::now();
        let was_udp = self.transport().is_some_and(|it| it != Transport::WebSocket);
        if was_udp
            && !self.requires_transport
            && close.is_none()
            && now < self.opened_at + UDP_COOLDOWN
        {
            self.udp_retry_at = now + UDP_COOLDOWN;
        }
        session.closed(close, self.time(now));
        let delay_ms = self.random.range(self.back_off_ms / 2..=self.back_off_ms);
        self.back_off_ms = (2 * self.back_off_ms).min(LONGEST_BACK_OFF_MS);
        self.state = match session.status() {
            Status::Closed => DialState::Ended,
            _ => DialState::BackingOff { until: now + Duration::from_millis(delay_ms as u64) },
        };
    }

    /// Stops for good: sends `unsent`, and waits for the server to agree to the close.
    pub async fn close(&mut self, unsent: Vec<Vec<u8>>) {
        if let DialState::Open(connection) = std::mem::replace(&mut self.state, DialState::Ended) {
            connection.close(unsent).await;
        }
    }
}
