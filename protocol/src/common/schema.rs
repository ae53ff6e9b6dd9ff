//! What clients need to know of a game's kinds, so that they need no generated code.

use serde::{Deserialize, Serialize};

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
}
