//! The entities near any client that is in a crowd. Each has one handle, one cell and one series of motion
//! records for all clients. So what a client has of it follows from the cells that the client was sent, and
//! nothing is kept for each pair of the two.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::sync::{Arc, Mutex};

use glam::IVec2;
use rustc_hash::{FxHashMap, FxHashSet};
use zonecast_maths::prefetch;
use zonecast_protocol::crowd::HANDLES;
use zonecast_protocol::motion::Motion;
use zonecast_protocol::motion_record::{Handle, MotionRecord};
use zonecast_protocol::{EntityId, Group, Space, Tick};

use super::entities::{ReplicaEntities, ReplicaEntity};
use super::field::Revision;
use super::grid::{EntityGrid, Slot, cells_between};
use super::sent_motion::SentMotion;
use crate::tuning::view_config::{CELL_MARGIN, ROUNDING, ViewConfig};

/// How long the past is kept, for clients that are behind and for shots. A handle also rests this long
/// before it names another entity.
pub(crate) const HISTORY_TICKS: u64 = 128;

/// Once the handles have run out, nobody is shown a crowd for this long.
const FULL_TICKS: u64 = 1_200;

/// An entity under one handle. It takes another if it teleports or changes who may see it, so that neither
/// waits for a slow cell's next update.
#[derive(Debug)]
// What a scan of many members reads comes first, so that it is fetched together.
#[repr(C, align(64))]
pub(crate) struct CrowdMember {
    pub id: EntityId,
    /// Its cell, from which tick on. `None` once it has retired.
    cell: (Tick, Option<IVec2>),
    /// The tick of its latest record, and as [`CrowdMember::turns_until`] would say for that.
    turns: (Tick, u64),
    /// From this tick on, its records have been the truth but for rounding.
    pub accurate_from: Tick,
    joined_at: Tick,
    pub space: Space,
    /// The only groups that may see it, unless everyone may.
    pub visible_to: Option<Arc<[Group]>>,
    /// No record, field or cell of its has changed after this tick.
    pub changed_at: Tick,
    /// The last tick on which it was near a crowd.
    found_at: Tick,
    /// Until this tick, it needs no record unless its entity changes.
    quiet_until: Tick,
    /// Its entity's, until it retires.
    pub slot: Slot,
    pub handle: Handle,
    /// The member that stood for its entity before.
    predecessor: Option<Handle>,
    /// Oldest first, each of the tick on which it was made.
    pub records: VecDeque<Motion>,
    /// The last of them.
    newest: SentMotion,
    /// The cells before the present one, oldest first.
    former_cells: VecDeque<(Tick, Option<IVec2>)>,
    snapped_at: Tick,
}

fn record(entity: &ReplicaEntity, now: Tick, config: &ViewConfig) -> SentMotion {
    let truth = Motion { snap: false, ..entity.motion.advanced_to(now) };
    SentMotion { frame: now, motion: MotionRecord::new(0, false, &truth, now, config.unit).motion }
}

impl CrowdMember {
    fn new(
        handle: Handle,
        slot: Slot,
        entities: &ReplicaEntities,
        now: Tick,
        config: &ViewConfig,
    ) -> Self {
        let entity = entities.at(slot);
        let newest = record(entity, now, config);
        CrowdMember {
            handle,
            id: entity.id,
            slot,
            space: entity.zone.space,
            visible_to: entities.visible_to(slot).cloned(),
            records: [newest.motion].into(),
            newest,
            cell: (now, None),
            former_cells: VecDeque::new(),
            snapped_at: entity.snapped_at,
            turns: (now, 1),
            accurate_from: now,
            changed_at: Tick(0),
            joined_at: now,
            predecessor: None,
            found_at: Tick(0),
            quiet_until: now,
        }
    }

    /// Starts to fetch what a scan reads.
    pub fn prefetch(&self) {
        prefetch(&self.id);
        prefetch(&self.space);
    }

    /// Its latest record.
    pub fn motion(&self) -> &Motion {
        &self.newest.motion
    }

    /// A bit for each of the 64 ticks up to `tick` on which it had a record. The lowest is for `tick`.
    pub fn turns_until(&self, tick: Tick) -> u64 {
        let ((latest, bits), at_most_64) = (self.turns, |ticks: u64| ticks.min(64) as u32);
        bits.unbounded_shl(at_most_64(tick.since(latest)))
            .unbounded_shr(at_most_64(latest.since(tick)))
    }

    /// `None` before it joined, and after it retired.
    #[inline]
    pub fn cell_at(&self, tick: Tick) -> Option<IVec2> {
        if self.cell.0 <= tick {
            return self.cell.1;
        }
        self.former_cells.iter().rev().find(|(since, _)| *since <= tick)?.1
    }

    /// Whether it can go on standing for the entity in `slot`.
    fn is_current(&self, slot: Slot, entities: &ReplicaEntities, previous: Tick) -> bool {
        let is_same = || {
            let entity = entities.at(slot);
            (self.space, self.snapped_at) == (entity.zone.space, entity.snapped_at)
                && self.visible_to.as_ref() == entities.visible_to(slot)
        };
        let is_continuous = entities.state(slot).discontinuity_at <= previous;
        self.cell.1.is_some() && self.slot == slot && (is_continuous || is_same())
    }

    /// Makes a record if the last is no longer good enough for someone beside it. Returns whether it did.
    fn update_record(&mut self, entity: &ReplicaEntity, now: Tick, config: &ViewConfig) -> bool {
        let mut drawn = entity.draw_error(&self.newest, now, config);
        let is_needed = drawn.severity(0.0, config) >= 1.0 && self.newest.frame < now;
        if is_needed {
            // A world of a cluster can report a turn late.
            if entity.motion.tick < now && entity.motion.velocity != self.motion().velocity {
                self.accurate_from = now;
            }
            self.newest = record(entity, now, config);
            self.turns = (now, self.turns_until(now) | 1);
            self.records.push_back(self.newest.motion);
            while self.records.get(1).is_some_and(|it| now.since(it.tick) > HISTORY_TICKS) {
                self.records.pop_front();
            }
            drawn = entity.draw_error(&self.newest, now, config);
        }
        let is_accurate =
            drawn.offset <= ROUNDING as f32 && entity.motion.velocity == self.motion().velocity;
        self.accurate_from = if is_accurate { self.accurate_from.min(now) } else { Tick(u64::MAX) };
        self.quiet_until = drawn.quiet_until;
        is_needed
    }
}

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

    /// Starts to fetch the member that stands for the entity in `slot`.
    pub fn prefetch(&self, slot: Slot) {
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
            for &(_, slot) in contents {
                let known = self.member_in(slot, entities);
                let current = known.filter(|it| it.is_current(slot, entities, previous));
                match current.map(|it| it.handle).or_else(|| self.add(slot, entities, now, config))
                {
                    Some(handle) => {
                        self.follow(handle, entities, (previous, now), config);
                        found += 1;
                    }
                    None => self.note_full(now),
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
        if (has_changed || now >= member.quiet_until)
            && (member.update_record(entities.at(member.slot), now, config) || has_changed)
        {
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
        let member =
            CrowdMember { predecessor, ..CrowdMember::new(handle, slot, entities, now, config) };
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
