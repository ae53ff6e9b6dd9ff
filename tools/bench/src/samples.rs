//! Measurements by name, and their percentiles.

use std::collections::BTreeMap;
use std::sync::Mutex;

use serde_json::{Value, json};

static SAMPLES: Mutex<BTreeMap<&str, Vec<f32>>> = Mutex::new(BTreeMap::new());

pub fn record(name: &'static str, values: impl IntoIterator<Item = f32>) {
    SAMPLES.lock().expect("no recorder panics").entry(name).or_default().extend(values);
}

/// An infinite value, which stands for an entity that was not shown, comes out as null.
pub fn report() -> Value {
    let mut samples = SAMPLES.lock().expect("no recorder panics");
    let summaries = samples.iter_mut().filter(|(_, values)| !values.is_empty()).map(|(name, values)| {
        values.sort_by(f32::total_cmp);
        let at = |percent: usize| f64::from(values[(values.len() - 1) * percent / 100]).round();
        let summary = json!({ "n": values.len(), "p00": at(0), "p05": at(5), "p50": at(50), "p95": at(95), "p99": at(99), "worst": at(100) });
        (name.to_string(), summary)
    });
    Value::Object(summaries.collect())
}
