//! What crosses a wire or reaches a disk, and the maths that both ends run. No I/O.
//!
//! This crate is a part of `zonecast`, which is the one a game should import.

pub mod account;
pub mod changes;
pub mod checksum;
pub mod close;
pub mod cluster;
pub mod downstream;
mod group;
mod ids;
pub mod link;
pub mod motion;
pub mod motion_record;

pub mod pack;
pub mod patch;
pub mod recorded;
pub mod room;
pub mod saved;
pub mod schema;
mod time;
pub mod transport;
pub mod upstream;

pub use group::{Group, name_key};
pub use ids::{EntityId, GatewayId, Session, SessionId, Space, ZoneKey};
pub use pack::Raw;
pub use time::{Moment, Tick, TickRate};

/// The version of the client protocol in `docs/internals/protocol.md`.
pub const VERSION: u32 = 1;
