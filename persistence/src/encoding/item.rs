//! Encodes a saved [`Entry`] as a key and a value, which is how the sled store and snapshots both hold it.

use std::fmt;

use zonecast_protocol::EntityId;
use zonecast_protocol::account::AccountId;
use zonecast_protocol::pack::{self, PackError};
use zonecast_protocol::saved::{Entry, EnvelopeId};

/// A key with its encoded value.
pub type Item = (Key, Vec<u8>);

const META: u8 = 1;
const ENVELOPE: u8 = 2;
/// Only a store has these. They come before the entities that they are about.
const DELTAS: u8 = 3;
const ENTITY: u8 = 4;
const ACCOUNT: u8 = 5;

/// Names an entry. Keys and their bytes both sort in the order that [`Entry`] documents.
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

    pub fn deltas(part: u64) -> Key {
        Key { tag: DELTAS, id: part }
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

    pub fn of(entry: &Entry) -> Key {
        match entry {
            Entry::Meta(_) => Key::META,
            Entry::Envelope(id, _) => Key::envelope(*id),
            Entry::Entity(record) => Key::entity(record.id),
            Entry::Account(id, _) => Key::account(*id),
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

pub fn encode(entry: &Entry) -> Item {
    let value = match entry {
        Entry::Meta(meta) => pack::encode(meta),
        Entry::Envelope(_, envelope) => pack::encode(envelope),
        Entry::Entity(record) => pack::encode(record),
        Entry::Account(_, account) => pack::encode(account),
    };
    (Key::of(entry), value)
}

/// The error says which entry is at fault, and why.
pub fn decode(key: Key, value: &[u8]) -> Result<Entry, String> {
    let entry = match key.tag {
        META => pack::decode(value).map(Entry::Meta),
        ENVELOPE => {
            pack::decode(value).map(|envelope| Entry::Envelope(EnvelopeId(key.id), envelope))
        }
        ENTITY => pack::decode(value).map(Entry::Entity),
        ACCOUNT => pack::decode(value).map(|account| Entry::Account(AccountId(key.id), account)),
        _ => Err(PackError::Shape("unknown tag".into())),
    };
    entry.map_err(|error| format!("{key} cannot be read: {error}"))
}
