//! Gathers a client's crowd lane out of the bytes that all clients share.

use std::ops::Range;

use glam::IVec2;
use zonecast_maths::geometry::cells_between;
use zonecast_protocol::Tick;

use super::changes::{Block, CellGroup, Cells, CrowdChanges, Tiers, block_of, put_member};
use super::subscription::CellSubscription;
use crate::replica::{CrowdMember, Replica};
use crate::tuning::view_config::ViewConfig;

/// A block with fewer plain groups than this is not worth trying to take or leave whole.
const FULL_BLOCK: usize = 4;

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

/// A client's subscriptions at its last frame, and for the one being planned.
#[derive(Clone, Copy)]
struct Transition<'a> {
    last: Option<&'a CellSubscription>,
    next: &'a CellSubscription,
    is_same: bool,
    config: &'a ViewConfig,
}

impl Transition<'_> {
    #[inline]
    fn tiers_of_cells(&self, (from, to): Cells) -> Tiers {
        let after = to.and_then(|to| self.next.tier_of_cell(to, self.config));
        match self.last.zip(from) {
            Some(_) if self.is_same && from == to => (after, after),
            known => (known.and_then(|(it, from)| it.tier_of_cell(from, self.config)), after),
        }
    }

    fn tiers_of_group(&self, group: &CellGroup) -> Tiers {
        let ((before, after), only) =
            (self.tiers_of_cells(group.cells), group.visible_to.as_deref());
        let saw = self.last.is_some_and(|it| it.may_see(only));
        (before.filter(|_| saw), after.filter(|_| self.next.may_see(only)))
    }
}

/// The parts of the shared bytes that make one client's lane.
#[derive(Debug, Default)]
struct LanePlan {
    pieces: Vec<Range<u32>>,
    /// These go last. Someone who has taken another handle is then shown under that before leaving under the old.
    departures: Vec<Range<u32>>,
    shown: usize,
    /// The groups that it needs with other tiers than they have been encoded for.
    pending: Vec<(u32, Tiers)>,
    /// The cells of the groups that are encoded for this client alone.
    marked: Vec<Cells>,
}

impl LanePlan {
    #[inline]
    fn add(&mut self, piece: Range<u32>) {
        match self.pieces.last_mut() {
            _ if piece.is_empty() => {}
            Some(last) if last.end == piece.start => last.end = piece.end,
            _ => self.pieces.push(piece),
        }
    }

    fn add_members(&mut self, piece: Range<u32>, (before, after): Tiers, count: usize) {
        self.shown += count * usize::from(after.is_some());
        self.shown -= count * usize::from(before.is_some());
        if after.is_some() { self.add(piece) } else { self.departures.push(piece) }
    }

    /// A marked entity can have a tier of its own, and then its group is encoded for this client alone.
    fn add_marked(
        &mut self,
        transition: Transition<'_>,
        changes: &mut CrowdChanges,
        replica: &Replica,
        bytes: &mut Vec<u8>,
    ) {
        let (Transition { last, next, config, .. }, since, now) =
            (transition, changes.since, replica.tick);
        let tiers_of = |member: &CrowdMember| {
            (
                last.and_then(|it| it.tier_of(member, since, config)),
                next.tier_of(member, now, config),
            )
        };
        let marks = last.into_iter().chain([next]).flat_map(|it| &*it.marks);
        for member in marks
            .filter_map(|&id| replica.crowd.member_of(id))
            .flat_map(|it| replica.crowd.lineage(it))
        {
            let cells = (member.cell_at(since), member.cell_at(now));
            let is_special =
                member.space == next.space && tiers_of(member) != transition.tiers_of_cells(cells);
            if !is_special || self.marked.contains(&cells) {
                continue;
            }
            self.marked.push(cells);
            for number in changes.groups_with(next.space, cells, replica) {
                for member in changes.members_of(number, replica) {
                    let start = bytes.len() as u32;
                    put_member(member, tiers_of(member), since, replica, bytes);
                    self.add_members(start..bytes.len() as u32, tiers_of(member), 1);
                }
            }
        }
    }

    /// Adds those who have moved or changed.
    fn add_changed(&mut self, transition: Transition<'_>, changes: &CrowdChanges) {
        let Transition { last, next, is_same, config } = transition;
        let blocks = |it: &CellSubscription, margin: i32| {
            let [min, max] = it.bounds(config);
            [block_of(min - margin), block_of(max + margin)]
        };
        let mut visit = |at| {
            if let Some(block) = changes.blocks.get(&(next.space, at)) {
                self.add_block(block, transition, changes);
            }
        };
        // Whoever has left the cells of the last frame is no farther from them than anyone has moved.
        let [min, max] = last.map_or([IVec2::ONE, IVec2::ZERO], |it| blocks(it, changes.spread));
        cells_between(min, max).for_each(&mut visit);
        if !is_same {
            let ([from, to], is_new) =
                (blocks(next, 0), |it: &IVec2| it.cmplt(min).any() || it.cmpgt(max).any());
            cells_between(from, to).filter(is_new).for_each(visit);
        }
    }

    fn add_block(&mut self, block: &Block, transition: Transition<'_>, changes: &CrowdChanges) {
        let Transition { last, next, config, .. } = transition;
        let is_full = block.plain.len() >= FULL_BLOCK && self.marked.is_empty();
        let whole = last.filter(|_| is_full).and_then(|last| {
            let tier = next.tier_of_all(block.bounds, config)?;
            (transition.is_same || last.tier_of_all(block.bounds, config)? == tier).then_some(tier)
        });
        if let Some(Some(tier)) = whole {
            self.add(changes.plain_bytes(block.plain.clone(), tier));
        }
        let first = if whole.is_some() { block.others.start } else { block.plain.start };
        for number in first..block.others.end {
            let (group, is_plain) = (&changes.groups[number as usize], number < block.plain.end);
            let tiers = if is_plain {
                transition.tiers_of_cells(group.cells)
            } else {
                transition.tiers_of_group(group)
            };
            match tiers {
                (None, None) => {}
                _ if self.marked.contains(&group.cells) => {}
                (Some(before), Some(after)) if before == after && is_plain => {
                    self.add(changes.plain_bytes(number..number + 1, after))
                }
                // They are sent with the rest of their cell.
                (before, after) if before != after && group.cells.0 == group.cells.1 => {}
                _ => self.pending.push((number, tiers)),
            }
        }
    }

    /// Adds all who have stayed in a cell and are not in the tier that they were.
    fn add_retiered(
        &mut self,
        transition: Transition<'_>,
        changes: &mut CrowdChanges,
        replica: &Replica,
    ) {
        let Transition { last, next, config, .. } = transition;
        for cell in next.cells_unlike(last, config) {
            for number in changes.stayed_in(next.space, cell, replica) {
                let group = &changes.groups[number as usize];
                let tiers = transition.tiers_of_group(group);
                if tiers.0 != tiers.1 && !self.marked.contains(&group.cells) {
                    self.pending.push((number, tiers));
                }
            }
        }
    }
}

/// What all of a worker's views share on one tick.
#[derive(Debug, Default)]
pub(crate) struct CrowdEncoder {
    /// For each tick on which some client had its last frame. Nearly always those are three at most.
    changes: Vec<CrowdChanges>,
    bytes: Vec<u8>,
    /// The lane that was planned last.
    lane: LanePlan,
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
        let CrowdEncoder { changes, bytes, lane } = self;
        let (since, shown) = last.map_or((replica.tick, 0), |it| (it.tick, it.shown));
        let (last, has_slow_tiers) = (last.map(|it| it.subscription), !next.is_all_exact());
        let is_same = last.is_some_and(|last| std::ptr::eq(last, next));
        let transition = Transition { last, next, is_same, config: &replica.config };

        let known =
            changes.iter().position(|it| (it.since, it.has_slow_tiers) == (since, has_slow_tiers));
        let index = known.unwrap_or(changes.len());
        changes.extend(
            known.is_none().then(|| CrowdChanges::new(since, has_slow_tiers, replica, bytes)),
        );
        let changes = &mut changes[index];

        lane.pieces.clear();
        lane.marked.clear();
        lane.shown = shown;
        lane.add_marked(transition, changes, replica, bytes);
        lane.add_changed(transition, changes);
        if !is_same {
            lane.add_retiered(transition, changes, replica);
        }
        while let Some((number, tiers)) = lane.pending.pop() {
            let count = changes.groups[number as usize].members.len();
            lane.add_members(changes.bytes_of(number, tiers, replica, bytes), tiers, count);
        }
        lane.pieces.append(&mut lane.departures);
        LaneSize { bytes: lane.pieces.iter().map(|it| it.len()).sum(), shown: lane.shown }
    }

    /// Appends the lane that was planned last.
    pub(super) fn write(&self, lane: &mut Vec<u8>) {
        for piece in &self.lane.pieces {
            lane.extend_from_slice(&self.bytes[piece.start as usize..piece.end as usize]);
        }
    }
}
