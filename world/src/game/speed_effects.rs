//! What a handler can do to its body's speed, for a time.

use std::time::Duration;

use serde::Serialize;
use zonecast_maths::effects::{MAX_SPEED_EFFECTS, SpeedEffect};

use super::context::Context;
use crate::limits::check_limit;
use crate::rules::{MAX_PERCENT, effect_key};

/// A longer effect is taken to last this long, which keeps its end a number that JavaScript can hold.
const LONGEST: Duration = Duration::from_hours(24 * 365);

impl<M: Serialize> Context<'_, M> {
    /// Makes this entity walk at `percent` of its speed, up to 1,000, for a time. With 0 it can neither walk,
    /// jump, dash nor blink. Effects of different names multiply, up to 16 of them, and one of the same name
    /// takes the other's place. All end when the entity travels or goes offline, or the world stops.
    ///
    /// ```
    /// # use zonecast::*;
    /// # use std::time::Duration;
    /// # fn handler(ctx: &mut Context<()>) -> Outcome {
    /// ctx.modify_speed("frost", 60, Duration::from_secs(3));
    /// # Ok(()) }
    /// ```
    pub fn modify_speed(&mut self, name: &str, percent: u32, lasts: Duration) {
        let (now, until) = (self.now(), self.tick_after(lasts.min(LONGEST)).0);
        let effect =
            SpeedEffect { key: effect_key(name), percent: percent.min(MAX_PERCENT) as i32, until };
        let mut effects = self.run.body.effects().clone();
        check_limit(effects.add(effect, now.0), || {
            format!("an entity has at most {MAX_SPEED_EFFECTS} speed effects")
        });
        self.run.body.set_effects(&effects, now);
    }

    /// Ends the speed effect of this name, which may be a sprint's or a root's. Returns whether it was on.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>, antidotes: &mut u8) -> Outcome {
    /// if ctx.cancel_speed("poison") {
    ///     *antidotes -= 1;
    /// }
    /// # Ok(()) }
    /// ```
    pub fn cancel_speed(&mut self, name: &str) -> bool {
        let (mut effects, key) = (self.run.body.effects().clone(), effect_key(name));
        let was_on = effects.speeds.extract_if(.., |it| it.key == key).count() > 0;
        self.run.body.set_effects(&effects, self.now());
        was_on
    }
}
