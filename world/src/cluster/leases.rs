//! Taking leases up and giving them away. A lease is the right to run a zone, a shard (instances and bodiless
//! entities), the rooms or the global shard (accounts, offline characters and singletons). It moves in the same
//! commit as all that is in it.

use std::collections::BTreeSet;
use std::mem;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use zonecast_protocol::cluster::{ClusterNodeId, GlobalShard, LeaseId};
use zonecast_protocol::saved::Meta;

use super::borders::{Borders, empty_zone};
use super::costs::Costs;
use crate::input::LeasePlan;
use crate::sessions::SessionTable;
use crate::simulation::Simulation;

/// About how many entities are given away on one tick. More would make a commit that they all wait for.
const RELEASE_AT_ONCE: u64 = 256;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Leases {
    pub plan: LeasePlan,
    /// Those that this world gives up at the end of this tick, and to whom.
    leaving: Vec<(LeaseId, ClusterNodeId)>,
    /// The shards that it gave up on the last tick.
    released_shards: Vec<LeaseId>,
    /// The world's meta as the store has it, while this world has the global shard.
    #[serde(skip)]
    saved_meta: Option<Meta>,
}

impl Leases {
    pub fn take_global_shard(
        &mut self,
        GlobalShard { meta, characters, .. }: GlobalShard,
        sim: &mut Simulation,
    ) {
        let own = &mut sim.commits.meta;
        (own.populated, own.objects) = (meta.populated.clone(), meta.objects.clone());
        let directory = &mut sim.directory;
        let remote =
            characters.iter().map(|it| it.id).filter(|id| !directory.live.contains_key(id));
        (directory.remote_characters, directory.singletons) = (remote.collect(), Arc::default());
        self.saved_meta = Some(meta);
    }

    /// Forgets the bodies in the instances that it gave up on the last tick. Unlike a zone's, no neighbour replaces them.
    pub fn clear_released_shards(&mut self, sim: &mut Simulation) {
        for shard in mem::take(&mut self.released_shards) {
            let zones =
                sim.history.zones().map(|it| it.0).filter(|&it| sim.rules.lease_of(it) == shard);
            BTreeSet::from_iter(zones).into_iter().for_each(|zone| empty_zone(zone, sim));
        }
    }

    /// Picks some of the leases that it should give away, and has their zones send everyone out on this tick.
    pub fn evacuate_zones(&mut self, costs: &Costs, sim: &mut Simulation) {
        if self.plan.releases.is_empty() {
            return;
        }
        // A match cannot move, and matchmaking forgets the endings that players have yet to see.
        for lease in sim.mail.requests.values().filter_map(LeaseId::of_envelope) {
            if lease == LeaseId::ROOMS && !self.plan.is_draining
                || lease.match_host().is_some() && !self.plan.is_overdue
            {
                self.plan.releases.remove(&lease);
            }
        }
        let mut entities = 0;
        // The global shard sorts first and so goes last: until then, logins are as quick as ever.
        while entities < RELEASE_AT_ONCE
            && let Some((lease, next_owner)) = self.plan.releases.pop_last()
        {
            if sim.directory.has_lease(lease) {
                entities += costs.count_entities(lease, &sim.rules);
                self.leaving.push((lease, next_owner));
            }
        }
        let is_leaving = |zone: &_| self.leaving.iter().any(|it| it.0 == sim.rules.lease_of(*zone));
        for zone in sim.zones.active_where(is_leaving) {
            sim.zones.inbox(zone).evacuate = true;
        }
    }

    /// Gives those leases up. From here on, whoever is in their zones is handed off.
    pub fn release(&mut self, borders: &mut Borders, sim: &mut Simulation) {
        if self.leaving.is_empty() {
            return;
        }
        for &(lease, next_owner) in &self.leaving {
            sim.directory.leases.iter_mut().for_each(|held| _ = held.remove(&lease));
            Arc::make_mut(&mut self.plan.owners).insert(lease, next_owner);
            lease.zone().into_iter().for_each(|zone| borders.release_zone(zone, sim.now()));
        }
        sim.commits.cluster.releases = mem::take(&mut self.leaving);
        sim.commits.is_awaited = true;
        borders.redraw(&self.plan, sim);
    }

    /// Has the meta and the instances saved, if they are this world's to save and have changed. Then forgets what
    /// the store will give to the next owners of the leases that it has given up.
    pub fn end_tick(&mut self, sessions: &mut SessionTable, sim: &mut Simulation) {
        let (meta, changes) = (&sim.commits.meta, &mut sim.commits.cluster);
        if let Some(saved) = &mut self.saved_meta
            && saved.populated != meta.populated
        {
            (*saved, changes.saves_meta) = (meta.clone(), true);
        }
        let changed = sim.maps.take_changed().into_iter();
        changes.instances = changed.map(|it| (it, sim.maps.saved(it, &sim.rules, meta))).collect();
        let is_released = |lease: &LeaseId| changes.releases.iter().any(|it| it.0 == *lease);
        for &(lease, _) in changes.releases.iter().filter(|it| it.0.zone().is_none()) {
            sim.mail.forget_lease(lease);
            sim.maps.forget_shard(lease);
            self.released_shards.extend(lease.shard().map(|_| lease));
        }
        if is_released(&LeaseId::GLOBAL_SHARD) {
            (sim.directory.remote_characters, self.saved_meta) = Default::default();
            sim.directory.roster.reset(false);
            sessions.loading.clear();
        }
    }
}
