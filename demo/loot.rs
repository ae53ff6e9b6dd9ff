//! An item on the ground. It gives itself away in one handler, so two players cannot both get it.

use std::time::Duration;

use zonecast::{Body, Entity, EntityId, Outcome, State, Tick, metres, refuse};

use crate::coin::{LIFE, PICK_UP_WITHIN};
use crate::items::Item;
use crate::messages::{Context, Mail};
use crate::player::Player;

#[derive(State, Default)]
pub struct Loot {
    #[state(public)]
    item: Item,
    /// Who put it down, until they step away. Otherwise they would pick it straight up again.
    left_by: Option<EntityId>,
    fades_at: Tick,
}

impl Loot {
    pub fn new(item: Item, left_by: Option<EntityId>) -> Loot {
        Loot { item, left_by, ..Loot::default() }
    }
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
        let mut players = ctx.nearby(metres(10));
        players.retain(|other| other.is::<Player>() && other.hittable);
        let pause = Duration::from_millis(if players.is_empty() { 1_000 } else { 100 });
        players.retain(|player| ctx.distance_to(player.position) <= PICK_UP_WITHIN);
        self.left_by = self.left_by.filter(|&id| players.iter().any(|player| player.id == id));
        match players.iter().find(|player| Some(player.id) != self.left_by) {
            Some(finder) => {
                ctx.send(finder.id, Mail::Found { item: self.item });
                ctx.despawn();
            }
            None if ctx.now() >= self.fades_at => ctx.despawn(),
            None => ctx.after(pause, Mail::Think),
        }
        Ok(())
    }
}
