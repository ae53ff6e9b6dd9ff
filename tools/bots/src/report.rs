//! The figures that a scenario adds to the report.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

#[derive(Default)]
pub(crate) struct Tally {
    counts: BTreeMap<&'static str, u64>,
    /// How many of how many.
    shares: BTreeMap<&'static str, (u64, u64)>,
    /// The counts that fail the run.
    faults: BTreeSet<&'static str>,
}

impl Tally {
    pub fn count(&mut self, name: &'static str, amount: u64) {
        *self.counts.entry(name).or_default() += amount;
    }

    pub fn count_fault(&mut self, name: &'static str, amount: u64) {
        self.count(name, amount);
        self.faults.extend((amount > 0).then_some(name));
    }

    pub fn faults(&self) -> Vec<String> {
        self.faults.iter().map(|name| format!("`{name}` is {}", self.counts[name])).collect()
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
