//! What must hold of each parser, whatever it is given. The fuzz targets run these checks, and so
//! does `cargo test`, on seeded mutations, for which `tests/parsers.rs` includes this module.

pub mod client;
pub mod container;
pub mod datagrams;
pub mod link;
pub mod map;
mod mutate;
pub mod recording;
pub mod rooms;
mod samples;
pub mod snapshot;
#[cfg(test)]
mod tests;

use zonecast_maths::Random;

pub struct Parser {
    /// Inputs that it accepts, which between them have every part of its format.
    pub seeds: fn() -> Vec<Vec<u8>>,
    /// Makes one change that is likely to leave the rest readable.
    pub mutate: fn(&mut Vec<u8>, &mut Random),
    /// Returns whether an input is accepted, and panics if a promise is broken.
    pub check: fn(&[u8]) -> bool,
}
