//! A commit: the changes that a store applies in one transaction.

use std::collections::{BTreeMap, BTreeSet};

use zonecast_protocol::EntityId;
use zonecast_protocol::account::{AccountId, SavedAccount};
use zonecast_protocol::cluster::{ClusterNodeId, LeaseId, Placement, SavedInstance};
use zonecast_protocol::saved::{Envelope, EnvelopeId, Meta, Record, TransformDelta};

/// The changes between the ends of two ticks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commit {
    /// The world's meta as of the later tick.
    pub meta: Meta,
    /// Entities to save, or with `None`, to delete.
    pub entities: BTreeMap<EntityId, Option<Record>>,
    /// Movement of other entities, which the store already has. None is listed twice.
    pub deltas: Vec<(EntityId, TransformDelta)>,
    /// Messages to save, or with `None`, to delete.
    pub envelopes: BTreeMap<EnvelopeId, Option<Envelope>>,
    /// Accounts to save, or with `None`, to delete.
    pub accounts: BTreeMap<AccountId, Option<SavedAccount>>,
    /// Empty unless the world is one of a cluster.
    pub transfers: Transfers,
}

/// The changes of ownership in a cluster that a commit makes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Transfers {
    /// Where entities now are. Every new one has a place here.
    pub placements: BTreeMap<EntityId, Placement>,
    /// Those of the commit's messages that are for another world to fetch.
    pub posted: BTreeSet<EnvelopeId>,
    /// Leases that the world gives up, each with who is to have it.
    pub releases: BTreeMap<LeaseId, ClusterNodeId>,
    /// What the store is to keep for the next owner of the global shard.
    pub meta: Option<Meta>,
    /// The shards whose copies of private maps have changed, each with all that it now has.
    pub instances: BTreeMap<LeaseId, Vec<SavedInstance>>,
    /// Whether the world needs more ids.
    pub wants_ids: bool,
}

impl Commit {
    /// A commit that changes only the meta.
    pub fn new(meta: Meta) -> Commit {
        let (entities, deltas, envelopes, accounts, transfers) = Default::default();
        Commit { meta, entities, deltas, envelopes, accounts, transfers }
    }

    /// The entities that it saves, deletes or moves.
    pub(crate) fn changed(&self) -> impl Iterator<Item = &EntityId> {
        self.entities.keys().chain(self.deltas.iter().map(|(id, _)| id))
    }

    /// The entities that it deletes or sends away.
    pub(crate) fn departed(&self) -> impl Iterator<Item = EntityId> {
        let deleted = self.entities.iter().filter(|(_, record)| record.is_none()).map(|(id, _)| id);
        let placements = self.transfers.placements.iter();
        let sent =
            placements.filter(|(_, it)| matches!(it, Placement::Sent(..) | Placement::Retired));
        deleted.chain(sent.map(|(id, _)| id)).copied()
    }

    /// The leases that its world must have, besides those of the entities that it touches.
    pub(crate) fn needed_leases(&self) -> impl Iterator<Item = LeaseId> {
        let kept = self.transfers.placements.values().filter_map(|placement| match placement {
            Placement::Live(lease) => Some(*lease),
            Placement::Offline => Some(LeaseId::GLOBAL_SHARD),
            Placement::Sent(..) | Placement::Retired => None,
        });
        let is_global = !self.accounts.is_empty() || self.transfers.meta.is_some();
        kept.chain(self.transfers.releases.keys().copied())
            .chain(self.transfers.instances.keys().copied())
            .chain(is_global.then_some(LeaseId::GLOBAL_SHARD))
    }
}
