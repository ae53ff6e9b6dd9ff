//! The figures of a run: those that a scenario counts, and the network statistics of every bot.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::{Map, Value, json};
use zonecast_client::Stats;

use crate::Options;

#[derive(Default)]
pub(crate) struct Counters {
    counts: BTreeMap<&'static str, u64>,
    /// How many of how many.
    shares: BTreeMap<&'static str, (u64, u64)>,
    /// The counts that fail the run.
    faults: BTreeSet<&'static str>,
}

impl Counters {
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
        for (&name, &(yes, all)) in &self.shares {
            report.insert(name.into(), json!(yes as f64 / all as f64));
        }
    }
}

/// What one bot's client counted during the window.
pub(crate) struct BotStats {
    pub before: Stats,
    pub after: Stats,
    pub span: Duration,
    pub neighbours: usize,
}

pub(crate) fn describe(
    options: &Options,
    measured: Duration,
    bots: &[BotStats],
) -> Map<String, Value> {
    let total = |count: fn(&Stats) -> u64| {
        bots.iter().map(|bot| count(&bot.after) - count(&bot.before)).sum::<u64>()
    };
    let mean = |value: &dyn Fn(&BotStats) -> f64| {
        rounded(bots.iter().map(value).sum::<f64>() / bots.len() as f64)
    };
    let rate = |bot: &BotStats, count: fn(&Stats) -> u64| {
        (count(&bot.after) - count(&bot.before)) as f64 / bot.span.as_secs_f64().max(0.001)
    };
    let most_bytes =
        bots.iter().map(|bot| rate(bot, |stats| stats.bytes_received)).fold(0.0, f64::max);
    let report = [
        ("scenario", json!(options.scenario)),
        ("transport", json!(options.transport.name())),
        ("bots", json!(bots.len())),
        ("seconds", json!(measured.as_secs_f64().round() as u64)),
        ("bytes_per_second", mean(&|bot| rate(bot, |stats| stats.bytes_received))),
        ("most_bytes_per_second", rounded(most_bytes)),
        ("frames_per_second", mean(&|bot| rate(bot, |stats| stats.frames))),
        ("neighbours", mean(&|bot| bot.neighbours as f64)),
        ("round_trip_ms", mean(&|bot| bot.after.rtt.as_secs_f64() * 1000.0)),
        ("inputs", json!(total(|stats| stats.inputs_sent))),
        ("corrections", json!(total(|stats| stats.corrections))),
        ("restarts", json!(total(|stats| stats.welcomes))),
    ];
    report.into_iter().map(|(name, value)| (name.into(), value)).collect()
}

fn rounded(value: f64) -> Value {
    json!((value * 10.0).round() / 10.0)
}
