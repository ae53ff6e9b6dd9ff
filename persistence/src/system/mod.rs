//! Helpers for the operating system: directories, threads and the time of day.

pub mod files;

use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, SystemTime};

/// The time of day, since 1970. It can jump, so nothing is timed by it.
#[expect(
    clippy::disallowed_methods,
    reason = "it dates recordings, snapshots and charts, and nothing else tells two restores of one snapshot apart"
)]
pub fn unix_time() -> Duration {
    SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("nothing panics while it holds one of this crate's locks")
}
