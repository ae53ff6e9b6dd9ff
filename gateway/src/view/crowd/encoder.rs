//! Gathers a client's crowd lane out of the bytes that all clients share.

use std::ops::Range;

use glam::IVec2;
use zonecast_protocol::Tick;

use super::changes::{ActiveGroup, CrowdChanges, STAYS_EXACT, Tiers, put_member};
use super::subscription::CellSubscription;
use crate::replica::{Grid, Replica};
use crate::tuning::view_config::ViewConfig;

/// What a lane would come to.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct LaneSize {
    pub bytes: usize,
    /// How many would be on screen after it.
    pub shown: usize,
}

/// A client's last frame.
#[derive(Clone, Copy)]
pub(super) struct LastLane<'a> {
    pub tick: Tick,
    pub subscription: &'a CellSubscription,
    pub shown: usize,
}

/// What all of a worker's views share on one tick.
#[derive(Debug, Default)]
pub(crate) struct CrowdEncoder {
    /// One for each tick on which some client had its last frame. Nearly always those are three at most.
    changes: Vec<CrowdChanges>,
    bytes: Vec<u8>,
    /// The parts of `bytes` that make the lane which was planned last.
    pieces: Vec<Range<u32>>,
    /// The groups that it needs with other tiers than [`STAYS_EXACT`].
    others: Vec<(u32, Tiers)>,
}

fn changes_since<'a>(
    since: Tick,
    all: &'a mut Vec<CrowdChanges>,
    replica: &Replica,
    bytes: &mut Vec<u8>,
) -> &'a mut CrowdChanges {
    let index = all.iter().position(|it| it.since == since).unwrap_or(all.len());
    if index == all.len() {
        all.push(CrowdChanges::new(since, replica, bytes));
    }
    &mut all[index]
}

/// The groups whose cells a subscription shows, and a few more.
fn near<'a>(
    grid: &'a Grid<ActiveGroup>,
    subscription: &CellSubscription,
    config: &ViewConfig,
) -> impl Iterator<Item = &'a ActiveGroup> + use<'a> {
    let (centre, reach) = (subscription.centre, subscription.visible + config.crowd_cell * 3 / 4);
    let is_near = move |it: &&(IVec2, _)| {
        (it.0 - centre).as_i64vec2().length_squared() <= i64::from(reach).pow(2)
    };
    grid.within(subscription.space, centre, reach).filter(is_near).map(|it| &it.1)
}

impl CrowdEncoder {
    /// Call it when the replica has changed.
    pub fn clear(&mut self) {
        self.changes.clear();
        self.bytes.clear();
    }

    /// Plans the lane that takes a client from its `last` frame, or from an empty screen, to `next`.
    pub(super) fn plan(
        &mut self,
        last: Option<LastLane<'_>>,
        next: &CellSubscription,
        replica: &Replica,
    ) -> LaneSize {
        let CrowdEncoder { changes, bytes, pieces, others } = self;
        let (since, mut shown) = last.map_or((replica.tick, 0), |it| (it.tick, it.shown));
        let (last, config) = (last.map(|it| it.subscription), &replica.config);
        let changes = changes_since(since, changes, replica, bytes);
        let mut count = |(before, after): Tiers, members: usize| {
            shown += members * usize::from(after.is_some());
            shown -= members * usize::from(before.is_some());
        };
        pieces.clear();

        // A marked entity has a tier of its own, so its group is encoded for this client alone.
        let marks = last.into_iter().chain([next]).flat_map(|it| &it.marks);
        let marked = changes.find_groups(marks, replica);
        let start = bytes.len() as u32;
        for member in marked.iter().flat_map(|&it| changes.members_of(it, replica)) {
            let before = last.and_then(|it| it.tier_of(member, since, config));
            let tiers = (before, next.tier_of(member, replica.tick, config));
            put_member(member, tiers, since, replica, bytes);
            count(tiers, 1);
        }
        pieces.push(start..bytes.len() as u32);

        let cell_tiers = |from: Option<IVec2>, to: Option<IVec2>| {
            let before = last.zip(from).and_then(|(last, from)| last.tier_of_cell(from, config));
            (before, to.and_then(|to| next.tier_of_cell(to, config)))
        };
        let if_visible = |(before, after): Tiers, number: u32| {
            let visible_to = changes.groups[number as usize].visible_to.as_deref();
            let saw = last.is_some_and(|it| it.may_see(visible_to));
            (before.filter(|_| saw), after.filter(|_| next.may_see(visible_to)))
        };
        let is_same = last.is_some_and(|last| std::ptr::eq(last, next));
        let has_new_groups = last.is_some_and(|last| last.groups != next.groups);

        // First those who have moved or changed.
        let active_tiers = |group: &ActiveGroup| {
            let tiers = match group.to.filter(|_| is_same && group.from == group.to) {
                Some(cell) => [next.tier_of_cell(cell, config); 2].into(),
                None => cell_tiers(group.from, group.to),
            };
            if group.is_public { tiers } else { if_visible(tiers, group.number) }
        };
        for group in near(&changes.active, next, config) {
            match active_tiers(group) {
                STAYS_EXACT if !marked.contains(&group.number) => {
                    pieces.push(group.exact_bytes.clone())
                }
                tiers @ (_, Some(_)) if group.from != group.to => {
                    others.push((group.number, tiers))
                }
                _ => {}
            }
        }
        for group in last.iter().flat_map(|it| near(&changes.moved, it, config)) {
            if let tiers @ (Some(_), None) = active_tiers(group) {
                others.push((group.number, tiers));
            }
        }

        // Then those who have stayed in a cell whose tier is slow, or is not what it was.
        if !is_same || !next.is_all_exact() {
            let near_last = last.iter().filter(|_| !is_same).flat_map(|it| it.cells(config));
            let only_last = near_last.filter(|&cell| next.tier_of_cell(cell, config).is_none());
            let near_next = next.cells(config);
            for cell in near_next.chain(only_last) {
                let tiers = cell_tiers(Some(cell), Some(cell));
                if tiers != STAYS_EXACT || has_new_groups {
                    let groups =
                        changes.stayed_in(next.space, cell).map(|it| (it, if_visible(tiers, it)));
                    others
                        .extend(groups.filter(|&(_, it)| it != STAYS_EXACT && it != (None, None)));
                }
            }
        }
        for (number, tiers) in others.drain(..).filter(|it| !marked.contains(&it.0)) {
            pieces.push(changes.bytes_of(number, tiers, replica, bytes));
            count(tiers, changes.groups[number as usize].count);
        }
        LaneSize { bytes: pieces.iter().map(|it| it.len()).sum(), shown }
    }

    /// The distance of the farthest cell of a client's `last` frame that has anyone in it.
    pub(super) fn farthest(&mut self, last: LastLane<'_>, replica: &Replica) -> i32 {
        let changes = changes_since(last.tick, &mut self.changes, replica, &mut self.bytes);
        let (subscription, config) = (last.subscription, &replica.config);
        let is_occupied =
            |&cell: &IVec2| changes.stayed_in(subscription.space, cell).next().is_some();
        let occupied = subscription.cells(config).filter(is_occupied);
        occupied.map(|cell| subscription.distance_squared(cell, config)).max().unwrap_or(0).isqrt()
            as i32
    }

    /// Appends the lane that was planned last.
    pub(super) fn write(&self, lane: &mut Vec<u8>) {
        for piece in &self.pieces {
            lane.extend_from_slice(&self.bytes[piece.start as usize..piece.end as usize]);
        }
    }
}
