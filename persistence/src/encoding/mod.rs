//! The byte formats that stores, snapshots and recordings share.

pub mod blocks;
pub mod item;
pub mod json;
