//! How long a world with many offline characters takes from being spawned to having welcomed both one of those
//! and a new guest.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::rc::Rc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use tempfile::TempDir;
use tokio::time::timeout;
use zonecast::Random;
use zonecast::client::{self, Client};
use zonecast_bench::population::{PopulationKind, token_of};

use crate::figures::percentile;
use crate::light_client::LightClient;
use crate::server::{Server, populate, scratch_dir};

const LOGIN_LIMIT: Duration = Duration::from_secs(300);
/// So many walk for so long before a kill.
const WALKERS: u64 = 200;
const PLAY: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
pub struct Options {
    #[arg(default_value_t = 1_000_000, value_parser = clap::value_parser!(u64).range(100..=100_000_000))]
    characters: u64,
    /// How many times to measure each kind of start
    #[arg(long, default_value_t = 3)]
    runs: u32,
    /// The server's cores
    #[arg(long, env = "SERVER_CORE", default_value = "0,1")]
    cores: String,
    /// Keep the world in this empty PostgreSQL database, where it stays
    #[arg(long, value_name = "URL")]
    store: Option<String>,
}

struct Starts<'a> {
    options: &'a Options,
    dir: Rc<TempDir>,
    side: i32,
    random: Random,
    /// Milliseconds and MiB, by the kind of start.
    figures: BTreeMap<&'static str, [Vec<f64>; 2]>,
}

fn new_name() -> String {
    static GUESTS: AtomicU32 = AtomicU32::new(0);
    format!("guest{}", GUESTS.fetch_add(1, Ordering::Relaxed))
}

fn shell(script: &str, dir: &Path) -> Result<()> {
    let status = Command::new("sh").args(["-ec", script]).current_dir(dir).status()?;
    ensure!(status.success(), "`{script}` failed");
    Ok(())
}

pub fn run(options: &Options) -> Result<()> {
    let (dir, side) = (scratch_dir()?, (options.characters * 40).isqrt() as i32);
    let restored = dir.path().join("restored");
    let (flag, place) = match &options.store {
        Some(url) => ("--store", url.as_ref()),
        None => ("--data", restored.as_os_str()),
    };
    populate(PopulationKind::Offline, options.characters, side, flag, place)?;
    let mut starts =
        Starts { options, dir, side, random: Random::new(&[1]), figures: BTreeMap::new() };
    actix::System::new().block_on(async {
        for run in 0..options.runs {
            starts.measure_each_kind(run).await?;
        }
        anyhow::Ok(())
    })?;
    println!("{} offline characters: the median, least and most", options.characters);
    for (kind, figures) in starts.figures {
        let [ms, memory] = figures.map(|values| {
            let [least, median, most] = [0, 50, 100].map(|at| percentile(values.clone(), at));
            format!("{median:.0} ({least:.0} to {most:.0})")
        });
        println!("  {kind:<32} {ms} ms, {memory} MiB");
    }
    Ok(())
}

impl Starts<'_> {
    async fn measure_each_kind(&mut self, run: u32) -> Result<()> {
        let is_local = self.options.store.is_none();
        if is_local {
            shell("rm -rf data; cp -a restored data; find data -exec sync {} +", self.dir.path())?;
        }
        if is_local || run == 0 {
            self.measure("the first start").await?.stop()?;
        }
        kill_during_play(self.measure("after a clean stop").await?).await?;
        self.measure("after kill -9").await?.stop()?;
        if is_local {
            self.drop_cached_pages()?;
            kill_during_play(self.measure("after a clean stop, cold cache").await?).await?;
            self.drop_cached_pages()?;
            self.measure("after kill -9, cold cache").await?.stop()?;
        }
        Ok(())
    }

    /// Those of the data directory's files, and of no others.
    fn drop_cached_pages(&self) -> Result<()> {
        let script = r"find data -type f -exec sync {} \; -exec dd if={} iflag=nocache count=0 status=none \;";
        shell(script, self.dir.path())
    }

    async fn measure(&mut self, kind: &'static str) -> Result<Server> {
        let Options { characters, cores, store, .. } = self.options;
        let (id, began) = (self.random.range(1..=*characters as i32) as u64, Instant::now());
        let server = Server::start_in(self.dir.clone(), cores, self.side, |serve| {
            serve.envs(store.iter().map(|url| ("ZONECAST_STORE", url)));
        })?;
        let logins = [client::Options::token(token_of(id)), client::Options::guest(new_name())];
        let logins = try_join_all(logins.map(|login| Client::connect(&server.url, login)));
        let clients = timeout(LOGIN_LIMIT, logins).await.context("nobody got in")??;
        let (ms, [memory, _]) = (began.elapsed().as_secs_f64() * 1000.0, server.memory()?);
        ensure!(clients[0].me().is_some_and(|me| me.id().0 == id), "character {id} did not return");
        eprintln!("{kind}: {ms:.0} ms, {memory:.0} MiB");
        let figures = self.figures.entry(kind).or_default();
        figures[0].push(ms);
        figures[1].push(memory);
        Ok(server)
    }
}

async fn kill_during_play(server: Server) -> Result<()> {
    let joins = (0..WALKERS).map(|_| LightClient::join(&server.url, new_name()));
    let walkers = timeout(LOGIN_LIMIT, try_join_all(joins)).await.context("not all got in")??;
    let totals = RefCell::default();
    let walks = walkers
        .into_iter()
        .zip(0..)
        .map(|(it, seed)| it.play(false, Random::new(&[seed]), &totals));
    // Kept until after the kill, so that the players are still there.
    let mut walks = Box::pin(try_join_all(walks));
    timeout(PLAY, &mut walks).await.ok().transpose()?;
    drop(server);
    Ok(())
}
