//! Logs which limit is refusing clients, at a rate that they cannot use to fill the log.

use std::time::Duration;

use zonecast_protocol::close::Close;
use zonecast_protocol::diagnostics::LogLimiter;

/// Each cause is logged at most this often.
const INTERVAL: Duration = Duration::from_mins(1);

#[derive(Debug)]
pub(super) struct RefusalLog(LogLimiter<String>);

impl Default for RefusalLog {
    fn default() -> RefusalLog {
        RefusalLog(LogLimiter::new(INTERVAL))
    }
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
        if let Some(allowed) = self.0.check(cause.into()) {
            tracing::warn!(times = allowed.left_out + 1, "{message}");
        }
    }
}
