//! The `bots` command, a load tester: many real clients in one process, each playing a scenario.

mod bot;
mod options;
mod report;
mod shared;
mod walk;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures_util::future::{LocalBoxFuture, try_join_all};
use serde_json::{Map, Value, json};
use tokio::sync::{Semaphore, watch};
use tokio::time::{Instant, sleep, sleep_until, timeout};
use zonecast_client::{Client, Close, Error};
use zonecast_process::{CliOutput, Interrupts};

pub use crate::bot::Bot;
pub use crate::options::Options;
use crate::report::{BotStats, describe};
use crate::shared::{LoadTest, MeasuredTime};
pub use crate::walk::Walker;

/// How many bots log in at once.
const PARALLEL_LOGINS: usize = 128;
const LOGIN_WITHIN: Duration = Duration::from_secs(30);
/// The most digits of the tag that ends a bot's name.
const MAX_TAG_DIGITS: usize = 10;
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

/// Plays a scenario with many bots, which give `client` as their version, and reports on them.
pub async fn run(scenarios: &Scenarios, client: u32, options: Options) -> Result<CliOutput> {
    let scenario = scenarios.0.get(&options.scenario).cloned().ok_or_else(|| {
        let known: Vec<_> = scenarios.0.keys().map(String::as_str).collect();
        anyhow!("there is no scenario {:?}; this game has {}", options.scenario, known.join(", "))
    })?;
    let interrupts = Interrupts::new()?;
    let (logins, window) = (Semaphore::new(PARALLEL_LOGINS), watch::channel(None).0);
    let run = Rc::new(LoadTest {
        options,
        client,

        logins,
        logged_in: Cell::new(0),
        window,
        counters: RefCell::default(),
    });
    let bots = (0..run.options.count).map(|index| {
        let task = actix::spawn(play(run.clone(), scenario.clone(), index));
        async move { task.await?.with_context(|| format!("bot {index} failed")) }
    });
    actix::spawn(log_progress(run.clone()));
    let stats = tokio::select! {
        stats = try_join_all(bots) => stats?,
        error = end_early(&run, interrupts) => return Err(error),
    };
    let window = run.window.borrow().expect("the bots have played");
    let mut report = describe(&run.options, window.end - window.start, &stats);
    run.counters.borrow().report(&mut report);
    let faults = run.counters.borrow().faults().join(" and ");
    ensure!(faults.is_empty(), "{faults}, which has to be 0. The report is {}", json!(report));
    let lines: Vec<_> = report.iter().map(|(name, value)| format!("{name}: {value}")).collect();
    Ok(CliOutput { text: lines.join("\n"), json: Value::Object(report) })
}

/// Brings the end forward to the first interrupt. Returns if there can be no report.
async fn end_early(run: &LoadTest, mut interrupts: Interrupts) -> anyhow::Error {
    interrupts.next().await;
    let (now, window) = (Instant::now(), *run.window.borrow());
    let Some(MeasuredTime { start, end }) = window else {
        return anyhow!("interrupted before all bots had logged in");
    };
    tracing::info!("ending the run; interrupt again to stop without a report");
    run.window.send_replace(Some(MeasuredTime { start: start.min(now), end: end.min(now) }));
    interrupts.next().await;
    anyhow!("interrupted before all bots had finished")
}

async fn log_progress(run: Rc<LoadTest>) {
    let mut logged = Map::new();
    while tracing::enabled!(tracing::Level::DEBUG) {
        sleep(PROGRESS).await;
        let mut figures = Map::new();
        run.counters.borrow().report(&mut figures);
        if figures != logged {
            tracing::debug!("so far: {}", json!(figures));
            logged = figures;
        }
    }
}

async fn time_up(run: &LoadTest) {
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
async fn run_scenario(run: &LoadTest, scenario: Scenario, bot: &mut Bot) -> Result<()> {
    let overtime = bot.overtime.clone();
    let mut scenario = scenario(bot);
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

/// Logs in as a new guest, such as `bot7-42`. Another run on the same world may have taken that
/// name, so each refusal is followed by a longer tag.
async fn log_in(run: &LoadTest, index: u32) -> Result<Client> {
    let mut digits = 2;
    loop {
        let tag = getrandom::u64()? % 10_u64.pow(digits as u32);
        let guest = zonecast_client::Options::guest(format!("bot{index}-{tag:0digits$}"));
        let guest = guest
            .client(run.client)
            .require(run.options.transport)
            .nearest_only(!run.options.crowds);
        match Client::connect(&run.options.url, guest).await {
            Err(error) if error.code() == Some(Close::BAD_NAME) && digits < MAX_TAG_DIGITS => {
                digits += 1;
            }
            connected => return Ok(connected?),
        }
    }
}

async fn play(run: Rc<LoadTest>, scenario: Scenario, index: u32) -> Result<BotStats> {
    let Options { url, transport, count, seconds, warmup, .. } = &run.options;
    let turn = run.logins.acquire().await?;
    let client = timeout(LOGIN_WITHIN, log_in(&run, index)).await.map_err(|_| {
        anyhow!(
            "{url} did not let it in over {transport} within {LOGIN_WITHIN:?}; ZONECAST_LOG=debug shows each attempt"
        )
    })??;
    drop(turn);
    run.logged_in.set(run.logged_in.get() + 1);
    if run.logged_in.get() == *count {
        tracing::info!(count, "all bots have logged in");
        let start = Instant::now() + Duration::from_secs((*warmup).into());
        let end = start + Duration::from_secs((*seconds).into());
        run.window.send_replace(Some(MeasuredTime { start, end }));
    }

    let mut bot = Bot::new(client, index, run.clone());
    run_scenario(&run, scenario, &mut bot).await?;
    let measured_stats = bot.measured_stats();
    bot.close().await;
    Ok(measured_stats)
}
