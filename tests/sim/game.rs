//! A game whose entities do whatever a test tells them to.

use std::collections::BTreeSet;
use std::time::Duration;

use zonecast::{
    Ability, Audience, Body, Character, Entity, EntityId, IVec2, Lag, Other, Outcome, State, Tick,
    Trade, TradeStep, Trader, metres, refuse,
};
use zonecast_world::Kinds;

use crate::building::game::{Edit, edit};

pub const RADIUS: i32 = 400;
pub const SECRET: &str = "server-eyes-only";
/// The most items that a trade may leave a player with.
pub const BAG: usize = 4;
pub const RANGE: i32 = metres(40);

type Context<'a> = zonecast::Context<'a, Act>;

/// As a command, as mail or as a timer.
#[zonecast::data]
pub enum Act {
    All(Vec<Act>),
    Send(EntityId, Box<Act>),
    Signal(EntityId, Box<Act>),
    After(u64, Box<Act>),
    Give(EntityId, u32),
    Gain(u32),
    Spend(u32),
    Get(u64),
    Hand(EntityId, u64),
    /// Leaves an item with a new dummy.
    Drop(u64),
    Trade(TradeStep<Goods>),
    Note(String),
    Diary(String),
    Teleport(IVec2),
    Walk(IVec2),
    WalkTo(IVec2),
    /// Takes a body with this acceleration.
    Accelerate(i32),
    Travel(String),
    /// Turns at random for ever, now and then spawning something short-lived.
    Wander,
    Push(IVec2, i32),
    /// A speed effect's name, percentage and milliseconds.
    Slow(String, u32, u64),
    Cure(String),
    /// Keeps the tick that is this many milliseconds away.
    SetDeadline(u64),
    /// Replies with the ticks until then.
    TicksLeft,
    Shape {
        speed: i32,
        radius: i32,
        hittable: bool,
    },
    Spawn(IVec2, Box<Act>),
    Despawn,
    Respawn,
    /// Sends this to the [`Bank`].
    Bank(Box<Act>),
    /// Asks the service `oracle`.
    Ask,
    Mark(Vec<EntityId>),
    /// To this group, or with `None`, to all.
    Show(Option<String>),
    Join(String),
    Leave(String),
    Emit(Audience, String),
    Flash(Audience, String),
    /// Turns on the spot on every tick.
    Spin(i32),
    /// Keeps a value nested this deep.
    Nest(u32),
    /// Signals itself twice, for ever.
    Multiply,
    /// Replies with a text of this many bytes.
    ReplyOfLength(usize),
    Refuse,
    Panic,
    Ray(IVec2),
    /// A ray that leaves the note "struck" on what it hits.
    Strike(IVec2),
    Circle(IVec2, i32),
    Cone(IVec2, u16),
    Confirm(EntityId, IVec2),
    /// Throws a stone that flies a metre a tick, and leaves the note "struck" on what it hits.
    Throw(IVec2),
    Fly(IVec2, Lag),
    Edit(Edit),
    /// Puts this much gold into a new [`Wall`], and replies with its id.
    Build(IVec2, u32),
    Remove(EntityId),
    /// What a wall is sent to remove it.
    Fall,
}

impl Act {
    pub fn nothing() -> Act {
        Act::All(Vec::new())
    }

    pub fn to(self, id: EntityId) -> Act {
        Act::Send(id, Box::new(self))
    }

    pub fn after(self, ms: u64) -> Act {
        Act::After(ms, Box::new(self))
    }
}

#[zonecast::data]
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Goods {
    pub gold: u32,
    pub items: BTreeSet<u64>,
}

/// Who a trade was with, what was paid and what was received.
pub type Receipt = (EntityId, Goods, Goods);

#[zonecast::data]
pub enum Shout {
    Said(String),
}

#[derive(State, Default)]
pub struct Player {
    secret: String,
    nested: Option<Act>,
    deadlines: std::collections::BTreeSet<Tick>,
    #[state(owner)]
    gold: u32,
    #[state(owner)]
    diary: String,
    #[state(owner)]
    items: BTreeSet<u64>,
    #[state(owner)]
    trade: Trade<Goods>,
    receipts: Vec<Receipt>,
    #[state(public)]
    name: String,
    #[state(public)]
    note: String,
}

#[derive(State, Default)]
pub struct Dummy {
    #[state(public)]
    pub note: String,
    #[state(public)]
    spawn_hooks: u32,
    first_act: Option<Act>,
    items: BTreeSet<u64>,
}

impl Dummy {
    pub fn doing(act: Act) -> Dummy {
        Dummy { first_act: Some(act), ..Dummy::default() }
    }
}

pub fn kinds() -> Kinds {
    let mut kinds = Kinds::default();
    kinds.add_character::<Player>();
    kinds.add::<Dummy>();
    kinds.add_trader::<Player>();
    kinds
}

/// A singleton that only keeps gold.
#[derive(State, Default)]
pub struct Bank {
    gold: u32,
}

impl Entity for Bank {
    type Mail = Act;

    const BODY: Body = Body::NONE;

    fn on_mail(&mut self, act: Act, _: &mut Context) -> Outcome {
        let Act::Gain(gold) = act else { return refuse("only gold") };
        self.gold += gold;
        Ok(())
    }
}

/// A solid that holds the gold which it cost, and gives that back to its builder when it is removed.
#[derive(State, Default)]
pub struct Wall {
    builder: Option<EntityId>,
    gold: u32,
}

impl Entity for Wall {
    type Mail = Act;

    const BODY: Body = Body::new().rectangle(1_000, 1_000).solid(true);

    fn on_mail(&mut self, _: Act, ctx: &mut Context) -> Outcome {
        ctx.send(self.builder.ok_or("nobody built it")?, Act::Gain(self.gold));
        ctx.despawn();
        Ok(())
    }
}

pub fn kinds_with_a_bank_and_an_oracle() -> Kinds {
    let mut kinds = kinds();
    kinds.add_singleton::<Bank>();
    kinds.add_service("oracle");
    kinds
}

impl Character for Player {
    type Command = Act;

    const ABILITIES: &[Ability] = &[
        Ability::dash("dash", metres(15), Duration::from_millis(200))
            .cooldown(Duration::from_secs(1)),
        Ability::blink("blink", metres(6)).cost("gold", 40),
        Ability::double_jump("hop", metres(6)),
        Ability::sprint("sprint", 200, Duration::from_secs(1)).cooldown(Duration::from_secs(60)),
        Ability::root("cast", Duration::from_millis(500)),
    ];

    fn on_ability(&mut self, _: &str, _: &mut Context) -> Outcome {
        if self.note == "tired" { refuse("too tired") } else { Ok(()) }
    }

    fn new(name: &str) -> Player {
        Player { name: name.into(), gold: 100, secret: SECRET.into(), ..Player::default() }
    }

    fn on_command(&mut self, act: Act, ctx: &mut Context) -> Outcome {
        self.on_mail(act, ctx)
    }
}

impl Entity for Player {
    type Mail = Act;

    const BODY: Body = Body::new().radius(RADIUS).jump(metres(6), metres(20));

    fn on_mail(&mut self, act: Act, ctx: &mut Context) -> Outcome {
        match act {
            Act::All(acts) => return acts.into_iter().try_for_each(|act| self.on_mail(act, ctx)),
            Act::Give(to, gold) => {
                self.gold = self.gold.checked_sub(gold).ok_or("too poor")?;
                ctx.send(to, Act::Gain(gold));
            }
            Act::Gain(gold) => self.gold += gold,
            Act::Spend(gold) => self.gold = self.gold.checked_sub(gold).ok_or("too poor")?,
            Act::Trade(step) => return self.trade(step, ctx),
            Act::Build(at, gold) => {
                self.gold = self.gold.checked_sub(gold).ok_or("too poor")?;
                let wall = ctx.build(Wall { builder: Some(ctx.id()), gold }, at)?;
                ctx.reply(wall);
            }
            Act::Remove(wall) => ctx.send(wall, Act::Fall),
            // The wall was gone already.
            Act::Fall => {}
            Act::Nest(depth) => {
                self.nested = Some((0..depth).fold(Act::Refuse, |act, _| act.after(0)))
            }
            Act::SetDeadline(ms) => {
                _ = self.deadlines.insert(ctx.tick_after(Duration::from_millis(ms)))
            }
            Act::TicksLeft => ctx.reply(self.deadlines.first().unwrap().since(ctx.now())),
            Act::Diary(text) => self.diary = text,
            Act::Note(text) => self.note = text,
            act => return move_items(&mut self.items, act, ctx),
        }
        Ok(())
    }

    fn on_returned(&mut self, act: Act, ctx: &mut Context) -> Outcome {
        let (Act::Gain(_) | Act::Get(_) | Act::Fall) = act else {
            return refuse("not wanted back");
        };
        self.on_mail(act, ctx)
    }
}

impl Trader for Player {
    type Goods = Goods;

    fn trade_mut(&mut self) -> &mut Trade<Goods> {
        &mut self.trade
    }

    fn pay(&mut self, goods: &Goods) -> Outcome {
        self.gold = self.gold.checked_sub(goods.gold).ok_or("too poor")?;
        goods.items.iter().try_for_each(|item| take(&mut self.items, *item))
    }

    fn receive(&mut self, goods: Goods) -> Outcome {
        self.gold += goods.gold;
        self.items.extend(&goods.items);
        if self.items.len() > BAG && !goods.items.is_empty() { refuse("no room") } else { Ok(()) }
    }

    fn welcomes(&self, _: EntityId, _: &Context) -> bool {
        self.note != "go away"
    }

    /// With the right note, it buys anything for 10 gold an item.
    fn on_offer(&mut self, to: EntityId, ctx: &mut Context) -> Outcome {
        if self.note != "merchant" {
            return Ok(());
        }
        let (offer, goods) = self.trade.their_offer().unwrap();
        let gold = 10 * goods.items.len() as u32;
        self.trade(TradeStep::Offer { to, goods: Goods { gold, ..Goods::default() } }, ctx)?;
        self.trade(TradeStep::Confirm { offer }, ctx)
    }

    fn on_traded(&mut self, with: EntityId, paid: &Goods, received: &Goods, _: &mut Context) {
        assert_ne!(self.note, "buggy", "as the test asked");
        self.receipts.push((with, paid.clone(), received.clone()));
    }
}

impl Entity for Dummy {
    type Mail = Act;

    const BODY: Body = Body::new().radius(RADIUS);

    fn on_spawn(&mut self, ctx: &mut Context) -> Outcome {
        self.spawn_hooks += 1;
        self.first_act.take().map_or(Ok(()), |act| self.on_mail(act, ctx))
    }

    fn on_mail(&mut self, act: Act, ctx: &mut Context) -> Outcome {
        match act {
            Act::All(acts) => return acts.into_iter().try_for_each(|act| self.on_mail(act, ctx)),
            Act::Note(text) => self.note = text,
            act => return move_items(&mut self.items, act, ctx),
        }
        Ok(())
    }
}

fn take(items: &mut BTreeSet<u64>, item: u64) -> Outcome {
    if items.remove(&item) { Ok(()) } else { refuse("no such item") }
}

fn move_items(items: &mut BTreeSet<u64>, act: Act, ctx: &mut Context) -> Outcome {
    match act {
        Act::Get(item) => _ = items.insert(item),
        Act::Hand(to, item) => take(items, item).map(|()| ctx.send(to, Act::Get(item)))?,
        Act::Drop(item) => {
            take(items, item)?;
            ctx.spawn(Dummy::doing(Act::Get(item)), ctx.position());
        }
        act => return perform(act, ctx),
    }
    Ok(())
}

fn ids(found: Vec<Other>) -> Vec<EntityId> {
    found.into_iter().map(|other| other.id).collect()
}

pub fn perform(act: Act, ctx: &mut Context) -> Outcome {
    match act {
        Act::Send(to, act) => ctx.send(to, *act),
        Act::Signal(to, act) => ctx.signal(to, *act),
        Act::After(ms, act) => ctx.after(Duration::from_millis(ms), *act),
        Act::Teleport(to) => ctx.teleport(to),
        Act::Walk(direction) => ctx.walk(direction),
        Act::WalkTo(point) => ctx.walk_to(point),
        Act::Accelerate(rate) => ctx.set_body(Player::BODY.acceleration(rate)),
        Act::Travel(map) => return ctx.travel(&map, ""),
        Act::Wander => wander(ctx),
        Act::Slow(name, percent, ms) => ctx.modify_speed(&name, percent, Duration::from_millis(ms)),
        Act::Cure(name) => _ = ctx.cancel_speed(&name),
        Act::Push(direction, distance) => ctx.push(direction, distance),
        Act::Shape { speed, radius, hittable } => {
            ctx.set_body(Body::new().speed(speed).radius(radius).hittable(hittable))
        }
        Act::Spawn(at, act) => {
            let id = ctx.spawn(Dummy::doing(*act), at);
            ctx.reply(id);
        }
        Act::Bank(act) => ctx.send(ctx.the::<Bank>(), *act),
        Act::Ask => ctx.ask("oracle", ()),
        Act::Despawn => ctx.despawn(),
        Act::Respawn => ctx.respawn(Duration::from_millis(100), Dummy::default()),
        Act::Mark(ids) => ctx.mark(ids),
        Act::Show(Some(group)) => ctx.show_only_to([group.as_str().into()]),
        Act::Show(None) => ctx.show_to_all(),
        Act::Join(group) => ctx.join_group(group.as_str()),
        Act::Leave(group) => ctx.leave_group(group.as_str()),
        Act::Emit(audience, text) => ctx.emit(audience, Shout::Said(text)),
        Act::Flash(audience, text) => ctx.flash(audience, Shout::Said(text)),
        Act::Spin(turn) => {
            ctx.face([IVec2::X, IVec2::Y, -IVec2::X][turn as usize % 3]);
            ctx.after(Duration::ZERO, Act::Spin(turn + 1));
        }
        Act::Multiply => (0..2).for_each(|_| ctx.signal(ctx.id(), Act::Multiply)),
        Act::ReplyOfLength(length) => ctx.reply("x".repeat(length)),
        Act::Panic => panic!("as the test asked"),
        Act::Ray(at) => ctx.reply(ctx.as_seen().ray(at, RANGE).hit.map(|hit| hit.id)),
        Act::Strike(at) => {
            let victim = ctx.as_seen().ray(at, RANGE).hit.ok_or("missed")?;
            ctx.signal(victim.id, Act::Note("struck".into()));
        }
        Act::Circle(centre, radius) => ctx.reply(ids(ctx.as_seen().circle(centre, radius))),
        Act::Cone(at, degrees) => ctx.reply(ids(ctx.as_seen().cone(at, RANGE, degrees))),
        Act::Confirm(victim, at) => ctx.reply(ctx.as_seen().confirms(victim, at, RANGE)),
        Act::Throw(at) => {
            let (origin, lag) = (ctx.as_seen().origin(), ctx.as_seen().lag());
            let shape = Act::Shape { speed: metres(20), radius: 50, hittable: false };
            ctx.spawn(Dummy::doing(Act::All(vec![shape, Act::Fly(at - origin, lag)])), origin);
        }
        Act::Fly(way, lag) => {
            ctx.walk(way);
            match ctx.as_seen_with(&lag).ray(ctx.position() + way, metres(1)).hit {
                Some(hit) => {
                    ctx.signal(hit.id, Act::Note("struck".into()));
                    ctx.despawn();
                }
                None => ctx.after(Duration::ZERO, Act::Fly(way, lag)),
            }
        }
        Act::Edit(it) => return edit(it, ctx),
        _ => return refuse("no"),
    }
    Ok(())
}

fn wander(ctx: &mut Context) {
    let random = ctx.random();
    let direction = IVec2::new(random.range(-1000..=1000), random.range(-1000..=1000));
    let (pause, spawns) = (random.range(50..=2000), random.chance(2));
    ctx.walk(direction);
    ctx.after(Duration::from_millis(pause as u64), Act::Wander);
    if spawns {
        ctx.spawn(Dummy::doing(Act::Despawn.after(500)), ctx.position());
    }
}
