//! The protocol between a client and a gateway. `docs/internals/protocol.md` specifies it.

pub mod crowd;
pub mod downstream;
pub mod motion_record;
pub mod transport;
pub mod upstream;
