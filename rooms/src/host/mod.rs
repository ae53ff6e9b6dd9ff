//! The two ways to run the lobby and its rooms: as actors in a server, and in a plain loop in tests.

mod actors;
mod inline;

pub use self::actors::RoomHost;
pub use self::inline::InlineRoomHost;
