//! Gold on the ground. A coin gives itself away in one handler, so two players cannot both get it.

use std::time::Duration;

use zonecast::{Body, Entity, IVec2, Outcome, State, Tick, metres, refuse};

use crate::messages::{Context, Mail};
use crate::player::Player;

pub const PICK_UP_WITHIN: i32 = 1_200;
pub const LIFE: Duration = Duration::from_secs(60);
/// How far from its first place a wild coin turns up again.
const SCATTER: i32 = metres(9);

#[derive(State, Default)]
pub struct Coin {
    #[state(public)]
    amount: u32,
    /// Whether another turns up nearby once it is taken. If not, it fades.
    wild: bool,
    home: IVec2,
    fades_at: Tick,
}

impl Coin {
    pub fn dropped(amount: u32) -> Coin {
        Coin { amount, ..Coin::default() }
    }

    pub fn wild(amount: u32, home: IVec2) -> Coin {
        Coin { amount, wild: true, home, ..Coin::default() }
    }

    fn regrow(&self, ctx: &mut Context) {
        let here = ctx.position();
        let mut offset = || {
            IVec2::new(
                ctx.random().range(-SCATTER..=SCATTER),
                ctx.random().range(-SCATTER..=SCATTER),
            )
        };
        let places = [offset(), offset(), offset()].map(|offset| self.home + offset);
        let farthest = places.into_iter().max_by_key(|place| place.chebyshev_distance(here));
        ctx.spawn(Coin::wild(self.amount, self.home), farthest.unwrap_or(self.home));
    }
}

impl Entity for Coin {
    type Mail = Mail;

    const BODY: Body = Body::new().radius(300).hittable(false);

    fn on_spawn(&mut self, ctx: &mut Context) -> Outcome {
        self.fades_at = ctx.tick_after(LIFE);
        ctx.after(Duration::from_millis(300), Mail::Think);
        Ok(())
    }

    fn on_mail(&mut self, mail: Mail, ctx: &mut Context) -> Outcome {
        let Mail::Think = mail else { return refuse("a coin has no use for this") };
        let nearest =
            ctx.nearby(metres(10)).into_iter().find(|other| other.is::<Player>() && other.hittable);
        match nearest {
            Some(finder) if ctx.distance_to(finder.position) <= PICK_UP_WITHIN => {
                ctx.send(finder.id, Mail::Gold { amount: self.amount, giver: None });
                ctx.despawn();
                if self.wild {
                    self.regrow(ctx);
                }
            }
            _ if !self.wild && ctx.now() >= self.fades_at => ctx.despawn(),
            Some(_) => ctx.after(Duration::from_millis(100), Mail::Think),
            None => ctx.after(Duration::from_secs(1), Mail::Think),
        }
        Ok(())
    }
}
