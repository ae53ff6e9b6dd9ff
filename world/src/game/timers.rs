//! What a handler can have happen later.

use std::time::Duration;

use serde::Serialize;
use zonecast_protocol::saved::{NamedTimer, Topic};

use super::context::Context;
use crate::handler::HandlerEffect;
use crate::limits::{MAX_TIMERS, check_limit, check_size};

const MAX_NAME_BYTES: usize = 64;

impl<M: Serialize> Context<'_, M> {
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
        self.add_timer(delay, &mail, None);
    }

    /// Like [`Context::after`], for a timer that can be [cancelled](Context::cancel_timer). It takes the place of
    /// any other of this name.
    ///
    /// ```
    /// # use zonecast::*;
    /// # use std::time::Duration;
    /// # #[zonecast::data] enum Mail { Close }
    /// # fn handler(ctx: &mut Context<Mail>) {
    /// // The door closes 5 s after it was last opened.
    /// ctx.set_timer("close", Duration::from_secs(5), Mail::Close);
    /// # }
    /// ```
    pub fn set_timer(&mut self, name: &str, delay: Duration, mail: M) {
        self.add_timer(delay, &mail, Some(NamedTimer { name: name.into(), every_ms: None }));
    }

    /// Like [`Context::set_timer`], but it rings again after each `period`, until it is cancelled. It does so
    /// even if its handler refuses.
    ///
    /// ```
    /// # use zonecast::*;
    /// # use std::time::Duration;
    /// # #[zonecast::data] enum Mail { Burn }
    /// # fn handler(ctx: &mut Context<Mail>) {
    /// ctx.every("burning", Duration::from_secs(1), Mail::Burn);
    /// # }
    /// ```
    pub fn every(&mut self, name: &str, period: Duration, mail: M) {
        let every_ms = Some(period.as_millis().try_into().unwrap_or(u64::MAX));
        self.add_timer(period, &mail, Some(NamedTimer { name: name.into(), every_ms }));
    }

    /// Stops the timer of this name, if there is one.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn on_enter(area: &Area, ctx: &mut Context<()>) {
    /// if area.tag == "lake" {
    ///     ctx.cancel_timer("burning");
    /// }
    /// # }
    /// ```
    pub fn cancel_timer(&mut self, name: &str) {
        self.run.effects.push(HandlerEffect::CancelTimer(name.into()));
    }

    fn add_timer(&mut self, delay: Duration, mail: &M, named: Option<NamedTimer>) {
        check_limit(self.run.timers < MAX_TIMERS, || {
            format!("an entity has at most {MAX_TIMERS} timers")
        });
        check_size("a timer's name", named.as_ref().map_or(0, |it| it.name.len()), MAX_NAME_BYTES);
        self.run.timers += 1;
        self.run.set_timer(delay, Topic::Game, mail, named);
    }
}
