//! The events that a session reports to its game, and their queue. That is bounded, even if the
//! game never polls it.

use std::collections::VecDeque;

use serde::de::DeserializeOwned;
use zonecast_protocol::pack::Named;
use zonecast_protocol::room::{Cause, Invitation};
use zonecast_protocol::{EntityId, Raw, Tick};

use crate::Error;

/// Room for every handle to enter in one update.
const CAPACITY: usize = 4096;

/// Something that has happened.
///
/// ```
/// # use zonecast_client::{Event, Session};
/// # fn frame(session: &mut Session) {
/// while let Some(event) = session.poll_event() {
///     match event {
///         Event::Game(event) => println!("the game says {}", event.name()),
///         Event::Reply { result: Ok(value), .. } => println!("{:?}", value.decode::<u32>()),
///         Event::Reply { result: Err(error), .. } => println!("refused: {:?}", error.reason()),
///         _ => {}
///     }
/// }
/// # }
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// An entity came on screen.
    Entered(EntityId),
    /// An entity went off screen.
    Left(EntityId),
    /// A field of the player's character, or of an entity on screen, has a new value.
    Changed {
        /// Whose field it is.
        id: EntityId,
        /// The field's name.
        field: String,
    },
    /// The game has something to tell.
    Game(GameEvent),
    /// The outcome of an `ask` or a `call`. Each ticket gets exactly one.
    Reply {
        /// What the `ask` or `call` returned.
        ticket: Ticket,
        /// The game's value, or [`Error::Refused`], [`Error::Lost`] or [`Error::Unsendable`].
        result: Result<Value, Error>,
    },
    /// The server has refused an ability, and its motion has been taken back.
    Refused {
        /// Its name.
        ability: String,
        /// Why.
        reason: String,
    },
    /// A command given to `send` is not one of the game's, or has the wrong arguments. This says why.
    BadCommand(String),
    /// Reliable events of the game's have been missed: this many, because more were waiting than the
    /// server keeps, or an unknown number while the connection or the world was away.
    Missed(Option<u64>),
    /// The character is on another map, which [`Session::terrain`](crate::Session::terrain) now gives.
    MapChanged,
    /// The session's status changed.
    Status(Status),
    /// [`Session::room`](crate::Session::room) has changed.
    Room,
    /// Another player asks this one to a match. A command of the game's accepts it.
    Invited(Invitation),
    /// The invitation of this host no longer stands.
    Uninvited(EntityId),
    /// A booking, or a request to watch, was turned down and has changed nothing.
    Rejected(Cause),
}

/// The state of a session's connection. Unless it is playing, what it last drew stands still.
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

/// Matches a command to its [`Event::Reply`].
///
/// ```
/// # use zonecast_client::*;
/// # #[derive(serde::Serialize)] enum Command { Dig }
/// # let mut session = Session::new(Options::default());
/// let asked = session.ask(&Command::Dig);
/// // This session has no connection, so it learns at once that no answer will come.
/// assert_eq!(session.poll_event(), Some(Event::Reply { ticket: asked, result: Err(Error::Lost) }));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ticket(pub(crate) u64);

impl Ticket {
    /// Never 0, which would ask for no answer.
    pub(crate) fn reference(self) -> u32 {
        (self.0 % u64::from(u32::MAX)) as u32 + 1
    }
}

/// One of the game's own events.
///
/// ```
/// # use zonecast_client::*;
/// # fn frame(session: &mut Session) {
/// if let Some(Event::Game(event)) = session.poll_event() {
///     let source = event.from.and_then(|id| session.entity(id));
///     println!("{} at {:?}", event.name(), source.map(Entity::position));
/// }
/// # }
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GameEvent {
    /// The entity that emitted it, if this client knows it.
    pub from: Option<EntityId>,
    /// When it happened.
    pub tick: Tick,
    pub(crate) named: Named,
}

impl GameEvent {
    /// The name of its variant.
    pub fn name(&self) -> &str {
        &self.named.name
    }

    /// Decodes it into the game's enum of events.
    ///
    /// ```
    /// # use zonecast_client::*;
    /// # #[derive(serde::Deserialize)] enum Happening { Slain { victim: String }, Dawn }
    /// # fn handle(event: &GameEvent) -> Result<(), Error> {
    /// if let Happening::Slain { victim } = event.decode()? {
    ///     println!("{victim} has fallen");
    /// }
    /// # Ok(()) }
    /// ```
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, Error> {
        self.named.decode().map_err(Error::decode)
    }
}

/// What a command returned.
///
/// ```
/// # use zonecast_client::*;
/// # fn frame(session: &mut Session) -> Result<(), Error> {
/// if let Some(Event::Reply { result: Ok(value), .. }) = session.poll_event() {
///     println!("found {} gold", value.decode::<u32>()?);
/// }
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Value(pub(crate) Raw);

impl Value {
    #[doc(hidden)]
    pub fn raw(&self) -> &Raw {
        &self.0
    }

    /// Decodes it. A command that returns nothing gives `()`.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, Error> {
        self.0.decode().map_err(Error::decode)
    }
}

/// The events not yet polled. When full it drops the oldest, unless that is a reply.
#[derive(Debug, Default)]
pub(crate) struct PendingEvents {
    /// Replies that would have been dropped. They are older than anything in `recent`.
    kept_replies: VecDeque<Event>,
    recent: VecDeque<Event>,
    pub dropped: u64,
}

impl PendingEvents {
    pub fn push(&mut self, event: Event) {
        if self.recent.len() == CAPACITY {
            match self.recent.pop_front() {
                Some(reply @ Event::Reply { .. }) => self.kept_replies.push_back(reply),
                _ => self.dropped += 1,
            }
        }
        self.recent.push_back(event);
    }

    pub fn reply(&mut self, ticket: Ticket, result: Result<Value, Error>) {
        self.push(Event::Reply { ticket, result });
    }

    pub fn pop(&mut self) -> Option<Event> {
        self.kept_replies.pop_front().or_else(|| self.recent.pop_front())
    }

    /// Takes one reply out of turn, leaving the other events as they are.
    pub fn take_reply(&mut self, wanted: Ticket) -> Option<Result<Value, Error>> {
        let is_wanted =
            |event: &_| matches!(event, Event::Reply { ticket, .. } if *ticket == wanted);
        [&mut self.recent, &mut self.kept_replies].into_iter().find_map(|queue| {
            match queue.remove(queue.iter().rposition(is_wanted)?) {
                Some(Event::Reply { result, .. }) => Some(result),
                _ => None,
            }
        })
    }
}
