//! Matches inside a world: lockstep, rollback and turn-based. It knows no socket, no database and no zone.
//!
//! A character books a match by saving a *ticket* with the world. The lobby reads tickets once they are on disk,
//! groups their players, and opens a room for each match. When a match ends, its room answers all its tickets in
//! one commit, and the players are told only once that is on disk. So a match pays exactly once.
//!
//! In a cluster, one world does the matchmaking and every world hosts matches. What they tell each other is saved
//! as tickets too.
//!
//! | Folder | What is in it |
//! | --- | --- |
//! | `game` | The builders and traits with which a game describes its rooms |
//! | `room` | One match, as a state machine |
//! | `lobby` | Queues, invitations and who is in which room, as a state machine |
//! | `messages` | What goes into the lobby, and what comes out |
//! | `host` | [`RoomScheduler`], which runs those when they are due, and [`RoomHost`], its actor |
//!
//! This crate is a part of `zonecast`, which is the one a game should import.

#[cfg(not(feature = "rooms"))]
mod disabled;
#[cfg(feature = "rooms")]
mod game;
#[cfg(feature = "rooms")]
mod host;
#[cfg(feature = "rooms")]
mod lobby;
mod messages;
#[cfg(feature = "rooms")]
mod room;
#[cfg(feature = "rooms")]
mod verify;

pub use self::messages::{LobbyConfig, LobbyInput, Output};
#[cfg(feature = "rooms")]
pub use self::{
    game::{LockstepRoom, Played, Referee, RelayRoom, RoomKind, Seating, TurnRoom, Turns, Whistle},
    host::{RoomHost, RoomScheduler},
    verify::{Verified, verify},
};

#[cfg(not(feature = "rooms"))]
pub use self::disabled::{RoomHost, RoomKind, RoomScheduler, Verified, verify};
