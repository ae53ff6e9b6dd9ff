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
    /// Puts up a fence, and returns its id.
    Build {
        at: IVec2,
    },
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
    /// Says the rest of a line to the player whose name it starts with.
    Whisper {
        line: String,
    },
    /// The player has been shown the notices up to this number.
    Read {
        through: u64,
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
    /// Invites a player in sight to a match for two. Each puts up the stake.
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
    /// The player has closed a match, and can see the world again.
    Resume,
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
    /// The player has been given a seat in a match, or has lost it early.
    Seated(bool),
    /// The answer to a booking. There is no prize for a loss, or if there was no match.
    Played {
        prize: u32,
        /// What was put up. It comes back unless it is lost.
        #[serde(default)]
        stake: u32,
        #[serde(default)]
        is_lost: bool,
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
