//! What a room passes to the game's functions that make mail for a character.

use serde::{Deserialize, Serialize};
use zonecast_protocol::EntityId;
use zonecast_protocol::room::Seat;

/// How a match went for one player. A room makes each player's mail from it.
// It is saved in mail, so a field that is added needs `#[serde(default)]`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Played<Entry, Result> {
    /// The match, as its recording is named.
    pub id: String,
    /// The characters who started it, by seat.
    pub players: Vec<EntityId>,
    /// This player's seat.
    pub seat: Seat,
    /// What this player brought.
    pub entry: Entry,
    /// The result, which is the same for all.
    pub result: Result,
    /// Whether this player was there at the end.
    pub stayed: bool,
    /// What the referee [flagged](crate::Whistle::flag) this player for.
    pub flags: Vec<String>,
}

impl<Entry, Result> Played<Entry, Result> {
    /// For testing what a character does with a result. The player has stayed, and has no flags.
    pub fn new(players: Vec<EntityId>, seat: Seat, entry: Entry, result: Result) -> Self {
        Played { id: "0-0".into(), players, seat, entry, result, stayed: true, flags: Vec::new() }
    }
}

/// A player has been given a seat, or has lost it while the match goes on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Seating {
    /// The match.
    pub id: String,
    /// Which of the two.
    pub is_seated: bool,
}
