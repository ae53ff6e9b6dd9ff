//! A square of fence that a player has built. It stands until it is destroyed.

use zonecast::{Body, Entity, IVec2, Outcome, State, metres, refuse};

use crate::messages::{Context, Mail};

const PRICE: u32 = 10;
const BUILD_WITHIN: i32 = metres(5);
const FULL_HP: u16 = 100;

#[derive(State, Default)]
pub struct Fence {
    #[state(public)]
    hp: u16,
}

impl Fence {
    /// Builds one for the player whose gold this is, and replies with its id.
    pub fn build(gold: &mut u32, at: IVec2, ctx: &mut Context) -> Outcome {
        if ctx.distance_to(at) > BUILD_WITHIN {
            return refuse("Build within 5 m of yourself");
        }
        *gold = gold.checked_sub(PRICE).ok_or_else(|| format!("A fence costs {PRICE} gold"))?;
        let fence = ctx.build(Fence { hp: FULL_HP }, at)?;
        ctx.reply(fence);
        Ok(())
    }
}

impl Entity for Fence {
    type Mail = Mail;

    const BODY: Body = Body::new().rectangle(metres(1), metres(1)).solid(true);

    fn on_mail(&mut self, mail: Mail, ctx: &mut Context) -> Outcome {
        let Mail::Damage { amount, .. } = mail else {
            return refuse("a fence has no use for this");
        };
        self.hp = self.hp.saturating_sub(amount);
        if self.hp == 0 {
            ctx.despawn();
        }
        Ok(())
    }
}
