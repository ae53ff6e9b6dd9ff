//! What each of a world's leases costs it. Work is counted and not timed, so a world that shares a machine or
//! stalls gives the same figures, and so does the simulator.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use zonecast_protocol::ZoneKey;
use zonecast_protocol::cluster::LeaseId;

use crate::rules::RuleTables;
use crate::sessions::SessionTable;
use crate::simulation::Simulation;
use crate::zone::ZoneReport;

/// The cost of a player for a second, besides what its character does.
pub(super) const PLAYER: u64 = 100;
/// The cost of an entity's being awake on one tick, and of running one handler.
const AWAKE: u64 = 1;
const HANDLER: u64 = 2;
/// So many entities cost 1 a second for being there at all.
const IDLE_ENTITIES: u64 = 8;
/// Each second moves a lease's cost this part of the way to what was counted, so that one fight does not show.
const SMOOTHING: u64 = 3;
/// How many leases a heartbeat names. Every node reads every world's, four times a second.
const MAX_LISTED: usize = 96;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Costs {
    /// How many entities each zone had when it last ran.
    entities: BTreeMap<ZoneKey, u64>,
    /// The work of this second so far, and its ticks.
    #[serde(skip)]
    counted: (BTreeMap<LeaseId, u64>, u64),
    #[serde(skip)]
    smoothed: BTreeMap<LeaseId, u64>,
    #[serde(skip)]
    pub total: u64,
    #[serde(skip)]
    pub costliest: Arc<[(LeaseId, u64)]>,
}

impl Costs {
    pub fn count_entities(&self, lease: LeaseId, rules: &RuleTables) -> u64 {
        match lease.zone() {
            Some(zone) => self.entities.get(&zone).copied().unwrap_or(0),
            None => self
                .entities
                .iter()
                .filter(|it| rules.lease_of(*it.0) == lease)
                .map(|it| it.1)
                .sum(),
        }
    }

    /// Adds a tick.
    pub fn count(&mut self, reports: &[ZoneReport], sessions: &SessionTable, sim: &Simulation) {
        let (work, ticks) = &mut self.counted;
        for report in reports {
            *work.entry(sim.rules.lease_of(report.zone)).or_default() +=
                report.awake * AWAKE + report.handlers * HANDLER;
            match report.entities {
                0 => self.entities.remove(&report.zone),
                entities => self.entities.insert(report.zone, entities),
            };
        }
        *ticks += 1;
        if *ticks >= sim.rules.rate.ticks(Duration::from_secs(1)) {
            self.end_second(sessions, sim);
        }
    }

    fn end_second(&mut self, sessions: &SessionTable, sim: &Simulation) {
        let (mut counted, _) = mem::take(&mut self.counted);
        let idle = self.entities.iter().map(|(&zone, entities)| (zone, entities / IDLE_ENTITIES));
        let played = sessions.played().filter_map(|id| Some((sim.directory.zone_of(id)?, PLAYER)));
        for (zone, cost) in idle.chain(played) {
            *counted.entry(sim.rules.lease_of(zone)).or_default() += cost;
        }
        let smooth = |&lease: &LeaseId| {
            let now = counted.get(&lease).copied().unwrap_or(0);
            // One that has just come starts from what was counted, or its world would look idle.
            let before = self.smoothed.get(&lease).copied().unwrap_or(now);
            (lease, (before * (SMOOTHING - 1) + now) / SMOOTHING)
        };
        self.smoothed = sim.directory.leases.iter().flatten().map(smooth).collect();
        self.total = self.smoothed.values().sum();
        let mut listed = Vec::from_iter(self.smoothed.clone().into_iter().filter(|it| it.1 > 0));
        listed.sort_by_key(|&(_, cost)| Reverse(cost));
        self.costliest = listed.into_iter().take(MAX_LISTED).collect();
    }
}
