//! The names of groups of players.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::EntityId;

/// Some players, such as a guild, a party or the game masters. A group needs no creating: it is
/// whoever has joined it. Make one from a name, or from the id of an entity that stands for it.
/// Each character is in the group of its own id.
///
/// ```
/// # use zonecast_protocol::{EntityId, Group};
/// # let guild_id = EntityId(7);
/// let (smiths, guild) = (Group::from("Smiths"), Group::from(guild_id));
/// assert_eq!(smiths, Group::from("smiths"));
/// assert_ne!(smiths, guild);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Group(u64);

impl Group {
    /// A named group as it is, and an entity's as another that only a party has.
    #[doc(hidden)]
    pub fn as_party(self) -> Group {
        Group(if self.0 >> 63 == 0 { self.0 | 1 << 62 } else { self.0 })
    }

    /// The number by which a solid knows it.
    #[doc(hidden)]
    pub fn number(self) -> u64 {
        self.0
    }

    /// The copy of a private map that is this group's, which is never the shared one.
    #[doc(hidden)]
    pub fn instance(self) -> u64 {
        self.0.max(1)
    }
}

impl From<&str> for Group {
    /// Letter case does not matter.
    fn from(name: &str) -> Group {
        // The top bit keeps names apart from ids.
        Group(name_key(name) | 1 << 63)
    }
}

impl From<EntityId> for Group {
    fn from(id: EntityId) -> Group {
        Group(id.0)
    }
}

/// A number for a name, whatever its letter case, that nobody can find another name for.
pub fn name_key(name: &str) -> u64 {
    let hash = Sha256::digest(name.to_lowercase());
    u64::from_be_bytes(*hash.first_chunk().expect("a hash has 32 bytes"))
}
