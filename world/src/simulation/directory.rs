//! The entity directory: where each entity is, which ids are free, and which zones are this world's.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use zonecast_protocol::cluster::{LeaseId, SHARDS};
use zonecast_protocol::saved::{Envelope, EnvelopeId, MailStage};
use zonecast_protocol::{EntityId, KindId, ZoneKey};

use crate::characters::CharacterRoster;
use crate::entity::LiveEntity;
use crate::mail::EntityLocation;
use crate::rules::RuleTables;

#[derive(Debug, Default)]
pub(crate) struct EntityDirectory {
    /// The zone of every live entity.
    pub live: FxHashMap<EntityId, ZoneKey>,
    pub roster: CharacterRoster,
    pub singletons: Arc<BTreeMap<KindId, EntityId>>,
    pub next_id: u64,
    /// What `next_id` was when this tick began.
    pub first_new_id: u64,
    /// In a cluster, the leases that it has been delivered and has not given up. The store may know of
    /// more. `None` for a world that runs alone, and so has everything.
    pub leases: Option<BTreeSet<LeaseId>>,
    /// If it has the global shard, the characters that are live in other worlds.
    pub remote_characters: BTreeSet<EntityId>,
}

impl EntityDirectory {
    pub fn new_id(&mut self) -> EntityId {
        self.next_id += 1;
        EntityId(self.next_id - 1)
    }

    pub fn zone_of(&self, id: EntityId) -> Option<ZoneKey> {
        self.live.get(&id).copied()
    }

    /// It takes `&mut` because the roster notes what is looked up, for a replay.
    pub fn locate(&mut self, id: EntityId) -> EntityLocation {
        match self.zone_of(id) {
            Some(zone) => EntityLocation::Live(zone),
            None if self.remote_characters.contains(&id) => EntityLocation::Remote,
            None if self.roster.contains(id) => EntityLocation::Offline,
            None if self.is_clustered() => EntityLocation::Remote,
            None => EntityLocation::Gone,
        }
    }

    /// Notes an entity that has come from the disk or from another world, if it is a singleton.
    pub fn note_singleton(&mut self, rules: &RuleTables, entity: &LiveEntity) {
        if rules.kind(entity.kind).is_singleton {
            Arc::make_mut(&mut self.singletons).entry(entity.kind).or_insert(entity.id);
        }
    }

    /// Has [`Self::locate`] wait for the store only once for the recipients of all this mail.
    pub fn prefetch_recipients(&self, mail: &[(EnvelopeId, Envelope)]) {
        let saved =
            mail.iter().filter(|(_, it)| it.stage != MailStage::Signal).map(|(_, it)| it.to);
        self.roster.prefetch(
            saved.filter(|id| !self.live.contains_key(id) && !self.remote_characters.contains(id)),
        );
    }

    pub fn is_clustered(&self) -> bool {
        self.leases.is_some()
    }

    pub fn has_lease(&self, lease: LeaseId) -> bool {
        self.leases.as_ref().is_none_or(|held| held.contains(&lease))
    }

    pub fn has_global_shard(&self) -> bool {
        self.has_lease(LeaseId::GLOBAL_SHARD)
    }

    pub fn count_shards(&self) -> usize {
        (0..SHARDS).filter(|&shard| self.has_lease(LeaseId::of_shard(shard))).count()
    }

    /// Whether a message is this world's to hold.
    pub fn owns_envelope(&mut self, envelope: &Envelope) -> bool {
        match LeaseId::of_envelope(envelope) {
            Some(lease) => self.has_lease(lease),
            None => matches!(
                self.locate(envelope.to),
                EntityLocation::Live(_) | EntityLocation::Offline
            ),
        }
    }
}
