//! One run of one scenario. Its figures have the names that the baselines' have.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use zonecast::client::{self, Client};
use zonecast::{Random, Tick};

use crate::decoding_client::{self, Observations};
use crate::figures::{
    BYTES, CPU, DRIVER_CPU, Figures, MEMORY, PER_TICK, SHED, TICKS, named, percent, percentile,
};
use crate::light_client::{LightClient, Totals};
use crate::scenario::{Players, Scenario};
use crate::sdk::SdkClients;
use crate::server::{Sample, Server, has_shed, traced, without_traces};
use crate::truth::Truth;
use crate::{accuracy, scenery, turns};

const PARALLEL_JOINS: usize = 128;
const JOIN_LIMIT: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Options {
    scenario: Scenario,
    count: u64,
    #[arg(long, default_value_t = 10)]
    seconds: u64,
    /// Seconds between the last login and the measuring
    #[arg(long, default_value_t = 5)]
    warmup: u64,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The server's cores, such as `0,1`
    #[arg(long, env = "SERVER_CORE", default_value = "0")]
    cores: String,
    /// Change one of the server's settings
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Run this game in TypeScript, such as `tests/games/meadow`, in place of the demo
    #[arg(long, value_name = "DIR")]
    game: Option<std::path::PathBuf>,
}

struct Run {
    options: Options,
    players: Players,
    server: Server,
    sdk: Option<SdkClients>,
    totals: Rc<RefCell<Totals>>,
    observations: Rc<RefCell<Observations>>,
}

pub fn run(options: Options) -> Result<()> {
    let (scenario, count) = (options.scenario, options.count);
    let (mut setup, players) = (scenario.setup(count), scenario.players(count));
    setup.settings.extend_from_slice(&options.set);
    let server = Server::start(&options.cores, &setup, options.game.as_deref())?;
    let start_sdk = || SdkClients::walk(&server.url, players.sdk, options.seed, players.fires);
    let sdk = (players.sdk > 0).then(start_sdk).transpose()?;
    let (totals, observations) = Default::default();
    let run = Run { options, players, server, sdk, totals, observations };
    let system = actix::System::new();
    let measured = system.block_on(run.play());
    let log = without_traces(&run.server.log()?);
    let (mut figures, ticks) = measured.with_context(|| log.clone())?;
    eprint!("{log}");
    figures.extend(run.judge(&ticks)?);
    figures.values_mut().for_each(|value| *value = (*value * 100.0).round() / 100.0);
    println!("{}", serde_json::to_string(&figures)?);
    Ok(())
}

impl Run {
    /// Returns the server's figures, and the ticks that they cover.
    async fn play(&self) -> Result<(Figures, Range<Tick>)> {
        let (fail, mut failures) = mpsc::unbounded_channel();
        let play = async {
            let indices = stream::iter(0..self.players.all - self.players.sdk);
            let joins = indices.map(|index| self.join(index, fail.clone()));
            let joins = joins.buffer_unordered(PARALLEL_JOINS).try_collect::<()>();
            timeout(JOIN_LIMIT, joins).await.context("not all got in")??;
            self.measure().await
        };
        tokio::select! {
            measured = play => measured,
            Some(Err(error)) = failures.recv() => Err(error.context("a player was lost")),
        }
    }

    /// Logs one player in, who then plays until it reports to `fail`.
    async fn join(&self, index: u64, fail: mpsc::UnboundedSender<Result<()>>) -> Result<()> {
        let (random, name) = (Random::new(&[self.options.seed, index]), format!("bot{index}"));
        let Players { decoding, looking, reading_motion, fires, .. } = self.players;
        if index < decoding {
            let client = Client::connect(&self.server.url, client::Options::guest(name)).await?;
            let seen = self.observations.clone();
            actix::spawn(async move {
                fail.send(
                    decoding_client::play(client, index < looking, fires, random, &seen).await,
                )
            });
        } else {
            let mut client = LightClient::join(&self.server.url, name).await?;
            if index - decoding < reading_motion {
                client.read_motion();
            }
            let totals = self.totals.clone();
            actix::spawn(async move { fail.send(client.play(fires, random, &totals).await) });
        }
        Ok(())
    }

    async fn measure(&self) -> Result<(Figures, Range<Tick>)> {
        // A large world takes a while over its first ticks.
        while traced(&self.server.log()?, "took_us").len() < 25 {
            sleep(Duration::from_millis(250)).await;
        }
        sleep(Duration::from_secs(self.options.warmup)).await;
        if self.options.scenario == Scenario::Scenery {
            return Ok((scenery::measure(&self.server.url).await?, Range::default()));
        }
        self.totals.take();
        self.observations.take();
        let sample = || self.server.sample(self.sdk.as_ref().map(SdkClients::process_id));
        let start = sample()?;
        sleep(Duration::from_secs(self.options.seconds)).await;
        self.describe(&start, &sample()?)
    }

    fn describe(&self, start: &Sample, end: &Sample) -> Result<(Figures, Range<Tick>)> {
        let ([memory, peak_memory], log) = (self.server.memory()?, self.server.log()?);
        let has_shed = has_shed(&log[..end.log_bytes], start.log_bytes);
        let gaps = log.matches("the flight recorder has fallen behind").count();
        let (log, seconds) =
            (&log[start.log_bytes..end.log_bytes], (end.at - start.at).as_secs_f64());
        let (ticks_us, cpu) = (traced(log, "took_us"), (end.cpu - start.cpu) / seconds);
        let ticks = ticks_us.len() as f64 / seconds;
        let mut figures = named([
            (CPU, cpu),
            ("server_sys_ms_per_s", (end.system - start.system) / seconds),
            ("server_idle_ms_per_s", (end.idle - start.idle) / seconds),
            (DRIVER_CPU, (end.driver - start.driver) / seconds),
            (MEMORY, memory),
            ("peak_rss_mib", peak_memory),
            (TICKS, ticks),
            ("p50_tick_ms", percentile(ticks_us.clone(), 50) / 1000.0),
            ("p99_tick_ms", percentile(ticks_us, 99) / 1000.0),
            ("longest_commit_ticks", percentile(traced(log, "commit_ticks"), 100)),
            ("recording_gaps", gaps as f64),
            (SHED, f64::from(has_shed)),
        ]);
        if self.players.light() > 0 {
            let totals = self.totals.borrow();
            let each = |total: u64| total as f64 / self.players.light() as f64 / seconds;
            let sum = |field| traced(log, field).iter().sum::<f64>();
            let (frames, players) = (each(totals.frames), self.players.all as f64);
            let on_time = (sum("frames") - sum("late")) / (sum("frames") + sum("unreached"));
            figures.extend(named([
                ("frames_per_s", frames),
                (PER_TICK, cpu * 1000.0 / players / ticks),
                ("cpu_us_per_frame", cpu * 1000.0 / players / frames),
                ("rss_kib_per_player", memory * 1024.0 / players),
                (BYTES, each(totals.bytes)),
                ("framed_bytes_per_s_per_client", each(totals.bytes + totals.framing_bytes)),
                ("shots_per_s_per_client", each(totals.shots)),
                ("p99_gap_ms", percentile(totals.gaps.iter().map(|&it| it.into()).collect(), 99)),
                ("frames_on_their_tick_percent", 100.0 * on_time),
            ]));
        }
        let numbers =
            log.lines().filter(|it| it.contains("took_us")).flat_map(|it| traced(it, "tick"));
        let numbers: Vec<_> = numbers.map(|it| Tick(it as u64)).collect();
        let (&first, &last) = numbers.first().zip(numbers.last()).context("no tick ended")?;
        // A tick at either end may have had its frames outside the measuring.
        Ok((figures, first + 1..last))
    }

    /// Stops the server, and compares what clients got during `ticks` with what it recorded.
    fn judge(mut self, ticks: &Range<Tick>) -> Result<Figures> {
        let sdk_screens = self.sdk.take().map(SdkClients::screens).transpose()?;
        let data = self.server.stop()?;
        let Some(sdk_screens) = sdk_screens else { return Ok(Figures::new()) };
        let (truth, seen) = (Truth::read(&data)?, self.observations.take());
        let mut figures = accuracy::judge(&seen.screens, &truth, ticks)?;
        let of_sdk = accuracy::judge(&sdk_screens, &truth, ticks)?;
        figures.extend(of_sdk.into_iter().map(|(name, value)| (format!("sdk_{name}"), value)));
        if self.players.reading_motion > 0 {
            figures.extend(turns::judge(&self.totals.borrow().arrivals, &truth, ticks));
        }
        if self.players.fires {
            figures.extend(named([
                ("hits_on_screen", seen.agreements.len() as f64),
                ("hit_agreement_percent", percent(seen.agreements.into_iter())),
            ]));
        }
        Ok(figures)
    }
}
