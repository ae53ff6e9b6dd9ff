//! What lies between the rooms: who is on which login, and who waits for or is in which room.

mod gathering;
mod invitations;
mod shelf;
mod tickets;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashMap;
use zonecast_protocol::changes::{Feed, TickEnd};
use zonecast_protocol::link::SessionMessage;
use zonecast_protocol::room::recording::Recording;
use zonecast_protocol::room::{Cause, FromRoom, LobbyMessage, Player, Ticket, ToRoom};
use zonecast_protocol::saved::{EnvelopeId, Topic};
use zonecast_protocol::{EntityId, GatewayId, Raw, Session, Tick};

use self::gathering::{Gathering, Venue};
use self::shelf::Shelf;
use crate::RoomKind;
use crate::kind::Kind;
use crate::room::{Decision, Match, Word};

/// How often [`Lobby::wake`] is to be called.
pub(crate) const WAKE_EVERY: Duration = Duration::from_millis(250);

/// What a world's rooms are run with.
pub struct LobbyConfig {
    /// The game's name.
    pub game: String,
    /// Tells this executable from others.
    pub build: String,
    /// Which start of the world this is.
    pub epoch: u64,
    /// The game's kinds of room.
    pub rooms: Vec<RoomKind>,
    /// Makes a seed that nobody can guess.
    pub entropy: Box<dyn FnMut() -> [u32; 4] + Send>,
}

/// One of the things that reach the rooms.
#[derive(Debug)]
pub enum LobbyInput {
    /// What the world tells its observers.
    Feed(Feed),
    /// What a gateway tells of a login.
    Message(Session, LobbyMessage),
    /// A login has ended.
    SessionEnded(Session),
    /// A gateway has gone, and its logins with it.
    GatewayLost(GatewayId),
}

impl LobbyInput {
    /// Parts a gateway's request into what is for the rooms and what is for the world.
    pub fn split(
        session: Session,
        message: SessionMessage,
    ) -> (Option<LobbyInput>, Option<SessionMessage>) {
        match message {
            SessionMessage::Room(message) => (Some(LobbyInput::Message(session, message)), None),
            SessionMessage::Leave => (Some(LobbyInput::SessionEnded(session)), Some(message)),
            _ => (None, Some(message)),
        }
    }
}

/// Something for the rooms' host to do.
#[derive(Debug)]
pub enum Output {
    /// Send this message to a login's client.
    Send(Session, Raw),
    /// Give the world these answers to tickets, all together.
    Results(Vec<(EnvelopeId, Option<Raw>)>),
    /// Give this character this mail, if it is online.
    Signal(EntityId, Raw),
    /// Keep this.
    Recorded(Box<Recording>),
    /// This many rooms are now open.
    Open(usize),
    /// A room's rules have panicked, with this message. It has been logged.
    Panicked(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct RoomId(u64);

impl RoomId {
    /// What games and files call the match.
    fn name(self, epoch: u64) -> String {
        format!("{epoch}-{}", self.0)
    }
}

/// Something for the lobby's shell to do.
pub(crate) enum Order {
    Open(RoomId, Box<Match>),
    Tell(RoomId, EntityId, Word),
    Forget(RoomId),
    Output(Output),
}

/// The index of a kind of room, and a gathering for it.
type Key = (usize, Venue);

#[derive(Clone, Copy, Debug)]
enum Place {
    Waiting(Key),
    Playing(RoomId),
    Watching(RoomId),
    /// Its end is on the way to the disk, with the answer to this ticket.
    Settling(EnvelopeId),
}

/// A room that has not been decided.
struct OpenRoom {
    kind: Arc<Kind>,
    /// Who started its match, as they are shown to each other.
    players: Vec<Player>,
    /// Who plays or watches now.
    members: Vec<EntityId>,
}

/// What is to be told once some results are on disk.
struct Settlement {
    players: Vec<Player>,
    members: Vec<EntityId>,
    decision: Decision,
    /// What its members have asked meanwhile.
    deferred: Vec<(EnvelopeId, EntityId, Ticket)>,
}

pub(crate) struct Lobby {
    config: LobbyConfig,
    /// Each character's newest login, with the tick of its welcome.
    logins: FxHashMap<EntityId, (Session, Tick)>,
    characters: FxHashMap<Session, EntityId>,
    places: FxHashMap<EntityId, Place>,
    gatherings: BTreeMap<Key, Gathering>,
    rooms: FxHashMap<RoomId, OpenRoom>,
    rooms_opened: u64,
    /// The room that each has last left, while that is open.
    former: FxHashMap<EntityId, RoomId>,
    settling: FxHashMap<EnvelopeId, Settlement>,
    shelf: Shelf,
    /// The ticks with messages that are not yet on disk.
    unsaved: VecDeque<Arc<TickEnd>>,
    pub orders: Vec<Order>,
}

impl Lobby {
    pub fn new(config: LobbyConfig) -> Lobby {
        Lobby {
            config,
            logins: FxHashMap::default(),
            characters: FxHashMap::default(),
            places: FxHashMap::default(),
            gatherings: BTreeMap::new(),
            rooms: FxHashMap::default(),
            rooms_opened: 0,
            former: FxHashMap::default(),
            settling: FxHashMap::default(),
            shelf: Shelf::default(),
            unsaved: VecDeque::new(),
            orders: Vec::new(),
        }
    }

    pub fn wake(&mut self, now: Duration) {
        self.shelf.sweep(now);
        for key in self.gatherings.keys().copied().collect::<Vec<_>>() {
            self.review(key, now);
        }
    }

    pub fn apply_input(&mut self, lobby_input: LobbyInput, now: Duration) {
        match lobby_input {
            LobbyInput::Feed(Feed::End(end)) if !end.envelopes.is_empty() => {
                self.unsaved.push_back(end)
            }
            LobbyInput::Feed(Feed::Durable(tick)) => self.read_envelopes(tick, now),
            LobbyInput::Feed(_) => {}
            LobbyInput::Message(session, LobbyMessage::LoggedIn(id, tick)) => {
                self.arrive(session, id, tick, now)
            }
            LobbyInput::Message(session, LobbyMessage::FromClient(message)) => {
                if let Some(&id) = self.characters.get(&session) {
                    self.listen(id, message, now);
                }
            }
            LobbyInput::SessionEnded(session) => self.depart(session),
            LobbyInput::GatewayLost(gateway) => {
                let mut lost: Vec<_> =
                    self.characters.keys().filter(|it| it.gateway == gateway).copied().collect();
                lost.sort();
                lost.into_iter().for_each(|session| self.depart(session));
            }
        }
    }

    fn read_envelopes(&mut self, durable: Tick, now: Duration) {
        while let Some(end) = self.unsaved.pop_front_if(|end| end.meta.tick <= durable) {
            for (id, envelope) in &end.envelopes {
                match envelope {
                    None => self.saved(*id, now),
                    Some(envelope) if envelope.topic == Topic::Room => {
                        self.book(
                            *id,
                            envelope.from,
                            envelope.mail.decode().expect("the world wrote it"),
                            now,
                        );
                    }
                    Some(_) => {}
                }
            }
        }
    }

    fn output(&mut self, output: Output) {
        self.orders.push(Order::Output(output));
    }

    fn session(&self, id: EntityId) -> Option<Session> {
        self.logins.get(&id).map(|&(session, _)| session)
    }

    fn send(&mut self, id: EntityId, message: &FromRoom) {
        if let Some(session) = self.session(id) {
            self.output(Output::Send(session, Raw::new(&message.encode())));
        }
    }

    fn room_of(&self, id: EntityId) -> Option<RoomId> {
        match self.places.get(&id)? {
            Place::Playing(room) | Place::Watching(room) => Some(*room),
            Place::Waiting(_) | Place::Settling(_) => None,
        }
    }

    /// Tells a new login where its character stands.
    fn arrive(&mut self, session: Session, id: EntityId, tick: Tick, now: Duration) {
        // Two gateways' news may come in either order.
        if self.logins.get(&id).is_some_and(|&(_, newest)| newest > tick) {
            return;
        }
        if let Some((replaced, _)) = self.logins.insert(id, (session, tick)) {
            self.characters.remove(&replaced);
        }
        self.characters.insert(session, id);
        match self.places.get(&id) {
            Some(&Place::Waiting((kind, _))) => {
                self.send(id, &FromRoom::Waiting(self.config.rooms[kind].name().into()));
            }
            Some(&(Place::Playing(room) | Place::Watching(room))) => {
                self.orders.push(Order::Tell(room, id, Word::Attends(Some(session))));
            }
            Some(Place::Settling(_)) => {}
            None => match self.shelf.ending(id) {
                Some(messages) => {
                    messages.into_iter().for_each(|it| self.output(Output::Send(session, it)))
                }
                None => self.send(id, &FromRoom::Idle),
            },
        }
        let inviting = self.gatherings.values().filter(|it| it.invited.contains(&id));
        for invitation in inviting.filter_map(|it| it.invitation(now)).collect::<Vec<_>>() {
            self.send(id, &FromRoom::Invited(invitation));
        }
    }

    /// Some of what a login has said was dropped. Its client says it again on hearing where it stands.
    pub fn remind(&mut self, session: Session, now: Duration) {
        if let Some(&id) = self.characters.get(&session) {
            self.arrive(session, id, self.logins[&id].1, now);
        }
    }

    fn depart(&mut self, session: Session) {
        let Some(id) = self.characters.remove(&session) else { return };
        self.logins.remove(&id);
        self.orders.extend(self.room_of(id).map(|room| Order::Tell(room, id, Word::Attends(None))));
    }

    fn listen(&mut self, id: EntityId, message: ToRoom, now: Duration) {
        match message {
            ToRoom::Leave => self.leave(id, now),
            ToRoom::Seen => self.shelf.forget_ending(id),
            ToRoom::Decline(host) => {
                for key in (0..self.config.rooms.len()).map(|kind| (kind, Venue::Host(host))) {
                    self.excuse(key, id, Cause::Declined, now);
                }
            }
            ToRoom::Recording(name) => {
                let file = self.shelf.fetch(&name, id).map(Into::into);
                self.send(id, &FromRoom::Recording(name, file));
            }
            message => {
                let is_evidence = matches!(message, ToRoom::State { .. });
                let room =
                    self.room_of(id).or(self.former.get(&id).copied().filter(|_| is_evidence));
                self.orders.extend(room.map(|room| Order::Tell(room, id, Word::Says(message))));
            }
        }
    }
}
