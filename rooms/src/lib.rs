//! Lockstep, rollback and turn-based matches. Knows no socket, no database and no zone.
//!
//! The lobby reads tickets out of what the world has saved, gathers players and opens rooms. A room
//! answers all its tickets at once, and its players hear the end only when that is on disk. Both are
//! state machines: [`RoomHost`] runs them as actors and [`InlineRoomHost`] in a plain loop. This crate is a
//! part of `zonecast`, which is the one a game should import.

mod actors;
mod game;
mod inline;
mod kind;
mod lobby;
mod room;
mod verify;

pub use actors::RoomHost;
pub use game::{LockstepRoom, Played, Referee, RelayRoom, Seating, TurnRoom, Turns, Whistle};
pub use inline::InlineRoomHost;
pub use kind::RoomKind;
pub use lobby::{LobbyConfig, LobbyInput, Output};
pub use verify::{Verified, verify};
