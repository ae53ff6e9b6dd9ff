//! The entities near any client that is in a crowd. Each has one handle, one cell and one series of motion
//! records for all clients. So what a client has of it follows from the cells that the client was sent, and
//! nothing is kept for each pair of the two.

use std::collections::VecDeque;
use std::rc::Rc;

use glam::IVec2;
use rustc_hash::{FxHashMap, FxHashSet};
use zonecast_protocol::crowd::HANDLES;
use zonecast_protocol::motion::Motion;
use zonecast_protocol::motion_record::Handle;
use zonecast_protocol::{EntityId, Group, Space, Tick};

use super::entities::{ReplicaEntities, ReplicaEntity};
use super::field::Revision;
use super::grid::{EntityGrid, Slot};
use super::shared_motion::SharedMotion;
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
#[repr(C)]
pub(crate) struct CrowdMember {
    pub id: EntityId,
    pub handle: Handle,
    /// The member that stood for its entity before.
    predecessor: Option<Handle>,
    /// Its entity's, until it retires.
    pub slot: Slot,
    pub space: Space,
    joined_at: Tick,
    /// Its cell, from which tick on. `None` once it has retired.
    cell: (Tick, Option<IVec2>),
    /// The only groups that may see it, unless everyone may.
    pub visible_to: Option<Rc<[Group]>>,
    /// No record or field of its has changed after this tick.
    pub changed_at: Tick,
    /// The tick of its latest record, and as [`CrowdMember::turns_until`] would say for that.
    turns: (Tick, u64),
    /// From this tick on, its records have been the truth but for rounding.
    pub accurate_from: Tick,
    /// The last tick on which it was near a crowd.
    found_at: Tick,
    /// Until this tick, it needs no record unless its entity changes.
    quiet_until: Tick,
    /// Oldest first, each of the tick on which it was made.
    pub records: VecDeque<Motion>,
    /// The last of them.
    newest: SharedMotion,
    /// The cells before the present one, oldest first.
    former_cells: VecDeque<(Tick, Option<IVec2>)>,
    snapped_at: Tick,
}

fn record(entity: &ReplicaEntity, now: Tick, config: &ViewConfig) -> SharedMotion {
    let truth = (&entity.motion.advanced_to(now), entity.snapped_at);
    SharedMotion::new(entity.id, truth, false, now, config)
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
            space: entity.space,
            visible_to: entities.visible_to(slot).map(Rc::from),
            records: [newest.motion].into(),
            newest,
            cell: (now, None),
            former_cells: VecDeque::new(),
            snapped_at: entity.snapped_at,
            turns: (now, 1),
            accurate_from: now,
            changed_at: now,
            joined_at: now,
            predecessor: None,
            found_at: Tick(0),
            quiet_until: now,
        }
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
    pub fn cell_at(&self, tick: Tick) -> Option<IVec2> {
        if self.cell.0 <= tick {
            return self.cell.1;
        }
        self.former_cells.iter().rev().find(|(since, _)| *since <= tick)?.1
    }

    fn set_cell(&mut self, cell: Option<IVec2>, now: Tick) {
        self.former_cells.push_back(std::mem::replace(&mut self.cell, (now, cell)));
        while self.former_cells.get(1).is_some_and(|it| now.since(it.0) > HISTORY_TICKS) {
            self.former_cells.pop_front();
        }
    }

    /// Whether it can go on standing for the entity in `slot`.
    fn is_current(&self, slot: Slot, entities: &ReplicaEntities) -> bool {
        let is_same = || {
            let entity = entities.at(slot);
            (self.space, self.snapped_at) == (entity.space, entity.snapped_at)
                && self.visible_to.as_deref() == entities.visible_to(slot)
        };
        self.cell.1.is_some() && self.slot == slot && (!entities.has_changed(slot) || is_same())
    }

    /// Makes a record if the last is no longer good enough for someone beside it, and changes cell if need be.
    fn follow(&mut self, place: IVec2, entities: &ReplicaEntities, now: Tick, config: &ViewConfig) {
        let has_changed = entities.has_changed(self.slot);
        if has_changed || now >= self.quiet_until {
            let entity = entities.at(self.slot);
            let drawn = entity.draw_error(&self.newest, now, config);
            if drawn.severity(0.0, config) >= 1.0 && self.newest.frame < now {
                // A world of a cluster can report a turn late.
                if entity.motion.tick < now && entity.motion.velocity != self.motion().velocity {
                    self.accurate_from = now;
                }
                (self.newest, self.changed_at) = (record(entity, now, config), now);
                self.turns = (now, self.turns_until(now) | 1);
                self.records.push_back(self.newest.motion);
                while self.records.get(1).is_some_and(|it| now.since(it.tick) > HISTORY_TICKS) {
                    self.records.pop_front();
                }
            }
            let left = entity.draw_error(&self.newest, now, config);
            let is_accurate =
                left.offset <= ROUNDING as f32 && entity.motion.velocity == self.motion().velocity;
            self.accurate_from =
                if is_accurate { self.accurate_from.min(now) } else { Tick(u64::MAX) };
            self.quiet_until = left.quiet_until;
            self.changed_at = if has_changed { now } else { self.changed_at };
        }
        self.found_at = now;
        let side = config.crowd_cell;
        let reach = (side / 2 + CELL_MARGIN) as u32;
        let holds = |cell: IVec2| (cell * side + side / 2).chebyshev_distance(place) <= reach;
        if !self.cell.1.is_some_and(holds) {
            self.set_cell(Some(place.div_euclid(IVec2::splat(side))), now);
        }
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
}

fn index(handle: Handle) -> usize {
    usize::from(handle - HANDLES.start())
}

impl CrowdTable {
    /// Whether it has lately lacked a handle for someone. Clients would not be shown that one, however near.
    pub fn is_full(&self, now: Tick) -> bool {
        now < self.full_until
    }

    /// With those who have retired.
    pub fn members(&self) -> &[CrowdMember] {
        &self.members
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
    pub fn member_at(
        &self,
        slot: Slot,
        tick: Tick,
        entities: &ReplicaEntities,
    ) -> Option<&CrowdMember> {
        self.lineage(self.member_in(slot, entities)?).find(|it| it.joined_at <= tick)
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

    /// Brings it up to the tick `now`, for clients who stand at `viewers`.
    pub fn update(
        &mut self,
        viewers: &[(Space, IVec2)],
        (entities, positions): (&ReplicaEntities, &EntityGrid),
        now: Tick,
        config: &ViewConfig,
    ) {
        if viewers.is_empty() && self.retired.len() == self.members.len() {
            return;
        }
        self.revisions.push_back((now, entities.revision()));
        while self.revisions.pop_front_if(|it| now.since(it.0) > HISTORY_TICKS).is_some() {}
        self.by_slot.resize(entities.capacity(), None);
        for (space, block) in blocks_around(viewers, positions, config) {
            for &(place, slot) in positions.grid.contents(space, block) {
                let known = self.member_in(slot, entities);
                let handle = known.filter(|it| it.is_current(slot, entities)).map(|it| it.handle);
                match handle.or_else(|| self.add(slot, entities, now, config)) {
                    Some(handle) => {
                        self.members[index(handle)].follow(place, entities, now, config)
                    }
                    None if self.is_full(now) => {}
                    None => {
                        self.full_until = now + FULL_TICKS;
                        let limit = self.members.len();
                        tracing::warn!(
                            limit,
                            "too many entities are near crowds, so only the nearest are shown for now"
                        );
                    }
                }
            }
        }
        for member in self.members.iter_mut().filter(|it| it.found_at < now && it.cell.1.is_some())
        {
            member.set_cell(None, now);
            self.retired.push_back((now, member.handle));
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
    viewers: &[(Space, IVec2)],
    positions: &EntityGrid,
    config: &ViewConfig,
) -> FxHashSet<(Space, IVec2)> {
    let (grid, reach) = (&positions.grid, config.crowd_reach(config.crowd_radius()));
    let corners =
        |&(space, at): &(Space, IVec2)| (space, grid.cell(at - reach), grid.cell(at + reach));
    let mut blocks = FxHashSet::default();
    for (space, min, max) in viewers.iter().map(corners).collect::<FxHashSet<_>>() {
        for y in min.y..=max.y {
            blocks.extend((min.x..=max.x).map(|x| (space, IVec2::new(x, y))));
        }
    }
    blocks
}
