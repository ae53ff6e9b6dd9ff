//! Judging shots and blasts.

mod rewind;

pub use self::rewind::{Lag, Ray, Seen};
