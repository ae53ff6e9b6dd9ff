//! The indexes of all characters, online or not: by id, by key and by name.

mod names;
mod roster;

pub use self::names::Found;
pub(crate) use self::names::{NameChange, NameIndex, NameSearches, TakenNames};
pub(crate) use self::roster::{CharacterRoster, RosterEntry};
