//! The entities near any client that is in a crowd. Each has one handle, one cell and one series of motion
//! records for all clients. So what a client has of it follows from the cells that the client was sent, and
//! nothing is kept for each pair of the two.

mod member;

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::ops::Range;
use std::sync::Mutex;

use glam::IVec2;
use rustc_hash::{FxHashMap, FxHashSet};
use zonecast_maths::geometry::cells_between;
use zonecast_protocol::crowd::HANDLES;
use zonecast_protocol::motion_record::Handle;
use zonecast_protocol::{EntityId, Space, Tick};

pub(crate) use self::member::{CrowdMember, HISTORY_TICKS, MemberSummary};
use super::entities::ReplicaEntities;
use super::field::Revision;
use super::grid::{EntityGrid, Slot};
use crate::tuning::view_config::{CELL_MARGIN, ViewConfig};

/// Once the handles have run out, nobody is shown a crowd for this long.
const FULL_TICKS: u64 = 1_200;

#[derive(Debug, Default)]
pub(crate) struct CrowdTable {
    /// In order of handle.
    members: Vec<CrowdMember>,
    /// Each entity's latest handle.
    by_id: FxHashMap<EntityId, Handle>,
    /// The handles that have been given up, each with its tick, oldest first.
    retired: VecDeque<(Tick, Handle)>,
    /// The same by slot, unless the slot has gone to another entity since.
    by_slot: Vec<Option<Handle>>,
    /// The replica's revision at the end of each recent tick.
    revisions: VecDeque<(Tick, Revision)>,
    full_until: Tick,
    /// The characters around which it is kept, each with the last tick for which that has been asked.
    viewers: Mutex<FxHashMap<EntityId, Tick>>,
    /// Who is in each cell now.
    occupants: FxHashMap<(Space, IVec2), Vec<Handle>>,
    /// The members that changed on each recent tick, oldest first.
    changes: VecDeque<(Tick, Handle)>,
    /// Everyone near a crowd, with their places, one cell of the replica's grid after another.
    summaries: Vec<(IVec2, MemberSummary)>,
    /// Where each of those cells is there.
    summarised: FxHashMap<(Space, IVec2), Range<usize>>,
}

fn index(handle: Handle) -> usize {
    usize::from(handle - HANDLES.start())
}

impl CrowdTable {
    /// Whether it has lately lacked a handle for someone. Clients would not be shown that one, however near.
    pub fn is_full(&self, now: Tick) -> bool {
        now < self.full_until
    }

    /// Has it hold everyone near a character, from the next tick to the tick `until`.
    pub fn keep_around(&self, character: EntityId, until: Tick) {
        self.viewers.lock().expect("another worker has panicked").insert(character, until);
    }

    /// The members that are in a cell now.
    pub fn occupants(&self, space: Space, cell: IVec2) -> impl Iterator<Item = &CrowdMember> {
        self.occupants.get(&(space, cell)).into_iter().flatten().map(|&it| self.get(it))
    }

    /// The members that have changed after a recent tick, with those that have retired.
    pub fn changed_since(&self, tick: Tick) -> impl Iterator<Item = &CrowdMember> {
        let changes = self.changes.range(self.changes.partition_point(|it| it.0 <= tick)..);
        changes
            .filter_map(|&(tick, handle)| Some(self.get(handle)).filter(|it| it.changed_at == tick))
    }

    /// Everyone in one cell of the replica's grid, if that is near a crowd.
    pub fn summaries(&self, space: Space, cell: IVec2) -> Option<&[(IVec2, MemberSummary)]> {
        Some(&self.summaries[self.summarised.get(&(space, cell))?.clone()])
    }

    /// Starts to fetch the member that stands for the entity in `slot`.
    fn prefetch(&self, slot: Slot) {
        if let Some(&Some(handle)) = self.by_slot.get(slot as usize) {
            self.get(handle).prefetch();
        }
    }

    pub fn get(&self, handle: Handle) -> &CrowdMember {
        &self.members[index(handle)]
    }

    /// The latest member that stood for an entity.
    pub fn member_of(&self, id: EntityId) -> Option<&CrowdMember> {
        self.by_id.get(&id).map(|&handle| self.get(handle))
    }

    fn member_in(&self, slot: Slot, entities: &ReplicaEntities) -> Option<&CrowdMember> {
        let handle = (*self.by_slot.get(slot as usize)?)?;
        Some(self.get(handle)).filter(|it| it.id == entities.id(slot))
    }

    /// The member that stood for the entity in `slot` on a recent tick.
    #[inline]
    pub fn member_at(
        &self,
        slot: Slot,
        tick: Tick,
        entities: &ReplicaEntities,
    ) -> Option<&CrowdMember> {
        let latest = self.member_in(slot, entities)?;
        if latest.joined_at <= tick {
            return Some(latest);
        }
        self.lineage(latest).find(|it| it.joined_at <= tick)
    }

    /// A member, and then those that stood for its entity before.
    pub fn lineage<'a>(&'a self, member: &'a CrowdMember) -> impl Iterator<Item = &'a CrowdMember> {
        std::iter::successors(Some(member), |later| {
            // The handle may have gone to another since.
            Some(self.get(later.predecessor?))
                .filter(|it| it.id == later.id && it.joined_at < later.joined_at)
        })
    }

    /// No later than the revision that fields had reached by the end of `tick`, and exactly that if the
    /// table was brought up to that tick.
    pub fn revision_at(&self, tick: Tick) -> Revision {
        let after = self.revisions.partition_point(|(it, _)| *it <= tick);
        after.checked_sub(1).map_or_else(Revision::default, |last| self.revisions[last].1)
    }

    /// Brings it up from the tick `previous` to the tick `now`.
    pub fn update(
        &mut self,
        entities: &ReplicaEntities,
        positions: &EntityGrid,
        (previous, now): (Tick, Tick),
        config: &ViewConfig,
    ) {
        let viewers = self.viewers.get_mut().expect("another worker has panicked");
        viewers.retain(|_, until| previous < *until);
        self.summaries.clear();
        self.summarised.clear();
        if viewers.is_empty() && self.retired.len() == self.members.len() {
            return;
        }
        let places = viewers.keys().filter_map(|&id| positions.place(entities.slot(id)?));
        let blocks = blocks_around(places, positions, config);
        self.revisions.push_back((now, entities.revision()));
        while self.revisions.pop_front_if(|it| now.since(it.0) > HISTORY_TICKS).is_some() {}
        while self.changes.pop_front_if(|it| now.since(it.0) > HISTORY_TICKS).is_some() {}
        self.by_slot.resize(entities.capacity(), None);
        let mut found = 0;
        for (space, block) in blocks {
            let contents = positions.grid.contents(space, block);
            contents.iter().for_each(|&(_, slot)| self.prefetch(slot));
            let start = self.summaries.len();
            self.summarised.insert((space, block), start..start + contents.len());
            for &(place, slot) in contents {
                let known = self.member_in(slot, entities);
                let current = known.filter(|it| it.is_current(slot, entities, previous));
                match current.map(|it| it.handle).or_else(|| self.add(slot, entities, now, config))
                {
                    Some(handle) => {
                        self.follow(handle, entities, (previous, now), config);
                        self.summaries.push((place, self.get(handle).summary(now)));
                        found += 1;
                    }
                    None => {
                        self.summaries
                            .push((place, MemberSummary::unknown(entities.id(slot), slot)));
                        self.note_full(now);
                    }
                }
            }
        }
        if found < self.members.len() - self.retired.len() {
            let lost = self.members.iter().filter(|it| it.found_at < now && it.cell.1.is_some());
            for handle in Vec::from_iter(lost.map(|it| it.handle)) {
                self.set_cell(handle, None, now);
                self.retired.push_back((now, handle));
            }
        }
    }

    /// Brings a member's record and cell up to date.
    #[inline]
    fn follow(
        &mut self,
        handle: Handle,
        entities: &ReplicaEntities,
        (previous, now): (Tick, Tick),
        config: &ViewConfig,
    ) {
        let member = &mut self.members[index(handle)];
        let (state, cell) = (entities.state(member.slot), member.cell.1);
        member.found_at = now;
        let has_changed = state.changed_at > previous;
        let is_due = has_changed || now >= member.quiet_until;
        let has_record = is_due && member.update_record(entities.at(member.slot), now, config);
        if has_changed || has_record {
            self.note_change(handle, now);
        }
        let side = config.crowd_cell;
        let reach = (side / 2 + CELL_MARGIN) as u32;
        let holds = |cell: IVec2| (cell * side + side / 2).chebyshev_distance(state.place) <= reach;
        if !cell.is_some_and(holds) {
            self.set_cell(handle, Some(state.place.div_euclid(IVec2::splat(side))), now);
        }
    }

    fn note_change(&mut self, handle: Handle, now: Tick) {
        if std::mem::replace(&mut self.members[index(handle)].changed_at, now) != now {
            self.changes.push_back((now, handle));
        }
    }

    fn set_cell(&mut self, handle: Handle, cell: Option<IVec2>, now: Tick) {
        self.note_change(handle, now);
        let member = &mut self.members[index(handle)];
        let former = std::mem::replace(&mut member.cell, (now, cell));
        member.former_cells.push_back(former);
        while member.former_cells.get(1).is_some_and(|it| now.since(it.0) > HISTORY_TICKS) {
            member.former_cells.pop_front();
        }
        if let Some(Entry::Occupied(mut left)) =
            former.1.map(|it| self.occupants.entry((member.space, it)))
        {
            left.get_mut().retain(|&it| it != handle);
            if left.get().is_empty() {
                left.remove();
            }
        }
        if let Some(cell) = cell {
            self.occupants.entry((member.space, cell)).or_default().push(handle);
        }
    }

    fn note_full(&mut self, now: Tick) {
        if !self.is_full(now) {
            self.full_until = now + FULL_TICKS;
            let limit = self.members.len();
            tracing::warn!(
                limit,
                "too many entities are near crowds, so only the nearest are shown for now"
            );
        }
    }

    /// Returns `None` if there is no handle to be had.
    fn add(
        &mut self,
        slot: Slot,
        entities: &ReplicaEntities,
        now: Tick,
        config: &ViewConfig,
    ) -> Option<Handle> {
        let rested = self.retired.pop_front_if(|it| now.since(it.0) > HISTORY_TICKS);
        let handle = rested.map(|it| it.1).or_else(|| HANDLES.clone().nth(self.members.len()))?;
        let predecessor = self.by_id.get(&entities.id(slot)).copied();
        let mut member = CrowdMember::new(handle, slot, entities, now, config);
        member.predecessor = predecessor;
        match self.members.get_mut(index(handle)) {
            Some(place) => {
                let former = std::mem::replace(place, member).id;
                if self.by_id.get(&former) == Some(&handle) {
                    self.by_id.remove(&former);
                }
            }
            None => self.members.push(member),
        }
        self.by_id.insert(entities.id(slot), handle);
        self.by_slot[slot as usize] = Some(handle);
        Some(handle)
    }
}

/// The cells of `positions` that hold anyone whom a viewer could be shown.
fn blocks_around(
    viewers: impl Iterator<Item = (Space, IVec2)>,
    positions: &EntityGrid,
    config: &ViewConfig,
) -> FxHashSet<(Space, IVec2)> {
    let (grid, reach) = (&positions.grid, config.crowd_reach(config.crowd_radius()));
    let corners =
        |(space, at): (Space, IVec2)| (space, grid.cell(at - reach), grid.cell(at + reach));
    let boxes: FxHashSet<_> = viewers.map(corners).collect();
    let cells = |(space, min, max)| cells_between(min, max).map(move |cell| (space, cell));
    boxes.into_iter().flat_map(cells).collect()
}
