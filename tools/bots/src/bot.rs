//! [`Bot`], the API that a scenario is written against.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::rc::Rc;
use std::time::Duration;

use tokio::time::Instant;
use zonecast_client::{Client, Error, Stats};
use zonecast_maths::Random;

use super::report::BotStats;
use super::shared::LoadTest;
use super::walk::Walker;

/// The longest that a bot goes without noticing that the measured time has begun.
const POLL_EVERY: Duration = Duration::from_millis(250);

/// A logged-in [`Client`], to which it dereferences, with a part in a run of `bots`.
///
/// ```
/// # use std::time::Duration;
/// # use zonecast::{Bot, Game};
/// let game = Game::new("meadow").bot("stroll", async |bot: &mut Bot| {
///     while !bot.time_left().is_zero() {
///         let seconds = bot.random().range(1..=3);
///         bot.wander(Duration::from_secs(seconds as u64)).await?;
///         bot.count("strolls", 1);
///         bot.share("in_company", bot.entities().next().is_some());
///     }
///     Ok(())
/// });
/// ```
pub struct Bot {
    client: Client,
    index: u32,
    random: Random,
    walker: Walker,
    run: Rc<LoadTest>,
    /// The client's counts when they began to matter.
    baseline: (Instant, Stats),
    /// Shared with the task that ends the scenario.
    pub(crate) overtime: Rc<Cell<Option<Duration>>>,
}

impl Bot {
    pub(crate) fn new(client: Client, index: u32, run: Rc<LoadTest>) -> Bot {
        let random = Random::new(&[run.options.seed, index.into()]);
        let baseline = (Instant::now(), client.stats());
        let walker = Walker::default();
        Bot { client, index, random, walker, run, baseline, overtime: Rc::default() }
    }

    /// Which bot this is, from 0.
    ///
    /// ```
    /// # async fn play(bot: &mut zonecast::Bot) -> Result<(), zonecast::client::Error> {
    /// # #[zonecast::data] enum Command { Enlist { team: u32 } }
    /// let team = bot.index() % 2;
    /// bot.request(&Command::Enlist { team }).await?;
    /// # Ok(()) }
    /// ```
    pub fn index(&self) -> u32 {
        self.index
    }

    /// This bot's own seeded random numbers.
    ///
    /// ```
    /// # async fn play(bot: &mut zonecast::Bot) -> Result<(), zonecast::client::Error> {
    /// if bot.random().chance(20) {
    ///     bot.jump();
    /// }
    /// # Ok(()) }
    /// ```
    pub fn random(&mut self) -> &mut Random {
        &mut self.random
    }

    /// Walks for `duration`, taking a random heading every 0 to 2 s and bouncing off the map's
    /// edges. Events that were not polled before are dropped.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # async fn play(bot: &mut zonecast::Bot) -> Result<(), zonecast::client::Error> {
    /// bot.wander(Duration::from_secs(5)).await?;
    /// # Ok(()) }
    /// ```
    pub async fn wander(&mut self, duration: Duration) -> Result<(), Error> {
        self.play(duration, true).await
    }

    /// Like [`Bot::wander`], but it leaves the steering as it is.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # async fn play(bot: &mut zonecast::Bot) -> Result<(), zonecast::client::Error> {
    /// bot.rest(Duration::from_millis(16)).await?;
    /// # Ok(()) }
    /// ```
    pub async fn rest(&mut self, duration: Duration) -> Result<(), Error> {
        self.play(duration, false).await
    }

    async fn play(&mut self, duration: Duration, walks: bool) -> Result<(), Error> {
        let started = Instant::now();
        while self.client.poll_event().is_some() {}
        while let Some(left) =
            duration.checked_sub(started.elapsed()).filter(|left| !left.is_zero())
        {
            if !self.is_measured() {
                self.baseline = (Instant::now(), self.client.stats());
            }
            let step = if walks {
                self.walker.steer(&mut self.client, &mut self.random)
            } else {
                POLL_EVERY
            };
            self.client.pump(step.min(left).min(POLL_EVERY)).await?;
            // Only a scenario that stops wandering can read them.
            while duration == Duration::MAX && self.client.poll_event().is_some() {}
        }
        Ok(())
    }

    /// Whether all bots have logged in and warmed up.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # async fn play(bot: &mut zonecast::Bot) -> Result<(), zonecast::client::Error> {
    /// # #[zonecast::data] enum Command { SummonBoss }
    /// while !bot.is_measured() {
    ///     bot.wander(Duration::from_secs(1)).await?;
    /// }
    /// bot.request(&Command::SummonBoss).await?;
    /// # Ok(()) }
    /// ```
    pub fn is_measured(&self) -> bool {
        self.run.window.borrow().is_some_and(|window| Instant::now() >= window.start)
    }

    /// How long until the run's time is up: `Duration::MAX` until all bots have logged in, and zero
    /// from Ctrl-C on.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # async fn play(bot: &mut zonecast::Bot) -> Result<(), zonecast::client::Error> {
    /// # #[zonecast::data] enum Command { SellAll }
    /// while bot.time_left() > Duration::from_secs(5) {
    ///     bot.wander(Duration::from_secs(1)).await?;
    /// }
    /// bot.request(&Command::SellAll).await?;
    /// # Ok(()) }
    /// ```
    pub fn time_left(&self) -> Duration {
        self.run.window.borrow().map_or(Duration::MAX, |window| window.end - Instant::now())
    }

    /// Lets this bot's scenario run for up to `limit` after the time is up, so that it can finish
    /// what it began. If it has not returned by then, the run fails.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # async fn play(bot: &mut zonecast::Bot) -> Result<(), zonecast::client::Error> {
    /// # #[zonecast::data] enum Command { Withdraw(u32), Deposit(u32) }
    /// bot.allow_overtime(Duration::from_secs(10));
    /// while !bot.time_left().is_zero() {
    ///     bot.request(&Command::Withdraw(5)).await?;
    ///     bot.request(&Command::Deposit(5)).await?;
    /// }
    /// # Ok(()) }
    /// ```
    pub fn allow_overtime(&mut self, limit: Duration) {
        self.overtime.set(Some(limit));
    }

    /// Adds to a total in the report, unless the run is still warming up.
    ///
    /// ```
    /// # async fn play(bot: &mut zonecast::Bot) -> Result<(), zonecast::client::Error> {
    /// # #[zonecast::data] enum Command { Dig }
    /// let gold: u64 = bot.request(&Command::Dig).await?.decode()?;
    /// bot.count("gold_dug", gold);
    /// # Ok(()) }
    /// ```
    pub fn count(&self, name: &'static str, amount: u64) {
        self.run.counters.borrow_mut().count(name, if self.is_measured() { amount } else { 0 });
    }

    /// Adds to a total that has to stay 0. If it does not, the run fails at its end and names it.
    ///
    /// ```
    /// # fn audit(bot: &mut zonecast::Bot, promised: u64, owned: u64) {
    /// bot.count_fault("gold_lost", promised.saturating_sub(owned));
    /// # }
    /// ```
    pub fn count_fault(&self, name: &'static str, amount: u64) {
        self.run.counters.borrow_mut().count_fault(name, amount);
    }

    /// Adds one case to a share in the report, from 0 to 1, unless the run is still warming up.
    ///
    /// ```
    /// # async fn play(bot: &mut zonecast::Bot) -> Result<(), zonecast::client::Error> {
    /// # #[zonecast::data] enum Command { Fire }
    /// let has_hit: bool = bot.request(&Command::Fire).await?.decode()?;
    /// bot.share("shots_that_hit", has_hit);
    /// # Ok(()) }
    /// ```
    pub fn share(&self, name: &'static str, holds: bool) {
        if self.is_measured() {
            self.run.counters.borrow_mut().share(name, holds);
        }
    }

    pub(crate) fn measured_stats(&self) -> BotStats {
        let (since, before) = self.baseline;
        BotStats {
            before,
            after: self.stats(),
            span: since.elapsed(),
            neighbours: self.entities().count(),
        }
    }
}

impl Deref for Bot {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl DerefMut for Bot {
    fn deref_mut(&mut self) -> &mut Client {
        &mut self.client
    }
}
