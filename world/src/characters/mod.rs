//! Finding characters, online or not: by id, by key, by name and by score. Only those who are online, or whose
//! changes are not yet saved, are in memory. The others are looked up in the store.

mod lookups;
mod names;
mod rankings;
mod roster;

pub(crate) use self::lookups::Lookups;
pub use self::names::Found;
pub(crate) use self::names::{NameChange, NameIndex, NameSearches, TakenNames};
pub(crate) use self::rankings::Leaders;
pub use self::rankings::{Ranked, Ranking};
pub(crate) use self::roster::{CharacterRoster, RosterEntry};
