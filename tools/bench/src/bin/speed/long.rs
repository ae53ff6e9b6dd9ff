//! A long run of `field` in which, each minute, a tenth of the players leave and new guests take their places.

use std::cell::{Cell, RefCell};
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::sync::Semaphore;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, sleep_until};
use zonecast::Random;

use crate::light_client::{LightClient, Totals};
use crate::scenario::Scenario;
use crate::server::{Server, has_shed, scratch_dir};

const PARALLEL_JOINS: usize = 128;
const JOIN_LIMIT: Duration = Duration::from_secs(60);
const MIB: f64 = 1024.0 * 1024.0;

#[derive(clap::Args)]
pub struct Options {
    #[arg(value_parser = clap::value_parser!(u32).range(10..))]
    players: u32,
    /// At the end, the last sixth of them is compared with the third sixth
    #[arg(long, default_value_t = 60, value_parser = clap::value_parser!(u32).range(6..))]
    minutes: u32,
    /// How many seconds count as a minute. Fewer make players come and go faster
    #[arg(long, default_value_t = 60, value_parser = clap::value_parser!(u64).range(1..))]
    minute_s: u64,
    /// The server's cores, such as `0,1`
    #[arg(long, env = "SERVER_CORE", default_value = "0")]
    cores: String,
    #[arg(long, env = "DRIVER_CORE", default_value = "1")]
    driver_core: String,
    /// Change one of the server's settings
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
}

struct Guests {
    url: String,
    joins: Semaphore,
    /// Each has made a character.
    welcomed: Cell<u32>,
    totals: RefCell<Totals>,
}

impl Guests {
    /// The task ends only if the guest is lost.
    fn add(self: &Rc<Self>, number: u32) -> JoinHandle<Result<()>> {
        let guests = self.clone();
        actix::spawn(async move {
            let permit = guests.joins.acquire().await?;
            let client = LightClient::join(&guests.url, format!("bot{number}")).await?;
            drop(permit);
            guests.welcomed.update(|count| count + 1);
            client.play(false, Random::new(&[number.into()]), &guests.totals).await
        })
    }
}

/// Of a file or a directory. What the server deletes meanwhile counts as nothing.
fn size_bytes(path: &Path) -> f64 {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().fold(0.0, |sum, it| sum + size_bytes(&it.path())),
        Err(_) => fs::metadata(path).map_or(0.0, |it| it.len() as f64),
    }
}

/// Of the world as it is, in sled and the journal's base; and of the commits that the journal keeps for a time.
fn store_bytes(data: &Path) -> [f64; 2] {
    let files = fs::read_dir(data.join("journal")).into_iter().flatten().flatten();
    let mut bytes = [size_bytes(&data.join("sled")), 0.0];
    for path in files.map(|it| it.path()) {
        bytes[usize::from(path.extension().is_some_and(|it| it == "journal"))] += size_bytes(&path);
    }
    bytes
}

pub fn run(options: &Options) -> Result<()> {
    let (dir, setup) = (scratch_dir()?, Scenario::Field.setup(options.players.into()));
    let mut server = Server::start_in(dir.clone(), &options.cores, setup.side_metres, |serve| {
        serve.args(options.set.iter().flat_map(|setting| ["--set", setting]));
    })?;
    let pin = ["-pc", &options.driver_core, &std::process::id().to_string()];
    ensure!(Command::new("taskset").args(pin).stdout(Stdio::null()).status()?.success());
    let played = actix::System::new().block_on(play(options, &server, &dir.path().join("data")));
    let log = server.log()?;
    log.lines().filter(|it| !it.contains(" INFO ")).for_each(|line| eprintln!("{line}"));
    played.and_then(|()| server.stop().map(drop))
}

async fn play(options: &Options, server: &Server, data: &Path) -> Result<()> {
    let Options { players, minutes, minute_s, .. } = *options;
    let (joins, (welcomed, totals)) = (Semaphore::new(PARALLEL_JOINS), Default::default());
    let guests = Rc::new(Guests { url: server.url.clone(), joins, welcomed, totals });
    let mut playing: Vec<_> = (0..players).map(|number| guests.add(number)).collect();
    let limit = Instant::now() + JOIN_LIMIT;
    while guests.welcomed.get() < players || guests.totals.borrow().frames == 0 {
        ensure!(Instant::now() < limit, "only {} got in", guests.welcomed.get());
        sleep(Duration::from_millis(100)).await;
    }

    println!(
        "minute  memory MiB  world MiB  commits MiB  snapshots MiB  recordings MiB  characters  ticks/s  server CPU %  shed"
    );
    let (started, replaced, mut random) = (Instant::now(), players / 10, Random::new(&[1]));
    let mut windows =
        [minutes / 3..minutes / 2, minutes - minutes / 6..minutes].map(|it| (it, 0.0));
    let (mut before, mut tick) = (server.sample(None)?, guests.totals.borrow().tick);
    for minute in 0..minutes {
        let mut memory = 0.0;
        for step in minute * replaced..(minute + 1) * replaced {
            sleep_until(started + Duration::from_secs(minute_s) * (step + 1) / replaced).await;
            if let Some(lost) = playing.iter_mut().find(|it| it.is_finished()) {
                return lost.await?.context("a player was lost");
            }
            let leaver = random.range(0..=players as i32 - 1) as usize;
            std::mem::replace(&mut playing[leaver], guests.add(players + step)).abort();
            guests.totals.borrow_mut().gaps.clear();
            memory += server.memory()?[0] / f64::from(replaced);
        }
        for (window, mean) in windows.iter_mut().filter(|it| it.0.contains(&minute)) {
            *mean += memory / window.len() as f64;
        }
        let (now, newest) = (server.sample(None)?, guests.totals.borrow().tick);
        let [world, commits] = store_bytes(data).map(|bytes| bytes / MIB);
        let seconds = (now.at - before.at).as_secs_f64();
        println!(
            "{:>6}  {memory:>10.1}  {world:>9.2}  {commits:>11.2}  {:>13.2}  {:>14.1}  {:>10}  {:>7.1}  {:>12.0}  {}",
            minute + 1,
            size_bytes(&data.join("snapshots")) / MIB,
            size_bytes(&data.join("recordings")) / MIB,
            guests.welcomed.get(),
            newest.since(tick) as f64 / seconds,
            (now.cpu - before.cpu) / seconds / 10.0,
            if has_shed(&server.log()?, before.log_bytes) { "yes" } else { "no" },
        );
        (before, tick) = (now, newest);
    }
    for (window, mean) in &windows {
        println!("Mean memory in minutes {} to {}: {mean:.1} MiB", window.start, window.end);
    }
    println!("The later over the earlier: {:.3}", windows[1].1 / windows[0].1);
    println!(
        "The world's bytes per character: {:.0}",
        store_bytes(data)[0] / f64::from(guests.welcomed.get())
    );
    Ok(())
}
