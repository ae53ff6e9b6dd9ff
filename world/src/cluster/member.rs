//! A world's membership of a cluster, from joining to leaving, as a state machine: heartbeats, the shared clock
//! and which leases to claim or give away. Times are on the process's monotonic clock.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use zonecast_protocol::changes::Timing;
use zonecast_protocol::cluster::{
    ClusterNodeId, ClusterState, Heartbeat, LeaseId, Load, MatchHost, Membership, Shares,
    StoreDelivery,
};
use zonecast_protocol::{Tick, TickRate};

use super::assignment::{assign_roles, assign_shares, eligible_nodes, ready_worlds};
use super::balancer::Balancer;
use super::bisection::shares_by_count;
use super::clock::ClusterClock;
use super::peers::MAX_EARLY_TICKS;
use crate::input::{ClusterInput, LeasePlan, TickInput, WorldInput};
use crate::schedule::MAX_CATCH_UP;

/// Nothing moves by choice until the members have been the same for this long. By then all worlds have
/// one plan, and gateways and worlds have linked to a newcomer.
const SETTLE: Duration = Duration::from_secs(1);
/// A world that has sent no heartbeat for this long may be dead, and is given nothing.
const QUIET: Duration = Duration::from_millis(750);

/// Keeps a world in step with its cluster.
#[derive(Debug)]
pub struct ClusterMember {
    node: ClusterNodeId,
    period: Duration,
    lease: Duration,
    /// The store may expel it from then on.
    expires: Duration,
    clock: ClusterClock,
    /// While it drains, until when it lets its matches go on.
    drain_until: Option<Duration>,
    /// The worlds that may be given leases, each with whether it is ready.
    eligible: Vec<(ClusterNodeId, bool)>,
    eligible_since: Duration,
    state: ClusterState,
    balancer: Balancer,
    /// What `assigned` follows from.
    shares: Shares,
    assigned: BTreeMap<LeaseId, ClusterNodeId>,
    claims: Vec<LeaseId>,
    plan: LeasePlan,
    /// Whether the world has yet to be told the plan.
    is_plan_new: bool,
    deliveries: VecDeque<StoreDelivery>,
}

impl ClusterMember {
    /// How often to send a heartbeat.
    pub const HEARTBEAT_INTERVAL: Duration = Duration::from_millis(250);

    /// A world that has just joined, for a lease of this length.
    pub fn new(
        membership: &Membership,
        rate: TickRate,
        lease: Duration,
        now: Duration,
    ) -> ClusterMember {
        ClusterMember {
            node: membership.node,
            period: rate.period(),
            lease,
            expires: now + lease,
            clock: ClusterClock::new(membership.clock, now),
            drain_until: None,
            eligible: Vec::new(),
            eligible_since: now,
            state: ClusterState::default(),
            balancer: Balancer::default(),
            shares: Shares::default(),
            assigned: BTreeMap::new(),
            claims: Vec::new(),
            plan: LeasePlan::default(),
            is_plan_new: false,
            deliveries: VecDeque::new(),
        }
    }

    /// What to tell the store now.
    pub fn heartbeat(&mut self, load: Load, now: Duration) -> Heartbeat {
        let (clock, claims) = (self.clock.read(now), std::mem::take(&mut self.claims));
        let load = Load {
            clock_ms: clock.as_millis() as u64,
            shares: self.balancer.shares.clone(),
            ..load
        };
        Heartbeat { clock, is_draining: self.drain_until.is_some(), load, claims }
    }

    /// Whether the next heartbeat should not wait its turn.
    pub fn has_claims(&self) -> bool {
        !self.claims.is_empty()
    }

    /// The store has answered the heartbeat that was made at `asked`.
    pub fn apply_state(&mut self, state: ClusterState, asked: Duration, now: Duration) {
        self.expires = asked + self.lease;
        let is_oldest = state.worlds().next().is_none_or(|oldest| oldest.id == self.node);
        if let Some(clock) = state.clock.filter(|_| !is_oldest) {
            self.clock.follow(clock, now);
        }
        let eligible = eligible_nodes(&state);
        let alive_since = self.clock.read(asked).saturating_sub(QUIET).as_millis() as u64;
        let is_alive =
            |id| eligible.iter().any(|it| it.id == id && it.load.clock_ms >= alive_since);
        let readiness: Vec<_> = eligible.iter().map(|it| (it.id, it.load.is_ready)).collect();
        if readiness != self.eligible {
            (self.eligible, self.eligible_since) = (readiness, now);
        }
        let worlds = ready_worlds(&state);
        self.balancer.update(self.node, &state, &worlds, now);
        let oldest = eligible.iter().find(|node| node.load.is_ready);
        let published =
            oldest.and_then(|it| it.load.shares.clone()).filter(|it| it.worlds == worlds);
        // Vacant leases and a drain cannot wait for the oldest world, which may be dead.
        let may_release = published.is_some() || self.drain_until.is_some();
        let shares = published.unwrap_or_else(|| shares_by_count(&state, &worlds));
        if shares != self.shares {
            (self.assigned, self.shares) = (assign_shares(&state, &shares), shares);
        }
        self.assigned.retain(|lease, _| ![LeaseId::GLOBAL_SHARD, LeaseId::ROOMS].contains(lease));
        self.assigned.extend(assign_roles(&state));

        let is_own = |lease: &LeaseId| self.assigned.get(lease) == Some(&self.node);
        let vacant = state.leases.iter().filter(|(_, it)| it.owner.is_none()).map(|(&id, _)| id);
        self.claims = vacant.filter(is_own).collect();

        let owners = match Arc::ptr_eq(&state.leases, &self.state.leases) {
            true => self.plan.owners.clone(),
            false => Arc::new(
                state.leases.iter().filter_map(|(&id, it)| Some((id, it.owner?))).collect(),
            ),
        };
        let is_settled = may_release && now >= self.eligible_since + SETTLE;
        let own = owners.iter().filter(|(_, owner)| **owner == self.node && is_settled);
        let releases = own.filter_map(|(&lease, _)| Some((lease, *self.assigned.get(&lease)?)));
        let match_hosts = owners.iter().filter_map(|(lease, &node)| {
            let is_open = self.assigned.get(lease) == Some(&node) && is_alive(node);
            Some(MatchHost { host: lease.match_host()?, node, is_open })
        });
        let plan = LeasePlan {
            match_hosts: match_hosts.collect(),
            peers: state.worlds().map(|it| it.id).filter(|&id| id != self.node).collect(),
            releases: releases
                .filter(|&(_, next_owner)| next_owner != self.node && is_alive(next_owner))
                .collect(),
            is_draining: self.drain_until.is_some(),
            is_overdue: self.drain_until.is_some_and(|until| now >= until),
            owners,
        };
        // A release is said again, since the world may not have had that lease yet.
        self.is_plan_new |= plan != self.plan || !plan.releases.is_empty();
        (self.plan, self.state) = (plan, state);
    }

    /// Whether the others may have taken its zones. It then runs no tick until a heartbeat succeeds. Only what
    /// players see depends on that: if they have, the store refuses its commits in any case.
    pub fn has_lapsed(&self, now: Duration) -> bool {
        now > self.expires
    }

    /// Starts to give all its leases away. Matches that are still running at `until` end with no result.
    pub fn drain(&mut self, until: Duration) {
        self.drain_until.get_or_insert(until);
    }

    /// Whether it is draining, and has nothing more to give or else nobody to give it to and no match to wait for.
    pub fn is_drained(&self) -> bool {
        let has_any = self.plan.owners.values().any(|owner| *owner == self.node);
        self.state.worlds().find(|it| it.id == self.node && it.is_draining).is_some_and(|it| {
            !has_any || self.eligible.is_empty() && (!it.load.has_matches || self.plan.is_overdue)
        })
    }

    /// Keeps what an exchange has fetched for the next tick.
    pub fn receive(&mut self, delivery: StoreDelivery) {
        self.deliveries.push_back(delivery);
    }

    fn start_of(&self, tick: Tick) -> Duration {
        Duration::from_nanos_u128(u128::from(tick.0) * self.period.as_nanos())
    }

    /// When a tick is due.
    pub fn due(&self, tick: Tick) -> Duration {
        self.clock.local(self.start_of(tick))
    }

    /// What enters the world on the tick after `last`, before all else. A world alone gives up time when it
    /// falls behind. Here the others go on, so it skips ticks.
    pub fn inputs(&mut self, last: Tick, now: Duration) -> Vec<WorldInput> {
        let behind = now.saturating_sub(self.due(last + 1));
        let (mut inputs, mut reached) = (Vec::new(), last);
        if behind > MAX_CATCH_UP {
            let skipped = (behind.as_nanos() / self.period.as_nanos()) as u64;
            inputs.push(WorldInput::Tick(TickInput::Skip(skipped)));
            reached = last + skipped;
        }
        // An entity from a world that is ahead would otherwise go through a tick twice.
        let is_due = |delivery: &mut StoreDelivery| {
            let mut handoffs = delivery.arrivals.iter().flat_map(|arrival| &arrival.handoff);
            handoffs.all(|it| it.tick <= reached || it.tick > reached + MAX_EARLY_TICKS)
        };
        while let Some(delivery) = self.deliveries.pop_front_if(is_due) {
            inputs.push(WorldInput::Cluster(ClusterInput::Delivered(Box::new(delivery))));
            // The global shard's characters are known from the start of its tick. An earlier delivery on that tick
            // would keep mail for them, which comes again with the shard.
            if self.deliveries.front().is_some_and(|next| next.global_shard.is_some()) {
                break;
            }
        }
        if std::mem::take(&mut self.is_plan_new) {
            inputs.push(WorldInput::Cluster(ClusterInput::Plan(Box::new(self.plan.clone()))));
        }
        inputs
    }

    /// How a tick that ends now stands to the cluster's clock.
    pub fn timing(&self, tick: Tick, now: Duration) -> Timing {
        Timing { late: now.saturating_sub(self.due(tick)), slipped: Duration::ZERO }
    }
}
