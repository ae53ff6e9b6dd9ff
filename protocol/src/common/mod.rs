//! The types that more than one wire format, stored format or part of a server uses.

pub mod account;
pub mod close;
pub mod diagnostics;
pub mod group;
pub mod ids;
pub mod motion;
pub mod schema;
pub mod time;
pub mod verdict;
