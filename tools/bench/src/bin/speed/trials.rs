//! The trials. Each alternates some runs, and compares their medians.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::chart;
use crate::figures::{Figures, SHED, percentile};

#[derive(clap::Args)]
pub struct Options {
    /// Which trials to run [default: all]
    #[arg(value_parser = TRIALS.map(|trial| trial.name))]
    trials: Vec<String>,
    /// How many times to run each
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// How long to measure each run for
    #[arg(long, default_value_t = 20)]
    seconds: u32,
    /// A folder with `colyseus/run` and `floor/run`. Without it, Zonecast runs alone
    #[arg(long, value_name = "DIR")]
    baselines: Option<PathBuf>,
    /// Draw the CPU of each player's tick in this SVG file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
}

const CPU: &str = "server_cpu_ms_per_s";
const BYTES: &str = "payload_bytes_per_s_per_client";
const PER_TICK: &str = "cpu_us_per_player_tick";

#[derive(Clone, Copy)]
struct Trial {
    name: &'static str,
    /// Each is a system and its arguments.
    runs: &'static [&'static str],
    /// Each divides a figure of the first run by one of the second.
    ratios: &'static [(&'static str, &'static str)],
}

const TRIALS: [Trial; 8] = [
    Trial {
        name: "field-750",
        runs: &["zonecast field 750", "colyseus field 750"],
        ratios: &[(CPU, CPU), (PER_TICK, PER_TICK), (BYTES, BYTES)],
    },
    // The floor writes one frame on each of its ticks.
    Trial {
        name: "field-2000",
        runs: &["zonecast field 2000", "floor floor 2000"],
        ratios: &[(PER_TICK, PER_TICK)],
    },
    Trial {
        name: "field-5000",
        runs: &["zonecast field 5000 --warmup 15", "floor floor 5000"],
        ratios: &[(PER_TICK, PER_TICK)],
    },
    Trial {
        name: "crowd-2000",
        runs: &["zonecast crowd 2000 --warmup 10", "colyseus crowd 2000"],
        ratios: &[(CPU, CPU), (PER_TICK, PER_TICK), (BYTES, BYTES)],
    },
    Trial { name: "battle-2000", runs: &["zonecast battle 2000 --warmup 15"], ratios: &[] },
    Trial { name: "npcs", runs: &["zonecast npcs 100000"], ratios: &[] },
    // More than either can keep up with, so the ticks count the work done.
    Trial {
        name: "cores",
        runs: &["zonecast npcs 250000 --cores 0,1", "zonecast npcs 250000"],
        ratios: &[("world_ticks_per_s", "world_ticks_per_s")],
    },
    Trial {
        name: "growth",
        runs: &[
            "zonecast field 5000 --warmup 15 --set view.frames_per_second=10",
            "zonecast field 500 --set view.frames_per_second=10",
        ],
        ratios: &[(PER_TICK, PER_TICK)],
    },
];

/// `None` if it is a baseline's, and there are none.
fn once(run: &str, seed: u32, options: &Options) -> Result<Option<Figures>> {
    let mut words = run.split(' ');
    let mut command = match (words.next(), &options.baselines) {
        (Some("zonecast"), _) => {
            let (core, mut command) = (std::env::var("DRIVER_CORE"), Command::new("taskset"));
            command.args(["-c", core.as_deref().unwrap_or("1")]);
            command.arg(std::env::current_exe()?).arg("once");
            command
        }
        (Some(system), Some(dir)) => Command::new(dir.join(system).join("run")),
        _ => return Ok(None),
    };
    command.args(words).args(["--seconds", &options.seconds.to_string()]);
    let output = command.args(["--seed", &seed.to_string()]).stdin(Stdio::null()).output()?;
    let (out, log) = (String::from_utf8(output.stdout)?, String::from_utf8(output.stderr)?);
    ensure!(output.status.success(), "`{run}` failed:\n{log}");
    let line = out.lines().last().with_context(|| format!("`{run}` printed nothing"))?;
    eprintln!("{run}: {line}");
    log.lines().filter(|it| it.contains("WARN")).for_each(|warning| eprintln!("  {warning}"));
    Ok(Some(serde_json::from_str(line)?))
}

fn values(runs: &[Figures], figure: &str) -> Vec<f64> {
    runs.iter().filter_map(|figures| figures.get(figure)?.as_f64()).collect()
}

fn median(runs: &[Figures], figure: &str) -> Option<f64> {
    Some(percentile(values(runs, figure), 50)).filter(|median| median.is_finite())
}

/// Then it has done less than it was asked to, and its costs would flatter.
fn has_shed(runs: &[Figures]) -> bool {
    values(runs, SHED).contains(&1.0)
}

pub fn run(options: &Options) -> Result<()> {
    let is_chosen =
        |it: &&Trial| options.trials.is_empty() || options.trials.contains(&it.name.into());
    let mut bars = Vec::new();
    for trial in TRIALS.iter().filter(is_chosen) {
        let mut results = vec![Vec::new(); trial.runs.len()];
        for seed in 1..=options.runs {
            for (run, results) in trial.runs.iter().zip(&mut results) {
                results.extend(once(run, seed, options)?);
            }
        }
        println!("\n{}: median (least to most) of {} runs", trial.name, options.runs);
        for (run, results) in trial.runs.iter().zip(&results).filter(|(_, it)| !it.is_empty()) {
            println!("  {run}");
            for figure in results[0].keys() {
                let [least, median, most] =
                    [0, 50, 100].map(|at| percentile(values(results, figure), at));
                if median.is_finite() {
                    println!("    {figure:<32} {median:>10} ({least} to {most})");
                }
            }
            let is_full = !has_shed(results) && !run.contains("--set");
            let name = run.split(" --").next().unwrap_or(run);
            bars.extend(median(results, PER_TICK).filter(|_| is_full).map(|cost| (name, cost)));
        }
        for (first, second) in trial.ratios {
            if let Some((first_value, second_value)) =
                median(&results[0], first).zip(median(&results[1], second))
            {
                let is_unequal = results.iter().any(|runs| has_shed(runs));
                let note = if is_unequal { " NOT LIKE FOR LIKE: load was shed" } else { "" };
                println!("  ratio of {first:<26} {:>10.3}{note}", first_value / second_value);
            }
        }
    }
    options.chart.iter().try_for_each(|file| std::fs::write(file, chart::draw(&bars)))?;
    Ok(())
}
