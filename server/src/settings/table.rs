//! Every setting, declared once, with its range and who obeys it.

use std::time::Duration;

use anyhow::Result;
use zonecast_protocol::TickRate;

use super::parse::{
    days, flag, jwt_algorithm, list, megabytes, network, non_empty, origin, outside_url, path,
    prefix, region, seconds, secret, service_url, whole_number,
};
use super::udp;
use super::values::Settings;
use crate::features::{JWT, POSTGRES, ROOMS, SCRIPTS, TLS, UDP};

/// Who obeys a setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scope {
    /// The world, when it starts. It passes on what gateways need.
    World,
    /// The world, at any time.
    Live,
    /// A gateway, when it starts.
    Gateway,
    /// Both ends of a link.
    Link,
    /// Every process, when it starts.
    Process,
}

pub(super) struct Setting {
    pub key: &'static str,
    pub scope: Scope,
    pub set: fn(&mut Settings, &str) -> Result<()>,
}

impl Setting {
    /// Refuses a value that this build could not obey.
    pub fn check_feature(&self, value: &str) -> Result<()> {
        let feature = match self.key.split_once('.').unwrap_or_default() {
            // KCP's keys are rotated too.
            ("tls", "rotate_keys_s") if UDP.is_on => UDP,
            ("udp", "transports") if udp::transports(value).is_ok_and(|it| it.is_empty()) => {
                return Ok(());
            }
            ("cluster", _) => POSTGRES,
            ("jwt", _) => JWT,
            ("link" | "tls", _) => TLS,
            ("matches", "limit_mb") => ROOMS,
            ("services", _) => SCRIPTS,
            ("udp", _) => UDP,
            _ => return Ok(()),
        };
        feature.require(&format!("`{}`", self.key))
    }
}

/// A setting whose text `$read` checks.
macro_rules! text {
    ($key:literal, $scope:ident, $read:expr, |$settings:ident, $value:ident| $store:expr) => {
        Setting {
            key: $key,
            scope: Scope::$scope,
            set: |$settings, text| $read(text).map(|$value| $store),
        }
    };
}

/// A setting that is a whole number in a range.
macro_rules! number {
    ($key:literal, $scope:ident, $range:expr, |$settings:ident, $value:ident| $store:expr) => {
        text!($key, $scope, whole_number($range), |$settings, $value| $store)
    };
}

pub(super) const TABLE: &[Setting] = &[
    number!("view.radius_m", World, 5..=500, |s, n| {
        s.netcode.view_radius = n as i32 * 1000;
        s.tuning.reach_for(s.netcode.view_radius);
    }),
    number!("view.near_m", Live, 1..=1_000, |s, n| s.netcode.near_radius = n as i32 * 1000),
    number!("view.busy_players", Live, 0..=1_000_000, |s, n| s.netcode.busy_players = n),
    number!("view.budget_bytes", Live, 256..=10_000_000, |s, n| s.netcode.budget_bytes = n),
    number!("view.crowd_bytes", Live, 0..=10_000_000, |s, n| s.netcode.crowd_bytes = n),
    number!("view.chunk_bytes", Live, 256..=10_000_000, |s, n| s.netcode.chunk_bytes = n),
    number!("view.burst_bytes", Live, 0..=10_000_000, |s, n| s.netcode.burst_bytes = n),
    number!("view.frames_per_second", Live, 4..=60, |s, n| s.netcode.frames_per_second = n),
    number!("view.tolerance_mm", Live, 0..=10_000, |s, n| s.netcode.tolerance = n as i32),
    number!("view.far_tolerance_mm", Live, 0..=10_000, |s, n| s.netcode.far_tolerance = n as i32),
    text!("view.tolerance_shape", Live, region, |s, shape| s.netcode.tolerance_shape = shape),
    number!("view.longest_interval_ms", Live, 50..=60_000, |s, n| s.netcode.longest_interval_ms =
        n),
    number!("rewind.max_ms", World, 0..=2_000, |s, n| {
        (s.netcode.max_rewind_ms, s.tuning.max_rewind) = (n, Duration::from_millis(n.into()));
    }),
    number!("world.tick_rate", World, TickRate::RANGE, |s, n| s.tuning.tick_rate = Some(n)),
    number!("world.zone_size_m", World, 16..=8_000, |s, n| s.tuning.zone_size = n as i32 * 1000),
    number!("world.linger_ms", World, 0..=600_000, |s, n| s.tuning.linger =
        Duration::from_millis(n.into())),
    number!("world.instance_outage_s", World, 0..=604_800, |s, n| s.tuning.instance_outage =
        Duration::from_secs(n.into())),
    number!("world.instance_linger_s", World, 1..=604_800, |s, n| s.tuning.instance_linger =
        Duration::from_secs(n.into())),
    number!("world.max_solids", World, 0..=100_000_000, |s, n| s.tuning.max_solids = n as usize),
    number!("world.max_changed_tiles", World, 0..=100_000_000, |s, n| s.tuning.max_changed_tiles =
        n as usize),
    number!("world.threads", World, 0..=256, |s, n| s.threads = n as usize),
    number!("gateway.workers", Gateway, 0..=256, |s, n| s.workers = n as usize),
    number!("world.hang_limit_s", World, 0..=3_600, |s, n| s.hang_limit = seconds(n)),
    number!("store.journal_kb", World, 4..=4_000_000, |s, n| s.journal_bytes = u64::from(n) << 10),
    number!("snapshot.interval_s", World, 0..=2_592_000, |s, n| s.snapshot_interval = seconds(n)),
    number!("snapshot.keep", World, 1..=100_000, |s, n| s.snapshot_keep = n as usize),
    text!("snapshot.dir", World, path, |s, path| s.snapshot_dir = Some(s.base.join(path))),
    number!("record.limit_mb", World, 0..=1_000_000, |s, n| s.record_limit_bytes = megabytes(n)),
    number!("matches.limit_mb", World, 0..=1_000_000, |s, n| s.matches_limit_bytes = megabytes(n)),
    number!("record.keep_days", World, 0..=36_500, |s, n| s.record_max_age = days(n)),
    number!("matches.keep_days", World, 0..=36_500, |s, n| s.matches_max_age = days(n)),
    number!("cluster.lease_ms", Link, 1_000..=60_000, |s, n| s.lease =
        Duration::from_millis(n.into())),
    number!("cluster.drain_s", World, 0..=86_400, |s, n| s.match_drain =
        Duration::from_secs(n.into())),
    text!("link.secret", Link, secret, |s, secret| s.link_secret = Some(secret)),
    text!("admin.token", Process, secret, |s, token| s.admin_token = Some(token)),
    text!("accounts.guests", World, flag, |s, flag| s.account_policy.guests = flag),
    number!("accounts.keep_guests_days", World, 0..=36_500, |s, n| s.account_policy.guest_life =
        days(n)),
    text!("accounts.registration", World, flag, |s, flag| s.account_policy.registration = flag),
    text!("accounts.unique_names", World, flag, |s, flag| s.account_policy.unique_names = flag),
    number!("accounts.characters", World, 1..=100, |s, n| s.account_policy.characters = n as _),
    text!("jwt.algorithm", World, jwt_algorithm, |s, it| s.jwt.algorithm = Some(it)),
    text!("jwt.secret", World, anyhow::Ok, |s, secret| s.jwt.secret = Some(secret.into())),
    text!("jwt.public_key", World, path, |s, path| s.jwt.public_key = Some(s.base.join(path))),
    text!("jwt.jwks_url", World, outside_url, |s, url| s.jwt.jwks_url = Some(url)),
    text!("jwt.audience", World, non_empty, |s, text| s.jwt.audience = Some(text)),
    text!("jwt.issuer", World, non_empty, |s, text| s.jwt.issuer = Some(text)),
    number!("jwt.session_hours", World, 1..=87_600, |s, n| {
        s.account_policy.jwt_seconds = u64::from(n) * 3_600;
    }),
    text!("services.urls", World, list(service_url), |s, urls| s.service_urls = urls),
    text!("services.token", World, secret, |s, token| s.service_token = Some(token)),
    number!("gateway.drain_s", Gateway, 0..=3_600, |s, n| s.drain = Duration::from_secs(n.into())),
    text!("tls.certificate", Gateway, path, |s, path| s.certificate = Some(s.base.join(path))),
    text!("tls.key", Gateway, path, |s, path| s.key = Some(s.base.join(path))),
    number!("tls.rotate_keys_s", Gateway, 0..=604_800, |s, n| s.key_rotation = seconds(n)),
    text!("udp.transports", Gateway, udp::transports, |s, list| s.udp.transports = list),
    text!("udp.listen", Gateway, non_empty, |s, address| s.udp.listen = Some(address)),
    text!("udp.public", Gateway, udp::public, |s, address| s.udp.public = Some(address)),
    text!("http.origins", Gateway, list(origin), |s, origins| s.http.origins = origins),
    text!("http.proxies", Process, list(network), |s, proxies| s.http.proxies = proxies),
    text!("http.prefix", Gateway, prefix, |s, prefix| s.http.prefix = prefix),
    number!("limits.message_bytes", Gateway, 512..=16_384, |s, n| {
        s.limits.client.message_bytes = n as _;
    }),
    number!("limits.nesting", Gateway, 4..=16, |s, n| s.limits.client.nesting = n as _),
    number!("limits.messages_per_second", Gateway, 10..=10_000, |s, n| {
        s.limits.client.messages_per_second = n;
    }),
    number!("limits.bytes_per_second", Gateway, 2_048..=100_000_000, |s, n| {
        s.limits.client.bytes_per_second = n as _;
    }),
    number!("limits.requests_per_minute", Gateway, 1..=10_000_000, |s, n| {
        s.limits.requests_per_minute = n;
    }),
    number!("limits.commands_per_second", Gateway, 1..=10_000, |s, n| {
        s.limits.client.commands_per_second = n;
    }),
    number!("limits.connections_per_address", Gateway, 1..=1_000_000, |s, n| {
        s.limits.connections_per_address = n as _;
    }),
    number!("limits.connects_per_minute", Gateway, 1..=1_000_000, |s, n| {
        s.limits.connects_per_minute = n;
    }),
    number!("limits.guests_per_hour", Gateway, 1..=1_000_000, |s, n| s.limits.guests_per_hour = n),
    number!("limits.account_requests_per_minute", Gateway, 1..=1_000_000, |s, n| {
        s.limits.account_requests_per_minute = n;
    }),
    number!("limits.handshake_s", Gateway, 1..=30, |s, n| {
        s.limits.handshake = Duration::from_secs(n.into());
    }),
    number!("limits.send_queue", Gateway, 16..=10_000, |s, n| s.limits.send_queue = n as _),
    number!("limits.players", Gateway, 1..=1_000_000, |s, n| s.limits.players = n as _),
    number!("limits.login_queue", Gateway, 0..=1_000_000, |s, n| s.limits.login_queue = n as _),
];
