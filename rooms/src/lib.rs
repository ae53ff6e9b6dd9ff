//! Matches inside a world: lockstep, rollback and turn-based. It knows no socket, no database and no zone.
//!
//! A character books a match by saving a *ticket* with the world. The lobby reads tickets once they are on disk,
//! groups their players, and opens a room for each match. When a match ends, its room answers all its tickets in
//! one commit, and the players are told only once that is on disk. So a match pays exactly once.
//!
//! | Folder | What is in it |
//! | --- | --- |
//! | `game` | The builders and traits with which a game describes its rooms |
//! | `room` | One match, as a state machine |
//! | `lobby` | Queues, invitations and who is in which room, as a state machine |
//! | `messages` | What goes into the lobby, and what comes out |
//! | `host` | What runs those: actors in [`RoomHost`], a plain loop in [`InlineRoomHost`] |
//!
//! This crate is a part of `zonecast`, which is the one a game should import.

#![cfg_attr(not(feature = "rooms"), allow(dead_code))]

mod game;
#[cfg_attr(not(feature = "rooms"), path = "host/disabled.rs")]
mod host;
#[cfg(feature = "rooms")]
mod lobby;
mod messages;
#[cfg(feature = "rooms")]
mod room;
mod verify;

pub use game::{
    LockstepRoom, Played, Referee, RelayRoom, RoomKind, Seating, TurnRoom, Turns, Whistle,
};
pub use host::{InlineRoomHost, RoomHost};
pub use messages::{LobbyConfig, LobbyInput, Output};
pub use verify::{Verified, verify};
