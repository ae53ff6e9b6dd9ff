//! What one client, one address and all of them together may ask of a gateway.

use std::time::Duration;

use zonecast_protocol::upstream::{BURST_SECONDS, ClientLimits};

/// A gateway's limits. `docs/operations/deploying.md` says what happens past each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// What one connection may send, which its welcome tells it. Bytes count whatever they are
    /// wrapped in, and commands are the messages that run game code.
    pub client: ClientLimits,
    /// How many connections one address may have open at once.
    pub connections_per_address: usize,
    /// How many connections one address may open in a minute.
    pub connects_per_minute: u32,
    /// How many HTTP requests it may make in a minute.
    pub requests_per_minute: u32,
    /// How many guests and accounts one address may make in an hour.
    pub guests_per_hour: u32,
    /// How many requests about accounts one address may make in a minute.
    pub account_requests_per_minute: u32,
    /// The time for each of the TLS handshake, a request's headers, and the hello.
    pub handshake: Duration,
    /// The messages that may wait for one socket.
    pub send_queue: usize,
    /// How many may be logged in.
    pub players: usize,
    /// How many more may wait for a place.
    pub login_queue: usize,
    /// How many TCP connections the process has file descriptors for.
    pub sockets: usize,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits {
            client: ClientLimits::default(),
            connections_per_address: 256,
            connects_per_minute: 1_200,
            requests_per_minute: 12_000,
            guests_per_hour: 300,
            account_requests_per_minute: 60,
            handshake: Duration::from_secs(10),
            send_queue: 64,
            players: 20_000,
            login_queue: 10_000,
            sockets: 1 << 24,
        }
    }
}

impl Limits {
    /// How many of the `sockets` may be WebSockets. The rest answer health checks and requests for the
    /// page, and tell newcomers that there is no room.
    pub fn websockets(&self) -> usize {
        self.sockets.saturating_sub(32)
    }

    /// The most that a connection may send at once.
    pub(crate) fn burst_bytes(&self) -> usize {
        self.client.bytes_per_second * BURST_SECONDS as usize
    }
}

/// A rate limit.
#[derive(Clone, Debug, Default)]
pub struct RateLimiter {
    /// When what has been taken would have been, at the steady rate.
    paid_until: Duration,
}

impl RateLimiter {
    /// Takes one of the `count` that are allowed in each `span`. Up to `spans` of them can be saved up.
    pub fn take(&mut self, now: Duration, count: u32, span: Duration, spans: u32) -> bool {
        let paid_until = self.paid_until.max(now) + span / count;
        let allowed = paid_until <= now + span * spans;
        if allowed {
            self.paid_until = paid_until;
        }
        allowed
    }

    /// Whether it is as good as new.
    pub fn is_full(&self, now: Duration) -> bool {
        self.paid_until <= now
    }
}
