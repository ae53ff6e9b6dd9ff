//! [`Client`]: a session with a real connection and a timer. It makes progress only while it is
//! awaited.

use std::fmt;
use std::future::poll_fn;
use std::ops::{Deref, DerefMut};
use std::pin::Pin;
use std::task::Poll;
use std::time::Duration;

use serde::Serialize;
use tokio::time::{Instant, Sleep, sleep_until, timeout};
use zonecast_protocol::close::Close;

use super::reconnector::Reconnector;
use crate::{Error, Options, Session, Status, Transport, Value};

const CLOSE_LIMIT: Duration = Duration::from_secs(1);

/// A [`Session`] connected to a server, to which it dereferences.
///
/// While one of its methods is awaited it reads, writes, updates once a tick, and reconnects to the
/// same character if the connection is lost. They may be cancelled, as by a timeout, at no harm to
/// the connection. A client that is left alone for 30 s is dropped by the server, and comes back
/// when it is next awaited.
///
/// ```no_run
/// # use std::time::Duration;
/// # use zonecast_client::*;
/// # async fn play() -> Result<(), Error> {
/// let mut client = Client::connect("http://127.0.0.1:7777/", Options::guest("Ada")).await?;
/// while client.entities().next().is_none() {
///     client.jump();
///     client.pump(Duration::from_secs(1)).await?;
/// }
/// # Ok(()) }
/// ```
pub struct Client {
    session: Session,
    reconnector: Reconnector,
    update_at: Option<Instant>,
    timer: Pin<Box<Sleep>>,
}

impl Client {
    /// Connects, and returns once playing. It keeps trying for as long as that takes, with random
    /// pauses that grow from 0.25 s to 5 s.
    ///
    /// `url` is that of the game's page, as the server prints it, or of its WebSocket:
    /// `http://host:port/prefix/` means `ws://host:port/prefix/ws`. With `https` or `wss`, it trusts
    /// the system's certificates, or those in the file that `SSL_CERT_FILE` names.
    ///
    /// ```no_run
    /// # use std::time::Duration;
    /// # use zonecast_client::*;
    /// # async fn play() -> Result<(), Box<dyn std::error::Error>> {
    /// let connect = Client::connect("http://127.0.0.1:7777/", Options::guest("Ada"));
    /// let client = tokio::time::timeout(Duration::from_secs(10), connect).await??;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`Error::Url`] at once, or [`Error::Closed`] if the server refuses the login.
    pub async fn connect(url: impl AsRef<str>, options: Options) -> Result<Client, Error> {
        let mut client = Client {
            reconnector: Reconnector::new(url.as_ref(), &options)?,
            session: Session::new(options),
            update_at: None,
            timer: Box::pin(sleep_until(Instant::now())),
        };
        client.until(|session| session.status() == Status::Playing).await?;
        Ok(client)
    }

    /// What it is connected over, if it is.
    pub fn transport(&self) -> Option<Transport> {
        self.reconnector.transport()
    }

    /// Plays for `duration`, ending with an update.
    ///
    /// ```no_run
    /// # use glam::IVec2;
    /// # use std::time::Duration;
    /// # use zonecast_client::*;
    /// # async fn play(client: &mut Client) -> Result<(), Error> {
    /// client.steer(IVec2::new(1000, 0));
    /// client.pump(Duration::from_secs(2)).await?;
    /// client.steer(IVec2::ZERO);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`Error::Closed`], once reconnecting would not help.
    pub async fn pump(&mut self, duration: Duration) -> Result<(), Error> {
        self.run(Instant::now().checked_add(duration), |_| false).await
    }

    /// Plays until `condition` holds. It is tried whenever something has arrived or been drawn.
    ///
    /// ```no_run
    /// # use zonecast_client::*;
    /// # async fn play(client: &mut Client) -> Result<(), Error> {
    /// client.until(|session| session.entities().any(|it| it.kind() == "wolf")).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`Error::Closed`], if the session is over and the condition does not hold.
    pub async fn until(
        &mut self,
        mut condition: impl FnMut(&Session) -> bool,
    ) -> Result<(), Error> {
        self.run(None, |session| condition(session)).await
    }

    /// Makes a [`call`](Session::call) and plays until its reply. Other events stay queued. If this
    /// is cancelled the call still runs, and its reply comes as an event.
    ///
    /// ```no_run
    /// # use zonecast_client::*;
    /// # #[derive(serde::Serialize)] enum Command { Dig }
    /// # async fn play(client: &mut Client) -> Result<(), Error> {
    /// let gold_found: u32 = client.request(&Command::Dig).await?.decode()?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`Error::Refused`] with the game's reason, or another error if there is no reply.
    pub async fn request(&mut self, command: &impl Serialize) -> Result<Value, Error> {
        let ticket = self.session.call(command);
        let mut reply = None;
        let has_reply = |session: &mut Session| {
            reply = session.events.take_reply(ticket);
            reply.is_some()
        };
        self.run(None, has_reply).await?;
        match reply {
            None | Some(Err(Error::Lost)) => self.session.check_open().and(Err(Error::Lost)),
            Some(reply) => reply,
        }
    }

    /// Sends what is queued and ends the session, waiting up to a second for the server to agree.
    ///
    /// ```no_run
    /// # use zonecast_client::*;
    /// # #[derive(serde::Serialize)] enum Command { Wave }
    /// # async fn leave(client: &mut Client) {
    /// client.send(&Command::Wave);
    /// client.close().await;
    /// assert_eq!(client.status(), Status::Closed);
    /// # }
    /// ```
    pub async fn close(&mut self) {
        let unsent = std::iter::from_fn(|| self.session.poll_transmit()).collect();
        self.session.end(Close::new(Close::DONE, "the client closed it"));
        // The socket is dropped either way.
        let _ = timeout(CLOSE_LIMIT, self.reconnector.close(unsent)).await;
    }

    async fn run(
        &mut self,
        deadline: Option<Instant>,
        mut is_done: impl FnMut(&mut Session) -> bool,
    ) -> Result<(), Error> {
        let Client { session, reconnector, update_at, timer } = self;
        // Even the shortest pump waits once, or a loop of them would starve the runtime's I/O.
        let mut has_waited = false;
        poll_fn(|cx| {
            reconnector.read(session, cx);
            let now = Instant::now();
            let is_over = has_waited && deadline.is_some_and(|deadline| deadline <= now);
            if is_over || update_at.is_none_or(|due| due <= now) {
                session.update(reconnector.time(now));
                *update_at = session.update_interval().map(|interval| now + interval);
            }
            reconnector.write(session, cx);
            if is_done(session) {
                return Poll::Ready(Ok(()));
            }
            session.check_open()?;
            if is_over {
                return Poll::Ready(Ok(()));
            }
            let wake_at =
                deadline.into_iter().chain(*update_at).fold(reconnector.wake_at(), Instant::min);
            if timer.deadline() != wake_at {
                timer.as_mut().reset(wake_at);
            }
            if timer.as_mut().poll(cx).is_ready() {
                cx.waker().wake_by_ref();
            }
            has_waited = true;
            Poll::Pending
        })
        .await
    }
}

impl Deref for Client {
    type Target = Session;

    fn deref(&self) -> &Session {
        &self.session
    }
}

impl DerefMut for Client {
    fn deref_mut(&mut self) -> &mut Session {
        &mut self.session
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("status", &self.status()).finish_non_exhaustive()
    }
}
