//! An item on the ground. It gives itself away in one handler, so two players cannot both get it.

use std::time::Duration;

use zonecast::{Body, Entity, EntityId, Outcome, State, Tick, metres, refuse};

use super::coin::{LIFE, PICK_UP_WITHIN};
use super::player::Player;
use crate::items::Item;
use crate::messages::{Context, Mail};

#[derive(State, Default)]
pub struct Loot {
    #[state(public)]
    item: Item,
    /// Who stood over it when it was put down, until they step away. Otherwise it would jump straight
    /// back, or pass for ever between two full bags.
    ignored: Vec<EntityId>,
    fades_at: Tick,
}

impl Loot {
    pub fn new(item: Item) -> Loot {
        Loot { item, ..Loot::default() }
    }

    /// Leaves an item at the feet of the player whose handler this is.
    pub fn put_down(item: Item, ctx: &mut Context) {
        let mut ignored = players_within(PICK_UP_WITHIN, ctx);
        ignored.push(ctx.id());
        ctx.spawn(Loot { item, ignored, ..Loot::default() }, ctx.position());
    }
}

/// The living ones, nearest first.
fn players_within(radius: i32, ctx: &Context) -> Vec<EntityId> {
    let nearby = ctx.nearby(radius).into_iter();
    nearby.filter(|other| other.is::<Player>() && other.hittable).map(|other| other.id).collect()
}

impl Entity for Loot {
    type Mail = Mail;

    const BODY: Body = Body::new().radius(300).hittable(false);

    fn on_spawn(&mut self, ctx: &mut Context) -> Outcome {
        self.fades_at = ctx.tick_after(LIFE);
        ctx.after(Duration::from_millis(300), Mail::Think);
        Ok(())
    }

    fn on_mail(&mut self, mail: Mail, ctx: &mut Context) -> Outcome {
        let Mail::Think = mail else { return refuse("an item has no use for this") };
        let in_reach = players_within(PICK_UP_WITHIN, ctx);
        self.ignored.retain(|id| in_reach.contains(id));
        match in_reach.into_iter().find(|id| !self.ignored.contains(id)) {
            Some(finder) => {
                ctx.send(finder, Mail::Found { item: self.item });
                ctx.despawn();
            }
            None if ctx.now() >= self.fades_at => ctx.despawn(),
            None if players_within(metres(10), ctx).is_empty() => {
                ctx.after(Duration::from_secs(1), Mail::Think);
            }
            None => ctx.after(Duration::from_millis(100), Mail::Think),
        }
        Ok(())
    }
}
