//! MessagePack, in which everything here is encoded.

pub mod checksum;
pub mod pack;
pub mod patch;
