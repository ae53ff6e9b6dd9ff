//! A projectile. It keeps its caster's lag, so it hits what it passes through on the caster's screen.

use std::time::Duration;

use zonecast::{Audience, Body, Entity, EntityId, IVec2, Lag, Outcome, State, metres, refuse};

use crate::messages::{Context, Event, Mail};

const SPEED: i32 = metres(18);
const STEP: Duration = Duration::from_millis(50);

const RANGE: i32 = metres(24);
const RADIUS: i32 = 50;
const DAMAGE: u16 = 25;

#[derive(State, Default)]
pub struct Bolt {
    #[state(public)]
    by: Option<EntityId>,
    caster: String,
    direction: IVec2,
    lag: Lag,
    flown: i32,
}

impl Bolt {
    /// Casts one from where the caster saw itself.
    pub fn launch(caster: &str, at: IVec2, ctx: &mut Context) -> Outcome {
        let (origin, lag) = (ctx.as_seen().origin(), ctx.as_seen().lag());
        let direction = at.saturating_sub(origin);
        if direction == IVec2::ZERO {
            return refuse("Aim away from yourself");
        }
        let bolt = Bolt { by: Some(ctx.id()), caster: caster.into(), direction, lag, flown: 0 };
        ctx.spawn(bolt, origin);
        Ok(())
    }
}

impl Entity for Bolt {
    type Mail = Mail;

    const BODY: Body = Body::new().radius(RADIUS).speed(SPEED).hittable(false).flying();

    fn on_spawn(&mut self, ctx: &mut Context) -> Outcome {
        self.on_mail(Mail::Think, ctx)
    }

    /// Looks along the step that it is about to take.
    fn on_mail(&mut self, mail: Mail, ctx: &mut Context) -> Outcome {
        let Mail::Think = mail else { return refuse("a bolt has no use for this") };
        let from = ctx.position();
        // A timer takes a whole number of ticks.
        let ticks = |span| ctx.tick_after(span).since(ctx.now()) as i32;
        let step_length = SPEED * ticks(STEP) / ticks(Duration::from_secs(1));
        let ray = ctx
            .as_seen_with(&self.lag)
            .ray(from.saturating_add(self.direction), step_length + 4 * RADIUS);
        self.flown += step_length;
        if ray.hit.is_none() && !ray.hit_wall && self.flown < RANGE {
            ctx.walk(self.direction);
            ctx.after(STEP, Mail::Think);
            return Ok(());
        }
        if let Some(victim) = ray.hit {
            ctx.signal(victim.id, Mail::Damage { amount: DAMAGE, by: self.caster.clone(), from });
        }
        ctx.flash(Audience::Near(ray.end), Event::Burst { at: ray.end });
        ctx.despawn();
        Ok(())
    }
}
