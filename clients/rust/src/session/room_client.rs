//! Tracks which room the player is in, and its invitations and presence, without knowing any game's
//! rules. Messages for the match itself are queued for it to read.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Mutex, Weak};
use std::time::Duration;

use zonecast_protocol::room::{
    self, Cause, FromRoom, KEEP_ALIVE, MAX_STATE_BYTES, MatchOffer, Presence, Reason, Seat, ToRoom,
};
use zonecast_protocol::{EntityId, Raw};

use crate::outgoing::outbox::Outbox;
use crate::types::event::PendingEvents;
use crate::{Event, Value};

/// A match that is not updated for this many messages joins again instead.
const MAX_UNREAD: usize = 8_192;
/// States go up in pieces, well within the server's limit on bytes and without holding up inputs.
const PIECE_BYTES: usize = 4_096;
const PIECE_EVERY: Duration = Duration::from_millis(200);
const MAX_UPLOADS: usize = 8;
/// A room takes a player for away after twice this long a silence.
const KEEP_ALIVE_AFTER: Duration = Duration::from_millis(1_500);

/// How a player's part in a room, or its wait for one, has ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Ending {
    /// Why.
    pub reason: Reason,
    /// The result, if the match had one by the time that this player was told.
    pub result: Option<Value>,
    /// Why it was cancelled, if it was.
    pub cause: Option<Cause>,
}

impl From<room::MatchEnding> for Ending {
    fn from(ending: room::MatchEnding) -> Ending {
        Ending { reason: ending.reason, result: ending.result.map(Value), cause: ending.cause }
    }
}

pub(crate) type UnreadMessages = Mutex<VecDeque<(Duration, FromRoom)>>;

/// The room that a player waits for, is in, or was last in.
#[derive(Debug, Default)]
pub struct Room {
    name: String,
    id: Option<String>,
    pub(crate) offer: Option<Box<MatchOffer>>,
    seat: Option<Seat>,
    players: Vec<EntityId>,
    /// As last reported, and when.
    presence: BTreeMap<Seat, (Presence, Duration)>,
    /// As of the session's last update.
    now: Duration,
    /// When the room was last sent something, once this player has joined.
    pub(crate) sent_at: Option<Duration>,
    ending: Option<Ending>,
    recording: Option<Vec<u8>>,
    pub(crate) reader: Weak<UnreadMessages>,
    pub(super) is_leaving: bool,
}

impl Room {
    /// The name that it was booked by.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The match, once there is one.
    pub fn id(&self) -> Option<&str> {
        self.id.as_deref()
    }

    /// Whether there is a match to join.
    pub fn is_open(&self) -> bool {
        self.offer.is_some() && self.ending.is_none()
    }

    /// This player's seat; `None` for a spectator, and while it waits.
    pub fn seat(&self) -> Option<Seat> {
        self.seat
    }

    /// The characters who play, by seat.
    pub fn players(&self) -> Vec<EntityId> {
        self.players.clone()
    }

    /// Whether a seat's player is at the match, and if not, why or for how much longer.
    pub fn presence(&self, seat: Seat) -> Presence {
        match self.presence.get(&seat).copied().unwrap_or_default() {
            (Presence::Away { ms }, at) => {
                let passed = self.now.saturating_sub(at).as_millis() as u32;
                Presence::Away { ms: ms.saturating_sub(passed) }
            }
            (presence, _) => presence,
        }
    }

    /// How it has ended, once it has.
    pub fn ending(&self) -> Option<&Ending> {
        self.ending.as_ref()
    }

    /// The match's file, once [`Session::fetch_recording`](crate::Session::fetch_recording) has been answered with one.
    pub fn recording(&self) -> Option<&[u8]> {
        self.recording.as_deref()
    }

    fn forward(&self, message: FromRoom, now: Duration) {
        let Some(reader) = self.reader.upgrade() else { return };
        let mut unread = reader.lock().expect("nothing panics while holding it");
        if unread.len() >= MAX_UNREAD {
            unread.clear();
            unread.extend(self.offer.clone().map(|offer| (now, FromRoom::Offer(offer))));
        }
        unread.push_back((now, message));
    }
}

#[derive(Debug, Default)]
pub(crate) struct RoomClient {
    pub room: Option<Room>,
    /// Each with its frame, and how much of it has gone.
    uploads: VecDeque<(u32, Raw, usize)>,
    upload_at: Duration,
}

impl RoomClient {
    pub fn receive(
        &mut self,
        message: FromRoom,
        now: Duration,
        outbox: &mut Outbox,
        events: &mut PendingEvents,
    ) {
        // The server still has it in a room, so the message that it leaves was lost.
        if matches!(message, FromRoom::Waiting(_) | FromRoom::Offer(_))
            && self.room.as_ref().is_some_and(|room| room.is_leaving && room.ending.is_none())
        {
            return outbox.push(ToRoom::Leave.encode());
        }
        match message {
            FromRoom::Idle => self.interrupt(now, events),
            FromRoom::Invited(invitation) => events.push(Event::Invited(invitation)),
            FromRoom::Uninvited(host) => events.push(Event::Uninvited(host)),
            FromRoom::Rejected(cause) => events.push(Event::Rejected(cause)),
            FromRoom::Presence(seat, presence) => {
                if let Some(room) = &mut self.room {
                    room.presence.insert(seat, (presence, now));
                }
            }
            FromRoom::Waiting(name) => _ = self.enter(name, None, now, events),
            FromRoom::Offer(offer) => {
                let room = self.enter(offer.room.clone(), Some(&offer.id), now, events);
                (room.offer, room.seat) = (Some(offer.clone()), offer.seat);
                room.players = offer.players.iter().map(|player| player.id).collect();
                room.presence.clear();
                room.forward(FromRoom::Offer(offer), now);
            }
            FromRoom::End(ending) => {
                outbox.push(ToRoom::Seen.encode());
                let is_repeat = |room: &Room| {
                    room.id.is_some() && room.id == ending.id && room.ending.is_some()
                };
                if !self.room.as_ref().is_some_and(is_repeat) {
                    self.enter(ending.room.clone(), ending.id.as_deref(), now, events);
                    self.end(ending, now, events);
                }
            }
            FromRoom::Recording(id, file) => {
                if let Some(room) = self.room.as_mut().filter(|room| room.id == Some(id)) {
                    room.recording = file.map(|file| file.into_vec());
                    events.push(Event::Room);
                }
            }
            message => {
                if let Some(room) = &self.room {
                    room.forward(message, now);
                }
            }
        }
    }

    /// The room of this name and id, which replaces any other.
    fn enter(
        &mut self,
        name: String,
        id: Option<&str>,
        now: Duration,
        events: &mut PendingEvents,
    ) -> &mut Room {
        let current = self.room.as_ref().filter(|room| room.ending.is_none() && room.name == name);
        if current.is_none_or(|room| room.id() != id) {
            if current.is_none_or(|room| room.id.is_some()) {
                self.interrupt(now, events);
            }
            self.room = Some(Room { name, id: id.map(Into::into), ..Room::default() });
            events.push(Event::Room);
        }
        self.room.as_mut().expect("there is one by now")
    }

    /// The server has no room for this player, whatever it had before.
    pub fn interrupt(&mut self, now: Duration, events: &mut PendingEvents) {
        if let Some(Room { name, id, ending: None, .. }) = &self.room {
            self.end(
                room::MatchEnding::new(id.clone(), name.clone(), Reason::Interrupted),
                now,
                events,
            );
        }
    }

    fn end(&mut self, ending: room::MatchEnding, now: Duration, events: &mut PendingEvents) {
        let Some(room) = &mut self.room else { return };
        if room.offer.is_none() {
            room.seat = ending.seat;
            room.players = ending.players.iter().map(|player| player.id).collect();
        }
        room.ending = Some(ending.clone().into());
        room.forward(FromRoom::End(ending), now);
        events.push(Event::Room);
    }

    pub fn upload(&mut self, frame: u32, state: Raw) {
        if state.bytes().len() <= MAX_STATE_BYTES && self.uploads.len() < MAX_UPLOADS {
            self.uploads.push_back((frame, state, 0));
        }
    }

    pub fn update(&mut self, now: Duration, outbox: &mut Outbox) {
        if let Some(room) = &mut self.room {
            room.now = now;
            let is_quiet = room.sent_at.is_some_and(|at| now >= at + KEEP_ALIVE_AFTER);
            if is_quiet && room.is_open() && room.seat.is_some() {
                room.sent_at = Some(now);
                outbox.push(ToRoom::Ping(KEEP_ALIVE).encode());
            }
        }
        let Some((frame, state, sent)) = self.uploads.front_mut().filter(|_| now >= self.upload_at)
        else {
            return;
        };
        let (total, offset) = (state.bytes().len(), *sent);
        *sent = total.min(offset + PIECE_BYTES);
        let piece = state.bytes()[offset..*sent].to_vec().into();
        let state =
            ToRoom::State { frame: *frame, total: total as u32, offset: offset as u32, piece };
        outbox.push(state.encode());
        self.upload_at = now + PIECE_EVERY;
        if *sent == total {
            self.uploads.pop_front();
        }
    }
}
