//! The named results of a run.

use serde_json::{Map, Value};

/// The figure that is 1 if the server gave up frames, entities or logins while it was measured.
pub const SHED: &str = "shed_load";

pub type Figures = Map<String, Value>;

pub fn percentile(mut values: Vec<f64>, percent: usize) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get(values.len().saturating_sub(1) * percent / 100).copied().unwrap_or(f64::NAN)
}
