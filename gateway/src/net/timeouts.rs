//! Timeouts for one connection: it must say hello, keep sending, and keep reading.

use std::time::Duration;

use zonecast_protocol::close::Close;

use crate::Limits;

const MAX_SILENCE: Duration = Duration::from_secs(30);
const STOPPED_READING: &str = "the client has stopped reading";

pub(super) struct Timeouts {
    /// When it opened, until it has sent a message.
    pub awaiting_hello_since: Option<Duration>,
    pub received_at: Duration,
    /// When it last had nothing waiting to be written.
    caught_up_at: Duration,
}

pub(super) fn stopped_reading() -> Close {
    Close::limit(Close::SILENT, STOPPED_READING, "limits.send_queue")
}

pub(super) fn too_many_bytes() -> Close {
    Close::limit(Close::FLOOD, "too many bytes a second", "limits.bytes_per_second")
}

impl Timeouts {
    pub fn new(now: Duration) -> Timeouts {
        Timeouts { awaiting_hello_since: Some(now), received_at: now, caught_up_at: now }
    }

    pub fn check(&mut self, now: Duration, has_room: bool, limits: &Limits) -> Result<(), Close> {
        self.caught_up_at = if has_room { now } else { self.caught_up_at };
        if self.awaiting_hello_since.is_some_and(|opened| now >= opened + limits.handshake) {
            let reason = format!("no hello within {:?}", limits.handshake);
            Err(Close::limit(Close::SILENT, reason, "limits.handshake_s"))
        } else if now >= self.received_at + MAX_SILENCE {
            Err(Close::new(Close::SILENT, format!("no sign of life for {MAX_SILENCE:?}")))
        } else if now >= self.caught_up_at + MAX_SILENCE {
            Err(Close::new(Close::SILENT, STOPPED_READING))
        } else {
            Ok(())
        }
    }
}
