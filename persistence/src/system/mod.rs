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

/// Against one busy thread, this still leaves about a fifth of the core.
#[cfg(target_os = "linux")]
const NICENESS: i32 = 6;

/// Lowers the calling thread's priority, once. Saving and recording come in bursts, and on a busy core they
/// should fill the gaps between ticks and frames. Only Linux has a priority for each thread.
pub fn lower_thread_priority() {
    #[cfg(target_os = "linux")]
    {
        thread_local!(static HAS: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });
        if !HAS.replace(true) {
            // Where it is not allowed, all that is lost is the smoothness.
            _ = rustix::process::nice(NICENESS);
        }
    }
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("nothing panics while it holds one of this crate's locks")
}
