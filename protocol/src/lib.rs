//! What crosses a wire or reaches a disk. It does no I/O. [`changes`], [`link`] and [`cluster`] are
//! what the parts of a server send each other.
//!
//! This crate is a part of `zonecast`, which is the one a game should import.

pub mod changes;
mod client;
pub mod cluster;
mod codec;
mod common;
pub mod http;
pub mod link;
pub mod room;
mod stored;

pub use client::{chunks, crowd, downstream, motion_record, transport, upstream};
pub use codec::pack::{Named, PackError, Raw};
pub use codec::{checksum, pack, patch};
pub use common::close::Close;
pub use common::group::{Group, name_key};
pub use common::ids::{EntityId, GatewayId, SessionId, SessionKey, Space, ZoneKey};
pub use common::schema::KindId;
pub use common::time::{Moment, RateChange, Tick, TickRate};
pub use common::verdict::Verdict;
pub use common::{account, close, diagnostics, motion, schema};
pub use stored::{index, recorded, saved};

/// The version of the client protocol in `docs/internals/protocol.md`.
pub const VERSION: u32 = 1;
