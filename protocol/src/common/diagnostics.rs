//! What every part of a server needs in order to report a failure: a limit on repeated log lines, and the
//! message of a caught panic. The caller does the logging.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

/// Keeps a failure that repeats from filling the log. It forgets no key, so there must be few of them.
#[derive(Debug)]
pub struct LogLimiter<K> {
    interval: Duration,
    /// By key: when it was last logged, and how many lines have been left out since.
    keys: Mutex<BTreeMap<K, (Instant, u64)>>,
}

/// A line that is to be logged.
pub struct Allowed {
    /// Whether it is the first with its key.
    pub is_first: bool,
    /// How many with its key have been left out since the last that was logged.
    pub left_out: u64,
}

impl<K: Ord> LogLimiter<K> {
    /// Lets one line with each key through in each `interval`.
    pub const fn new(interval: Duration) -> LogLimiter<K> {
        LogLimiter { interval, keys: Mutex::new(BTreeMap::new()) }
    }

    /// Counts a line, and returns `None` if it is to be left out. A panic hook may call this.
    pub fn check(&self, key: K) -> Option<Allowed> {
        let mut keys = self.keys.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((logged, left_out)) = keys.get_mut(&key)
            && logged.elapsed() < self.interval
        {
            *left_out += 1;
            return None;
        }
        let left_out = keys.insert(key, (Instant::now(), 0)).map(|(_, left_out)| left_out);
        Some(Allowed { is_first: left_out.is_none(), left_out: left_out.unwrap_or(0) })
    }
}

/// The message of a caught panic.
pub fn panic_message(panic: &(dyn Any + Send)) -> &str {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message")
}
