//! Starts runs, of Zonecast or of a baseline, and sums up their figures.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value};

use crate::figures::{BUSY_DRIVER, DRIVER_CPU, Figures, named, percentile};

#[derive(clap::Args)]
pub struct Runner {
    /// How many times to run each
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    pub runs: u32,
    /// How long to measure each run for
    #[arg(long, default_value_t = 10)]
    seconds: u32,
    /// A folder with `colyseus/run` and `floor/run`. Without it, Zonecast runs alone
    #[arg(long, value_name = "DIR")]
    baselines: Option<PathBuf>,
}

impl Runner {
    /// `run` is a system and its arguments. `None` if it is a baseline's, and there are none.
    pub fn once(&self, run: &str, seed: u32) -> Result<Option<Figures>> {
        let mut words = run.split(' ');
        let mut command = match (words.next(), &self.baselines) {
            (Some("zonecast"), _) => {
                let (core, mut command) = (std::env::var("DRIVER_CORE"), Command::new("taskset"));
                command.args(["-c", core.as_deref().unwrap_or("1")]);
                command.arg(std::env::current_exe()?).arg("once");
                command
            }
            (Some(system), Some(dir)) => Command::new(dir.join(system).join("run")),
            _ => return Ok(None),
        };
        command.args(words).args(["--seconds", &self.seconds.to_string()]);
        let started = Instant::now();
        let output = command.args(["--seed", &seed.to_string()]).stdin(Stdio::null()).output()?;
        let (out, log) = (String::from_utf8(output.stdout)?, String::from_utf8(output.stderr)?);
        ensure!(output.status.success(), "`{run}` failed:\n{log}");
        let line = out.lines().last().with_context(|| format!("`{run}` printed nothing"))?;
        eprintln!("{run} ({} s): {line}", started.elapsed().as_secs());
        log.lines().filter(|it| it.contains("WARN")).for_each(|warning| eprintln!("  {warning}"));
        let values: Map<String, Value> = serde_json::from_str(line)?;
        Ok(Some(named(values.iter().filter_map(|(name, it)| Some((&**name, it.as_f64()?))))))
    }
}

pub fn values(runs: &[Figures], figure: &str) -> Vec<f64> {
    runs.iter().filter_map(|figures| figures.get(figure).copied()).collect()
}

pub fn median(runs: &[Figures], figure: &str) -> Option<f64> {
    Some(percentile(values(runs, figure), 50)).filter(|median| median.is_finite())
}

/// Prints each figure's median, least and most.
pub fn summarise(run: &str, runs: &[Figures]) {
    let Some(first) = runs.first() else { return };
    let is_driver_busy = median(runs, DRIVER_CPU).is_some_and(|it| it >= BUSY_DRIVER);
    println!("  {run}{}", if is_driver_busy { " (THE DRIVER'S CORE WAS FULL)" } else { "" });
    for figure in first.keys() {
        let [least, median, most] = [0, 50, 100].map(|at| percentile(values(runs, figure), at));
        println!("    {figure:<36} {median:>10} ({least} to {most})");
    }
}
