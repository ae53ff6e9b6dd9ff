//! The protocol between a client and a gateway. `docs/internals/protocol.md` specifies it.

pub mod chunks;
pub mod crowd;
pub mod downstream;
pub mod motion_record;
mod own;
pub mod transport;
pub mod upstream;
