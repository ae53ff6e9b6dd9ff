//! Monsters. They wander near home, chase whoever comes close, and leave gold and sometimes an item
//! when they fall.

use std::time::Duration;

use zonecast::{Body, Entity, EntityId, IVec2, Other, Outcome, State, Tick, metres, refuse};

use super::coin::Coin;
use super::loot::Loot;
use super::player::Player;
use super::point_near;
use crate::items::Item;
use crate::messages::{Context, Mail};

/// How far a monster sees a player, and how far once it has been hurt.
const SIGHT: i32 = metres(9);
const ANGRY_SIGHT: i32 = metres(32);
/// How far from home it wanders, and how far it will chase.
const STROLL_RANGE: i32 = metres(7);
const CHASE_RANGE: i32 = metres(30);
const REACH: i32 = 700;
const BESIDE_THE_COIN: IVec2 = IVec2::new(800, 200);
const BITE_COOLDOWN: Duration = Duration::from_secs(1);
const ANGER: Duration = Duration::from_secs(6);
/// How long it lies there, and how long after that another appears.
const CORPSE: Duration = Duration::from_secs(3);
const RESPAWN: Duration = Duration::from_secs(17);

#[zonecast::data]
#[derive(Copy, Default)]
pub enum Species {
    #[default]
    Slime,
    Wolf,
    Golem,
}

struct Traits {
    name: &'static str,
    hp: u16,
    bite: u16,
    gold: i32,
    radius: i32,
    speed: i32,
}

impl Species {
    fn traits(self) -> Traits {
        match self {
            Species::Slime => {
                Traits { name: "a slime", hp: 20, bite: 6, gold: 4, radius: 500, speed: 2_200 }
            }
            Species::Wolf => {
                Traits { name: "a wolf", hp: 40, bite: 12, gold: 10, radius: 550, speed: 4_400 }
            }
            Species::Golem => {
                Traits { name: "a golem", hp: 150, bite: 30, gold: 40, radius: 950, speed: 2_600 }
            }
        }
    }

    /// What it may leave, each with its chance in percent. The first that comes up is left.
    fn drops(self) -> &'static [(Item, u8)] {
        match self {
            Species::Slime => &[(Item::Apple, 30), (Item::Potion, 15)],
            Species::Wolf => &[(Item::Fang, 45), (Item::Potion, 25)],
            Species::Golem => &[(Item::Crystal, 70), (Item::Potion, 100)],
        }
    }

    /// Its body at a share of its top speed.
    fn body(self, percent: i32) -> Body {
        let Traits { radius, speed, .. } = self.traits();
        Body::new().radius(radius).speed(speed * percent / 100)
    }
}

#[derive(State, Default)]
pub struct Monster {
    #[state(public)]
    species: Species,
    #[state(public)]
    hp: u16,
    #[state(public)]
    max_hp: u16,
    /// Whether its timer is running. That stops once no player is around.
    awake: bool,
    #[state(unsaved)]
    bite_ready: Tick,
    #[state(unsaved)]
    angry_until: Tick,
    #[state(unsaved)]
    strolls_until: Tick,
}

impl Entity for Monster {
    type Mail = Mail;

    /// A little more than a player's view, so that nobody finds it asleep.
    const SENSES: i32 = metres(56);

    fn on_spawn(&mut self, ctx: &mut Context) -> Outcome {
        (self.hp, self.max_hp) = (self.species.traits().hp, self.species.traits().hp);
        ctx.set_body(self.species.body(0));
        Ok(())
    }

    fn on_near(&mut self, _: EntityId, ctx: &mut Context) -> Outcome {
        if std::mem::replace(&mut self.awake, true) {
            Ok(())
        } else {
            self.on_mail(Mail::Think, ctx)
        }
    }

    fn on_mail(&mut self, mail: Mail, ctx: &mut Context) -> Outcome {
        match mail {
            Mail::Think if self.hp == 0 => {}
            Mail::Think => match self.think(ctx) {
                Some(pause) => ctx.after(pause, Mail::Think),
                None => self.awake = false,
            },
            Mail::Damage { amount, from, .. } if self.hp > 0 => self.hurt(amount, from, ctx),
            Mail::Respawn => ctx.respawn(RESPAWN, Monster::new(self.species)),
            _ => return refuse("monsters have no use for this"),
        }
        Ok(())
    }
}

impl Monster {
    pub fn new(species: Species) -> Monster {
        Monster { species, ..Monster::default() }
    }

    /// Acts, and returns how soon to think again, if anyone is around.
    fn think(&mut self, ctx: &mut Context) -> Option<Duration> {
        let mut players = ctx.nearby(Self::SENSES + Self::SENSES / 8);
        players.retain(Other::is::<Player>);
        let Some(prey) = self.prey(&players, ctx) else {
            self.stroll(ctx);
            return (!players.is_empty()).then_some(Duration::from_millis(500));
        };
        let traits = self.species.traits();
        let reach = traits.radius + prey.radius + REACH;
        ctx.set_body(self.species.body(100));
        // Bodies pass through each other, so each of a pack stops at its own distance.
        ctx.follow(prey.id, reach - (ctx.id().0 % 4) as i32 * REACH / 5);
        if ctx.distance_to(prey.position) <= reach && ctx.now() >= self.bite_ready {
            self.bite_ready = ctx.tick_after(BITE_COOLDOWN);
            ctx.face(prey.position - ctx.position());
            let by = traits.name.into();
            ctx.signal(prey.id, Mail::Damage { amount: traits.bite, by, from: ctx.position() });
        }
        self.strolls_until = ctx.now();
        Some(Duration::from_millis(200))
    }

    /// It keeps after one who has stepped behind a wall.
    fn prey<'a>(&self, players: &'a [Other], ctx: &Context) -> Option<&'a Other> {
        let sight = if ctx.now() < self.angry_until { ANGRY_SIGHT } else { SIGHT };
        players.iter().find(|other| {
            let from_home = other.position.as_i64vec2().distance_squared(ctx.home().as_i64vec2());
            ctx.distance_to(other.position) <= sight
                && other.hittable
                && from_home <= i64::from(CHASE_RANGE).pow(2)
                && !ctx.is_within("plaza", other.position)
                && (ctx.following() == Some(other.id) || ctx.can_see(other.position))
        })
    }

    fn stroll(&mut self, ctx: &mut Context) {
        if ctx.now() < self.strolls_until {
            return;
        }
        let goal = point_near(ctx.home(), STROLL_RANGE, ctx);
        let rests = ctx.random().chance(35);
        let span = Duration::from_millis(ctx.random().range(1_000..=3_000) as u64);
        self.strolls_until = ctx.tick_after(span);
        ctx.set_body(self.species.body(40));
        if rests { ctx.walk(IVec2::ZERO) } else { ctx.walk_to(goal) }
    }

    fn hurt(&mut self, amount: u16, from: IVec2, ctx: &mut Context) {
        self.hp = self.hp.saturating_sub(amount);
        self.angry_until = ctx.tick_after(ANGER);
        ctx.push(ctx.position() - from, i32::from(amount) * 1_500 / i32::from(self.max_hp));
        if self.hp == 0 {
            ctx.set_body(self.species.body(0).hittable(false));
            ctx.walk(IVec2::ZERO);
            ctx.after(CORPSE, Mail::Respawn);
            let gold = self.species.traits().gold;
            let coin = Coin::dropped(ctx.random().range(gold..=2 * gold) as u32);
            ctx.spawn(coin, ctx.position());
            let mut drops = self.species.drops().iter();
            if let Some(&(item, _)) = drops.find(|(_, percent)| ctx.random().chance(*percent)) {
                ctx.spawn(Loot::new(item), ctx.position() + BESIDE_THE_COIN);
            }
        }
    }
}
