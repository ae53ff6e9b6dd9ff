//! Helpers for the operating system: directories, threads and the time of day.

pub mod files;
pub mod threads;

use std::time::{Duration, SystemTime};

#[expect(
    clippy::disallowed_methods,
    reason = "it labels recorded ticks, and nothing else tells two restores of one snapshot apart"
)]
pub fn unix_time() -> Duration {
    SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
}
