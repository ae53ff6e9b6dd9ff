//! A cluster's store held in memory, with the time as an argument. The simulator runs on it, and the
//! PostgreSQL store is tested against it, so read this first to learn the rules of membership, leases and
//! handoff.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use zonecast_protocol::cluster::{
    Arrival, Candidate, CharacterEntry, ClusterNode, ClusterNodeId, ClusterState, GlobalShard,
    HandoffState, Heartbeat, ID_BLOCK, Lease, LeaseId, Load, Membership, Placement, Role, SLOTS,
    SavedInstance, StoreDelivery,
};
use zonecast_protocol::saved::{EnvelopeId, Meta};
use zonecast_protocol::{EntityId, Tick};

use crate::{Commit, Image, MemoryIndex, StoreError};

#[derive(Clone, Debug)]
struct ClusterNodeRecord {
    node: ClusterNode,
    slot: Option<u64>,
    lease: Duration,
    /// When its last heartbeat came, and the clock in it.
    heartbeat: (Duration, Duration),
}

/// Where an entity is.
#[derive(Clone, Debug)]
struct StoredLocation {
    lease: LeaseId,
    is_offline: bool,
    /// Whether its lease's owner has yet to fetch it.
    is_unfetched: bool,
    handoff: Option<HandoffState>,
}

/// What the nodes of a cluster share.
#[derive(Clone, Debug)]
pub struct MemoryClusterStore {
    image: Image,
    index: Arc<MemoryIndex>,
    era: ClusterNodeId,
    members: BTreeMap<ClusterNodeId, ClusterNodeRecord>,
    leases: Arc<BTreeMap<LeaseId, Lease>>,
    /// The leases that their owners have yet to fetch.
    unfetched_leases: BTreeSet<LeaseId>,
    locations: BTreeMap<EntityId, StoredLocation>,
    /// Each shard's. The image's meta lists them all.
    instances: BTreeMap<LeaseId, Vec<SavedInstance>>,
    /// The messages that no world has fetched, each with the tick of the commit that made it so.
    unfetched_envelopes: BTreeMap<EnvelopeId, Tick>,
}

impl MemoryClusterStore {
    /// Sets up a cluster for a world, which has to have a meta. Everything starts in the global shard, with
    /// the characters offline.
    pub fn new(mut image: Image, leases: impl IntoIterator<Item = LeaseId>) -> MemoryClusterStore {
        let meta = image.meta.as_mut().expect("the store starts with a meta");
        let instances = SavedInstance::by_shard(meta);
        meta.instances = instances.values().flatten().map(SavedInstance::listed).collect();
        let lease = LeaseId::GLOBAL_SHARD;
        let locations = image.entities.iter().map(|(&id, record)| {
            let is_offline = record.character.is_some();
            (id, StoredLocation { lease, is_offline, is_unfetched: false, handoff: None })
        });
        MemoryClusterStore {
            era: ClusterNodeId(0),
            members: BTreeMap::new(),
            leases: Arc::new(leases.into_iter().map(|id| (id, Lease::default())).collect()),
            unfetched_leases: BTreeSet::new(),
            locations: locations.collect(),
            instances,
            unfetched_envelopes: BTreeMap::new(),
            index: MemoryIndex::of(&image).into(),
            image,
        }
    }

    /// The whole world, as a snapshot would have it.
    pub fn image(&self) -> &Image {
        &self.image
    }

    /// Where its worlds look characters and accounts up.
    pub fn index(&self) -> Arc<MemoryIndex> {
        self.index.clone()
    }

    fn meta(&mut self) -> &mut Meta {
        self.image.meta.as_mut().expect("the store starts with a meta")
    }

    fn meta_without_instances(&self) -> Meta {
        let meta = self.image.meta.clone().expect("the store starts with a meta");
        Meta { instances: Arc::default(), ..meta }
    }

    fn worlds(&self) -> impl Iterator<Item = &ClusterNodeRecord> {
        self.members.values().filter(|member| member.node.role == Role::World)
    }

    fn clock(&self, now: Duration) -> Option<Duration> {
        self.worlds()
            .next()
            .map(|ClusterNodeRecord { heartbeat: (at, clock), .. }| *clock + (now - *at))
    }

    fn last_envelope(&self) -> Option<EnvelopeId> {
        self.image.envelopes.keys().next_back().copied()
    }

    fn reserve_ids(&mut self) -> u64 {
        self.meta().id_limit += ID_BLOCK;
        self.meta().id_limit
    }

    /// Adds a node.
    pub fn join(&mut self, candidate: Candidate, now: Duration) -> Membership {
        let Candidate { role, address, lease, former, period, reached, .. } = candidate;
        former.into_iter().for_each(|former| self.leave(former));
        self.expel_timed_out(now);
        self.meta().epoch += 1;
        let (id, is_world) = (ClusterNodeId(self.meta().epoch), role == Role::World);
        if is_world && self.worlds().next().is_none() {
            self.era = id;
        }
        let start = u128::from(self.meta().tick.max(reached).0) * period.as_nanos();
        let clock = self.clock(now).unwrap_or(Duration::from_nanos_u128(start));
        let tick = Tick(clock.as_nanos().checked_div(period.as_nanos()).unwrap_or(0) as u64);
        let is_free = |slot: &u64| self.worlds().all(|other| other.slot != Some(*slot));
        let slot = (0..SLOTS).find(is_free).filter(|_| is_world);
        if is_world {
            self.reserve_ids();
        }
        let node =
            ClusterNode { id, role, address, is_draining: false, tick, load: Load::default() };
        self.members.insert(id, ClusterNodeRecord { node, slot, lease, heartbeat: (now, clock) });
        let (meta, last_envelope) =
            (Meta { tick, ..self.meta_without_instances() }, self.last_envelope());
        Membership { node: id, slot: slot.unwrap_or(0), era: self.era, clock, meta, last_envelope }
    }

    /// Removes a node, if it is a member. Its leases fall vacant.
    pub fn leave(&mut self, node: ClusterNodeId) {
        self.members.remove(&node);
        for lease in self.leases_of(node) {
            self.assign(lease, None);
        }
    }

    fn expel_timed_out(&mut self, now: Duration) {
        let timed_out = self.members.values().filter(|it| it.heartbeat.0 + it.lease < now);
        for node in timed_out.map(|member| member.node.id).collect::<Vec<_>>() {
            self.leave(node);
        }
    }

    fn leases_of(&self, node: ClusterNodeId) -> BTreeSet<LeaseId> {
        self.leases.iter().filter(|(_, it)| it.owner == Some(node)).map(|(&id, _)| id).collect()
    }

    fn assign(&mut self, id: LeaseId, owner: Option<ClusterNodeId>) {
        let lease = Arc::make_mut(&mut self.leases).get_mut(&id).expect("it is listed");
        *lease = Lease { owner, epoch: lease.epoch + 1 };
        self.unfetched_leases.insert(id);
    }

    /// Keeps a node a member, expels those that have timed out, and gives it what it claims of the vacant leases.
    pub fn heartbeat(
        &mut self,
        node: ClusterNodeId,
        heartbeat: Heartbeat,
        now: Duration,
    ) -> Result<ClusterState, StoreError> {
        let member = self.members.get_mut(&node).ok_or(StoreError::Expelled(node))?;
        member.heartbeat = (now, heartbeat.clock);
        (member.node.is_draining, member.node.load) = (heartbeat.is_draining, heartbeat.load);
        self.expel_timed_out(now);
        for claim in heartbeat.claims {
            if self.leases.get(&claim).is_some_and(|lease| lease.owner.is_none()) {
                self.assign(claim, Some(node));
            }
        }
        Ok(self.cluster_state(now))
    }

    /// The nodes, the leases and the clock.
    pub fn cluster_state(&self, now: Duration) -> ClusterState {
        let nodes = self.members.values().map(|member| member.node.clone()).collect();
        ClusterState { nodes, leases: self.leases.clone(), clock: self.clock(now) }
    }

    /// Makes a world's commit, if it has one, and in the same transaction fetches what has become its own.
    pub fn exchange(
        &mut self,
        node: ClusterNodeId,
        commit: Option<Commit>,
    ) -> Result<StoreDelivery, StoreError> {
        self.members.get(&node).ok_or(StoreError::Expelled(node))?;
        let wants_ids = commit.as_ref().is_some_and(|commit| commit.transfers.wants_ids);
        if let Some(commit) = commit {
            self.check_ownership(node, &commit)?;
            self.commit(node, commit);
        }
        let delivery = self.fetch(node);
        let id_limit = (wants_ids || delivery.global_shard.is_some()).then(|| self.reserve_ids());
        Ok(StoreDelivery { id_limit, ..delivery })
    }

    fn check_ownership(&self, node: ClusterNodeId, commit: &Commit) -> Result<(), StoreError> {
        let transfers = &commit.transfers;
        let has = |lease: &LeaseId| {
            self.leases.get(lease).is_some_and(|it| it.owner == Some(node))
                && !self.unfetched_leases.contains(lease)
        };
        let mut touched = commit.changed().chain(transfers.placements.keys());
        let may_touch = |id: &EntityId| match (self.locations.get(id), commit.entities.get(id)) {
            (Some(location), _) => has(&location.lease) && !location.is_unfetched,
            (None, Some(None)) => true,
            // An entity that the store lacks needs both a record and a place.
            (None, record) => record.is_some() && transfers.placements.contains_key(id),
        };
        let is_own = touched.all(may_touch) && commit.needed_leases().all(|it| has(&it));
        is_own.then_some(()).ok_or(StoreError::NotLeaseOwner(node))
    }

    fn commit(&mut self, node: ClusterNodeId, mut commit: Commit) {
        let departed: BTreeSet<_> = commit.departed().collect();
        let (transfers, tick) = (std::mem::take(&mut commit.transfers), commit.meta.tick);
        self.members.get_mut(&node).expect("it has been checked").node.tick = tick;
        let Meta { epoch, id_limit, tick: latest, .. } = *self.meta();
        let kept = transfers.meta.unwrap_or_else(|| self.meta().clone());
        self.instances.extend(transfers.instances);
        let instances = self.instances.values().flatten().map(SavedInstance::listed).collect();
        commit.meta = Meta { epoch, id_limit, tick: latest.max(tick), instances, ..kept };

        for id in commit.envelopes.keys() {
            match transfers.posted.contains(id) {
                true => self.unfetched_envelopes.insert(*id, tick),
                false => self.unfetched_envelopes.remove(id),
            };
        }
        for id in commit.changed() {
            self.locations.entry(*id).and_modify(|location| location.handoff = None);
        }

        self.index.apply(&commit);
        self.image.apply(commit);
        for (id, placement) in transfers.placements {
            let (lease, is_offline, is_unfetched, handoff) = match placement {
                Placement::Live(lease) => (lease, false, false, None),
                Placement::Sent(lease, handoff) => (lease, false, true, Some(handoff)),
                Placement::Offline => (LeaseId::GLOBAL_SHARD, true, false, None),
                Placement::Retired => (LeaseId::GLOBAL_SHARD, true, true, None),
            };

            self.locations.insert(id, StoredLocation { lease, is_offline, is_unfetched, handoff });
        }
        for id in departed.iter().filter(|id| !self.image.entities.contains_key(id)) {
            self.locations.remove(id);
        }
        // The world has dropped these, and may have fetched some after it had let their recipient go.
        for (&id, envelope) in &self.image.envelopes {
            if departed.contains(&envelope.to) && LeaseId::of_envelope(envelope).is_none() {
                self.unfetched_envelopes.entry(id).or_insert(tick);
            }
        }
        for (lease, successor) in transfers.releases {
            let is_able = self.members.get(&successor).is_some_and(|it| !it.node.is_draining);
            self.assign(lease, is_able.then_some(successor));
        }
    }

    fn fetch(&mut self, node: ClusterNodeId) -> StoreDelivery {
        let own = self.leases_of(node);
        let granted: BTreeSet<_> =
            self.unfetched_leases.extract_if(.., |it| own.contains(it)).collect();
        let mut delivery = StoreDelivery {
            after: self.members[&node].node.tick,
            granted: granted.iter().copied().collect(),
            global_shard: granted
                .contains(&LeaseId::GLOBAL_SHARD)
                .then(|| Box::new(self.global_shard())),
            instances: granted
                .iter()
                .flat_map(|it| self.instances.get(it))
                .flatten()
                .cloned()
                .collect(),
            last_envelope: self.last_envelope(),
            ..StoreDelivery::default()
        };
        for (&id, location) in self.locations.iter_mut().filter(|(_, it)| own.contains(&it.lease)) {
            let (lease, is_unfetched) =
                (location.lease, std::mem::take(&mut location.is_unfetched));
            match (location.is_offline, granted.contains(&lease)) {
                (true, false) if is_unfetched => delivery.retired.push(id),
                (false, is_granted) if is_unfetched || is_granted => {
                    let (record, handoff) =
                        (self.image.entities[&id].clone(), location.handoff.clone());
                    delivery.arrivals.push(Arrival { lease, record, handoff });
                }
                _ => {}
            }
        }
        // Until every world has committed a message's tick, its recipient may be one that is not yet saved.
        let committed_by_all = self.worlds().map(|member| member.node.tick).min();
        for (&id, envelope) in &self.image.envelopes {
            let unfetched = self.unfetched_envelopes.get(&id).copied();
            let home = LeaseId::of_envelope(envelope)
                .or(self.locations.get(&envelope.to).map(|it| it.lease));
            let lease = home.unwrap_or(LeaseId::GLOBAL_SHARD);
            let is_new = own.contains(&lease) && (unfetched.is_some() || granted.contains(&lease));
            match home {
                Some(_) if is_new => delivery.envelopes.push((id, envelope.clone())),
                None if is_new && unfetched <= committed_by_all => {
                    delivery.orphans.push((id, envelope.clone()))
                }
                _ => continue,
            }
            self.unfetched_envelopes.remove(&id);
        }
        delivery
    }

    fn global_shard(&self) -> GlobalShard {
        let characters = self.image.entities.iter().filter_map(|(&id, record)| {
            let character =
                record.character.as_ref().filter(|_| !self.locations[&id].is_offline)?;
            Some(CharacterEntry { id, key: character.token, name: character.name.clone() })
        });
        GlobalShard {
            lease_epoch: self.leases[&LeaseId::GLOBAL_SHARD].epoch,
            meta: self.meta_without_instances(),
            characters: characters.collect(),
        }
    }
}
