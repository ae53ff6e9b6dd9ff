//! A hare, which runs about and takes a new heading every second, watched or not. No map has any: the
//! benchmarks fill their worlds with them, as NPCs that never rest.

use std::time::Duration;

use zonecast::{Body, Entity, Outcome, State, metres, refuse};

use super::point_near;
use crate::messages::{Context, Mail};

const FULL_HP: u16 = 30;
/// How far from home it aims.
const RANGE: i32 = metres(30);

#[derive(State, Default)]
pub struct Hare {
    #[state(public)]
    hp: u16,
}

impl Entity for Hare {
    type Mail = Mail;

    const BODY: Body = Body::new().radius(350).speed(metres(4));

    fn on_spawn(&mut self, ctx: &mut Context) -> Outcome {
        self.hp = FULL_HP;
        self.on_mail(Mail::Think, ctx)
    }

    fn on_mail(&mut self, mail: Mail, ctx: &mut Context) -> Outcome {
        match mail {
            Mail::Think => {
                let aim = point_near(ctx.home(), RANGE, ctx);
                ctx.walk(aim - ctx.position());
                ctx.after(Duration::from_secs(1), Mail::Think);
            }
            Mail::Damage { amount, .. } if amount < self.hp => self.hp -= amount,
            Mail::Damage { .. } => {
                self.hp = FULL_HP;
                ctx.teleport(ctx.home());
            }
            _ => return refuse("a hare has no use for this"),
        }
        Ok(())
    }
}
