//! Every setting, declared once, with its range and who obeys it.

use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use axum::http::Uri;
use ipnet::IpNet;
use jsonwebtoken::Algorithm;
use zonecast_protocol::link::Region;

use super::{Settings, udp};

/// A shorter secret could be guessed offline by someone who has watched one handshake.
const MIN_SECRET_BYTES: usize = 16;

/// For settings that 0 turns off.
pub(super) fn seconds(count: u32) -> Option<Duration> {
    (count > 0).then(|| Duration::from_secs(count.into()))
}

pub(super) fn days(count: u32) -> Option<Duration> {
    seconds(count * 86_400)
}

pub(super) fn megabytes(count: u32) -> Option<u64> {
    (count > 0).then(|| u64::from(count) * 1_000_000)
}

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
    number!("view.budget_bytes", Live, 256..=10_000_000, |s, n| s.netcode.budget_bytes = n),
    number!("view.burst_bytes", Live, 0..=10_000_000, |s, n| s.netcode.burst_bytes = n),
    number!("view.frames_per_second", Live, 4..=20, |s, n| s.netcode.frames_per_second = n),
    number!("view.tolerance_mm", Live, 0..=10_000, |s, n| s.netcode.tolerance = n as i32),
    number!("view.far_tolerance_mm", Live, 0..=10_000, |s, n| s.netcode.far_tolerance = n as i32),
    Setting {
        key: "view.tolerance_shape",
        scope: Scope::Live,
        set: |settings, text| {
            settings.netcode.tolerance_shape = match text.trim().to_lowercase().as_str() {
                "circle" => Region::Circle,
                "box" => Region::Box,
                _ => bail!("it must be circle or box, not {text:?}"),
            };
            Ok(())
        },
    },
    number!("view.longest_interval_ms", Live, 50..=60_000, |s, n| s.netcode.longest_interval_ms =
        n),
    number!("rewind.max_ms", World, 0..=2_000, |s, n| {
        (s.netcode.max_rewind_ms, s.tuning.max_rewind) = (n, Duration::from_millis(n.into()));
    }),
    number!("world.zone_size_m", World, 16..=8_000, |s, n| s.tuning.zone_size = n as i32 * 1000),
    number!("world.linger_ms", World, 0..=600_000, |s, n| s.tuning.linger =
        Duration::from_millis(n.into())),
    number!("world.instance_outage_s", World, 0..=604_800, |s, n| s.tuning.instance_outage =
        Duration::from_secs(n.into())),
    number!("world.instance_linger_s", World, 1..=604_800, |s, n| s.tuning.instance_linger =
        Duration::from_secs(n.into())),
    number!("world.threads", World, 0..=256, |s, n| s.threads = n as usize),
    number!("gateway.workers", Gateway, 0..=256, |s, n| s.workers = n as usize),
    number!("world.hang_limit_s", World, 0..=3_600, |s, n| s.hang_limit = seconds(n)),
    number!("snapshot.interval_s", World, 0..=2_592_000, |s, n| s.snapshot_interval = seconds(n)),
    number!("snapshot.keep", World, 1..=100_000, |s, n| s.snapshot_keep = n as usize),
    text!("snapshot.dir", World, path, |s, path| s.snapshot_dir = Some(s.base.join(path))),
    number!("record.limit_mb", World, 0..=1_000_000, |s, n| s.record_limit_bytes = megabytes(n)),
    number!("matches.limit_mb", World, 0..=1_000_000, |s, n| s.matches_limit_bytes = megabytes(n)),
    number!("record.keep_days", World, 0..=36_500, |s, n| s.record_max_age = days(n)),
    number!("matches.keep_days", World, 0..=36_500, |s, n| s.matches_max_age = days(n)),
    number!("cluster.lease_ms", Link, 1_000..=60_000, |s, n| s.lease =
        Duration::from_millis(n.into())),
    text!("link.secret", Link, secret, |s, secret| s.link_secret = Some(secret)),
    text!("admin.token", Process, secret, |s, token| s.admin_token = Some(token)),
    text!("accounts.guests", World, flag, |s, flag| s.admissions.guests = flag),
    text!("accounts.registration", World, flag, |s, flag| s.admissions.registration = flag),
    text!("accounts.unique_names", World, flag, |s, flag| s.admissions.unique_names = flag),
    number!("accounts.characters", World, 1..=100, |s, n| s.admissions.characters = n as _),
    text!("jwt.algorithm", World, jwt_algorithm, |s, it| s.jwt.algorithm = Some(it)),
    text!("jwt.secret", World, |it: &str| anyhow::Ok(it.to_owned()), |s, secret| s.jwt.secret =
        Some(secret)),
    text!("jwt.public_key", World, path, |s, path| s.jwt.public_key = Some(s.base.join(path))),
    text!("jwt.jwks_url", World, jwks_url, |s, url| s.jwt.jwks_url = Some(url)),
    text!("jwt.audience", World, words, |s, text| s.jwt.audience = Some(text)),
    text!("jwt.issuer", World, words, |s, text| s.jwt.issuer = Some(text)),
    number!("jwt.session_hours", World, 1..=87_600, |s, n| {
        s.admissions.jwt_seconds = u64::from(n) * 3_600;
    }),
    number!("gateway.drain_s", Gateway, 0..=3_600, |s, n| s.drain = Duration::from_secs(n.into())),
    text!("tls.certificate", Gateway, path, |s, path| s.certificate = Some(s.base.join(path))),
    text!("tls.key", Gateway, path, |s, path| s.key = Some(s.base.join(path))),
    number!("tls.rotate_keys_s", Gateway, 0..=604_800, |s, n| s.key_rotation = seconds(n)),
    text!("udp.transports", Gateway, udp::transports, |s, list| s.udp.transports = list),
    text!("udp.listen", Gateway, words, |s, address| s.udp.listen = Some(address)),
    text!("udp.public", Gateway, udp::public, |s, address| s.udp.public = Some(address)),
    text!("http.origins", Gateway, list(origin), |s, origins| s.front.origins = origins),
    text!("http.proxies", Process, list(network), |s, proxies| s.front.proxies = proxies),
    text!("http.prefix", Gateway, prefix, |s, prefix| s.front.prefix = prefix),
    number!("limits.message_bytes", Gateway, 512..=16_384, |s, n| s.limits.message_bytes = n as _),
    number!("limits.nesting", Gateway, 4..=16, |s, n| s.limits.nesting = n as _),
    number!("limits.messages_per_second", Gateway, 10..=10_000, |s, n| {
        s.limits.messages_per_second = n;
    }),
    number!("limits.bytes_per_second", Gateway, 2_048..=100_000_000, |s, n| {
        s.limits.bytes_per_second = n as _;
    }),
    number!("limits.requests_per_minute", Gateway, 1..=10_000_000, |s, n| {
        s.limits.requests_per_minute = n;
    }),
    number!("limits.commands_per_second", Gateway, 1..=10_000, |s, n| {
        s.limits.commands_per_second = n;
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

fn whole_number(range: RangeInclusive<u32>) -> impl Fn(&str) -> Result<u32> {
    move |text| {
        let (number, (least, most)) = (text.trim().parse().ok(), (range.start(), range.end()));
        let number = number.filter(|number| range.contains(number));
        number.ok_or_else(|| {
            anyhow!("it must be a whole number from {least} to {most}, not {text:?}")
        })
    }
}

fn flag(text: &str) -> Result<bool> {
    text.trim()
        .to_lowercase()
        .parse()
        .map_err(|_| anyhow!("it must be true or false, not {text:?}"))
}

fn words(text: &str) -> Result<String> {
    ensure!(!text.trim().is_empty(), "it must not be empty");
    Ok(text.trim().into())
}

fn jwt_algorithm(text: &str) -> Result<Algorithm> {
    let known = [Algorithm::HS256, Algorithm::RS256, Algorithm::ES256, Algorithm::EdDSA];
    let found = known.into_iter().find(|it| format!("{it:?}").eq_ignore_ascii_case(text.trim()));
    found.with_context(|| format!("it must be one of {known:?}, not {text:?}"))
}

/// Whoever can change the keys on their way can log in as anyone.
fn jwks_url(text: &str) -> Result<Uri> {
    let url = text.trim().parse::<Uri>().ok();
    let is_safe =
        |url: &Uri| match (url.scheme_str(), url.host().map(|it| it.trim_matches(['[', ']']))) {
            _ if url.authority().is_some_and(|it| it.as_str().contains('@')) => false,
            (Some("https"), Some(host)) => !host.is_empty(),
            (Some("http"), Some(host)) => {
                host == "localhost" || host.parse::<IpAddr>().is_ok_and(|it| it.is_loopback())
            }
            _ => false,
        };
    url.filter(is_safe)
        .context("it must be an https:// URL with no password, or http:// on loopback")
}

fn path(text: &str) -> Result<PathBuf> {
    ensure!(!text.trim().is_empty(), "it must be a path");
    Ok(text.into())
}

fn secret(text: &str) -> Result<String> {
    ensure!(text.len() >= MIN_SECRET_BYTES, "it must have at least {MIN_SECRET_BYTES} bytes");
    ensure!(
        !text.contains('\u{a0}') && unicode_normalization::is_nfc(text),
        "it has a no-break space or a separate accent, so it is not the text that it looks like"
    );
    Ok(text.into())
}

/// Items with commas between them.
pub(super) fn list<T>(item: fn(&str) -> Result<T>) -> impl Fn(&str) -> Result<Vec<T>> {
    move |text| text.split(',').map(str::trim).filter(|it| !it.is_empty()).map(item).collect()
}

/// As a browser writes it.
fn origin(text: &str) -> Result<String> {
    let origin = text.trim_end_matches('/').to_ascii_lowercase();
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._:[]".contains(c);
    let parts =
        origin.split_once("://").filter(|it| !it.1.is_empty() && it.1.chars().all(is_plain));
    let (scheme, _) = parts.with_context(|| {
        format!("{text:?} is not an origin such as https://example.com, with no path or wildcard")
    })?;
    let usual_port = if scheme == "https" { ":443" } else { ":80" };
    Ok(origin.trim_end_matches(usual_port).into())
}

fn network(text: &str) -> Result<IpNet> {
    let network = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
    network.map_err(|_| anyhow!("{text:?} is not an IP address, or a network such as 10.0.0.0/8"))
}

fn prefix(text: &str) -> Result<String> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._~%/".contains(c);
    let folders = text.trim().trim_matches('/');
    ensure!(
        folders.chars().all(is_plain) && !["ws", "healthz", "readyz"].contains(&folders),
        "it must be a path such as /games/one, and not one of the server's own; {text:?} is not"
    );
    Ok(if folders.is_empty() { String::new() } else { format!("/{folders}") })
}
