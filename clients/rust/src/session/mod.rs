//! The whole client as a state machine: bytes and time come in, bytes and events go out.
//!
//! `transport` is the side that faces the server. A game acts through `actions` and looks through
//! `view`.

mod actions;
mod rooms;
mod transport;
mod view;

use zonecast_protocol::close::Close;

use crate::commands::Commands;
use crate::event::Events;
use crate::outbox::Outbox;
use crate::play::Play;
use crate::prediction::Controls;
use crate::rooms::Booth;
use crate::{Options, Stats};

/// Where a session stands. Unless it is playing, what it last drew stands still.
///
/// ```
/// # use zonecast_client::*;
/// # fn frame(session: &Session) {
/// match session.status() {
///     Status::Playing => {}
///     Status::Closed => println!("Goodbye"),
///     _ => println!("One moment..."),
/// }
/// # }
/// ```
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
    character: Option<zonecast_protocol::EntityId>,
    phase: Phase,
    status: Status,
    play: Option<Play>,
    /// Whether a welcome has brought another map, and play has yet to start on it.
    map_changed: bool,
    /// How many welcomes this connection has brought.
    welcomes: u64,
    controls: Controls,
    commands: Commands,
    outbox: Outbox,
    events: Events,
    pub(crate) booth: Booth,
    pings: u32,
    stats: Stats,
}
