//! A connection that keeps coming back. All its progress is held here rather than in a future, so it
//! can be polled in short spells, and a slow dial or a full socket never holds up the game.

use std::pin::Pin;
use std::sync::Mutex;
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::time::Instant;
use tokio_tungstenite::tungstenite;
use tokio_tungstenite::tungstenite::http::Uri;
use zonecast_maths::Random;
use zonecast_protocol::close::Close;

use crate::connection::{Connection, Loss};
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
const GRUDGE: Duration = Duration::from_mins(1);

/// The mutex is never locked. It only lets a client be shared between threads.
type Dial = Mutex<Pin<Box<dyn Future<Output = Result<Connection, Loss>> + Send>>>;

enum State {
    Resting { until: Instant },
    Dialling(Dial),
    Open(Connection),
    Ended,
}

pub(crate) struct Link {
    uri: Uri,
    transport: Transport,
    insists: bool,
    grudge_until: Instant,
    opened_at: Instant,
    state: State,
    origin: Instant,
    polled_at: Instant,
    silence: Duration,
    back_off_ms: i32,
    random: Random,
}

impl Link {
    pub fn new(url: &str, options: &Options) -> Result<Link, Error> {
        let now = Instant::now();
        // The seed only spreads a crowd's retries, so a system without randomness may go on.
        let seed = getrandom::u64().unwrap_or_else(|_| std::process::id().into());
        Ok(Link {
            uri: socket_address(url)?,
            transport: options.transport,
            insists: options.insists,
            grudge_until: now,
            opened_at: now,
            state: State::Resting { until: now },
            origin: now,
            polled_at: now,
            silence: Duration::ZERO,
            back_off_ms: FIRST_BACK_OFF_MS,
            random: Random::new(&[seed]),
        })
    }

    pub fn transport(&self) -> Option<Transport> {
        match &self.state {
            State::Open(connection) => Some(connection.transport()),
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
            State::Resting { until } => until,
            _ => self.polled_at + LONGEST_GAP,
        }
    }

    /// Connects if it is time to, and gives the session whatever has arrived.
    pub fn read(&mut self, session: &mut Session, cx: &mut Context<'_>) {
        let now = Instant::now();
        self.silence += (now - std::mem::replace(&mut self.polled_at, now)).min(LONGEST_GAP);
        if matches!(self.state, State::Resting { until } if until <= now) {
            let transport =
                if now < self.grudge_until { Transport::WebSocket } else { self.transport };
            let dial = Box::pin(Connection::dial(self.uri.clone(), transport, self.insists));
            (self.state, self.silence) = (State::Dialling(Mutex::new(dial)), Duration::ZERO);
        }
        if let State::Dialling(dial) = &mut self.state {
            match dial.get_mut().expect("it is never locked").as_mut().poll(cx) {
                Poll::Ready(Ok(connection)) => {
                    if connection.transport() != self.transport && now >= self.grudge_until {
                        self.grudge_until = now + GRUDGE;
                    }
                    (self.state, self.silence) = (State::Open(connection), Duration::ZERO);
                    self.opened_at = now;
                    session.opened(self.time(now));
                }
                Poll::Ready(Err(loss)) => self.suffer(session, loss),
                Poll::Pending if self.silence >= DIAL_LIMIT => {
                    self.lose(session, None, "no answer")
                }
                Poll::Pending => {}
            }
        }
        while let State::Open(connection) = &mut self.state {
            let Poll::Ready(message) = connection.poll_receive(cx) else {
                return self.check_silence(session);
            };
            self.silence = Duration::ZERO;
            match message {
                Ok(Some(bytes)) => {
                    if let Err(error) = session.receive(&bytes, self.time(Instant::now())) {
                        self.lose(session, None, &error.to_string());
                    }
                }
                Ok(None) => {}
                Err(loss) => self.suffer(session, loss),
            }
        }
    }

    fn suffer(&mut self, session: &mut Session, loss: Loss) {
        match loss {
            Loss::Ended(close, cause) => self.lose(session, close, &cause),
            Loss::Unreached(error) => {
                // A client that has played there before knows better, and waits out a proxy's errors.
                let is_new = session.status() == Status::Connecting;
                let mistake = mistake(&error, &self.uri).filter(|_| is_new);
                let close = mistake.map(|cause| Close::new(Close::MALFORMED, cause));
                self.lose(session, close, &error.to_string());
            }
        }
    }

    fn check_silence(&mut self, session: &mut Session) {
        let playing = session.status() == Status::Playing;
        if playing {
            self.back_off_ms = FIRST_BACK_OFF_MS;
        }
        if self.silence >= if playing { SILENCE_WHILE_PLAYING } else { SILENCE_OTHERWISE } {
            self.lose(session, None, "the server fell silent");
        }
    }

    /// Sends as much as the socket takes, in one write.
    pub fn write(&mut self, session: &mut Session, cx: &mut Context<'_>) {
        if let State::Open(connection) = &mut self.state {
            connection.write(|| session.poll_transmit(), cx);
        }
    }

    fn lose(&mut self, session: &mut Session, close: Option<Close>, cause: &str) {
        tracing::debug!(url = %self.uri, ?close, cause, "no connection");
        let now = Instant::now();
        let was_udp = self.transport().is_some_and(|it| it != Transport::WebSocket);
        if was_udp && !self.insists && close.is_none() && now < self.opened_at + GRUDGE {
            self.grudge_until = now + GRUDGE;
        }
        session.closed(close, self.time(now));
        let rest_ms = self.random.range(self.back_off_ms / 2..=self.back_off_ms);
        self.back_off_ms = (2 * self.back_off_ms).min(LONGEST_BACK_OFF_MS);
        self.state = match session.status() {
            Status::Closed => State::Ended,
            _ => State::Resting { until: now + Duration::from_millis(rest_ms as u64) },
        };
    }

    /// Stops for good. The future sends `unsent` and waits for the server to agree to the close.
    pub fn close(&mut self, unsent: Vec<Vec<u8>>) -> impl Future<Output = ()> + use<> {
        let state = std::mem::replace(&mut self.state, State::Ended);
        async move {
            if let State::Open(connection) = state {
                connection.close(unsent).await;
            }
        }
    }
}

pub(crate) fn socket_address(url: &str) -> Result<Uri, Error> {
    parse(url).map_err(|why| Error::Url(format!("cannot use URL {url:?}: {why}")))
}

/// Why a first attempt to connect shows that the address is wrong, if it does.
fn mistake(error: &tungstenite::Error, uri: &Uri) -> Option<String> {
    match error {
        tungstenite::Error::Http(answer) if answer.status().as_u16() < 408 => Some(format!(
            "HTTP {} instead of a WebSocket at {}: a game's is at /ws, beside its page",
            answer.status(),
            uri.path()
        )),
        tungstenite::Error::Io(error) => {
            let tls = error.get_ref()?.downcast_ref::<rustls::Error>()?;
            Some(format!("TLS failed: {tls}"))
        }
        _ => None,
    }
}

/// The address of the socket, from that or from the address of the game's page.
fn parse(url: &str) -> Result<Uri, String> {
    let uri: Uri = url.parse().map_err(|error| format!("{error}"))?;
    let host = uri.host().unwrap_or_default();
    let has_port = uri.authority().is_some_and(|authority| !authority.as_str().ends_with(host));
    match uri.scheme_str() {
        Some("ws" | "wss" | "http" | "https") if has_port && uri.port_u16().is_none() => {
            Err("its port is not a number up to 65535".into())
        }
        Some("ws" | "wss") if !host.is_empty() => Ok(uri),
        Some(scheme @ ("http" | "https")) if !host.is_empty() => {
            // The JavaScript SDK takes http://host/ws for the socket itself, so this does too.
            let folder = uri.path().strip_suffix("/ws").unwrap_or(uri.path().trim_end_matches('/'));
            let authority = uri.authority().expect("it has a host");
            let scheme = scheme.replace("http", "ws");
            parse(&format!("{scheme}://{authority}{folder}/ws"))
        }
        _ => Err("expected one like http://127.0.0.1:7777/ or ws://127.0.0.1:7777/ws".into()),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_address_of_a_page_leads_to_the_socket_beside_it() {
        for (given, socket) in [
            ("http://127.0.0.1:7777/", "ws://127.0.0.1:7777/ws"),
            ("http://[::1]:7777", "ws://[::1]:7777/ws"),
            ("http://host/games/meadow/", "ws://host/games/meadow/ws"),
            ("http://host/games/meadow", "ws://host/games/meadow/ws"),
            ("http://host/?name=Ada#top", "ws://host/ws"),
            ("http://host/meadow/ws", "ws://host/meadow/ws"),
            ("http://host/ws/", "ws://host/ws/ws"),
            ("ws://host/other?key=1", "ws://host/other?key=1"),
        ] {
            assert_eq!(super::parse(given).unwrap(), socket, "{given}");
        }
    }
}
