//! Stands in for `ring.rs` on systems that have no io_uring.

use std::convert::Infallible;
use std::io::{self, ErrorKind};

/// An io_uring, which this system lacks.
pub struct Ring(Infallible);

impl Ring {
    /// Always fails.
    pub fn new() -> io::Result<Ring> {
        Err(ErrorKind::Unsupported.into())
    }

    /// It is never called, since no ring can be made.
    pub fn send<S>(&mut self, _: &[(&S, &[u8])]) -> Vec<usize> {
        match self.0 {}
    }
}
