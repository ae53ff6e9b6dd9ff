//! Encodes a saved [`SavedEntry`] as a key and a value, which is how the sled store and snapshots both hold it.

use std::fmt;

use zonecast_protocol::EntityId;
use zonecast_protocol::account::AccountId;
use zonecast_protocol::index::IndexKey;
use zonecast_protocol::pack::{self, PackError};
use zonecast_protocol::saved::{EnvelopeId, SavedEntry};

/// A key with its encoded value.
pub type EncodedEntry = (Key, Vec<u8>);

const META: u8 = 1;
const ENVELOPE: u8 = 2;
/// Only a store of format 1 has these.
const DELTAS: u8 = 3;
const ENTITY: u8 = 4;
const ACCOUNT: u8 = 5;

/// Names an entry. Keys and their bytes both sort in the order that [`SavedEntry`] documents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    tag: u8,
    id: u64,
}

impl Key {
    /// The first key of every world.
    pub const META: Key = Key { tag: META, id: 0 };
    /// After the last key of every world.
    pub const END: Key = Key { tag: u8::MAX, id: u64::MAX };

    pub fn envelope(id: EnvelopeId) -> Key {
        Key { tag: ENVELOPE, id: id.0 }
    }

    pub fn holds_deltas(self) -> bool {
        self.tag == DELTAS
    }

    pub fn entity(id: EntityId) -> Key {
        Key { tag: ENTITY, id: id.0 }
    }

    pub fn account(id: AccountId) -> Key {
        Key { tag: ACCOUNT, id: id.0 }
    }

    /// The entity that it names, if it names one.
    pub fn entity_id(self) -> Option<EntityId> {
        (self.tag == ENTITY).then_some(EntityId(self.id))
    }

    /// That of the entry which has this place in an index.
    pub fn indexed_at(key: IndexKey) -> Key {
        Key { tag: if key.index.has_accounts() { ACCOUNT } else { ENTITY }, id: key.id }
    }

    pub fn of(entry: &SavedEntry) -> Key {
        match entry {
            SavedEntry::Meta(_) => Key::META,
            SavedEntry::Envelope(id, _) => Key::envelope(*id),
            SavedEntry::Entity(record) => Key::entity(record.id),
            SavedEntry::Account(id, _) => Key::account(*id),
        }
    }

    pub fn to_bytes(self) -> [u8; 9] {
        let mut bytes = [self.tag; 9];
        bytes[1..].copy_from_slice(&self.id.to_be_bytes());
        bytes
    }

    /// Splits a key off the front of `bytes`.
    pub fn split(bytes: &[u8]) -> Option<(Key, &[u8])> {
        let (&[tag, id @ ..], rest) = bytes.split_first_chunk::<9>()?;
        Some((Key { tag, id: u64::from_be_bytes(id) }, rest))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.tag {
            META => write!(f, "the meta"),
            ENVELOPE => write!(f, "letter {}", self.id),
            DELTAS => write!(f, "part {} of the drift log", self.id),
            ENTITY => write!(f, "entity {}", self.id),
            ACCOUNT => write!(f, "account {}", self.id),
            tag => write!(f, "entry {} with tag {tag}", self.id),
        }
    }
}

pub fn encode(entry: &SavedEntry) -> EncodedEntry {
    let value = match entry {
        SavedEntry::Meta(meta) => pack::encode(meta),
        SavedEntry::Envelope(_, envelope) => pack::encode(envelope),
        SavedEntry::Entity(record) => pack::encode(record),
        SavedEntry::Account(_, account) => pack::encode(account),
    };
    (Key::of(entry), value)
}

/// The error says which entry is at fault, and why.
pub fn decode(key: Key, value: &[u8]) -> Result<SavedEntry, String> {
    let entry = match key.tag {
        META => pack::decode(value).map(SavedEntry::Meta),
        ENVELOPE => {
            pack::decode(value).map(|envelope| SavedEntry::Envelope(EnvelopeId(key.id), envelope))
        }
        ENTITY => pack::decode(value).map(SavedEntry::Entity),
        ACCOUNT => {
            pack::decode(value).map(|account| SavedEntry::Account(AccountId(key.id), account))
        }
        _ => Err(PackError::Shape("unknown tag".into())),
    };
    entry.map_err(|error| format!("{key} cannot be read: {error}"))
}
