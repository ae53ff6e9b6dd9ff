//! Gold on the ground. A coin gives itself away in one handler, so two players cannot both get it.

use std::time::Duration;

use zonecast::{Body, Entity, EntityId, IVec2, Outcome, State, metres, refuse};

use super::point_near;
use crate::messages::{Context, Mail};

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
    /// Where the first of a wild coin's line lay, if this is not the first.
    bed: Option<IVec2>,
}

impl Coin {
    pub fn dropped(amount: u32) -> Coin {
        Coin { amount, ..Coin::default() }
    }

    pub fn wild(amount: u32, bed: IVec2) -> Coin {
        Coin { amount, wild: true, bed: Some(bed) }
    }

    fn regrow(&self, ctx: &mut Context) {
        let (here, bed) = (ctx.position(), self.bed.unwrap_or(ctx.home()));
        let places = [(); 3].map(|()| point_near(bed, SCATTER, ctx));
        let farthest = places.into_iter().max_by_key(|place| place.chebyshev_distance(here));
        ctx.spawn(Coin::wild(self.amount, bed), farthest.unwrap_or(bed));
    }
}

impl Entity for Coin {
    type Mail = Mail;

    const BODY: Body = Body::new().radius(300).hittable(false);
    const SENSES: i32 = PICK_UP_WITHIN;

    fn on_spawn(&mut self, ctx: &mut Context) -> Outcome {
        if !self.wild {
            ctx.after(LIFE, Mail::Think);
        }
        Ok(())
    }

    fn on_near(&mut self, player: EntityId, ctx: &mut Context) -> Outcome {
        if ctx.find(player).is_some_and(|finder| !finder.hittable) {
            return refuse("the fallen pick nothing up");
        }
        ctx.send(player, Mail::Gold { amount: self.amount, giver: None });
        ctx.despawn();
        if self.wild {
            self.regrow(ctx);
        }
        Ok(())
    }

    fn on_mail(&mut self, mail: Mail, ctx: &mut Context) -> Outcome {
        let Mail::Think = mail else { return refuse("a coin has no use for this") };
        ctx.despawn();
        Ok(())
    }
}
