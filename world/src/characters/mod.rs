//! The indexes of all characters, online or not: by id, by key, by name and by score.

mod names;
mod rankings;
mod roster;

pub use self::names::Found;
pub(crate) use self::names::{NameChange, NameIndex, NameSearches, TakenNames};
pub use self::rankings::Ranked;
pub(crate) use self::rankings::{Leaders, Rankings, Scores};
pub(crate) use self::roster::{CharacterRoster, RosterEntry};
