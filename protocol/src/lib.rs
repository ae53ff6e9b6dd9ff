//! What crosses a wire or reaches a disk, and the maths that both ends run. No I/O.
//!
//! This crate is a part of `zonecast`, which is the one a game should import.

pub mod account;
pub mod cache;
pub mod changes;
pub mod checksum;
pub mod close;
pub mod cluster;
pub mod controller;
pub mod downstream;
pub mod fixed;
mod group;
mod ids;
pub mod link;
pub mod map;
pub mod maths;
pub mod motion;
pub mod motion_record;
pub mod name;
pub mod pack;
pub mod patch;
pub mod path;
mod random;
pub mod recorded;
pub mod room;
pub mod saved;
pub mod schema;
pub mod terrain;
mod time;
pub mod transport;
pub mod upstream;

pub use group::{Group, name_key};
pub use ids::{EntityId, GatewayId, Session, SessionId, Space, ZoneKey};
pub use pack::Raw;
pub use random::Random;
pub use time::{Moment, Tick, TickRate};

/// The version of the client protocol in `docs/protocol.md`.
pub const VERSION: u32 = 1;
