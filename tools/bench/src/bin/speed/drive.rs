//! One run of one scenario. Its figures have the names that the baselines' have.

use std::cell::RefCell;
use std::f64::consts::PI;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Error, Result};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use zonecast::Random;
use zonecast::client::{self, Client};

use crate::accuracy::{self, ScreenSample};
use crate::figures::{Figures, SHED, percentile};
use crate::light_client::{LightClient, Totals};
use crate::server::{Sample, Server, traced, without_traces};

const PARALLEL_JOINS: usize = 128;
const JOIN_LIMIT: Duration = Duration::from_secs(120);
/// How many of the players are real clients.
const SAMPLING_CLIENTS: u64 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Scenario {
    /// Each player has 50 others in view
    Field,
    /// Everyone sees everyone, in a square of 60 m
    Crowd,
    /// A field in which each player fires once a second, with 2 NPCs for each
    Battle,
    /// That many NPCs, and no players
    Npcs,
}

#[derive(clap::Args)]
pub struct Options {
    scenario: Scenario,
    count: u64,
    #[arg(long, default_value_t = 20)]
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
}

/// The side of the smallest square in which `players` have at most 50 others in view, on average.
fn field_side(players: u64) -> i32 {
    let fits = |side: &i32| {
        let t = 50.0 / f64::from(*side);
        (players - 1) as f64 * (PI * t.powi(2) - 8.0 * t.powi(3) / 3.0 + t.powi(4) / 2.0) <= 50.0
    };
    (50..).find(fits).expect("a square is large enough")
}

#[derive(Default)]
struct Measurements {
    totals: RefCell<Totals>,
    samples: RefCell<Vec<ScreenSample>>,
}

pub fn run(options: &Options) -> Result<()> {
    let (count, mut settings) = (options.count, options.set.clone());
    let (side, players, hares) = match options.scenario {
        Scenario::Field => (field_side(count), count, 0),
        Scenario::Crowd => (60, count, 0),
        Scenario::Battle => (field_side(count), count, 2 * count),
        // 25 to each 1,000 square metres.
        Scenario::Npcs => ((count * 40).isqrt() as i32, 0, count),
    };
    if options.scenario == Scenario::Crowd {
        // As in the baseline, everyone is in view.
        settings.insert(0, "view.radius_m=85".into());
    }
    let (mut server, measurements) =
        (Server::start(&options.cores, side, hares, &settings)?, Rc::default());
    let system = actix::System::new();
    let measured = system.block_on(measure(options, players, &server, &measurements));
    let mut figures =
        measured.with_context(|| without_traces(&server.log().unwrap_or_default()))?;
    let data = server.stop()?;
    if players > 0 {
        figures.extend(accuracy::judge(&measurements.samples.borrow(), &data)?);
    }
    eprint!("{}", without_traces(&server.log()?));
    let round = |number: f64| json!((number * 100.0).round() / 100.0);
    figures.values_mut().for_each(|value| *value = value.as_f64().map_or(Value::Null, round));
    println!("{}", Value::Object(figures));
    Ok(())
}

async fn measure(
    options: &Options,
    players: u64,
    server: &Server,
    measurements: &Rc<Measurements>,
) -> Result<Figures> {
    let (fail, mut failures) = mpsc::unbounded_channel();
    let join = async |index: u64| {
        let (random, name) = (Random::new(&[options.seed, index]), format!("bot{index}"));
        let (measurements, fail) = (measurements.clone(), fail.clone());
        if index < SAMPLING_CLIENTS {
            let client = Client::connect(&server.url, client::Options::guest(name)).await?;
            actix::spawn(async move {
                fail.send(accuracy::survey(client, random, &measurements.samples).await)
            });
        } else {
            let (light_client, fires) =
                (LightClient::join(&server.url, name).await?, options.scenario == Scenario::Battle);
            actix::spawn(async move {
                fail.send(light_client.play(fires, random, &measurements.totals).await)
            });
        }
        Ok::<_, Error>(())
    };
    let play = async {
        let joins = stream::iter(0..players).map(&join).buffer_unordered(PARALLEL_JOINS);
        timeout(JOIN_LIMIT, joins.try_collect::<()>()).await.context("not all got in")??;
        // A large world takes a while over its first ticks.
        while traced(&server.log()?, "took_us").len() < 25 {
            sleep(Duration::from_millis(250)).await;
        }
        sleep(Duration::from_secs(options.warmup)).await;
        measurements.totals.take();
        measurements.samples.take();
        let start = server.sample()?;
        sleep(Duration::from_secs(options.seconds)).await;
        describe(server, &start, players, measurements.totals.take())
    };
    tokio::select! {
        figures = play => figures,
        Some(Err(error)) = failures.recv() => Err(error.context("a player was lost")),
    }
}

fn describe(server: &Server, start: &Sample, players: u64, totals: Totals) -> Result<Figures> {
    let (end, [memory, peak_memory], log) = (server.sample()?, server.memory()?, server.log()?);
    let mut steps = log[..end.log_bytes].lines().filter(|line| line.contains("a gateway worker"));
    let is_shedding = steps.next_back().is_some_and(|step| !step.contains("nothing is held back"));
    let gaps = log.matches("the flight recorder has fallen behind").count();
    let (log, seconds) = (&log[start.log_bytes..end.log_bytes], (end.at - start.at).as_secs_f64());
    let (ticks_us, cpu) = (traced(log, "took_us"), (end.cpu - start.cpu) / seconds);
    let ticks = ticks_us.len() as f64 / seconds;
    let mut figures = vec![
        ("server_cpu_ms_per_s", cpu),
        ("server_sys_ms_per_s", (end.system - start.system) / seconds),
        ("server_idle_ms_per_s", (end.idle - start.idle) / seconds),
        ("driver_cpu_ms_per_s", (end.driver - start.driver) / seconds),
        ("rss_mib", memory),
        ("peak_rss_mib", peak_memory),
        ("world_ticks_per_s", ticks),
        ("p50_tick_ms", percentile(ticks_us.clone(), 50) / 1000.0),
        ("p99_tick_ms", percentile(ticks_us, 99) / 1000.0),
        ("longest_commit_ticks", percentile(traced(log, "commit_ticks"), 100)),
        ("recording_gaps", gaps as f64),
        (SHED, f64::from(is_shedding || log.contains("a gateway worker"))),
    ];
    if players > SAMPLING_CLIENTS {
        let each = |total: u64| total as f64 / (players - SAMPLING_CLIENTS) as f64 / seconds;
        let sum = |field| traced(log, field).iter().sum::<f64>();
        let (frames, players) = (each(totals.frames), players as f64);
        let on_time = (sum("frames") - sum("late")) / (sum("frames") + sum("unreached"));
        figures.extend([
            ("frames_per_s", frames),
            ("cpu_us_per_player_tick", cpu * 1000.0 / players / ticks),
            ("cpu_us_per_frame", cpu * 1000.0 / players / frames),
            ("rss_kib_per_player", memory * 1024.0 / players),
            ("payload_bytes_per_s_per_client", each(totals.bytes)),
            ("shots_per_s_per_client", each(totals.shots)),
            ("p99_gap_ms", percentile(totals.gaps.into_iter().map(f64::from).collect(), 99)),
            ("frames_on_their_tick_percent", 100.0 * on_time),
        ]);
    }
    Ok(figures.into_iter().map(|(name, value)| (name.into(), json!(value))).collect())
}
