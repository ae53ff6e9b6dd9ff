//! Keeps a failure that repeats from filling the log. Nothing in the world depends on it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// Each sort of failure is logged this often at the most.
const INTERVAL: Duration = Duration::from_secs(10);

/// When each sort was last logged, and how often it has happened since. The table has a fixed size
/// because a cause may quote a player.
static SORTS: Mutex<[(Option<Instant>, u64); 64]> = Mutex::new([(None, 0); 64]);

/// `None` if this failure should not be logged now, or else how many like it have been left out.
/// Causes that differ only in their numbers are alike.
pub(crate) fn should_log(subject: &str, cause: &str) -> Option<u64> {
    let mut hasher = DefaultHasher::new();
    subject.hash(&mut hasher);
    cause.chars().filter(|it| !it.is_ascii_digit()).take(64).for_each(|it| it.hash(&mut hasher));
    let mut sorts = SORTS.lock().expect("nothing panics while holding it");
    let index = hasher.finish() as usize % sorts.len();
    let (logged, left_out) = &mut sorts[index];
    if logged.is_some_and(|at| at.elapsed() < INTERVAL) {
        *left_out += 1;
        return None;
    }
    *logged = Some(Instant::now());
    Some(std::mem::take(left_out))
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
