//! A harmless light. It turns only twice a second, and the page draws a spline through the corners.

use std::time::Duration;

use zonecast::{Body, Entity, IVec2, Outcome, State, metres, refuse};

use crate::messages::{Context, Mail};

const ORBIT: i32 = metres(4);

#[derive(State, Default)]
pub struct Wisp {
    home: IVec2,
}

impl Entity for Wisp {
    type Mail = Mail;

    const BODY: Body = Body::new().radius(150).speed(metres(3)).hittable(false);

    fn on_spawn(&mut self, ctx: &mut Context) -> Outcome {
        self.home = ctx.position() + IVec2::new(ORBIT, 0);
        self.on_mail(Mail::Think, ctx)
    }

    fn on_mail(&mut self, mail: Mail, ctx: &mut Context) -> Outcome {
        let Mail::Think = mail else { return refuse("a wisp has no use for this") };
        let inward = self.home - ctx.position();
        let pull = (ctx.distance_to(self.home) - ORBIT) / 40 + ctx.random().range(-30..=60);
        ctx.walk(inward.perp() + inward / 100 * pull.clamp(-100, 300));
        ctx.after(Duration::from_millis(500), Mail::Think);
        Ok(())
    }
}
