//! What every world knows of all shards, wherever they run: the public fields of entities without a body, and which
//! copies of private maps there are. An owner sends all of that when it takes a shard or links to a world, and from
//! then on what changes. For the singletons' fields, the global shard counts as one more.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use serde::{Deserialize, Serialize};
use zonecast_protocol::Tick;
use zonecast_protocol::cluster::{LeaseId, SHARDS, SavedInstance};

use super::border_states::{Extent, clear_zone, describe_zone};
use crate::input::{LeasePlan, PeerUpdate};
use crate::simulation::{Simulation, list_instances};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Shards {
    /// The tick of the last time that each was sent whole, and likewise each neighbouring zone.
    heard: BTreeMap<LeaseId, Tick>,
    /// Those that this world has taken on this tick.
    #[serde(skip)]
    taken: BTreeSet<LeaseId>,
}

fn all_shards() -> impl Iterator<Item = LeaseId> {
    (0..SHARDS).map(LeaseId::of_shard).chain([LeaseId::GLOBAL_SHARD])
}

impl Shards {
    /// Takes over those of the `granted` leases that are shards.
    pub fn take(&mut self, granted: &[LeaseId], instances: &[SavedInstance], sim: &mut Simulation) {
        for &lease in granted {
            let Some(zone) = sim.rules.nowhere_zone_of(lease) else { continue };
            clear_zone(zone, sim);
            let own = instances.iter().filter(|it| LeaseId::of_instance(it.instance) == lease);
            let own = Vec::from_iter(own.cloned());
            sim.maps.take_shard(lease, &own, &sim.rules, &mut sim.commits.meta);
            self.heard.insert(lease, sim.now().back(1));
            self.taken.insert(lease);
        }
    }

    /// Whether it has heard of every shard that has an owner.
    pub fn knows_all(&self, plan: &LeasePlan) -> bool {
        all_shards().all(|it| self.heard.contains_key(&it) || !plan.owners.contains_key(&it))
    }

    /// Takes the instances from another world's update of `tick`, and drops the states that are out of date: links
    /// differ in speed, so a lease's last owner can be heard after its new one.
    pub fn apply_update(&mut self, update: &mut PeerUpdate, tick: Tick, sim: &mut Simulation) {
        let is_current = |heard: &BTreeMap<_, _>, lease| heard.get(&lease) <= Some(&tick);
        for (shard, list) in &update.instances {
            if is_current(&self.heard, *shard) && !sim.directory.has_lease(*shard) {
                list_instances(*shard, list, &mut sim.commits.meta);
            }
        }
        update.states.retain(|states| {
            let lease = sim.rules.lease_of(states.zone);
            let is_current = is_current(&self.heard, lease);
            if is_current && states.is_complete {
                self.heard.insert(lease, tick);
            }
            is_current
        });
    }

    /// Adds this world's shards to its updates, each with whether its world may have missed anything.
    pub fn describe<'a>(
        &mut self,
        updates: impl Iterator<Item = (&'a mut PeerUpdate, bool)>,
        sim: &Simulation,
    ) {
        let taken = mem::take(&mut self.taken);
        let own = Vec::from_iter(all_shards().filter(|&it| sim.directory.has_lease(it)));
        for (update, is_unsynced) in updates {
            update.instances.clone_from(&sim.commits.cluster.instances);
            for &lease in &own {
                let is_whole = is_unsynced || taken.contains(&lease);
                let extent = if is_whole { Extent::All } else { Extent::Changes };
                let zone = sim.rules.nowhere_zone_of(lease);
                update.states.extend(zone.and_then(|zone| describe_zone(zone, extent, sim)));
                let list = || (lease, sim.maps.saved(lease, &sim.rules, &sim.commits.meta));
                update.instances.extend(is_whole.then(list));
            }
        }
    }
}
