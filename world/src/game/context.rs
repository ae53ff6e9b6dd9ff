//! `Context`: what a handler can read and do. Nothing takes effect unless the handler ends with `Ok`. Time is
//! here, and the rest of its methods are in the files beside this one, by subject.

use std::marker::PhantomData;
use std::time::Duration;

use serde::Serialize;
use zonecast_maths::Random;
use zonecast_protocol::{EntityId, Tick};

use crate::handler::HandlerRun;

/// A handler's access to the world. `M` is the game's mail. Lengths are in millimetres.
///
/// Queries see the world as it was at the end of the last tick, and cross zone borders. Going past
/// a limit, such as 16 KiB for a piece of mail or 1,024 timers, ends the handler there with a refusal.
///
/// ```
/// # use zonecast::*;
/// # use std::time::Duration;
/// # fn handler(ctx: &mut Context<()>, ready_at: &mut Tick) -> Outcome {
/// if ctx.now() < *ready_at {
///     return refuse("not ready yet");
/// }
/// *ready_at = ctx.tick_after(Duration::from_secs(2));
/// let damage = ctx.random().range(5..=15);
/// ctx.reply((ctx.id(), damage));
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct Context<'a, M> {
    pub(crate) run: &'a mut HandlerRun,
    mail: PhantomData<fn(M)>,
}

impl<'a, M: Serialize> Context<'a, M> {
    pub(crate) fn new(run: &'a mut HandlerRun) -> Self {
        Context { run, mail: PhantomData }
    }

    /// This entity's id.
    pub fn id(&self) -> EntityId {
        self.run.id
    }

    /// The tick being run.
    pub fn now(&self) -> Tick {
        self.run.view.tick
    }

    /// The first tick that is at least `delay` from now.
    ///
    /// ```
    /// # use zonecast::*;
    /// # use std::time::Duration;
    /// # fn handler(ctx: &mut Context<()>, stunned_until: &mut Tick) -> Outcome {
    /// *stunned_until = ctx.tick_after(Duration::from_millis(1_500));
    /// # Ok(()) }
    /// ```
    pub fn tick_after(&self, delay: Duration) -> Tick {
        self.now() + self.run.view.rules.rate.ticks(delay)
    }

    /// The time of day in seconds since 1970, UTC, for things like daily resets. Unlike ticks it
    /// runs on while the world is down, and it can jump. It is recorded, so replays get the same.
    ///
    /// ```
    /// # use zonecast::Context;
    /// # fn on_join(gold: &mut u32, last_day: &mut u64, ctx: &mut Context<()>) {
    /// let today = ctx.unix_time() / 86_400;
    /// if today > std::mem::replace(last_day, today) {
    ///     *gold += 10;
    /// }
    /// # }
    /// ```
    pub fn unix_time(&self) -> u64 {
        self.run.view.unix_time
    }

    /// Seeded random numbers.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>, bag: &mut Vec<String>) -> Outcome {
    /// if ctx.random().chance(5) {
    ///     bag.push("pearl".into());
    /// }
    /// # Ok(()) }
    /// ```
    pub fn random(&mut self) -> &mut Random {
        &mut self.run.random
    }
}
