//! The whole client as a state machine: bytes and time come in, bytes and events go out.
//!
//! Its public methods are grouped by caller: a transport uses those in `receive`, and a game those
//! in `actions`, `view` and `rooms`.

mod actions;
mod receive;
pub(crate) mod room_client;
mod rooms;
mod view;

use zonecast_protocol::close::Close;

use self::room_client::RoomClient;
use crate::outgoing::commands::Commands;
use crate::outgoing::outbox::Outbox;
use crate::types::event::PendingEvents;
use crate::world::prediction::Controls;
use crate::world::state::WorldState;
use crate::{Options, Stats, Status};

#[derive(Debug, PartialEq, Eq)]
enum Phase {
    Offline,
    /// Connected, but the server drops everything until its next welcome.
    AwaitingWelcome,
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
    world: Option<WorldState>,
    /// Whether a welcome has brought another map, and play has yet to start on it.
    map_changed: bool,
    /// How many welcomes this connection has brought.
    welcomes: u64,
    controls: Controls,
    commands: Commands,
    outbox: Outbox,
    pub(crate) events: PendingEvents,
    pub(crate) room_client: RoomClient,
    pings: u32,
    stats: Stats,
}

impl Session {
    /// A session that waits for its first connection.
    pub fn new(options: Options) -> Session {
        Session {
            options,
            stream: None,
            character: None,
            phase: Phase::Offline,
            status: Status::Connecting,
            world: None,
            map_changed: false,
            welcomes: 0,
            controls: Controls::default(),
            commands: Commands::default(),
            outbox: Outbox::default(),
            events: PendingEvents::default(),
            room_client: RoomClient::default(),
            pings: 0,
            stats: Stats::default(),
        }
    }
}
