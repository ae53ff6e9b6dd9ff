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
    /// Queues for the arena, as walking into its portal does.
    Arena,
    /// Invites a player to a match for two.
    Challenge {
        to: EntityId,
    },
    Accept {
        from: EntityId,
    },
    /// Watches the match that a player is in.
    Watch {
        player: EntityId,
    },
    /// Queues for an unpaid match, with others who ask for the same.
    Spar {
        frames: u32,
        players: u8,
    },
    /// Starts a turn-based fight, which with `auto` plays itself.
    Encounter {
        auto: bool,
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
    /// The answer to a booking. There is no prize for a loss, or if there was no match.
    Played {
        prize: u32,
    },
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
    /// A match was won.
    Prize {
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
