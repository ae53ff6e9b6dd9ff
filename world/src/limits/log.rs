//! Keeps a failure that repeats from filling the log. Nothing in the world depends on it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use zonecast_protocol::diagnostics::LogLimiter;

/// Failures share this many keys, by their hash, because a cause may quote a player.
const KEYS: u64 = 64;
static FAILURES: LogLimiter<u64> = LogLimiter::new(Duration::from_secs(10));

/// `None` if this failure should not be logged now, or else how many like it have been left out.
/// Causes that differ only in their numbers are alike.
pub(crate) fn should_log(subject: &str, cause: &str) -> Option<u64> {
    let mut hasher = DefaultHasher::new();
    subject.hash(&mut hasher);
    cause.chars().filter(|it| !it.is_ascii_digit()).take(64).for_each(|it| it.hash(&mut hasher));
    FAILURES.check(hasher.finish() % KEYS).map(|allowed| allowed.left_out)
}

/// Logs at a level unless [`should_log`] says not to, and adds the field `repeats`.
macro_rules! log_limited {
    ($level:ident, $sort:expr, $($field:ident $(= $value:expr)?),*; $message:literal) => {
        let (subject, cause) = $sort;
        if let Some(repeats) = $crate::limits::should_log(subject, cause) {
            tracing::$level!($($field $(= $value)?,)* repeats, $message);
        }
    };
}
pub(crate) use log_limited;
