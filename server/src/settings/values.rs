//! The values of all settings, and their defaults.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use zonecast_gateway::Limits;
use zonecast_gateway::net::{HttpConfig, Tls};
use zonecast_protocol::link::Netcode;
use zonecast_world::{AccountPolicy, Tuning};

use super::parse::{days, megabytes, seconds};
use super::udp::UdpSettings;
use crate::auth::JwtSettings;

#[derive(Clone)]
pub(crate) struct Settings {
    pub netcode: Netcode,
    pub tuning: Tuning,
    /// For both, 0 chooses by the number of cores.
    pub threads: usize,
    pub workers: usize,
    pub limits: Limits,
    pub account_policy: AccountPolicy,
    pub jwt: JwtSettings,
    /// Where the services that a script declares are, each by its name.
    pub service_urls: Vec<(String, axum::http::Uri)>,
    pub service_token: Option<String>,
    pub http: HttpConfig,
    pub certificate: Option<PathBuf>,
    pub key: Option<PathBuf>,
    pub key_rotation: Option<Duration>,
    pub udp: UdpSettings,
    pub drain: Duration,
    pub admin_token: Option<String>,
    pub link_secret: Option<String>,
    pub journal_bytes: u64,
    pub lease: Duration,
    /// How long a world that is drained lets its matches go on.
    pub match_drain: Duration,
    pub hang_limit: Option<Duration>,
    pub snapshot_interval: Option<Duration>,
    pub snapshot_keep: usize,
    /// `None` is within the data directory.
    pub snapshot_dir: Option<PathBuf>,
    pub matches_limit_bytes: Option<u64>,
    pub record_limit_bytes: Option<u64>,
    pub matches_max_age: Option<Duration>,
    pub record_max_age: Option<Duration>,
    /// What a path is relative to: the folder of the file that is being read, if one is.
    pub base: PathBuf,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            netcode: Netcode::default(),
            tuning: Tuning::default(),
            threads: 0,
            workers: 0,
            limits: Limits::default(),
            account_policy: AccountPolicy::default(),
            jwt: JwtSettings::default(),
            service_urls: Vec::new(),
            service_token: None,
            http: HttpConfig::default(),
            certificate: None,
            key: None,
            key_rotation: seconds(3_600),
            udp: UdpSettings::default(),
            drain: Duration::from_secs(10),
            admin_token: None,
            link_secret: None,
            journal_bytes: zonecast_persistence::JournalLimits::default().checkpoint_bytes,
            lease: Duration::from_millis(2_500),
            match_drain: Duration::from_secs(600),
            hang_limit: seconds(30),
            snapshot_interval: seconds(3_600),
            snapshot_keep: 24,
            snapshot_dir: None,
            matches_limit_bytes: megabytes(256),
            record_limit_bytes: megabytes(256),
            matches_max_age: days(30),
            record_max_age: days(30),
            base: PathBuf::new(),
        }
    }
}

/// `chosen`, or for 0, one for each core up to `most`.
fn thread_count(chosen: usize, most: usize) -> usize {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    if chosen == 0 { cores.min(most) } else { chosen }
}

impl Settings {
    /// How many threads run zones.
    pub fn threads(&self) -> usize {
        thread_count(self.threads, usize::MAX)
    }

    /// How many threads serve clients. Each keeps a replica of the world, so many have to be asked for.
    pub fn workers(&self) -> usize {
        // Places are shared out between workers, and one with none would let nobody in.
        thread_count(self.workers, 8).min(self.limits.players)
    }

    /// The client port's TLS, if it is to have any.
    pub fn tls(&self) -> Result<Option<Tls>> {
        match (self.certificate.clone(), self.key.clone()) {
            (Some(certificate), Some(key)) => Ok(Some(Tls::open(certificate, key)?)),
            (None, None) => Ok(None),
            _ => bail!("`tls.certificate` and `tls.key` go together, and only one is set"),
        }
    }

    /// The settings that can change while a world runs, by key.
    pub fn live(netcode: Netcode) -> serde_json::Value {
        serde_json::json!({
            "view.near_m": netcode.near_radius / 1000,
            "view.busy_players": netcode.busy_players,
            "view.budget_bytes": netcode.budget_bytes,
            "view.crowd_bytes": netcode.crowd_bytes,
            "view.chunk_bytes": netcode.chunk_bytes,
            "view.burst_bytes": netcode.burst_bytes,
            "view.frames_per_second": netcode.frames_per_second,
            "view.tolerance_mm": netcode.tolerance,
            "view.far_tolerance_mm": netcode.far_tolerance,
            "view.tolerance_shape": format!("{:?}", netcode.tolerance_shape).to_lowercase(),
            "view.longest_interval_ms": netcode.longest_interval_ms,
        })
    }
}
