//! The log, on standard error. Nothing that a player wrote can start a line in it, rearrange one or steer a
//! terminal, and in a JSON log every line is JSON, a panic's too.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::fmt;
use std::io::{self, IsTerminal, Write};
use std::panic::PanicHookInfo;
use std::time::Duration;

use tracing::Level;
use tracing_subscriber::field::RecordFields;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::FormatFields;
use tracing_subscriber::fmt::format::{DefaultFields, Writer};
use tracing_subscriber::prelude::*;

use zonecast_protocol::diagnostics::{Allowed, LogLimiter};
use zonecast_protocol::upstream::is_plain;

/// Panics at one place in the code are logged at most this often.
static PANICS: LogLimiter<String> = LogLimiter::new(Duration::from_secs(10));

/// Starts the log. A game that has installed its own subscriber keeps that, and its panic hook.
pub fn init(filter: Targets, is_json: bool) {
    let filtered = tracing_subscriber::registry().with(filter.with_target("panic", Level::ERROR));
    let log = tracing_subscriber::fmt::layer().with_target(false).log_internal_errors(true);
    let started = if is_json {
        let log = log.with_writer(|| JsonLines).json().flatten_event(true);
        filtered.with(log.with_current_span(false)).try_init()
    } else {
        let log = log.with_writer(io::stderr).with_ansi(io::stderr().is_terminal());
        filtered.with(log.fmt_fields(TextFields)).try_init()
    };
    if started.is_ok() {
        std::panic::set_hook(Box::new(log_panic));
    }
}

/// Takes one whole event at a time. What [`escape`] writes is JSON's own notation.
struct JsonLines;

impl Write for JsonLines {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let escaped = escape(&String::from_utf8_lossy(event));
        io::stderr().write_all(escaped.as_bytes()).map(|()| event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stderr().flush()
    }
}

/// Escapes an event's message and values. Their further lines are indented, so that none passes for an event.
struct TextFields;

impl<'w> FormatFields<'w> for TextFields {
    fn format_fields<R: RecordFields>(&self, mut out: Writer<'w>, fields: R) -> fmt::Result {
        let mut text = String::new();
        DefaultFields::new().format_fields(Writer::new(&mut text), fields)?;
        out.write_str(&escape(&text).replace('\n', "\n    "))
    }
}

/// Only the first panic at each place has a backtrace, since making one can stall a tick.
fn log_panic(panic: &PanicHookInfo<'_>) {
    let at = panic.location().map(ToString::to_string).unwrap_or_default();
    let Some(Allowed { is_first, left_out }) = PANICS.check(at.clone()) else { return };
    let backtrace = is_first.then(Backtrace::capture);
    let backtrace = backtrace.filter(|it| it.status() == BacktraceStatus::Captured);
    tracing::error!(
        target: "panic",
        thread = std::thread::current().name(),
        at,
        cause = panic.payload_as_str(),
        left_out = (!is_first).then_some(left_out), backtrace = backtrace.map(tracing::field::display),
        "a thread panicked"
    );
}

/// Writes whatever would steer a terminal or rearrange a line as `\uXXXX`, but for `\n`. JSON means the same after.
pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for letter in text.chars() {
        match letter == '\n' || is_plain(letter.encode_utf8(&mut [0; 4])) {
            true => escaped.push(letter),
            false => escaped += &format!("\\u{:04x}", u32::from(letter)),
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use serde_json::Value;

    use super::*;

    const HOSTILE: &str = "a\u{202e}b\u{2028}c\u{9b}d\u{1b}e\nforged";
    const FORMAT: &str = "ZONECAST_TEST_LOG";

    /// A process has one log, so this runs the calling test again in another, which logs and panics.
    fn log_of(format: &str) -> Option<String> {
        if std::env::var_os(FORMAT).is_some() {
            init(Targets::new().with_default(Level::INFO), format == "json");
            tracing::info!(text = HOSTILE, shown = %HOSTILE, "refused: {HOSTILE}");
            for _ in 0..100 {
                std::panic::catch_unwind(|| panic!("{HOSTILE}")).unwrap_err();
            }
            return None;
        }
        let mut again = Command::new(std::env::current_exe().unwrap());
        again.args(["--exact", std::thread::current().name().unwrap()]);
        let output = again.env(FORMAT, format).env("RUST_BACKTRACE", "1").output().unwrap();
        let log = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{log}");
        assert!(!log.contains(['\u{202e}', '\u{2028}', '\u{9b}', '\u{1b}']), "{log:?}");
        Some(log)
    }

    #[test]
    fn a_json_log_escapes_what_players_wrote_and_has_a_repeated_panic_once_as_json() {
        let Some(log) = log_of("json") else { return };
        let lines: Vec<Value> = log.lines().map(|it| serde_json::from_str(it).unwrap()).collect();
        let [refusal, panic] = &lines[..] else { panic!("{log}") };
        assert_eq!([&refusal["text"], &refusal["shown"], &panic["cause"]], [HOSTILE; 3]);
        assert!(panic["backtrace"].is_string(), "{panic}");
    }

    #[test]
    fn a_text_log_escapes_what_players_wrote_and_lets_it_start_no_line() {
        let Some(log) = log_of("text") else { return };
        assert_eq!(log.lines().filter(|line| !line.starts_with(' ')).count(), 2, "{log}");
        assert!(log.contains(r"a\u202eb\u2028c"), "{log}");
    }
}
