//! The close codes and reasons with which a server ends a connection.

use serde::{Deserialize, Serialize};

/// A WebSocket close code, with a reason for people to read.
///
/// ```
/// # use zonecast_protocol::close::Close;
/// assert!(Close::new(Close::REPLACED, "logged in elsewhere").is_final());
/// assert!(!Close::new(Close::STOPPING, "back soon").is_final());
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{reason} (close code {code})")]
pub struct Close {
    /// One of the constants here.
    pub code: u16,
    /// The cause. It may quote what the client sent, so escape it in logs and pages.
    pub reason: String,
}

impl Close {
    /// An account request has been answered.
    pub const DONE: u16 = 1000;
    /// The server is stopping.
    pub const STOPPING: u16 = 1001;
    /// A message was too large.
    pub const TOO_LARGE: u16 = 1009;
    /// This gateway is being taken out of service. Connect again, to reach another.
    pub const DRAINING: u16 = 1012;
    /// Too many logins are in progress or in the queue. Try again later.
    pub const BUSY: u16 = 1013;
    /// A message was malformed or broke the protocol's rules.
    pub const MALFORMED: u16 = 4000;
    /// The protocol version is not supported, or the client is too old for the game.
    pub const VERSION: u16 = 4001;
    /// The token is unknown or has expired, or its character has been deleted.
    pub const UNKNOWN_TOKEN: u16 = 4002;
    /// The character logged in elsewhere.
    pub const REPLACED: u16 = 4003;
    /// The name is not allowed, or is taken.
    pub const BAD_NAME: u16 = 4004;
    /// Too many messages.
    pub const FLOOD: u16 = 4005;
    /// An operator has sent the player away.
    pub const KICKED: u16 = 4006;
    /// The account or its address is banned.
    pub const BANNED: u16 = 4007;
    /// The name and password, or the JWT, are not accepted.
    pub const CREDENTIALS: u16 = 4008;
    /// The game or the account does not allow this.
    pub const NOT_ALLOWED: u16 = 4009;
    /// The client said nothing for too long.
    pub const SILENT: u16 = 4100;
    /// The client's address has asked too often, or the account has had too many wrong passwords.
    /// Try again later.
    pub const THROTTLED: u16 = 4101;
    /// Some of the account's tokens have ended. Connect again, to see whether this one has.
    pub const RECHECK: u16 = 4102;

    /// Cuts `reason` to the 123 bytes that a close frame holds.
    pub fn new(code: u16, reason: impl ToString) -> Close {
        let mut reason = reason.to_string();
        reason.truncate(reason.floor_char_boundary(123));
        Close { code, reason }
    }

    /// A refusal that an operator can prevent by changing `setting`.
    pub fn limit(code: u16, reason: impl std::fmt::Display, setting: &str) -> Close {
        Close::new(code, format!("{reason} (`{setting}`)"))
    }

    /// The setting that its reason ends with, if it is a [`limit`](Close::limit).
    pub fn setting(&self) -> Option<&str> {
        Some(self.reason.strip_suffix("`)")?.rsplit_once("(`")?.1)
    }

    /// For a message that is over `limit` bytes.
    pub fn too_large(limit: usize) -> Close {
        let reason = format!("a message may have at most {limit} bytes");
        Close::limit(Close::TOO_LARGE, reason, "limits.message_bytes")
    }

    /// Whether trying again cannot help.
    pub fn is_final(&self) -> bool {
        matches!(self.code, Close::TOO_LARGE | 4000..=4099)
    }
}
