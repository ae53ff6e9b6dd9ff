//! `bots`: many real clients in one process, each playing a scenario.

mod bot;
mod tally;
mod walk;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};

use clap::Args;
use futures_util::future::{LocalBoxFuture, try_join_all};
use serde_json::{Map, Value, json};
use tokio::sync::{Semaphore, watch};
use tokio::time::{Instant, sleep, sleep_until, timeout};
use zonecast_client::{Client, Error, Stats, Transport};

pub use crate::bot::Bot;
use crate::tally::Tally;
pub use crate::walk::Walker;
use zonecast_process::Interrupts;
use zonecast_process::Summary;

/// How many bots log in at once.
const ARRIVALS: usize = 128;
const LOGIN_WITHIN: Duration = Duration::from_secs(30);
/// How often the scenario's figures are logged, if they have changed.
const PROGRESS: Duration = Duration::from_millis(100);

type Scenario = Rc<dyn for<'a> Fn(&'a mut Bot) -> LocalBoxFuture<'a, Result<(), Error>>>;

/// A game's scenarios, and the engine's own.
pub struct Scenarios(BTreeMap<String, Scenario>);

impl Default for Scenarios {
    fn default() -> Scenarios {
        let mut scenarios = Scenarios(BTreeMap::new());
        scenarios.add("walk", async |bot: &mut Bot| bot.wander(Duration::MAX).await);
        scenarios
    }
}

impl Scenarios {
    /// Adds a scenario, which `--scenario NAME` chooses.
    pub fn add(&mut self, name: &str, play: impl AsyncFn(&mut Bot) -> Result<(), Error> + 'static) {
        let play = Rc::new(play);
        let scenario: Scenario = Rc::new(move |bot| {
            let play = play.clone();
            Box::pin(async move { play(bot).await })
        });
        self.0.insert(name.into(), scenario);
    }
}

/// The flags of `bots`.
#[derive(Args)]
pub struct Options {
    /// The URL that the server printed, or that of its WebSocket
    #[arg(long, value_name = "URL", default_value = "http://127.0.0.1:7777/")]
    url: String,
    /// What they connect over: websocket, webtransport or kcp
    #[arg(long, value_name = "NAME", default_value_t)]
    transport: Transport,
    /// How many bots
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..=50_000))]
    count: u32,
    /// How long to measure, once all have logged in and warmed up
    #[arg(long, value_name = "S", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
    /// How many seconds to play before measuring
    #[arg(long, value_name = "S", default_value_t = 0)]
    warmup: u32,
    /// What they do: `walk`, or one of the game's
    #[arg(long, value_name = "NAME", default_value = "walk")]
    scenario: String,
    /// The seed of their choices
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

/// The time that is measured. It is known once the last bot has logged in.
#[derive(Clone, Copy, Debug)]
struct Window {
    start: Instant,
    end: Instant,
}

/// What the bots of one run share.
struct Run {
    options: Options,
    scenario: Scenario,
    client: u32,
    /// Ends each bot's name, since earlier runs on the same world have taken theirs.
    tag: u64,
    arrivals: Semaphore,
    arrived: Cell<u32>,
    window: watch::Sender<Option<Window>>,
    tally: RefCell<Tally>,
}

/// What one bot's client counted during the window.
struct Experience {
    before: Stats,
    after: Stats,
    span: Duration,
    neighbours: usize,
}

/// Plays a scenario with many bots, which give `client` as their version, and reports on them.
pub async fn run(scenarios: &Scenarios, client: u32, options: Options) -> Result<Summary> {
    let scenario = scenarios.0.get(&options.scenario).cloned().ok_or_else(|| {
        let known: Vec<_> = scenarios.0.keys().map(String::as_str).collect();
        anyhow!("there is no scenario {:?}; this game has {}", options.scenario, known.join(", "))
    })?;
    let interrupts = Interrupts::new()?;
    let (arrivals, window) = (Semaphore::new(ARRIVALS), watch::channel(None).0);
    let run = Rc::new(Run {
        options,
        scenario,
        client,
        tag: getrandom::u64()? % 10_000_000_000,
        arrivals,
        arrived: Cell::new(0),
        window,
        tally: RefCell::default(),
    });
    let bots = (0..run.options.count).map(|index| {
        let task = actix::spawn(play(run.clone(), index));
        async move { task.await?.with_context(|| format!("bot {index} failed")) }
    });
    actix::spawn(log_progress(run.clone()));
    let experiences = tokio::select! {
        experiences = try_join_all(bots) => experiences?,
        error = end_early(&run, interrupts) => return Err(error),
    };
    let window = run.window.borrow().expect("the bots have played");
    let mut report = describe(&run.options, window.end - window.start, &experiences);
    run.tally.borrow().report(&mut report);
    let faults = run.tally.borrow().faults().join(" and ");
    ensure!(faults.is_empty(), "{faults}, which has to be 0. The report is {}", json!(report));
    let lines: Vec<_> = report.iter().map(|(name, value)| format!("{name}: {value}")).collect();
    Ok(Summary { text: lines.join("\n"), json: Value::Object(report) })
}

/// Brings the end forward to the first interrupt. Returns if there can be no report.
async fn end_early(run: &Run, mut interrupts: Interrupts) -> anyhow::Error {
    interrupts.next().await;
    let (now, window) = (Instant::now(), *run.window.borrow());
    let Some(Window { start, end }) = window else {
        return anyhow!("interrupted before all bots had logged in");
    };
    tracing::info!("ending the run; interrupt again to stop without a report");
    run.window.send_replace(Some(Window { start: start.min(now), end: end.min(now) }));
    interrupts.next().await;
    anyhow!("interrupted before all bots had finished")
}

async fn log_progress(run: Rc<Run>) {
    let mut logged = Map::new();
    while tracing::enabled!(tracing::Level::DEBUG) {
        sleep(PROGRESS).await;
        let mut figures = Map::new();
        run.tally.borrow().report(&mut figures);
        if figures != logged {
            tracing::debug!("so far: {}", json!(figures));
            logged = figures;
        }
    }
}

async fn time_up(run: &Run) {
    let mut window = run.window.subscribe();
    loop {
        let end = window.borrow_and_update().map(|window| window.end);
        tokio::select! {
            () = sleep_until(end.unwrap_or_else(Instant::now)), if end.is_some() => return,
            _ = window.changed() => {}
        }
    }
}

/// Runs a bot's scenario until the time is up, or until it returns within its overtime.
async fn perform(run: &Run, bot: &mut Bot) -> Result<()> {
    let overtime = bot.overtime.clone();
    let mut scenario = (run.scenario)(bot);
    tokio::select! {
        biased;
        ended = &mut scenario => ended?,
        () = time_up(run) => {
            let Some(limit) = overtime.get() else { return Ok(()) };
            let Ok(ended) = timeout(limit, &mut scenario).await else {
                bail!("it had not finished {limit:?} after the time was up");
            };
            ended?;
        }
    }
    drop(scenario);
    tokio::select! {
        failed = bot.rest(Duration::MAX) => Ok(failed?),
        () = time_up(run) => Ok(()),
    }
}

async fn play(run: Rc<Run>, index: u32) -> Result<Experience> {
    let Options { url, transport, count, seconds, warmup, .. } = &run.options;
    let turn = run.arrivals.acquire().await?;
    let guest = zonecast_client::Options::guest(format!("bot{index}-{}", run.tag));
    let login = Client::connect(url, guest.client(run.client).require(*transport));
    let client = timeout(LOGIN_WITHIN, login).await.map_err(|_| {
        anyhow!(
            "{url} did not let it in over {transport} within {LOGIN_WITHIN:?}; ZONECAST_LOG=debug shows each attempt"
        )
    })??;
    drop(turn);
    run.arrived.set(run.arrived.get() + 1);
    if run.arrived.get() == *count {
        tracing::info!(count, "all bots have logged in");
        let start = Instant::now() + Duration::from_secs((*warmup).into());
        run.window.send_replace(Some(Window {
            start,
            end: start + Duration::from_secs((*seconds).into()),
        }));
    }

    let mut bot = Bot::new(client, index, run.clone());
    perform(&run, &mut bot).await?;
    let experience = bot.experience();
    bot.close().await;
    Ok(experience)
}

fn describe(options: &Options, measured: Duration, bots: &[Experience]) -> Map<String, Value> {
    let total = |count: fn(&Stats) -> u64| {
        bots.iter().map(|bot| count(&bot.after) - count(&bot.before)).sum::<u64>()
    };
    let mean = |value: &dyn Fn(&Experience) -> f64| {
        rounded(bots.iter().map(value).sum::<f64>() / bots.len() as f64)
    };
    let rate = |bot: &Experience, count: fn(&Stats) -> u64| {
        (count(&bot.after) - count(&bot.before)) as f64 / bot.span.as_secs_f64().max(0.001)
    };
    let most_bytes =
        bots.iter().map(|bot| rate(bot, |stats| stats.bytes_received)).fold(0.0, f64::max);
    let report = [
        ("scenario", json!(options.scenario)),
        ("transport", json!(options.transport.name())),
        ("bots", json!(bots.len())),
        ("seconds", json!(measured.as_secs_f64().round() as u64)),
        ("bytes_per_second", mean(&|bot| rate(bot, |stats| stats.bytes_received))),
        ("most_bytes_per_second", rounded(most_bytes)),
        ("frames_per_second", mean(&|bot| rate(bot, |stats| stats.frames))),
        ("neighbours", mean(&|bot| bot.neighbours as f64)),
        ("round_trip_ms", mean(&|bot| bot.after.rtt.as_secs_f64() * 1000.0)),
        ("inputs", json!(total(|stats| stats.inputs_sent))),
        ("corrections", json!(total(|stats| stats.corrections))),
        ("restarts", json!(total(|stats| stats.welcomes))),
    ];
    report.into_iter().map(|(name, value)| (name.into(), value)).collect()
}

fn rounded(value: f64) -> Value {
    json!((value * 10.0).round() / 10.0)
}
