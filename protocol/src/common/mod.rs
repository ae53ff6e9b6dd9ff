//! The types that more than one wire or stored format uses.

pub mod account;
pub mod close;
pub mod group;
pub mod ids;
pub mod motion;
pub mod schema;
pub mod time;
