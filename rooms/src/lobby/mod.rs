//! The lobby: it tracks who waits for, plays or watches which match, and routes clients' messages to their
//! rooms. `tickets.rs` has a booking's way through it.

mod history;
mod logins;
mod pool;
mod tickets;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashMap;
use zonecast_protocol::changes::{Feed, TickEnd};
use zonecast_protocol::room::{BookingTicket, Cause, FromRoom, LobbyMessage, MatchPlayer, ToRoom};
use zonecast_protocol::saved::{EnvelopeId, Topic};
use zonecast_protocol::{EntityId, Raw, SessionKey, Tick};

use self::history::MatchHistory;
use self::logins::Logins;
use self::pool::{Pool, PoolId};
use crate::game::kind::RoomSpec;
use crate::messages::{LobbyConfig, LobbyInput, Output};
use crate::room::{Decision, HostedMatch, RoomInput};

/// How often [`Lobby::wake`] is to be called.
pub(crate) const WAKE_EVERY: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct RoomId(u64);

impl RoomId {
    /// What games and files call the match.
    fn name(self, epoch: u64) -> String {
        format!("{epoch}-{}", self.0)
    }
}

/// Something for the scheduler to do.
pub(crate) enum LobbyEffect {
    Open(RoomId, Box<HostedMatch>),
    Send(RoomId, EntityId, RoomInput),
    Forget(RoomId),
    Output(Output),
}

/// The index of a kind of room, and a pool for it.
pub(crate) type PoolKey = (usize, PoolId);

#[derive(Clone, Copy, Debug)]
enum LobbyPlace {
    Waiting(PoolKey),
    Playing(RoomId),
    Watching(RoomId),
    /// Its end is on the way to the disk, with the answer to this ticket.
    Ending(EnvelopeId),
}

/// A room that has not been decided.
struct OpenRoom {
    kind: Arc<RoomSpec>,
    /// Who started its match, as they are shown to each other.
    players: Vec<MatchPlayer>,
    /// Who plays or watches now.
    members: Vec<EntityId>,
}

/// What is to be told once some results are on disk.
struct PendingEnd {
    players: Vec<MatchPlayer>,
    members: Vec<EntityId>,
    decision: Decision,
    /// What its members have asked meanwhile.
    deferred: Vec<(EnvelopeId, EntityId, BookingTicket)>,
}

pub(crate) struct Lobby {
    config: LobbyConfig,
    logins: Logins,
    places: FxHashMap<EntityId, LobbyPlace>,
    pools: BTreeMap<PoolKey, Pool>,
    rooms: FxHashMap<RoomId, OpenRoom>,
    rooms_opened: u64,
    /// The room that each has last left, while that is open.
    former_rooms: FxHashMap<EntityId, RoomId>,
    pending_ends: FxHashMap<EnvelopeId, PendingEnd>,
    history: MatchHistory,
    /// The ticks with messages that are not yet on disk.
    unsaved: VecDeque<Arc<TickEnd>>,
    pub effects: Vec<LobbyEffect>,
}

impl Lobby {
    pub fn new(config: LobbyConfig) -> Lobby {
        Lobby {
            config,
            logins: Logins::default(),
            places: FxHashMap::default(),
            pools: BTreeMap::new(),
            rooms: FxHashMap::default(),
            rooms_opened: 0,
            former_rooms: FxHashMap::default(),
            pending_ends: FxHashMap::default(),
            history: MatchHistory::default(),
            unsaved: VecDeque::new(),
            effects: Vec::new(),
        }
    }

    pub fn wake(&mut self, now: Duration) {
        self.history.expire(now);
        for key in self.pools.keys().copied().collect::<Vec<_>>() {
            self.review_pool(key, now);
        }
    }

    pub fn apply_input(&mut self, input: LobbyInput, now: Duration) {
        match input {
            LobbyInput::Feed(Feed::End(end)) if !end.envelopes.is_empty() => {
                self.unsaved.push_back(end)
            }
            LobbyInput::Feed(Feed::Durable(tick)) => self.read_envelopes(tick, now),
            LobbyInput::Feed(_) => {}
            LobbyInput::Message(session, LobbyMessage::LoggedIn(id, tick)) => {
                if self.logins.add(session, id, tick) {
                    self.send_status(session, now);
                }
            }
            LobbyInput::Message(session, LobbyMessage::FromClient(message)) => {
                if let Some(id) = self.logins.character(session) {
                    self.apply_message(id, message, now);
                }
            }
            LobbyInput::SessionEnded(session) => self.end_session(session),
            LobbyInput::GatewayLost(gateway) => {
                for session in self.logins.on_gateway(gateway) {
                    self.end_session(session);
                }
            }
        }
    }

    fn read_envelopes(&mut self, durable: Tick, now: Duration) {
        while let Some(end) = self.unsaved.pop_front_if(|end| end.meta.tick <= durable) {
            for (id, envelope) in &end.envelopes {
                match envelope {
                    None => self.on_result_saved(*id, now),
                    Some(envelope) if envelope.topic == Topic::Room => {
                        let ticket = envelope.mail.decode().expect("the world wrote it");
                        self.book(*id, envelope.from, ticket, now);
                    }
                    Some(_) => {}
                }
            }
        }
    }

    fn output(&mut self, output: Output) {
        self.effects.push(LobbyEffect::Output(output));
    }

    fn send_to_room(&mut self, room: RoomId, id: EntityId, input: RoomInput) {
        self.effects.push(LobbyEffect::Send(room, id, input));
    }

    fn send(&mut self, id: EntityId, message: &FromRoom) {
        if let Some(session) = self.logins.session(id) {
            self.output(Output::Send(session, Raw::new(&message.encode())));
        }
    }

    fn room_of(&self, id: EntityId) -> Option<RoomId> {
        match self.places.get(&id)? {
            LobbyPlace::Playing(room) | LobbyPlace::Watching(room) => Some(*room),
            LobbyPlace::Waiting(_) | LobbyPlace::Ending(_) => None,
        }
    }

    /// Tells a session what its character waits for, plays or is invited to. This follows a login, and also the
    /// dropping of some of its messages, which the client then sends again.
    pub fn send_status(&mut self, session: SessionKey, now: Duration) {
        let Some(id) = self.logins.character(session) else { return };
        match self.places.get(&id) {
            Some(&LobbyPlace::Waiting((kind, _))) => {
                self.send(id, &FromRoom::Waiting(self.config.rooms[kind].name().into()));
            }
            Some(LobbyPlace::Playing(_) | LobbyPlace::Watching(_)) => self.announce_session(id),
            Some(LobbyPlace::Ending(_)) => {}
            None => match self.history.ending(id) {
                Some(messages) => {
                    messages.into_iter().for_each(|it| self.output(Output::Send(session, it)))
                }
                None => self.send(id, &FromRoom::Idle),
            },
        }
        let inviting = self.pools.values().filter(|it| it.invited.contains(&id));
        for invitation in inviting.filter_map(|it| it.invitation(now)).collect::<Vec<_>>() {
            self.send(id, &FromRoom::Invited(invitation));
        }
    }

    /// Tells a character's room, if it has one, which session it is on now.
    fn announce_session(&mut self, id: EntityId) {
        if let Some(room) = self.room_of(id) {
            self.send_to_room(room, id, RoomInput::SessionChanged(self.logins.session(id)));
        }
    }

    fn end_session(&mut self, session: SessionKey) {
        if let Some(id) = self.logins.remove(session) {
            self.announce_session(id);
        }
    }

    fn apply_message(&mut self, id: EntityId, message: ToRoom, now: Duration) {
        match message {
            ToRoom::Leave => self.leave(id, now),
            ToRoom::Seen => self.history.forget_ending(id),
            ToRoom::Decline(host) => {
                for key in (0..self.config.rooms.len()).map(|kind| (kind, PoolId::Host(host))) {
                    self.drop_guest(key, id, Cause::Declined, now);
                }
            }
            ToRoom::Recording(name) => {
                let file = self.history.fetch(&name, id).map(Into::into);
                self.send(id, &FromRoom::Recording(name, file));
            }
            message => {
                // A player who has just lost its seat may still be uploading its desynced state.
                let is_state = matches!(message, ToRoom::State { .. });
                let former = self.former_rooms.get(&id).copied().filter(|_| is_state);
                if let Some(room) = self.room_of(id).or(former) {
                    self.send_to_room(room, id, RoomInput::Message(message));
                }
            }
        }
    }
}
