//! The state of a player's character. `player_handlers.rs` has what it does.

use std::collections::BTreeSet;

use zonecast::{State, Tick, Tracked, Trade, metres};

use crate::items::{Bag, Goods};
use crate::notices::Notices;
use crate::shelter::Shelter;

pub const SHOT_RANGE: i32 = metres(30);
/// How near an invitation must come from. The page offers less, since what it shows is a little old.
pub const TRADE_RANGE: i32 = metres(24);

#[derive(State, Default)]
pub struct Player {
    #[state(public)]
    pub name: String,
    #[state(public)]
    pub hp: u16,
    #[state(owner)]
    pub gold: u32,
    #[state(owner)]
    pub bag: Tracked<Bag>,
    #[state(owner)]
    pub trade: Tracked<Trade<Goods>>,
    #[state(owner)]
    pub notices: Tracked<Notices>,
    pub groups: Tracked<BTreeSet<String>>,
    pub healing: bool,
    pub shelter: Shelter,
    #[state(unsaved)]
    pub shot_ready: Tick,
    pub bolt_ready: Tick,
    pub nova_ready: Tick,
    /// When the invitations that it has sent will no longer count against it.
    #[state(unsaved)]
    pub challenges_clear: Tick,
    #[state(unsaved)]
    pub invitations_clear: Tick,
    #[state(unsaved)]
    pub debugging: bool,
}
