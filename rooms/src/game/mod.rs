//! The API with which a game describes its kinds of room.

mod builder;
pub(crate) mod kind;
mod lockstep;
mod mail;
mod turns;

pub use self::kind::{Referee, RoomKind};
pub use self::lockstep::{LockstepRoom, RelayRoom, Whistle};
pub use self::mail::{Played, Seating};
pub use self::turns::{TurnRoom, Turns};
