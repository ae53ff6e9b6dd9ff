//! What players ask for, what entities send each other, and what players are told.

use zonecast::{Channel, EntityId, IVec2, Tick, TradeStep};

use super::items::{Goods, Item};

#[zonecast::data]
pub enum Command {
    /// An instant shot. It returns whom it hit.
    Fire {
        at: IVec2,
    },
    /// A projectile.
    Bolt {
        at: IVec2,
    },
    /// A blast around the caster, after a wind-up.
    Nova,
    Give {
        to: EntityId,
        gold: u32,
    },
    Trade(TradeStep<Goods>),
    /// Eats or drinks something from the bag.
    Use {
        item: Item,
    },
    Drop {
        item: Item,
    },
    /// Walks there, around walls.
    Go {
        to: IVec2,
    },
    Say {
        to: Channel,
        text: String,
    },
    /// Joins a chat group, which anyone may.
    Join {
        group: String,
    },
    Leave {
        group: String,
    },
    /// Those who give the same word are a party. Without one, it leaves the party.
    Party {
        word: Option<String>,
    },
    /// Asks for a `Rewound` event after each shot.
    Debug {
        on: bool,
    },
}

#[zonecast::data]
pub enum Mail {
    Damage {
        amount: u16,
        by: String,
        from: IVec2,
    },
    Gold {
        amount: u32,
        giver: Option<String>,
    },
    Found {
        item: Item,
    },
    /// An entity's regular turn.
    Think,
    Respawn,
    Nova {
        at: IVec2,
    },
}

#[zonecast::data]
pub enum Event {
    Shot {
        to: IVec2,
        hit: Option<EntityId>,
    },
    Burst {
        at: IVec2,
    },
    Nova {
        at: IVec2,
        tick: Tick,
    },
    Gift {
        from: String,
        gold: u32,
    },
    /// An item was picked up, or left lying for want of room.
    Found {
        item: Item,
        kept: bool,
    },
    Slain {
        killer: String,
        victim: String,
    },
    /// Each body is x, y and radius.
    Rewound {
        from: IVec2,
        to: IVec2,
        bodies: Vec<(i32, i32, i32)>,
    },
}

pub type Context<'a> = zonecast::Context<'a, Mail>;
