//! Decides when zones and shards should move to even out the load. Every world follows the costs in the
//! heartbeats, but only the oldest that takes leases decides, and it publishes the [`Shares`] in its own.

use std::collections::BTreeMap;
use std::time::Duration;

use zonecast_protocol::cluster::{ClusterNodeId, ClusterState, LeaseId, Shares};

use super::bisection::{owners, shares_by_cost, shares_by_count};
use super::costs::PLAYER;

/// Nothing moves unless that takes this part of the busiest world's cost away,
const MARGIN_PERCENT: u64 = 10;
/// and at least this much, since in a cluster that is nearly idle every player is a large part.
const LEAST_GAIN: u64 = 15 * PLAYER;
/// How long other shares must have been that much better, without a break.
const HOLD: Duration = Duration::from_secs(5);
/// Each move within this time doubles the hold, so a crowd that goes back and forth is soon left alone.
const MEMORY: Duration = Duration::from_secs(600);
/// With more, a crowd that comes to stay would wait over a minute.
const MAX_DOUBLINGS: usize = 3;
const CHECK_EVERY: Duration = Duration::from_secs(1);
/// A lease's new owner takes up to this long to report its cost.
const REPORT_DELAY: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug, Default)]
struct KnownCost {
    cost: u64,
    /// The lease's epoch, and when it was first seen.
    epoch: (u64, Duration),
}

#[derive(Debug, Default)]
pub(super) struct Balancer {
    /// They outlast a lease's owner, so the zones of one that has died are shared out by cost too.
    costs: BTreeMap<LeaseId, KnownCost>,
    /// What this world publishes, while it is the one to decide.
    pub shares: Option<Shares>,
    /// Shares that are clearly better, and since when they have been.
    better: Option<(Shares, Duration)>,
    moves: Vec<Duration>,
    next_check: Duration,
}

impl Balancer {
    /// Takes a heartbeat's answer, in which `worlds` are ready for zones.
    pub fn update(
        &mut self,
        own: ClusterNodeId,
        state: &ClusterState,
        worlds: &[ClusterNodeId],
        now: Duration,
    ) {
        let is_due = now >= self.next_check;
        if is_due {
            self.next_check = now + CHECK_EVERY;
            self.read_costs(state, now);
        }
        if worlds.iter().min() != Some(&own) {
            (self.shares, self.better) = (None, None);
        } else if self.shares.as_ref().is_none_or(|it| it.worlds != worlds) {
            let even = shares_by_count(state, worlds);
            (self.shares, self.better) = (Some(self.improve(&even, state).unwrap_or(even)), None);
        } else if is_due {
            self.reconsider(state, now);
        }
    }

    fn read_costs(&mut self, state: &ClusterState, now: Duration) {
        let mut held = BTreeMap::<_, Vec<_>>::new();
        for (&id, lease) in
            state.leases.iter().filter(|it| it.0.zone().is_some() || it.0.shard().is_some())
        {
            held.entry(lease.owner).or_default().push((id, lease.epoch));
        }
        for node in state.worlds() {
            let held = held.remove(&Some(node.id)).unwrap_or_default();
            let listed = BTreeMap::from_iter(node.load.lease_costs.iter().copied());
            let unlisted = held.iter().filter(|it| !listed.contains_key(&it.0)).count().max(1);
            let average = node.load.cost.saturating_sub(listed.values().sum()) / unlisted as u64;
            for (id, epoch) in held {
                let known = self.costs.entry(id).or_default();
                if known.epoch.0 != epoch {
                    known.epoch = (epoch, now);
                }
                let unreported =
                    if now < known.epoch.1 + REPORT_DELAY { known.cost } else { average };
                known.cost = listed.get(&id).copied().unwrap_or(unreported);
            }
        }
    }

    fn reconsider(&mut self, state: &ClusterState, now: Duration) {
        let Some(current) = self.shares.clone() else { return };
        let better =
            self.better.take().filter(|(it, _)| self.is_clearly_better(it, &current, state));
        let Some(best) = self.improve(&current, state) else { return };
        self.moves.retain(|&at| now < at + MEMORY);
        let hold = HOLD * (1 << self.moves.len().min(MAX_DOUBLINGS));
        match better.unwrap_or_else(|| (best.clone(), now)) {
            (_, since) if now >= since + hold => {
                tracing::info!(zones = ?best.zones, shards = ?best.shards, "leases move to even out the load");
                self.shares = Some(best);
                self.moves.push(now);
            }
            waiting => self.better = Some(waiting),
        }
    }

    fn cost(&self, lease: LeaseId) -> u64 {
        self.costs.get(&lease).map_or(0, |known| known.cost)
    }

    /// Shares that are clearly better than `current`, if there are any. If it is enough to move only zones, or only
    /// shards, the others stay.
    fn improve(&self, current: &Shares, state: &ClusterState) -> Option<Shares> {
        let both = shares_by_cost(state, &current.worlds, |lease| self.cost(lease));
        let zones = Shares { zones: both.zones.clone(), ..current.clone() };
        let shards = Shares { shards: both.shards.clone(), ..current.clone() };
        let one = [zones, shards].into_iter().min_by_key(|it| self.busiest(it, state))?;
        let is_enough = !self.is_clearly_better(&both, &one, state)
            && self.is_clearly_better(&one, current, state);
        Some(if is_enough { one } else { both })
            .filter(|it| self.is_clearly_better(it, current, state))
    }

    fn is_clearly_better(&self, new: &Shares, old: &Shares, state: &ClusterState) -> bool {
        let [new, old] = [new, old].map(|shares| self.busiest(shares, state));
        new + LEAST_GAIN.max(old * MARGIN_PERCENT / 100) <= old
    }

    /// The cost of the costliest share.
    fn busiest(&self, shares: &Shares, state: &ClusterState) -> u64 {
        let mut totals = BTreeMap::<_, u64>::new();
        for (lease, owner) in owners(state, shares) {
            *totals.entry(owner).or_default() += self.cost(lease);
        }
        totals.into_values().max().unwrap_or(0)
    }
}
