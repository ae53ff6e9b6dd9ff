//! Players give, trade and build while everything around them fails. `SEEDS=10000` tries more seeds than usual,
//! and `FIRST_SEED` starts from one that failed.

mod checks;
mod faults;
mod scenario;
mod soak;

use std::collections::BTreeMap;
use std::fmt;

use self::scenario::{PLAYERS, Scenario};
use crate::harness::{Sabotage, ms};

#[derive(Clone, Copy, Default)]
struct Variant {
    /// As in `Setup`.
    worlds: usize,
    sabotage: Option<Sabotage>,
    /// Whether the rules are in TypeScript, and are swapped now and then.
    is_scripted: bool,
}

/// How often each thing has happened.
#[derive(Default)]
struct Counts(BTreeMap<&'static str, usize>);

impl Counts {
    fn add(&mut self, what: &'static str, count: usize) {
        *self.0.entry(what).or_default() += count;
    }

    fn merge(&mut self, other: Counts) {
        other.0.into_iter().for_each(|(what, count)| self.add(what, count));
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(what, count)| writeln!(f, "{count:>10} {what}"))
    }
}

fn play(seed: u64, variant: Variant) -> Result<Counts, String> {
    let mut scenario = Scenario::new(seed, variant);
    let played = (0..60).try_for_each(|_| {
        match scenario.sim.random.range(0..=9) {
            0 | 1 => scenario.inject_fault(),
            2..=5 => scenario.give(),
            _ => (0..PLAYERS).for_each(|player| scenario.advance_trade(player)),
        }
        match scenario.sim.random.range(0..=9) {
            0 => scenario.build(),
            1 => scenario.remove_a_wall(),
            2 if variant.is_scripted => scenario.swap_rules(),
            _ => {}
        }
        let pause = ms(scenario.sim.random.range(0..=300) as u64);
        scenario.sim.run(pause);
        scenario.check_commit()
    });
    let checked = played.and_then(|()| {
        scenario.settle();
        scenario.check()
    });
    checked.map(|()| scenario.counts).map_err(|broken| format!("seed {seed}: {broken}"))
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

fn play_many(variant: Variant, usual: u64) {
    let (first, seeds) = (setting("FIRST_SEED", 0), setting("SEEDS", usual));
    let mut counts = Counts::default();
    (first..first + seeds).for_each(|seed| counts.merge(play(seed, variant).unwrap()));
    println!("{seeds} seeds passed, with:\n{counts}");
    for done in ["play: trades", "play: walls built", "play: walls removed"] {
        assert!(counts.0[done] as u64 >= seeds / 2, "too few {done}");
    }
}

#[test]
fn no_failure_loses_or_duplicates_gold_an_item_or_a_character() {
    play_many(Variant::default(), 200);
}

#[test]
fn no_failure_in_a_cluster_loses_or_duplicates_anything() {
    play_many(Variant { worlds: 3, ..Variant::default() }, 30);
}

#[test]
fn nor_does_one_with_rules_in_typescript_that_are_swapped_meanwhile() {
    play_many(Variant { is_scripted: true, ..Variant::default() }, 20);
    play_many(Variant { worlds: 3, is_scripted: true, ..Variant::default() }, 4);
}

#[test]
fn mail_arrives_once_if_its_recipient_goes_offline_just_as_its_world_gets_the_global_shard() {
    play(1798782352041184, Variant { worlds: 3, is_scripted: true, sabotage: None }).unwrap();
}

#[test]
fn no_reply_is_heard_from_a_world_that_lost_its_lease_before_it_saved_an_arrival() {
    play(1798782352024834, Variant { worlds: 3, ..Variant::default() }).unwrap();
}

#[test]
fn the_simulator_notices_an_early_acknowledgement_and_a_forgotten_call() {
    use Sabotage::{AcknowledgeBeforeSync, ForgetCalls};
    for (worlds, sabotage) in
        [(0, AcknowledgeBeforeSync), (0, ForgetCalls), (3, AcknowledgeBeforeSync)]
    {
        let mut failures = (0..50).filter_map(|seed| {
            play(seed, Variant { worlds, sabotage: Some(sabotage), is_scripted: false }).err()
        });
        let noticed = failures.find(|broken| broken.contains("the replies add up"));
        println!("{sabotage:?}: {}", noticed.unwrap_or_else(|| panic!("{sabotage:?} passed")));
    }
}
