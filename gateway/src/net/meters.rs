//! What a gateway counts for Prometheus.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::{Registry, Unit};
use zonecast_protocol::close::Close;

use crate::Census;

/// The close codes that are refusals, with their labels.
const REFUSALS: [(u16, &str); 14] = [
    (Close::TOO_LARGE, "too_large"),
    (Close::BUSY, "busy"),
    (Close::MALFORMED, "malformed"),
    (Close::VERSION, "version"),
    (Close::UNKNOWN_TOKEN, "unknown_token"),
    (Close::REPLACED, "replaced"),
    (Close::BAD_NAME, "bad_name"),
    (Close::FLOOD, "flood"),
    (Close::SILENT, "silent"),
    (Close::THROTTLED, "throttled"),
    (Close::KICKED, "kicked"),
    (Close::BANNED, "banned"),
    (Close::CREDENTIALS, "credentials"),
    (Close::NOT_ALLOWED, "not_allowed"),
];
/// The refusals that come before there is a WebSocket to close.
pub(super) const ORIGIN: &str = "origin";
pub(super) const HANDSHAKE: &str = "handshake";

/// A gateway's metrics, which all its workers add to.
#[derive(Debug, Default)]
pub struct Meters {
    sockets: Gauge,
    behind: Gauge,
    players: Gauge,
    queued: Gauge,
    holding: Gauge,
    shedding: Gauge,
    sent: Counter,
    received: Counter,
    refusals: Family<[(&'static str, &'static str); 1], Counter>,
    pub(super) key_rotations: Counter,
}

/// One worker's part. It is added now and then, since a shared counter would slow every write.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tally {
    pub census: Census,
    pub sockets: usize,
    pub behind: usize,
    pub sent_bytes: u64,
    pub received_bytes: u64,
}

impl Meters {
    /// Adds them to a registry.
    pub fn new(registry: &mut Registry) -> Meters {
        let meters = Meters::default();
        for (name, help, gauge) in [
            ("sockets", "Open WebSockets", &meters.sockets),
            ("sockets_behind", "Sockets with messages that wait to be written", &meters.behind),
            ("players", "Connections that are logged in", &meters.players),
            ("login_queue", "Logins that wait for a place or for the world", &meters.queued),
            (
                "players_awaiting_disk",
                "Players with replies that wait for a commit",
                &meters.holding,
            ),
            ("workers_shedding", "Workers that are giving up load", &meters.shedding),
        ] {
            registry.register(name, help, gauge.clone());
        }
        for (name, help, counter) in [
            ("sent", "Payload sent to clients", &meters.sent),
            ("received", "Payload received from clients", &meters.received),
        ] {
            registry.register_with_unit(name, help, Unit::Bytes, counter.clone());
        }
        let rotations = meters.key_rotations.clone();
        registry.register("tls_key_rotations", "Times a connection changed its keys", rotations);
        registry.register("refusals", "Connections refused or ended", meters.refusals.clone());
        // A series that starts at 1 hides that first refusal from `rate`.
        for reason in REFUSALS.map(|(_, reason)| reason).into_iter().chain([ORIGIN, HANDSHAKE]) {
            drop(meters.refusals.get_or_create(&[("reason", reason)]));
        }
        meters
    }

    pub(super) fn refused(&self, reason: &'static str) {
        self.refusals.get_or_create(&[("reason", reason)]).inc();
    }

    pub(super) fn closed(&self, code: u16) {
        REFUSALS.iter().filter(|it| it.0 == code).for_each(|(_, reason)| self.refused(reason));
    }

    /// Replaces a worker's part.
    pub(super) fn update(&self, before: Tally, after: Tally) {
        let shift = |gauge: &Gauge, read: fn(Tally) -> usize| {
            gauge.inc_by(read(after) as i64 - read(before) as i64);
        };
        shift(&self.sockets, |it| it.sockets);
        shift(&self.behind, |it| it.behind);
        shift(&self.players, |it| it.census.players);
        shift(&self.queued, |it| it.census.queued);
        shift(&self.holding, |it| it.census.holding);
        shift(&self.shedding, |it| it.census.is_shedding.into());
        self.sent.inc_by(after.sent_bytes - before.sent_bytes);
        self.received.inc_by(after.received_bytes - before.received_bytes);
    }
}
