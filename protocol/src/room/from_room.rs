//! The messages from a room to a client. `docs/internals/protocol.md` describes each message and field.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::{FrameRun, MARK, Seat};
use crate::pack::{self, Elements, PackError};
use crate::{EntityId, Raw};

/// How a room moves on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Pace {
    /// Frames go out on time. An input that is late runs in a later one.
    Clocked,
    /// A frame waits for every player.
    Strict,
    /// The one player runs ahead by itself, and the referee follows in batches.
    Ahead,
    /// Players choose, and the server resolves.
    Turns,
}

/// Why a player's part in a room is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    /// The match has a result.
    Finished,
    /// It never started.
    Cancelled,
    /// There is no referee, and no majority for one state or one result.
    Tie,
    /// Everyone has left, or it has run for as long as it may.
    Abandoned,
    /// The game's rules panicked, or broke a limit.
    Failed,
    /// This player chose to leave.
    Left,
    /// This player was away, or held the others up, for too long.
    TimedOut,
    /// This player's state kept differing, or it broke the rules of the protocol.
    Removed,
    /// The server no longer knows the room, as after a restart.
    #[serde(other)]
    Interrupted,
}

impl std::fmt::Display for Reason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// Why a booking, or a request to watch, came to nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cause {
    /// A guest declined the invitation.
    Declined,
    /// A guest is in another match.
    Busy,
    /// Too few came, or accepted, in time.
    Unanswered,
    /// The invitation no longer stands.
    Withdrawn,
    /// This player was disconnected while it waited.
    Disconnected,
    /// A player left before the start, or did not load in time.
    NotLoaded,
    /// The entry is not of the room's type.
    BadEntry,
    /// This player already waits for a match, or is in one.
    AlreadyBooked,
    /// The player to be watched is in no match.
    NoMatch,
    /// The match has as many spectators as it may.
    Full,
    /// One that this version does not know.
    #[serde(other)]
    Unknown,
}

/// Whether a seat's player is at the match.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Presence {
    /// It is.
    #[default]
    Here,
    /// It is disconnected or silent.
    Away {
        /// How many milliseconds it has to come back before it loses the seat.
        ms: u32,
    },
    /// It has lost the seat.
    Gone {
        /// Why.
        reason: Reason,
    },
}

/// One player of a match.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MatchPlayer {
    /// Its character.
    pub id: EntityId,
    /// What it has brought.
    pub entry: Raw,
}

/// A room that has a place for this client.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct MatchOffer {
    pub id: String,
    pub room: String,
    pub pace: Pace,
    pub frame_rate: u32,
    pub check_every: u32,
    pub players: Vec<MatchPlayer>,
    pub seat: Option<Seat>,
}

/// The answer to a join.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct MatchStart {
    pub life: u32,
    pub seed: [u32; 4],
    pub frame: u32,
    pub state: Option<Raw>,
    pub newest: u32,
    pub applied: u32,
    pub in_ms: u32,
}

/// The call to choose.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct TurnPrompt {
    pub number: u32,
    pub view: Raw,
    pub choosing: Vec<Seat>,
    pub ms: u32,
}

/// Someone asks this player to a match.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Invitation {
    /// The kind of room.
    pub room: String,
    /// Who asks.
    pub host: EntityId,
    /// How many milliseconds are left to accept it.
    pub ms: u32,
}

impl Invitation {
    #[doc(hidden)]
    pub fn new(room: String, host: EntityId, ms: u32) -> Invitation {
        Invitation { room, host, ms }
    }
}

/// How a player's part in a room, or its wait for one, has ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct MatchEnding {
    pub id: Option<String>,
    pub room: String,
    pub reason: Reason,
    pub result: Option<Raw>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    /// These two are for a player who comes back after the end, and may never have had the offer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seat: Option<Seat>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub players: Vec<MatchPlayer>,
}

impl MatchEnding {
    /// One with no result. It has no `id` if there was no match.
    pub fn new(id: Option<String>, room: String, reason: Reason) -> MatchEnding {
        MatchEnding { id, room, reason, result: None, cause: None, seat: None, players: Vec::new() }
    }
}

/// One message.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum FromRoom {
    Idle,
    Waiting(String),
    Invited(Invitation),
    Uninvited(EntityId),
    Rejected(Cause),
    Presence(Seat, Presence),
    Offer(Box<MatchOffer>),
    Start(MatchStart),
    Frames(FrameRun),
    Pong(u32),
    Show(u32),
    Desync(u32, Seat),
    Turn(TurnPrompt),
    Chosen(Seat),
    Refused(String),
    Log { turn: u32, events: Raw, view: Raw },
    End(MatchEnding),
    Recording(String, Option<ByteBuf>),
}

impl FromRoom {
    /// The message's bytes.
    pub fn encode(&self) -> Vec<u8> {
        match self {
            FromRoom::Idle => pack::encode(&(MARK, "idle")),
            FromRoom::Waiting(room) => pack::encode(&(MARK, "waiting", room)),
            FromRoom::Invited(invitation) => pack::encode(&(MARK, "invited", invitation)),
            FromRoom::Uninvited(host) => pack::encode(&(MARK, "uninvited", host)),
            FromRoom::Rejected(cause) => pack::encode(&(MARK, "rejected", cause)),
            FromRoom::Presence(seat, presence) => pack::encode(&(MARK, "presence", seat, presence)),
            FromRoom::Offer(offer) => pack::encode(&(MARK, "offer", offer)),
            FromRoom::Start(start) => pack::encode(&(MARK, "start", start)),
            FromRoom::Frames(run) => run.message(0),
            FromRoom::Pong(number) => pack::encode(&(MARK, "pong", number)),
            FromRoom::Show(frame) => pack::encode(&(MARK, "show", frame)),
            FromRoom::Desync(frame, seat) => pack::encode(&(MARK, "desync", frame, seat)),
            FromRoom::Turn(turn) => pack::encode(&(MARK, "turn", turn)),
            FromRoom::Chosen(seat) => pack::encode(&(MARK, "chosen", seat)),
            FromRoom::Refused(reason) => pack::encode(&(MARK, "refused", reason)),
            FromRoom::Log { turn, events, view } => {
                pack::encode(&(MARK, "log", turn, events, view))
            }
            FromRoom::End(ending) => pack::encode(&(MARK, "end", ending)),
            FromRoom::Recording(id, file) => pack::encode(&(MARK, "recording", id, file)),
        }
    }

    /// Whether these are the bytes of an offer. It reads only the first few.
    pub fn is_offer(message: &[u8]) -> bool {
        message.starts_with(b"\x93\xa1r\xa5offer")
    }

    /// Reads what follows the mark; `None` if it is of a type that this version does not know.
    pub(crate) fn take(mut parts: Elements<'_>) -> Result<Option<FromRoom>, PackError> {
        let verb = parts.raw()?;
        if !matches!(verb, [0xa0..=0xbf | 0xd9..=0xdb, ..]) {
            return Ok(Some(FromRoom::Frames(FrameRun::take(pack::decode(verb)?, parts)?)));
        }
        Ok(Some(match pack::decode(verb)? {
            "idle" => FromRoom::Idle,
            "waiting" => FromRoom::Waiting(parts.take("room")?),
            "invited" => FromRoom::Invited(parts.take("invitation")?),
            "uninvited" => FromRoom::Uninvited(parts.take("host")?),
            "rejected" => FromRoom::Rejected(parts.take("cause")?),
            "presence" => FromRoom::Presence(parts.take("seat")?, parts.take("presence")?),
            "offer" => FromRoom::Offer(parts.take("offer")?),
            "start" => FromRoom::Start(parts.take("start")?),
            "pong" => FromRoom::Pong(parts.take("ping")?),
            "show" => FromRoom::Show(parts.take("frame")?),
            "desync" => FromRoom::Desync(parts.take("frame")?, parts.take("seat")?),
            "turn" => FromRoom::Turn(parts.take("turn")?),
            "chosen" => FromRoom::Chosen(parts.take("seat")?),
            "refused" => FromRoom::Refused(parts.take("reason")?),
            "log" => FromRoom::Log {
                turn: parts.take("turn")?,
                events: parts.take("events")?,
                view: parts.take("view")?,
            },
            "end" => FromRoom::End(parts.take("ending")?),
            "recording" => FromRoom::Recording(parts.take("id")?, parts.take("file")?),
            _ => return Ok(None),
        }))
    }
}
