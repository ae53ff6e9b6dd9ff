//! The messages and files of rooms, which run matches inside a world, and the lockstep rules that the server
//! and its clients both run.

mod booking;
mod difference;
mod events;
mod from_room;
mod logic;
pub mod recording;
mod to_room;

pub use booking::{BookingRequest, BookingTicket, HostingStep, LastMessages, TicketUpdate};
pub use difference::differences;
pub use events::{FrameEvent, FrameRun};
pub use from_room::{
    Cause, FromRoom, Invitation, MatchEnding, MatchOffer, MatchPlayer, MatchStart, Pace, Presence,
    Reason, TurnPrompt,
};
pub use logic::{Frame, Lockstep, Setup};
pub use to_room::{LobbyMessage, ToRoom};

/// A player's place in a match, counted from 0.
pub type Seat = u8;

/// The capability of a client that understands rooms, and of a game that has any.
pub const ROOMS: &str = "rooms";
/// The first element of every message to or from a room.
pub const MARK: &str = "r";

/// The number of a ping that only says that its player is still there. It gets no answer.
pub const KEEP_ALIVE: u32 = 0;

/// The most players in a match.
pub const MAX_SEATS: usize = 16;
/// The largest input, or choice in a turn.
pub const MAX_INPUT_BYTES: usize = 1024;
/// The most inputs of one player that wait for their frames.
pub const MAX_WAITING_INPUTS: usize = 128;
/// The largest entry or result. Both go into one piece of mail.
pub const MAX_ENTRY_BYTES: usize = 4 * 1024;
/// The largest state that a client uploads.
pub const MAX_STATE_BYTES: usize = 128 * 1024;
/// Clients keep the states of their checked frames for this long, in case a room asks for one.
pub const KEPT_STATE_SECONDS: u32 = 10;
