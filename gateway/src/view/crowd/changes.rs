//! A crowd's changes since one tick, encoded once for all clients.
//!
//! The members that have changed are grouped by the cell that they were in then and the one that they are in
//! now. What a client needs of a group depends only on its tiers for those two cells, so a group is encoded once
//! for each pair of tiers. A member that has not changed costs nothing until its cell comes into someone's view.

use std::ops::Range;
use std::sync::Arc;

use glam::IVec2;
use rustc_hash::FxHashMap;
use zonecast_protocol::crowd::{CrowdEntry, TurnRecord};
use zonecast_protocol::downstream::Reliable;
use zonecast_protocol::motion_record::Handle;
use zonecast_protocol::{Group, Space, Tick};

use super::subscription::Tier;
use crate::replica::{CrowdMember, Replica};

/// A client's tier for something at its last frame, and now. `None` is off screen.
pub(super) type Tiers = (Option<Tier>, Option<Tier>);
/// A member's cell then, and now. `None` is before it joined, or after it retired.
pub(super) type Cells = (Option<IVec2>, Option<IVec2>);

/// The block that a cell is in. A block is a square of 4 by 4 cells.
pub(super) fn block_of(cell: IVec2) -> IVec2 {
    cell >> 2
}

/// Members that have the same cells, and that the same players may see.
#[derive(Debug)]
pub(super) struct CellGroup {
    pub cells: Cells,
    pub visible_to: Option<Arc<[Group]>>,
    /// Where they are in [`CrowdChanges::members`].
    pub members: Range<u32>,
}

/// The groups that have changed in one block, by the cell that they are in, or else that they retired from.
#[derive(Debug, Default)]
pub(super) struct Block {
    /// The numbers of the plain ones: those that everyone may see, and that have neither joined nor retired.
    pub plain: Range<u32>,
    /// The least and the greatest of their cells, along each axis.
    pub bounds: [IVec2; 2],
    pub others: Range<u32>,
}

#[derive(Debug, Default)]
pub(super) struct CrowdChanges {
    pub since: Tick,
    /// Whether it serves clients that have slow tiers. It then goes further back, and has more groups.
    pub has_slow_tiers: bool,
    /// First those that have changed, block by block, and then those of [`CrowdChanges::stayed_in`].
    pub groups: Vec<CellGroup>,
    pub blocks: FxHashMap<(Space, IVec2), Block>,
    /// The most cells that any member has moved by.
    pub spread: i32,
    members: Vec<Handle>,
    /// By tier, and then by group: where a plain one's bytes start, for a client that has it in that tier throughout.
    offsets: Vec<Vec<u32>>,
    stayed: FxHashMap<(Space, IVec2), Range<u32>>,
    /// Where a group's other bytes are, once they have been asked for.
    encoded: FxHashMap<(u32, Tiers), Range<u32>>,
}

fn is_plain(cells: Cells, visible_to: &Option<Arc<[Group]>>) -> bool {
    cells.0.is_some() && cells.1.is_some() && visible_to.is_none()
}

impl CrowdChanges {
    pub fn new(
        since: Tick,
        has_slow_tiers: bool,
        replica: &Replica,
        bytes: &mut Vec<u8>,
    ) -> CrowdChanges {
        let (now, tiers) =
            (replica.tick, &Tier::ALL[..if has_slow_tiers { Tier::ALL.len() } else { 1 }]);
        let longest_wait = tiers[tiers.len() - 1].period() - 1;
        let mut changed = Vec::new();
        for member in replica.crowd.changed_since(since.back(longest_wait)) {
            let cells = (member.cell_at(since), member.cell_at(now));
            let is_due = |tier: &Tier| {
                let known = tier.last_due(member.handle, since);
                member.changed_at > known && tier.last_due(member.handle, now) > known
            };
            if let Some(cell) = cells.1.or(cells.0)
                && (cells.0 != cells.1 || tiers.iter().any(is_due))
            {
                changed.push(((member.space, block_of(cell)), cells, member));
            }
        }
        changed.sort_unstable_by_key(|&((space, block), cells, member)| {
            let is_other = !is_plain(cells, &member.visible_to);
            let cells = [cells.1, cells.0].map(|it| it.map(|it| (it.y, it.x)));
            (block.y, block.x, space, is_other, cells, &member.visible_to)
        });
        let mut changes = CrowdChanges { since, has_slow_tiers, ..CrowdChanges::default() };
        changes.blocks.reserve(changed.len());
        for block in changed.chunk_by(|a, b| a.0 == b.0) {
            let first = changes.groups.len() as u32;
            for group in block.chunk_by(|a, b| (a.1, &a.2.visible_to) == (b.1, &b.2.visible_to)) {
                changes.add_group(group[0].1, group.iter().map(|it| it.2));
            }
            changes.add_block(block[0].0, first);
        }
        changes.offsets =
            tiers.iter().map(|&it| changes.encode_plain(it, replica, bytes)).collect();
        changes
    }

    fn add_group<'a>(
        &mut self,
        cells: Cells,
        members: impl Iterator<Item = &'a CrowdMember> + Clone,
    ) {
        let (start, visible_to) =
            (self.members.len(), members.clone().next().and_then(|it| it.visible_to.clone()));
        self.members.extend(members.map(|it| it.handle));
        self.groups.push(CellGroup {
            cells,
            visible_to,
            members: start as u32..self.members.len() as u32,
        });
    }

    /// Makes a block of the groups from the number `first` on.
    fn add_block(&mut self, key: (Space, IVec2), first: u32) {
        let (mut plain, mut bounds) = (first..first, [IVec2::MAX, IVec2::MIN]);
        for group in &self.groups[first as usize..] {
            let (Some(from), Some(to)) = group.cells else { continue };
            self.spread = self.spread.max(from.chebyshev_distance(to) as i32);
            if group.visible_to.is_none() {
                plain.end += 1;
                bounds = [bounds[0].min(from).min(to), bounds[1].max(from).max(to)];
            }
        }
        self.blocks
            .insert(key, Block { others: plain.end..self.groups.len() as u32, plain, bounds });
    }

    /// Encodes the plain groups one after another, so that neighbours can be copied as one piece.
    fn encode_plain(&self, tier: Tier, replica: &Replica, bytes: &mut Vec<u8>) -> Vec<u32> {
        let mut offsets = Vec::with_capacity(self.groups.len() + 1);
        offsets.push(bytes.len() as u32);
        for (group, number) in self.groups.iter().zip(0..) {
            if is_plain(group.cells, &group.visible_to) {
                self.encode(number, (Some(tier), Some(tier)), replica, bytes);
            }
            offsets.push(bytes.len() as u32);
        }
        offsets
    }

    fn encode(&self, number: u32, tiers: Tiers, replica: &Replica, bytes: &mut Vec<u8>) {
        for member in self.members_of(number, replica) {
            put_member(member, tiers, self.since, replica, bytes);
        }
    }

    /// Where some plain groups' bytes are, for a client that has them in one tier throughout.
    #[inline]
    pub fn plain_bytes(&self, numbers: Range<u32>, tier: Tier) -> Range<u32> {
        let offsets = &self.offsets[usize::from(tier.0)];
        offsets[numbers.start as usize]..offsets[numbers.end as usize]
    }

    /// Where in `bytes` any group is, for a client with these tiers.
    pub fn bytes_of(
        &mut self,
        number: u32,
        tiers: Tiers,
        replica: &Replica,
        bytes: &mut Vec<u8>,
    ) -> Range<u32> {
        if let Some(known) = self.encoded.get(&(number, tiers)) {
            return known.clone();
        }
        let start = bytes.len() as u32;
        self.encode(number, tiers, replica, bytes);
        self.encoded.insert((number, tiers), start..bytes.len() as u32);
        start..bytes.len() as u32
    }

    /// The groups of all who have stayed in a cell, whether or not they have changed.
    pub fn stayed_in(&mut self, space: Space, cell: IVec2, replica: &Replica) -> Range<u32> {
        if replica.crowd.occupants(space, cell).next().is_none() {
            return 0..0;
        } else if let Some(known) = self.stayed.get(&(space, cell)) {
            return known.clone();
        }
        let occupants = replica.crowd.occupants(space, cell);
        let mut stayed =
            Vec::from_iter(occupants.filter(|it| it.cell_at(self.since) == Some(cell)));
        stayed.sort_by_key(|&it| &it.visible_to);
        let first = self.groups.len() as u32;
        for group in stayed.chunk_by(|a, b| a.visible_to == b.visible_to) {
            self.add_group((Some(cell), Some(cell)), group.iter().copied());
        }
        self.stayed.insert((space, cell), first..self.groups.len() as u32);
        first..self.groups.len() as u32
    }

    /// The groups of all who have these cells.
    pub fn groups_with(&mut self, space: Space, cells: Cells, replica: &Replica) -> Vec<u32> {
        let Some(cell) = cells.1.or(cells.0) else { return Vec::new() };
        if cells.0 == cells.1 {
            return self.stayed_in(space, cell, replica).collect();
        }
        let block = &self.blocks[&(space, block_of(cell))];
        (block.plain.start..block.others.end)
            .filter(|&it| self.groups[it as usize].cells == cells)
            .collect()
    }

    pub fn members_of<'a>(
        &'a self,
        number: u32,
        replica: &'a Replica,
    ) -> impl Iterator<Item = &'a CrowdMember> {
        let members = &self.groups[number as usize].members;
        self.members[members.start as usize..members.end as usize]
            .iter()
            .map(|&it| replica.crowd.get(it))
    }
}

/// Appends what a client lacks of a member, if its last frame was on the tick `since`.
pub(super) fn put_member(
    member: &CrowdMember,
    tiers: Tiers,
    since: Tick,
    replica: &Replica,
    out: &mut Vec<u8>,
) {
    let (handle, now, unit) = (member.handle, replica.tick, replica.config.unit);
    let mut put = |entry: CrowdEntry| entry.write(now, unit, out);
    let (before, after) = match tiers {
        (None, None) => return,
        (Some(_), None) => return put(CrowdEntry::Leave(handle)),
        (before, Some(after)) => (before, after),
    };
    // The client has everything up to this tick. In a slower tier it may have more, so it is sent no patches.
    let known = before.map(|it| it.last_due(handle, since));
    if known.is_some_and(|known| member.changed_at <= known || after.last_due(handle, now) <= known)
    {
        return;
    }
    let entity = replica.entities.at(member.slot);
    let radius = || CrowdEntry::Message(Reliable::Radius { handle, radius: entity.radius });
    let Some(known) = known else {
        let (id, kind, values) = (entity.id, entity.kind, entity.values());
        put(CrowdEntry::Message(Reliable::Meet { handle, id, kind, values }));
        entity.radius.inspect(|_| put(radius()));
        return put(CrowdEntry::Motion(handle, after.round(member.motion(), now, unit)));
    };
    let mut revision = replica.crowd.revision_at(known);
    if entity.radius_changed_at > revision {
        put(radius());
    }
    if entity.fields_changed_at > revision {
        let fields = entity.field_updates(&mut revision, before == Some(Tier::EXACT));
        put(CrowdEntry::Message(Reliable::Change { handle, fields }));
    }
    if member.motion().tick > known {
        let motion = after.round(member.motion(), now, unit);
        let oldest = member.records.partition_point(|it| it.tick <= known).saturating_sub(1);
        put(match TurnRecord::of(&motion, member.records.range(oldest..), unit) {
            Some(turn) => CrowdEntry::Turn(handle, turn),
            None => CrowdEntry::Motion(handle, motion),
        });
    }
}
