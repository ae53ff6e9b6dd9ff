//! The search for the largest crowd that one core holds.

use std::collections::BTreeMap;

use crate::figures::{FULL_SPEED, Figures, SHED, SHOWN, TICKS};
use crate::runner::{Runner, summarise};

pub const NAME: &str = "largest-crowd";
/// The first size that is tried, and how close the search comes.
const START: u32 = 4_000;
const STEP: u32 = 250;
/// The default of `limits.players`.
const MOST: u32 = 20_000;

/// Each size that has been tried.
#[derive(Default)]
struct Search(BTreeMap<u32, Attempts>);

#[derive(Default)]
struct Attempts {
    runs: Vec<Figures>,
    held: u32,
    /// What each of the others fell short in.
    faults: Vec<&'static str>,
}

fn name(players: u32) -> String {
    format!("zonecast crowd {players} --warmup 8")
}

/// What a run fell short in, if anything.
fn fault(figures: &Figures) -> Option<&'static str> {
    let is_below = |figure: &str, least: f64| figures.get(figure).is_none_or(|&it| it < least);
    if !is_below(SHED, 1.0) {
        Some("load was shed")
    } else if is_below(TICKS, FULL_SPEED) {
        Some("the world fell behind")
    } else if is_below(SHOWN, 99.0) || is_below(&format!("sdk_{SHOWN}"), 99.0) {
        Some("under 99% were shown")
    } else {
        None
    }
}

impl Search {
    /// Runs a size until it has held or failed `needed` times, and returns whether it held.
    fn holds(&mut self, players: u32, needed: u32, runner: &Runner) -> bool {
        let Attempts { runs, held, faults } = self.0.entry(players).or_default();
        while *held < needed && (faults.len() as u32) < needed {
            let found = match runner.once(&name(players), *held + faults.len() as u32 + 1) {
                Ok(figures) => figures.and_then(|it| fault(runs.push_mut(it))),
                Err(error) => {
                    eprintln!("{error}");
                    Some("the run failed")
                }
            };
            *held += u32::from(found.is_none());
            faults.extend(found);
        }
        *held >= needed
    }
}

/// Doubles the crowd until a run fails, and bisects. The answer must then hold in most of the runs.
pub fn search(runner: &Runner) {
    let (mut search, mut most_held, mut least_failed) = (Search::default(), 0, MOST + STEP);
    while least_failed - most_held > STEP {
        let middle = most_held.midpoint(least_failed) / STEP * STEP;
        let players = middle.min(START.max(2 * most_held));
        match search.holds(players, 1, runner) {
            true => most_held = players,
            false => least_failed = players,
        }
    }
    while most_held > 0 && !search.holds(most_held, runner.runs / 2 + 1, runner) {
        most_held -= STEP;
    }
    println!("\n{NAME}: {most_held} players");
    for (players, Attempts { held, faults, .. }) in &search.0 {
        println!("  {players}: {held} held, {} did not {faults:?}", faults.len());
    }
    for (&players, attempts) in search.0.range(most_held..).take(2) {
        summarise(&name(players), &attempts.runs);
    }
}
