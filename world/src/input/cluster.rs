//! The contents of a cluster's inputs: the plan of leases, and what worlds send each other.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use zonecast_protocol::cluster::{ClusterNodeId, LeaseId, MatchHost, SavedInstance};
use zonecast_protocol::saved::Envelope;
use zonecast_protocol::{EntityId, KindId, Raw, Tick, ZoneKey, pack};

use crate::characters::{Leaders, NameChange};
use crate::rules::RunningScript;
use crate::space::{PublicState, Segment};

/// What a world knows of the others, and of who has which lease.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LeasePlan {
    pub(crate) peers: Vec<ClusterNodeId>,
    pub(crate) owners: Arc<BTreeMap<LeaseId, ClusterNodeId>>,
    /// What it should give up, and to whom.
    pub(crate) releases: BTreeMap<LeaseId, ClusterNodeId>,
    pub(crate) match_hosts: Arc<[MatchHost]>,
    /// Whether it is giving everything up.
    pub(crate) is_draining: bool,
    /// Whether it has waited long enough for its matches to end.
    pub(crate) is_overdue: bool,
}

/// What one world tells another of one tick.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PeerUpdate {
    pub(crate) tick: Tick,
    pub(crate) border: Border,
    pub(crate) ghosts: Vec<Ghost>,
    pub(crate) signals: Vec<PeerSignal>,
    /// The epoch of the global shard's lease, if its sender has that. Links differ in speed, so a former owner can be
    /// heard after the new one.
    pub(crate) global_epoch: u64,
    pub(crate) global_state: Option<GlobalState>,
    /// Whether `names` has them all.
    pub(crate) has_all_names: bool,
    pub(crate) names: Vec<NameChange>,
    pub(crate) states: Vec<ZoneStates>,
    /// All the instances of some of its shards.
    pub(crate) instances: Vec<(LeaseId, Vec<SavedInstance>)>,
    /// What it runs, if that has been swapped in.
    pub(crate) script: Option<RunningScript>,
}

impl PeerUpdate {
    /// Reads what another world has sent.
    pub fn decode(bytes: &Raw) -> Result<Box<PeerUpdate>, pack::PackError> {
        pack::decode(bytes.bytes())
    }

    pub(crate) fn is_empty(&self) -> bool {
        let has_bodies = !self.border.is_empty() || !self.ghosts.is_empty();
        !has_bodies
            && self.signals.is_empty()
            && self.global_state.is_none()
            && self.names.is_empty()
            && !self.has_all_names
            && self.states.is_empty()
            && self.instances.is_empty()
            && self.script.is_none()
    }
}

/// The part of the global shard's state that any handler may read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct GlobalState {
    pub(crate) singletons: Arc<BTreeMap<KindId, EntityId>>,
    /// Those who may not talk, and until when.
    pub(crate) muted: Arc<BTreeMap<EntityId, u64>>,
    /// Those who may make no more requests to services and rooms.
    pub(crate) heavy_askers: BTreeSet<EntityId>,
    pub(crate) leaders: Leaders,
}

/// A signal for an entity of another world.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct PeerSignal {
    pub(crate) envelope: Envelope,
    /// If nobody knew where the entity was, the tick on which this went to every world. Only the one
    /// that had the entity then may take it, or one that is crossing could get it twice.
    pub(crate) broadcast: Option<Tick>,
}

/// A body that is between two worlds, and is taken to go straight on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ghost {
    pub(crate) zone: ZoneKey,
    /// It starts on the last tick that the body had in a world.
    pub(crate) segment: Segment,
    pub(crate) state: Option<PublicState>,
}

/// The public states that have changed in one zone. Entities that never move are sent only here, each with its
/// segment, and are kept until they are said to have gone. The others' states go when their bodies do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ZoneStates {
    pub(crate) zone: ZoneKey,
    /// Whether the zone has no others.
    pub(crate) is_complete: bool,
    /// In order of id.
    pub(crate) present: Vec<(EntityId, PublicState, Option<Segment>)>,
    pub(crate) gone: Vec<EntityId>,
}

/// The bodies of kinds that can move in some zones at the end of one tick, in order of id.
pub(crate) type Border = Vec<(ZoneKey, Vec<Segment>)>;
