//! What a world does only as one of a cluster. It runs the zones whose leases it has, and makes the other
//! worlds look like more zones: what crosses to them goes into the tick's [`ClusterChanges`].
//!
//! [`ClusterMember`] works outside the ticks. It decides when they are due and who should have which lease, and
//! that enters the [`World`](crate::World) as plain inputs, so a cluster's world replays like any other.

mod assignment;
mod balancer;
mod bisection;
mod border_states;
mod borders;
mod clock;
mod costs;
mod handoff;
mod leases;
mod member;
mod peers;
mod shards;

use std::collections::BTreeSet;
use std::mem;

use serde::{Deserialize, Serialize};
use zonecast_protocol::EntityId;
use zonecast_protocol::cluster::{
    ClusterChanges, ID_BLOCK, LeaseId, Load, StoreDelivery, WorldRoles,
};

pub use self::assignment::{fingerprint, leases};
use self::borders::Borders;
use self::costs::Costs;
use self::handoff::{receive_entity, receive_offline_character, return_orphan};
use self::leases::Leases;
pub use self::member::ClusterMember;
use self::peers::Peers;
use crate::input::ClusterInput;
use crate::sessions::{SessionTable, Sessions};
use crate::simulation::Simulation;
use crate::zone::ZoneReport;

/// One world's part in a cluster.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Cluster {
    pub borders: Borders,
    leases: Leases,
    peers: Peers,
    costs: Costs,
    /// Whether it has known all that handlers may ask of other worlds.
    is_ready: bool,
    has_asked_for_ids: bool,
}

impl Cluster {
    pub fn apply(
        &mut self,
        input: ClusterInput,
        sessions: &mut SessionTable,
        sim: &mut Simulation,
    ) {
        match input {
            ClusterInput::Delivered(delivery) => self.apply_delivery(*delivery, sessions, sim),
            ClusterInput::Plan(plan) => {
                if mem::replace(&mut self.leases.plan, *plan).owners != self.leases.plan.owners {
                    self.borders.redraw(&self.leases.plan, sim);
                }
            }
            // It may have missed anything.
            ClusterInput::PeerLinked(node) => _ = self.peers.unsynced.insert(node),
            ClusterInput::PeerUpdate(update) => self.peers.inbox.push(*update),
            ClusterInput::GatewayLinked(gateway) => _ = sessions.gateways.insert(gateway),
            ClusterInput::Numbered(number, session, message) => {
                sessions.route_numbered(number, session, message, sim);
            }
        }
    }

    fn apply_delivery(
        &mut self,
        delivery: StoreDelivery,
        sessions: &mut SessionTable,
        sim: &mut Simulation,
    ) {
        let StoreDelivery { after, granted, arrivals, retired, envelopes, orphans, .. } = delivery;
        delivery.last_envelope.into_iter().for_each(|last| sim.mail.skip_ids_to(last));
        if let Some(limit) = delivery.id_limit {
            sim.directory.next_id = limit - ID_BLOCK;
            sim.directory.first_new_id = sim.directory.next_id;
            (sim.commits.meta.id_limit, self.has_asked_for_ids) = (limit, false);
        }
        let has_recipients = !(granted.is_empty() && arrivals.is_empty() && retired.is_empty());
        if !granted.is_empty() {
            sim.directory.leases.get_or_insert_default().extend(&granted);
            self.borders.acquire_zones(granted.iter().filter_map(|lease| lease.zone()), sim);
            self.borders.redraw(&self.leases.plan, sim);
            self.peers.shards.take(&granted, &delivery.instances, sim);
        }
        if let Some(global_shard) = delivery.global_shard {
            self.peers.global_epoch = Some(global_shard.lease_epoch);
            self.peers.heavy_askers.clear();
            self.leases.take_global_shard(*global_shard, sim);
            self.peers.unsynced.extend(&self.leases.plan.peers);
        }
        for arrival in arrivals {
            let id = arrival.record.id;
            if let Some(reached) = receive_entity(arrival, sessions, sim) {
                self.borders.remove_ghost(id, sim.now(), sim);
                self.peers.recent_arrivals.insert(id, reached);
            }
        }
        if sim.directory.has_global_shard() {
            retired.into_iter().for_each(|id| receive_offline_character(id, sim));
        }
        sim.directory.prefetch_recipients(&envelopes);
        let tickets =
            sim.mail.import(after, envelopes, has_recipients, |it| sim.directory.owns_envelope(it));
        sim.mail.take_over_tickets(tickets, &granted);
        sim.commits.is_awaited |= granted.contains(&LeaseId::ROOMS);
        if sim.directory.has_global_shard() {
            orphans.into_iter().for_each(|(id, envelope)| return_orphan(id, envelope, sim));
        }
    }

    pub fn apply_peer_updates(&mut self, sessions: &mut Sessions, sim: &mut Simulation) {
        self.peers.apply_updates(&mut self.borders, sessions, sim);
    }

    /// The entities from which the global shard takes no more requests, if another world has it.
    pub fn heavy_askers(&self) -> &BTreeSet<EntityId> {
        &self.peers.heavy_askers
    }

    /// Call it just before the zones run.
    pub fn evacuate_zones(&mut self, sim: &mut Simulation) {
        self.leases.clear_released_shards(sim);
        self.leases.evacuate_zones(&self.costs, sim);
    }

    /// Call it after the zones have run.
    pub fn count_costs(
        &mut self,
        reports: &[ZoneReport],
        sessions: &SessionTable,
        sim: &Simulation,
    ) {
        self.costs.count(reports, sessions, sim);
    }

    /// Call it after the zones have run, and before entities cross their borders.
    pub fn release_leases(&mut self, sim: &mut Simulation) {
        self.leases.release(&mut self.borders, sim);
    }

    /// All that this tick passes to the store and to other worlds.
    pub fn end_tick(
        &mut self,
        sessions: &mut Sessions,
        sim: &mut Simulation,
    ) -> Box<ClusterChanges> {
        self.leases.end_tick(&mut sessions.table, sim);
        let now = sim.now();
        let (posted, signals) = sim.mail.export(now, |it| sim.directory.owns_envelope(it));
        sim.restated.sort_unstable();
        let peer_updates =
            self.peers.make_updates(signals, &self.leases.plan, &mut self.borders, sessions, sim);
        sim.restated.clear();
        let Simulation { directory, commits, .. } = sim;
        let is_short = directory.next_id + ID_BLOCK / 2 > commits.meta.id_limit;
        let wants_ids = is_short && !mem::replace(&mut self.has_asked_for_ids, true);
        commits.is_awaited |= wants_ids || !posted.is_empty();
        let roles = WorldRoles {
            global_shard: directory.has_global_shard(),
            rooms: directory.has_lease(LeaseId::ROOMS),
        };
        let (players, entities) = (sessions.table.count() as u64, directory.live.len() as u64);
        self.is_ready = self.is_ready
            || roles.global_shard
            || self.peers.global_epoch.is_some() && self.peers.shards.knows_all(&self.leases.plan);
        let (cost, lease_costs) = (self.costs.total, self.costs.costliest.clone());
        let has_matches = sim.mail.requests.values().any(|it| it.match_host().is_some());
        let load = Load {
            players,
            entities,
            has_matches,
            cost,
            lease_costs,
            is_ready: self.is_ready,
            ..Load::default()
        };
        let rest = mem::take(&mut commits.cluster);
        let match_hosts = self.leases.plan.match_hosts.clone();
        Box::new(ClusterChanges {
            posted,
            wants_ids,
            roles,
            match_hosts,
            load,
            peer_updates,
            ..rest
        })
    }
}
