//! The trials. Each alternates some runs, and compares their medians.

use std::path::PathBuf;

use anyhow::Result;
use clap::builder::PossibleValuesParser;

use crate::figures::{BYTES, CPU, FULL_SPEED, Figures, MEMORY, PER_TICK, SHED, TICKS};
use crate::runner::{Runner, median, summarise, values};
use crate::{capacity, chart};

#[derive(clap::Args)]
pub struct Options {
    /// Which trials to run [default: all]
    #[arg(value_parser = names())]
    trials: Vec<String>,
    #[command(flatten)]
    runner: Runner,
    /// Draw the CPU of each player's tick in this SVG file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
}

struct Trial {
    name: &'static str,
    /// Each is a system and its arguments.
    runs: &'static [&'static str],
    /// The figures for which the first run's is divided by the second's.
    ratios: &'static [&'static str],
}

const TRIALS: &[Trial] = &[
    Trial {
        name: "field-750",
        runs: &["zonecast field 750", "colyseus field 750"],
        ratios: &[CPU, PER_TICK, BYTES],
    },
    // The floor writes one frame on each of its ticks.
    Trial {
        name: "field-2000",
        runs: &["zonecast field 2000", "floor floor 2000"],
        ratios: &[CPU, PER_TICK],
    },
    Trial {
        name: "field-5000",
        runs: &["zonecast field 5000 --warmup 10", "floor floor 5000"],
        ratios: &[CPU, PER_TICK],
    },
    Trial {
        name: "crowd-2000",
        runs: &[
            "zonecast crowd 2000 --warmup 8",
            "colyseus crowd 2000",
            "zonecast crowd 2000 --warmup 8 --set view.crowd_bytes=0",
        ],
        ratios: &[CPU, PER_TICK, BYTES],
    },
    Trial { name: "battle-2000", runs: &["zonecast battle 2000 --warmup 10"], ratios: &[] },
    Trial {
        name: "npcs",
        runs: &["zonecast npcs 250000", "zonecast npcs 25000", "zonecast npcs 250000 --cores 0,1"],
        ratios: &[CPU, MEMORY],
    },
    // More than either can keep up with, so the ticks count the work done.
    Trial {
        name: "cores",
        runs: &["zonecast npcs 600000 --cores 0,1", "zonecast npcs 600000"],
        ratios: &[TICKS],
    },
    Trial {
        name: "scenery",
        runs: &["zonecast scenery 0 --warmup 0", "zonecast scenery 100 --warmup 2"],
        ratios: &[],
    },
    Trial {
        name: "growth",
        runs: &[
            "zonecast field 5000 --warmup 10 --set view.frames_per_second=10",
            "zonecast field 500 --set view.frames_per_second=10",
        ],
        ratios: &[PER_TICK],
    },
];

fn names() -> PossibleValuesParser {
    PossibleValuesParser::new(TRIALS.iter().map(|trial| trial.name).chain([capacity::NAME]))
}

/// Then it has done less than it was asked to, and its costs would flatter.
fn has_shed(runs: &[Figures]) -> bool {
    values(runs, SHED).contains(&1.0)
}

/// Why the ratio of `figure` between two systems' runs would mislead, if it would.
fn caveat(figure: &str, pair: &[Vec<Figures>]) -> &'static str {
    let ticks = || pair.iter().filter_map(|runs| median(runs, TICKS));
    if pair.iter().any(|runs| has_shed(runs)) {
        " NOT LIKE FOR LIKE: load was shed"
    } else if figure == TICKS && ticks().any(|it| it >= FULL_SPEED) {
        " A LOWER BOUND: the world kept up, so it had time to spare"
    } else if figure == CPU && ticks().any(|it| it < FULL_SPEED) {
        " NOT LIKE FOR LIKE: the world fell behind"
    } else {
        ""
    }
}

pub fn run(Options { trials, runner, chart }: &Options) -> Result<()> {
    let is_chosen = |name: &str| trials.is_empty() || trials.iter().any(|it| it == name);
    let mut bars = Vec::new();
    for trial in TRIALS.iter().filter(|trial| is_chosen(trial.name)) {
        let mut results = vec![Vec::new(); trial.runs.len()];
        for seed in 1..=runner.runs {
            for (run, results) in trial.runs.iter().zip(&mut results) {
                results.extend(runner.once(run, seed)?);
            }
        }
        println!("\n{}: median (least to most) of {} runs", trial.name, runner.runs);
        for (run, results) in trial.runs.iter().zip(&results) {
            summarise(run, results);
            let is_full = !has_shed(results) && !run.contains("--set");
            let name = run.split(" --").next().unwrap_or(run);
            bars.extend(median(results, PER_TICK).filter(|_| is_full).map(|cost| (name, cost)));
        }
        for figure in trial.ratios {
            if let Some((first, second)) =
                median(&results[0], figure).zip(median(&results[1], figure))
            {
                let caveat = caveat(figure, &results[..2]);
                println!("  ratio of {figure:<30} {:>10.3}{caveat}", first / second);
            }
        }
    }
    chart.iter().try_for_each(|file| std::fs::write(file, chart::draw(&bars)))?;
    if is_chosen(capacity::NAME) {
        capacity::search(runner);
    }
    Ok(())
}
