//! Logs which limit is refusing clients, at a rate that they cannot use to fill the log.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use zonecast_protocol::close::Close;

/// Each cause is logged at most this often.
const INTERVAL: Duration = Duration::from_mins(1);

#[derive(Debug, Default)]
pub(super) struct RefusalLog {
    /// By cause: when it may next be logged, and how often it has come since it last was.
    causes: Mutex<HashMap<String, (Instant, u64)>>,
}

impl RefusalLog {
    /// Logs a close, if a limit is its cause.
    pub fn log_close(&self, close: &Close) {
        let cause = match (close.code, close.setting()) {
            // Any other such reason may quote the client.
            (Close::MALFORMED, Some(setting @ "limits.nesting")) => setting,
            (Close::TOO_LARGE | Close::FLOOD | Close::SILENT | Close::NOT_ALLOWED, Some(it)) => it,
            (Close::BUSY | Close::THROTTLED, setting) => setting.unwrap_or(&close.reason),
            _ => return,
        };
        self.warn(cause, format_args!("turning clients away: {}", close.reason));
    }

    /// `cause` is one of a few that the server has, and never a client's text.
    pub fn warn(&self, cause: &str, message: impl std::fmt::Display) {
        if let Some(times) = self.count(cause, Instant::now()) {
            tracing::warn!(times, "{message}");
        }
    }

    /// How often a cause has come since it was last logged, if it is time to log it again.
    fn count(&self, cause: &str, now: Instant) -> Option<u64> {
        let mut causes = self.causes.lock().expect("nothing panics while holding it");
        let (due, times) = causes.entry(cause.into()).or_insert((now, 0));
        *times += 1;
        (now >= *due).then(|| {
            *due = now + INTERVAL;
            std::mem::take(times)
        })
    }
}
