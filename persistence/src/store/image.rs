//! A saved world held in memory, for running one without a disk.

use std::collections::BTreeMap;

use zonecast_protocol::EntityId;
use zonecast_protocol::account::{AccountId, SavedAccount};
use zonecast_protocol::saved::{Envelope, EnvelopeId, Meta, Record, SavedEntry};

use crate::Commit;

/// What a [`Store`](crate::Store) holds after some commits.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Image {
    /// `None` before the first commit.
    pub meta: Option<Meta>,
    /// The messages.
    pub envelopes: BTreeMap<EnvelopeId, Envelope>,
    /// The entities.
    pub entities: BTreeMap<EntityId, Record>,
    /// The accounts.
    pub accounts: BTreeMap<AccountId, SavedAccount>,
}

fn update<K: Ord, V>(table: &mut BTreeMap<K, V>, changes: BTreeMap<K, Option<V>>) {
    for (key, value) in changes {
        match value {
            Some(value) => table.insert(key, value),
            None => table.remove(&key),
        };
    }
}

impl Image {
    /// Makes a commit.
    pub fn apply(&mut self, commit: Commit) {
        self.meta = Some(commit.meta);
        update(&mut self.envelopes, commit.envelopes);
        update(&mut self.entities, commit.entities);
        update(&mut self.accounts, commit.accounts);
        for (id, delta) in commit.deltas {
            delta.apply(
                self.entities.get_mut(&id).expect("a delta is for an entity that has been saved"),
            );
        }
    }

    /// The whole world, in the order that [`SavedEntry`] documents.
    pub fn entries(&self) -> impl Iterator<Item = SavedEntry> {
        let envelopes =
            self.envelopes.iter().map(|(&id, envelope)| SavedEntry::Envelope(id, envelope.clone()));
        let entities = self.entities.values().cloned().map(SavedEntry::Entity);
        let accounts = self.accounts.iter().map(|(&id, it)| SavedEntry::Account(id, it.clone()));
        let meta = self.meta.clone().map(SavedEntry::Meta);
        meta.into_iter().chain(envelopes).chain(entities).chain(accounts)
    }
}
