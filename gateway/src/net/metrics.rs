//! What a gateway counts for Prometheus.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::{Registry, Unit};
use zonecast_protocol::close::Close;
use zonecast_protocol::transport::Transport;

use super::refusal_log::RefusalLog;
use crate::output::ClientCounts;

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

type MetricLabel = [(&'static str, &'static str); 1];

fn label(transport: Transport) -> MetricLabel {
    [("transport", transport.name())]
}

/// A gateway's metrics, which all its workers add to.
#[derive(Debug, Default)]
pub struct Metrics {
    sockets: Family<MetricLabel, Gauge>,
    behind: Gauge,
    pub(super) players: Gauge,
    queued: Gauge,
    holding: Gauge,
    shedding: Gauge,
    sent: Counter,
    received: Counter,
    udp_sent: Family<MetricLabel, Counter>,
    udp_repeated: Family<MetricLabel, Counter>,
    refusals: Family<MetricLabel, Counter>,
    pub(super) key_rotations: Counter,
    pub(super) udp_dropped: Counter,
    pub(super) log: RefusalLog,
}

/// One worker's share of the metrics. It is added now and then, since a shared counter would slow every write.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct WorkerStats {
    pub clients: ClientCounts,
    /// On each transport.
    pub sockets: [usize; Transport::ALL.len()],
    pub behind: usize,
    pub sent_bytes: u64,
    pub received_bytes: u64,
}

impl Metrics {
    /// Adds them to a registry.
    pub fn new(registry: &mut Registry) -> Metrics {
        let metrics = Metrics::default();
        registry.register("sockets", "Open connections", metrics.sockets.clone());
        for (name, help, gauge) in [
            ("sockets_behind", "Sockets with messages that wait to be written", &metrics.behind),
            ("players", "Connections that are logged in", &metrics.players),
            ("login_queue", "Logins that wait for a place or for the world", &metrics.queued),
            (
                "players_awaiting_disk",
                "Players with replies that wait for a commit",
                &metrics.holding,
            ),
            ("workers_shedding", "Workers that are giving up load", &metrics.shedding),
        ] {
            registry.register(name, help, gauge.clone());
        }
        for (name, help, counter) in [
            ("sent", "Payload sent to clients", &metrics.sent),
            ("received", "Payload received from clients", &metrics.received),
        ] {
            registry.register_with_unit(name, help, Unit::Bytes, counter.clone());
        }
        for (name, help, family) in [
            ("udp_sent", "UDP payload sent to clients", &metrics.udp_sent),
            ("udp_repeated", "Messages sent again in case of loss", &metrics.udp_repeated),
        ] {
            registry.register_with_unit(name, help, Unit::Bytes, family.clone());
        }
        metrics.update(WorkerStats::default(), WorkerStats::default());
        Transport::ALL[1..].iter().for_each(|&transport| metrics.count_udp(transport, 0, 0));
        let rotations = metrics.key_rotations.clone();
        registry.register("key_rotations", "Times a connection changed its keys", rotations);
        let dropped = metrics.udp_dropped.clone();
        registry.register("udp_dropped", "UDP sends that the kernel had no room for", dropped);
        registry.register("refusals", "Connections refused or ended", metrics.refusals.clone());
        // A series that starts at 1 hides that first refusal from `rate`.
        for reason in REFUSALS.map(|(_, reason)| reason).into_iter().chain([ORIGIN, HANDSHAKE]) {
            drop(metrics.refusals.get_or_create(&[("reason", reason)]));
        }
        metrics
    }

    pub(super) fn count_refusal(&self, reason: &'static str) {
        self.refusals.get_or_create(&[("reason", reason)]).inc();
        if reason == ORIGIN {
            self.log.warn(ORIGIN, "turning away a page whose site is not in `http.origins`");
        }
    }

    pub(super) fn count_close(&self, close: &Close) {
        REFUSALS.iter().filter(|it| it.0 == close.code).for_each(|(_, it)| self.count_refusal(it));
        self.log.log_close(close);
    }

    pub(super) fn count_udp(&self, transport: Transport, sent_bytes: u64, repeated_bytes: u64) {
        self.udp_sent.get_or_create(&label(transport)).inc_by(sent_bytes);
        self.udp_repeated.get_or_create(&label(transport)).inc_by(repeated_bytes);
    }

    /// Replaces a worker's share.
    pub(super) fn update(&self, before: WorkerStats, after: WorkerStats) {
        let shift = |gauge: &Gauge, read: fn(WorkerStats) -> usize| {
            gauge.inc_by(read(after) as i64 - read(before) as i64);
        };
        for &transport in Transport::ALL {
            let [before, after] = [before, after].map(|it| it.sockets[transport as usize] as i64);
            self.sockets.get_or_create(&label(transport)).inc_by(after - before);
        }
        if after.clients.is_full {
            self.log.warn("full", "newcomers queue, since the server is full (`limits.players`)");
        }
        shift(&self.behind, |it| it.behind);
        shift(&self.players, |it| it.clients.players);
        shift(&self.queued, |it| it.clients.queued);
        shift(&self.holding, |it| it.clients.holding);
        shift(&self.shedding, |it| it.clients.is_shedding.into());
        self.sent.inc_by(after.sent_bytes - before.sent_bytes);
        self.received.inc_by(after.received_bytes - before.received_bytes);
    }
}
