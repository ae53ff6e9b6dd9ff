//! The figures that a scenario adds to the report.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

#[derive(Default)]
pub(super) struct Tally {
    counts: BTreeMap<&'static str, u64>,
    /// How many of how many.
    shares: BTreeMap<&'static str, (u64, u64)>,
}

impl Tally {
    pub fn count(&mut self, name: &'static str, amount: u64) {
        *self.counts.entry(name).or_default() += amount;
    }

    pub fn share(&mut self, name: &'static str, holds: bool) {
        let (yes, all) = self.shares.entry(name).or_default();
        (*yes, *all) = (*yes + u64::from(holds), *all + 1);
    }

    pub fn report(&self, report: &mut Map<String, Value>) {
        report.extend(self.counts.iter().map(|(&name, count)| (name.into(), json!(count))));
        report.extend(
            self.shares
                .iter()
                .map(|(&name, &(yes, all))| (name.into(), json!(yes as f64 / all as f64))),
        );
    }
}
