//! The real `zonecast serve`, pinned to its cores, as the operating system and its log see it.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use zonecast_bench::population;

use crate::scenario::Setup;

const MS_PER_JIFFY: f64 = 10.0;

pub struct Server {
    child: Child,
    dir: TempDir,
    cores: String,
    pub url: String,
}

/// Totals so far. Times are in milliseconds.
pub struct Sample {
    pub at: Instant,
    pub cpu: f64,
    pub system: f64,
    pub driver: f64,
    pub idle: f64,
    pub log_bytes: usize,
}

/// The numbers that follow `marker` in a file of `/proc`. Other words read as 0.
fn numbers(path: &str, marker: &str) -> Result<Vec<f64>> {
    let text = fs::read_to_string(path)?;
    let (_, rest) = text.split_once(marker).with_context(|| format!("no {marker:?} in {path}"))?;
    Ok(rest.split_whitespace().map(|word| word.parse().unwrap_or(0.0)).collect())
}

/// A process's time outside the kernel and in it, in milliseconds.
fn cpu_times(process: u32) -> Result<(f64, f64)> {
    let stat = numbers(&format!("/proc/{process}/stat"), ") ")?;
    Ok((stat[11] * MS_PER_JIFFY, stat[12] * MS_PER_JIFFY))
}

fn program() -> Result<PathBuf> {
    match std::env::var_os("SERVER_PROGRAM") {
        Some(path) => Ok(path.into()),
        None => Ok(std::env::current_exe()?.with_file_name("zonecast")),
    }
}

impl Server {
    /// Starts the demo, or else the `game` in this folder, on an empty square.
    pub fn start(cores: &str, setup: &Setup, game: Option<&Path>) -> Result<Server> {
        let Setup { side_metres: side, npcs: (kind, npcs), ref settings } = *setup;
        // Beside the program, since a temporary directory may not be on a real disk.
        let dir = TempDir::new_in(std::env::current_exe()?.with_file_name(""))?;
        let (data, snapshot) = (dir.path().join("data"), dir.path().join("npcs"));
        if npcs > 0 {
            population::save(kind, npcs, side, &snapshot)?;
            let mut restore = Command::new(program()?);
            restore.args(["snapshot", "restore"]).arg(&snapshot).arg("--data").arg(&data);
            let restored = restore.output()?;
            ensure!(restored.status.success(), "{}", String::from_utf8_lossy(&restored.stderr));
        }
        let mut child = Command::new("taskset")
            .args(["-c", cores])
            .arg(program()?)
            .args(["serve", "--listen", "127.0.0.1:0", "--map", &format!("blank:{side}"), "--data"])
            .arg(&data)
            .args(settings.iter().flat_map(|setting| ["--set", setting]))
            .envs(game.map(|folder| ("ZONECAST_GAME", folder)))
            .env("ZONECAST_LOG", "info,tick=trace,frames=trace")
            .stdout(Stdio::piped())
            .stderr(File::create(dir.path().join("log"))?)
            .spawn()?;
        let mut lines = BufReader::new(child.stdout.take().context("it is piped")?).lines();
        let page = lines.find_map(|line| Some(line.ok()?.strip_prefix("Play at http")?.to_owned()));
        let mut server = Server { child, dir, cores: cores.into(), url: String::new() };
        server.url = format!("ws{}ws", page.with_context(|| server.log().unwrap_or_default())?);
        Ok(server)
    }

    pub fn log(&self) -> Result<String> {
        Ok(fs::read_to_string(self.dir.path().join("log"))?)
    }

    /// The process `sdk` counts as a part of the driver.
    pub fn sample(&self, sdk: Option<u32>) -> Result<Sample> {
        let (user, system) = cpu_times(self.child.id())?;
        let driver = [std::process::id()].into_iter().chain(sdk).map(cpu_times);
        let driver = driver.map(|times| times.map(|(user, system)| user + system));
        let idle = |core| numbers("/proc/stat", &format!("cpu{core} ")).map(|it| it[3] + it[4]);
        let idle: Vec<_> = self.cores.split(',').map(idle).collect::<Result<_>>()?;
        Ok(Sample {
            at: Instant::now(),
            cpu: user + system,
            system,
            driver: driver.sum::<Result<_>>()?,
            idle: idle.iter().sum::<f64>() * MS_PER_JIFFY,
            log_bytes: fs::metadata(self.dir.path().join("log"))?.len() as usize,
        })
    }

    /// Resident memory now, and at its highest, in MiB.
    pub fn memory(&self) -> Result<[f64; 2]> {
        let read = |name| numbers(&format!("/proc/{}/status", self.child.id()), name);
        Ok([read("VmRSS:")?[0] / 1024.0, read("VmHWM:")?[0] / 1024.0])
    }

    /// Stops it as an operator would, and returns its data directory.
    pub fn stop(&mut self) -> Result<PathBuf> {
        Command::new("kill").arg(self.child.id().to_string()).status()?;
        ensure!(
            self.child.wait()?.success(),
            "the server failed:\n{}",
            without_traces(&self.log()?)
        );
        Ok(Path::new(self.dir.path()).join("data"))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// The lines of a log that are not traces.
pub fn without_traces(log: &str) -> String {
    log.lines().filter(|line| !line.contains("TRACE")).flat_map(|line| [line, "\n"]).collect()
}

/// The values of one field in a log's traces.
pub fn traced(log: &str, field: &str) -> Vec<f64> {
    let (marker, traces) = (format!(" {field}="), log.lines().filter(|it| it.contains("TRACE")));
    traces.filter_map(|line| line.split_once(&marker)?.1.split(' ').next()?.parse().ok()).collect()
}
