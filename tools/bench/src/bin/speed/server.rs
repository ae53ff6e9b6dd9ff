//! The real `zonecast serve`, pinned to its cores, as the operating system and its log see it.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::rc::Rc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use zonecast_bench::population::{self, PopulationKind};

use crate::scenario::Setup;

const MS_PER_JIFFY: f64 = 10.0;

pub struct Server {
    child: Child,
    dir: Rc<TempDir>,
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

/// Beside the program, since a temporary directory may not be on a real disk.
pub fn scratch_dir() -> Result<Rc<TempDir>> {
    Ok(TempDir::new_in(std::env::current_exe()?.with_file_name(""))?.into())
}

/// Makes a world of `count` entities, where `flag` and its value say: `--data` or `--store`.
pub fn populate(
    kind: PopulationKind,
    count: u64,
    side: i32,
    flag: &str,
    value: &OsStr,
) -> Result<()> {
    let dir = scratch_dir()?;
    let snapshot = dir.path().join("snapshot");
    population::save(kind, count, side, &snapshot)?;
    let mut restore = Command::new(program()?);
    let restored =
        restore.args(["snapshot", "restore"]).arg(&snapshot).arg(flag).arg(value).output()?;
    ensure!(restored.status.success(), "{}", String::from_utf8_lossy(&restored.stderr));
    Ok(())
}

impl Server {
    /// Starts the demo, or else the `game` in this folder, on an empty square. It traces every tick.
    pub fn start(cores: &str, setup: &Setup, game: Option<&Path>) -> Result<Server> {
        let Setup { side_metres: side, npcs: (kind, npcs), ref settings } = *setup;
        let dir = scratch_dir()?;
        if npcs > 0 {
            populate(kind, npcs, side, "--data", dir.path().join("data").as_os_str())?;
        }
        Server::start_in(dir, cores, side, |serve| {
            serve.args(settings.iter().flat_map(|setting| ["--set", setting]));
            serve.envs(game.map(|folder| ("ZONECAST_GAME", folder)));
            serve.env("ZONECAST_LOG", "info,tick=trace,frames=trace");
        })
    }

    /// Starts it on whatever world is in `data` under `dir`.
    pub fn start_in(
        dir: Rc<TempDir>,
        cores: &str,
        side: i32,
        configure: impl FnOnce(&mut Command),
    ) -> Result<Server> {
        let mut serve = Command::new("taskset");
        serve.args(["-c", cores]).arg(program()?).env("ZONECAST_LOG", "info");
        serve.args([
            "serve",
            "--listen",
            "127.0.0.1:0",
            "--map",
            &format!("blank:{side}"),
            "--data",
        ]);
        configure(serve.arg(dir.path().join("data")));
        let log = File::create(dir.path().join("log"))?;
        let mut child = serve.stdout(Stdio::piped()).stderr(log).spawn()?;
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

/// Whether load was being shed at any time since the log was `since` bytes long.
pub fn has_shed(log: &str, since: usize) -> bool {
    let last_step = log.lines().rfind(|it| it.contains("a gateway worker"));
    last_step.is_some_and(|it| !it.contains("nothing is held back"))
        || log[since..].contains("a gateway worker")
}
