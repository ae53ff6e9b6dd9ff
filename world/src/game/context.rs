//! `Context`: what a handler can read and do. Nothing takes effect unless the handler ends with `Ok`. Time and
//! mail are here, and the rest of its methods are in the files beside this one, by subject.

use std::marker::PhantomData;
use std::time::Duration;

use serde::Serialize;
use zonecast_maths::Random;
use zonecast_protocol::saved::{MailStage, ServiceRequest, Topic};
use zonecast_protocol::{EntityId, Raw, Tick};

use crate::handler::{HandlerRun, OUTSIDE};
use crate::limits::{MAX_REPLY_BYTES, MAX_TIMERS, check_limit, check_size};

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

    /// Where the mail being handled came from; `None` for timers and services' answers, and in
    /// other handlers.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>) -> Outcome {
    /// // A wolf that is hit goes for whoever hit it.
    /// if let Some(attacker) = ctx.sender() {
    ///     ctx.follow(attacker, metres(1));
    /// }
    /// # Ok(()) }
    /// ```
    pub fn sender(&self) -> Option<EntityId> {
        self.run.sender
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

    /// Sends mail that is handled exactly once, across crashes too. It waits for a character who is
    /// offline. If it is refused, or its recipient is gone, it comes back to
    /// [`Entity::on_returned`](crate::game::Entity::on_returned).
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[zonecast::data] enum Mail { Gold(u32) }
    /// # fn handler(ctx: &mut Context<Mail>, gold: &mut u32) -> Outcome {
    /// *gold = gold.checked_sub(10).ok_or("too poor")?;
    /// ctx.send(ctx.sender().ok_or("nobody asked")?, Mail::Gold(10));
    /// # Ok(()) }
    /// ```
    pub fn send(&mut self, to: EntityId, mail: M) {
        self.run.send_mail(to, MailStage::Outward, Topic::Game, &mail);
    }

    /// Sends mail that matters only now, such as damage. It is dropped if it is refused, its
    /// recipient is gone or offline, or the world stops first.
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[zonecast::data] enum Mail { Hit }
    /// # fn handler(ctx: &mut Context<Mail>, victim: EntityId) -> Outcome {
    /// ctx.signal(victim, Mail::Hit);
    /// # Ok(()) }
    /// ```
    pub fn signal(&mut self, to: EntityId, mail: M) {
        self.run.send_mail(to, MailStage::Signal, Topic::Game, &mail);
    }

    /// Sets a timer: this entity gets `mail` after `delay`, and on the next tick at the earliest.
    /// Timers are saved, and stand still while the world is down. One whose handler refuses or
    /// panics does not ring again: it is logged, and saved for the operator.
    ///
    /// ```
    /// # use zonecast::*;
    /// # use std::time::Duration;
    /// # #[zonecast::data] enum Mail { Regrow }
    /// # fn handler(ctx: &mut Context<Mail>) -> Outcome {
    /// ctx.after(Duration::from_secs(30), Mail::Regrow);
    /// # Ok(()) }
    /// ```
    pub fn after(&mut self, delay: Duration, mail: M) {
        check_limit(self.run.timers < MAX_TIMERS, || {
            format!("an entity has at most {MAX_TIMERS} timers")
        });
        self.run.timers += 1;
        self.run.set_timer(delay, Topic::Game, &mail);
    }

    /// Asks an outside service that is listed with `Game::service`. The request leaves once this
    /// tick is on disk, and the answer arrives as mail, exactly once.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>, code: String) -> Outcome {
    /// ctx.ask("coupons", code);
    /// # Ok(()) }
    /// ```
    ///
    /// While 10,000 requests are unanswered in the whole world, an entity that has 8 of them is refused.
    ///
    /// # Panics
    /// If there is no such service.
    pub fn ask(&mut self, service: &str, request: impl Serialize) {
        let HandlerRun { view, id, effects, number, .. } = &*self.run;
        assert!(
            view.rules.services.iter().any(|it| it == service),
            "there is no service `{service}`"
        );
        self.run.check_requests();
        let key = format!("{}-{}-{id}-{number}-{}", view.epoch, view.tick, effects.len());
        let request = ServiceRequest { service: service.into(), key, request: Raw::of(&request) };
        self.run.send_mail(OUTSIDE, MailStage::Outward, Topic::Service, &request);
    }

    /// Sets the value that the command being handled returns to its client. Without one, it is nil.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>, gold: &mut u32) -> Outcome {
    /// let found = ctx.random().range(1..=6) as u32;
    /// *gold += found;
    /// ctx.reply(found);
    /// # Ok(()) }
    /// ```
    ///
    /// It may take up to 4 KiB.
    pub fn reply(&mut self, value: impl Serialize) {
        let value = Raw::of(&value);
        check_size("a reply", value.bytes().len(), MAX_REPLY_BYTES);
        self.run.reply = Some(value);
    }
}
