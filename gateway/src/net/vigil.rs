//! When a connection has been silent, or behind, for too long.

use std::time::Duration;

use zonecast_protocol::close::Close;

use crate::Limits;

const MAX_SILENCE: Duration = Duration::from_secs(30);
const STOPPED_READING: &str = "the client has stopped reading";

pub(super) struct Vigil {
    /// When it opened, until it has sent a message.
    pub ungreeted_since: Option<Duration>,
    pub heard: Duration,
    /// When it was last seen to have taken all that it was sent.
    level_at: Duration,
}

pub(super) fn stopped_reading() -> Close {
    Close::limit(Close::SILENT, STOPPED_READING, "limits.send_queue")
}

pub(super) fn too_many_bytes() -> Close {
    Close::limit(Close::FLOOD, "too many bytes a second", "limits.bytes_per_second")
}

impl Vigil {
    pub fn new(now: Duration) -> Vigil {
        Vigil { ungreeted_since: Some(now), heard: now, level_at: now }
    }

    pub fn check(&mut self, now: Duration, has_room: bool, limits: &Limits) -> Result<(), Close> {
        self.level_at = if has_room { now } else { self.level_at };
        if self.ungreeted_since.is_some_and(|opened| now >= opened + limits.handshake) {
            let reason = format!("no hello within {:?}", limits.handshake);
            Err(Close::limit(Close::SILENT, reason, "limits.handshake_s"))
        } else if now >= self.heard + MAX_SILENCE {
            Err(Close::new(Close::SILENT, format!("no sign of life for {MAX_SILENCE:?}")))
        } else if now >= self.level_at + MAX_SILENCE {
            Err(Close::new(Close::SILENT, STOPPED_READING))
        } else {
            Ok(())
        }
    }
}
