//! The named results of a run.

use std::collections::BTreeMap;

/// The figure that is 1 if the server gave up frames, entities or logins while it was measured.
pub const SHED: &str = "shed_load";
pub const SHOWN: &str = "neighbours_shown_percent";
pub const TICKS: &str = "world_ticks_per_s";
pub const CPU: &str = "server_cpu_ms_per_s";
pub const DRIVER_CPU: &str = "driver_cpu_ms_per_s";
pub const MEMORY: &str = "rss_mib";
pub const BYTES: &str = "payload_bytes_per_s_per_client";
pub const PER_TICK: &str = "cpu_us_per_player_tick";

/// From this many ticks a second, a world has kept up. A short run can miss a tick at each end.
pub const FULL_SPEED: f64 = 19.8;

/// From this many milliseconds a second, the driver may be what limits a run.
pub const BUSY_DRIVER: f64 = 950.0;

/// A figure that had nothing to measure is NaN.
pub type Figures = BTreeMap<String, f64>;

pub fn named<'a>(figures: impl IntoIterator<Item = (&'a str, f64)>) -> Figures {
    figures.into_iter().map(|(name, value)| (name.into(), value)).collect()
}

pub fn percentile(mut values: Vec<f64>, percent: usize) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get(values.len().saturating_sub(1) * percent / 100).copied().unwrap_or(f64::NAN)
}

/// How many of a hundred cases hold.
pub fn percent(cases: impl Iterator<Item = bool>) -> f64 {
    let (held, all) = cases.fold((0, 0), |(held, all), holds| (held + u32::from(holds), all + 1));
    100.0 * f64::from(held) / f64::from(all)
}
