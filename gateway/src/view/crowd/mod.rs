//! A client's view of a crowd: more entities than its own budget can keep accurate.
//!
//! It is then sent whole cells, in bytes that it shares with everyone else who sees them, out of a second
//! budget. When that runs short, far cells are first sent less often, and only then left out. `detail`
//! and `fitting` decide that, `subscription` says which cells, `changes` makes the bytes, `encoder` gathers them,
//! and `rewind` works out what the client drew.

mod changes;
mod detail;
mod encoder;
mod fitting;
mod rewind;
mod subscription;

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::rc::Rc;

use glam::IVec2;
use zonecast_maths::geometry::distance_squared;
use zonecast_maths::prefetch;
use zonecast_protocol::crowd::CrowdEntry;
use zonecast_protocol::motion::MAX_EASE_TICKS;
use zonecast_protocol::motion_record::Handle;
use zonecast_protocol::{EntityId, Moment, Tick};

use self::detail::{Detail, FULL, RESERVE};
pub(crate) use self::encoder::CrowdEncoder;
use self::encoder::LastLane;
use self::fitting::LaneLimits;
pub(crate) use self::rewind::RewindAllowance;
pub(super) use self::rewind::{CommandCount, crowd_reach};
use self::rewind::{CrowdScreen, count_before};
use self::subscription::{CellSubscription, SentLane, Tier};
use super::budget::{Budget, Rate};
use super::interest::Interest;
use crate::replica::{CrowdMember, HISTORY_TICKS, Replica};

use crate::tuning::view_config::{CROWD_SLACK, ViewConfig};

/// What a frame that has only this lane takes besides it, at most, without WebSocket's framing.
pub(super) const FRAME_HEADER_BYTES: usize = 12;
const SLOWEST_PERIOD: u64 = Tier::PERIODS[Tier::PERIODS.len() - 1];
/// A client that has had no frame for longer leaves the crowd, since what it lacks has been forgotten.
const MAX_LAG_TICKS: u64 = HISTORY_TICKS - 2 * SLOWEST_PERIOD;

const SURPLUS_LANES: usize = 32;
/// A client asks this many ticks apart that the crowd table be kept around it.
const RENEWAL_TICKS: u64 = 16;

#[derive(Debug)]
pub(super) struct CrowdView {
    pub budget: Budget,
    /// Oldest first, for as far back as a shot may need.
    deliveries: VecDeque<SentLane>,
    /// How many the last lane left on screen. `None` while the client is not in a crowd.
    shown: Option<usize>,
    /// The last of the deliveries, while it is in a crowd. A frame then reads no other.
    latest: Option<(Tick, Rc<CellSubscription>)>,
    detail: Detail,
    /// The size of a lane that the budget could not pay for. It is not planned again before it could.
    withheld_bytes: usize,
    /// The ticks on which the replica's crowd table has everyone near the client.
    served: Option<RangeInclusive<Tick>>,
}

impl CrowdView {
    pub fn new(now: Tick, config: &ViewConfig) -> CrowdView {
        let budget = Budget::new(now, Rate::crowd(config), config);
        let (deliveries, shown, detail) = Default::default();
        CrowdView {
            budget,
            deliveries,
            shown,
            detail,
            latest: None,
            withheld_bytes: 0,
            served: None,
        }
    }

    /// Starts to fetch what a frame will read and write.
    pub fn prefetch(&self) {
        self.latest.iter().for_each(|(_, subscription)| prefetch(&**subscription));
        self.deliveries.back().into_iter().for_each(prefetch);
    }

    pub fn is_in_crowd(&self) -> bool {
        self.shown.is_some()
    }

    /// For how many ticks a client in a crowd has had no lane.
    pub fn lag(&self, now: Tick) -> u64 {
        self.latest.as_ref().map_or(0, |&(tick, _)| now.since(tick))
    }

    /// How many are on screen.
    pub fn shown(&self) -> usize {
        self.shown.unwrap_or(0)
    }

    /// Whether the client's own budget leaves someone out, and the crowd lane might not.
    pub fn wants_to_enter(interest: &Interest, replica: &Replica) -> bool {
        interest.capacity.horizon.is_some() && is_available(replica)
    }

    fn is_served(&self, now: Tick) -> bool {
        self.served.as_ref().is_some_and(|it| it.contains(&now))
    }

    /// Has the replica keep its crowd table around the client, for as long as that could go without a frame.
    /// Call it on every tick on which it is in a crowd, or wants to enter one.
    pub fn request_table(&mut self, me: EntityId, replica: &Replica) {
        let (now, served) = (replica.tick, self.served.as_ref());
        if served.is_none_or(|it| *it.end() <= now + MAX_LAG_TICKS) {
            let start = served.filter(|it| *it.end() >= now).map_or(now + 1, |it| *it.start());
            let end = now + MAX_LAG_TICKS + RENEWAL_TICKS;
            replica.crowd.keep_around(me, end);
            self.served = Some(start..=end);
        }
    }

    /// Leaves the crowd if the client's own budget could show as many, with a margin so that it does not go
    /// back and forth, or if it cannot stay. Returns whether it did.
    pub fn try_to_leave(&mut self, own_limit: usize, replica: &Replica) -> bool {
        let leaves = self.shown.is_some_and(|shown| {
            shown < own_limit * 3 / 4
                || !(is_available(replica) && self.is_served(replica.tick))
                || self.lag(replica.tick) > MAX_LAG_TICKS
        });
        if leaves {
            (self.shown, self.latest) = (None, None);
            self.deliveries.push_back(SentLane { tick: replica.tick, subscription: None });
        }
        leaves
    }

    /// Counts a frame's bytes against the budget.
    pub fn spend(&mut self, lane_bytes: usize, event_bytes: usize) {
        self.budget.spend(lane_bytes + event_bytes);
        self.detail.spent += lane_bytes;
    }

    /// The connection had no room for a frame. That counts as overspending, so a link that is too slow gets less
    /// detail instead of a queue. Enough is left to catch up with.
    pub fn note_stall(&mut self, replica: &Replica) {
        if self.is_in_crowd() {
            let rate = Rate::crowd(&replica.config);
            let spare = self
                .budget
                .refill(replica.tick, rate)
                .saturating_sub(rate.bytes_at_level(RESERVE - 5));
            self.budget.spend(spare.min(rate.bytes_in(2)));
            self.detail.spent += rate.bytes_in(2);
        }
    }

    /// Writes the lane, if the client is in a crowd or [wants to enter](CrowdView::wants_to_enter) one. It
    /// enters only if it can afford to show more than its own budget does.
    pub fn put_lane(
        &mut self,
        interest: &Interest,
        encoder: &mut CrowdEncoder,
        replica: &Replica,
        lane: &mut Vec<u8>,
    ) {
        let (now, config, rate) = (replica.tick, &replica.config, Rate::crowd(&replica.config));
        // A try that the budget could not pay for is not repeated at once.
        if !(self.is_in_crowd() || self.detail.is_review_due(now, config) && self.is_served(now)) {
            return;
        }
        let allowed = self.budget.refill(now, rate).saturating_sub(FRAME_HEADER_BYTES + 10);
        self.budget.save_burst(rate);
        let level = self.budget.level(rate);
        let kept = self.latest.clone();
        let last = kept.as_ref().map(|(tick, it)| LastLane {
            tick: *tick,
            subscription: it,
            shown: self.shown(),
        });

        let mut growth = if self.budget.has_burst() { usize::MAX } else { 0 };
        match last {
            None => (self.detail, growth) = (Detail::new(now, config), usize::MAX),
            Some(last) if self.detail.is_review_due(now, config) => {
                let farthest = || last.subscription.farthest(replica);
                growth = growth.max(self.detail.review(now, level, farthest, config));
            }
            Some(_) => {}
        }
        if allowed < self.withheld_bytes && level < RESERVE {
            return;
        }
        let mut plan = |next: &CellSubscription| encoder.plan(last, next, replica);
        let mut next = subscribe(kept.as_ref().map(|it| &it.1), &self.detail, interest);
        let mut size = plan(&next);
        if size.bytes > allowed && level < RESERVE {
            // The budget is filling, and a later frame will make up for this one.
            self.withheld_bytes = size.bytes;
            return;
        }
        let own_limit = interest.capacity.limit;
        let limits = LaneLimits { allowed, level, growth, own_limit };
        size = limits.fit(&mut next, size, &mut plan, config);
        if !self.is_in_crowd() && size.shown <= own_limit {
            return;
        }
        // If it cannot even pay to take everyone off screen one by one, it starts afresh.
        let starts_afresh = last.is_none() || size.bytes > allowed;
        if size.bytes > allowed {
            Rc::make_mut(&mut next).visible = 0;
            size = encoder.plan(None, &next, replica);
        }
        if starts_afresh {
            self.deliveries.clear();
            CrowdEntry::Clear.write(now, config.unit, lane);
        }
        encoder.write(lane);
        self.withheld_bytes = 0;
        (self.shown, self.detail.visible) = (Some(size.shown), next.visible);
        self.note_sent(next, replica);
    }

    fn note_sent(&mut self, subscription: Rc<CellSubscription>, replica: &Replica) {
        self.latest = Some((replica.tick, subscription.clone()));
        self.deliveries
            .push_back(SentLane { tick: replica.tick, subscription: Some(subscription) });
        // There is at most one for a tick. They are dropped many at a time, since each drop misses the cache.
        let needed = (replica.config.memory + 2 * MAX_EASE_TICKS + SLOWEST_PERIOD) as usize + 1;
        if self.deliveries.len() >= needed + SURPLUS_LANES {
            self.deliveries.drain(..SURPLUS_LANES);
        }
    }

    /// How many bytes of expiring events its budget can pay for, after a lane of `lane_bytes`. They get only
    /// what would otherwise overflow, so they never make motion coarser.
    pub fn spare_bytes(&self, lane_bytes: usize, config: &ViewConfig) -> usize {
        self.budget
            .bytes_above(FULL, Rate::crowd(config))
            .saturating_sub(lane_bytes + FRAME_HEADER_BYTES)
    }

    /// The handle of an entity that has been on screen at some time since the tick `since`.
    pub fn handle_of(&self, id: EntityId, since: Tick, replica: &Replica) -> Option<Handle> {
        let first = count_before(&self.deliveries, since).saturating_sub(1);
        let was_shown = |member: &&CrowdMember| {
            self.deliveries
                .range(first..)
                .rev()
                .any(|it| it.tier_of(member, &replica.config).is_some())
        };
        let member = replica.crowd.lineage(replica.crowd.member_of(id)?).find(was_shown)?;
        Some(member.handle)
    }

    /// Whether an entity would be on screen, had the budget not held a lane back.
    pub fn is_coming(&self, id: EntityId, replica: &Replica) -> bool {
        self.latest.as_ref().zip(replica.crowd.member_of(id)).is_some_and(
            |((_, subscription), member)| {
                subscription.tier_of(member, replica.tick, &replica.config).is_some()
            },
        )
    }

    /// What a client with the frames up to `frame` drew at `time`, if it was in a crowd then.
    pub fn screen_at(&self, time: Moment, frame: Tick) -> Option<CrowdScreen<'_>> {
        CrowdScreen::new(&self.deliveries, time, frame)
    }
}

fn is_available(replica: &Replica) -> bool {
    replica.config.netcode.crowd_bytes > 0 && !replica.crowd.is_full(replica.tick)
}

/// The subscription for a frame, which is the `last` one itself for as long as that will do.
fn subscribe(
    last: Option<&Rc<CellSubscription>>,
    detail: &Detail,
    interest: &Interest,
) -> Rc<CellSubscription> {
    let is_near =
        |it: &IVec2| distance_squared(*it, interest.centre) <= i64::from(CROWD_SLACK).pow(2);
    let centre = last.map(|it| it.centre).filter(is_near).unwrap_or(interest.centre);
    let (&Detail { visible, exact, .. }, Interest { groups, marks, .. }) = (detail, interest);
    let is_current = |it: &&Rc<CellSubscription>| {
        (it.centre, it.visible, it.exact) == (centre, visible, exact)
            && Rc::ptr_eq(&it.groups, groups)
            && Rc::ptr_eq(&it.marks, marks)
    };
    last.filter(is_current).cloned().unwrap_or_else(|| {
        Rc::new(CellSubscription {
            space: interest.space,
            centre,
            visible,
            exact,
            groups: groups.clone(),
            marks: marks.clone(),
        })
    })
}
