//! What clients need to know of a game's kinds, so that they need no generated code.

use serde::{Deserialize, Serialize};
use zonecast_maths::ability::Move;
use zonecast_maths::terrain::SolidShape;

/// A kind's index in the running game. Saves use its name instead.
pub type KindId = u16;

/// One kind of entity. Its fields are numbered from 0: public ones, then the owner's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KindSchema {
    /// Its name, in snake case.
    pub name: String,
    /// The radius its bodies start with, in millimetres.
    pub radius: i32,
    /// The height of its bodies, in millimetres.
    pub height: i32,
    /// The fields that everyone who sees it is sent.
    pub public: Vec<String>,
    /// The fields that only its player is sent.
    pub owner: Vec<String>,
    /// The shape that its bodies start with, if it is a fixed kind: one that is solid from its spawn.
    #[serde(default)]
    pub solid: Option<SolidShape>,
    /// Whether its entities are on no map, and are shown to players wherever those are.
    #[serde(default)]
    pub shared: bool,
}

/// The engine's own fixed kind, each of whose entities holds the changed tiles of one square. Its public fields are
/// that square and its [tiles](zonecast_maths::tiles::SquareTiles). No Rust type has this name.
pub const TILES_KIND: &str = "zonecast.tiles";

/// One of the abilities of the players' kind, as the server and its clients both run it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AbilitySchema {
    /// What the game calls it.
    pub name: String,
    /// What it does to the body.
    #[serde(rename = "move")]
    pub motion: Move,
    /// How many ticks after it has started it can start again.
    pub cooldown: u64,
    /// The field of the character that pays for it, and how much.
    pub cost: Option<(String, u32)>,
}
