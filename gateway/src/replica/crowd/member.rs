//! One entity of a crowd, with its recent records and cells.

use std::collections::VecDeque;
use std::sync::Arc;

use glam::IVec2;
use zonecast_maths::prefetch;
use zonecast_protocol::motion::Motion;
use zonecast_protocol::motion_record::{Handle, MotionRecord};
use zonecast_protocol::{EntityId, Group, Space, Tick};

use crate::replica::entities::{ReplicaEntities, ReplicaEntity};
use crate::replica::grid::Slot;
use crate::replica::sent_motion::SentMotion;
use crate::tuning::view_config::{ROUNDING, ViewConfig};

/// How long the past is kept, for clients that are behind and for shots. A handle also rests this long
/// before it names another entity.
pub(crate) const HISTORY_TICKS: u64 = 128;

/// The recent ticks on which a member had a record.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RecordTicks {
    latest: Tick,
    /// As [`RecordTicks::until`] would say for that.
    bits: u64,
}

impl RecordTicks {
    /// A bit for each of the 64 ticks up to `tick`. The lowest is for `tick`.
    #[inline]
    pub fn until(self, tick: Tick) -> u64 {
        let at_most_64 = |ticks: u64| ticks.min(64) as u32;
        let bits = self.bits.unbounded_shl(at_most_64(tick.since(self.latest)));
        bits.unbounded_shr(at_most_64(self.latest.since(tick)))
    }
}

/// What rewinding reads of most entities. A shot reads hundreds, so these are copied together on each tick.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MemberSummary {
    pub id: EntityId,
    pub slot: Slot,
    pub cell: IVec2,
    pub turns: RecordTicks,
    /// For how many of the last ticks it has been in that cell, for all to see. With 0, look the member up.
    pub ticks_in_cell: u8,
    /// For how many of them its records have been accurate.
    pub accurate_ticks: u8,
}

impl MemberSummary {
    /// For an entity that has no handle.
    pub fn unknown(id: EntityId, slot: Slot) -> MemberSummary {
        let turns = RecordTicks::default();
        MemberSummary { id, slot, cell: IVec2::ZERO, turns, ticks_in_cell: 0, accurate_ticks: 0 }
    }
}

/// An entity under one handle. It takes another if it teleports or changes who may see it, so that neither
/// waits for a slow cell's next update.
#[derive(Debug)]
// What a scan of many members reads comes first, so that it is fetched together.
#[repr(C, align(64))]
pub(crate) struct CrowdMember {
    pub id: EntityId,
    /// Its cell, from which tick on. `None` once it has retired.
    pub(super) cell: (Tick, Option<IVec2>),
    turns: RecordTicks,
    /// From this tick on, its records have been the truth but for rounding.
    accurate_from: Tick,
    pub(super) joined_at: Tick,
    pub space: Space,
    /// The only groups that may see it, unless everyone may.
    pub visible_to: Option<Arc<[Group]>>,
    /// No record, field or cell of its has changed after this tick.
    pub changed_at: Tick,
    /// The last tick on which it was near a crowd.
    pub(super) found_at: Tick,
    /// Until this tick, it needs no record unless its entity changes.
    pub(super) quiet_until: Tick,
    /// Its entity's, until it retires.
    pub slot: Slot,
    pub handle: Handle,
    /// The member that stood for its entity before.
    pub(super) predecessor: Option<Handle>,
    /// Oldest first, each of the tick on which it was made.
    pub records: VecDeque<Motion>,
    /// The last of them.
    newest: SentMotion,
    /// The cells before the present one, oldest first.
    pub(super) former_cells: VecDeque<(Tick, Option<IVec2>)>,
    snapped_at: Tick,
}

fn record(entity: &ReplicaEntity, now: Tick, config: &ViewConfig) -> SentMotion {
    let truth = Motion { snap: false, ..entity.motion.advanced_to(now) };
    SentMotion { frame: now, motion: MotionRecord::new(0, false, &truth, now, config.unit).motion }
}

impl CrowdMember {
    pub(super) fn new(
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
            turns: RecordTicks { latest: now, bits: 1 },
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

    /// As of the tick `now`.
    #[inline]
    pub fn summary(&self, now: Tick) -> MemberSummary {
        let ticks_from = |tick: Tick| (now + 1).since(tick).min(u8::MAX.into()) as u8;
        MemberSummary {
            id: self.id,
            slot: self.slot,
            cell: self.cell.1.unwrap_or_default(),
            turns: self.turns,
            ticks_in_cell: if self.visible_to.is_none() { ticks_from(self.cell.0) } else { 0 },
            accurate_ticks: ticks_from(self.accurate_from),
        }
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
    pub(super) fn is_current(
        &self,
        slot: Slot,
        entities: &ReplicaEntities,
        previous: Tick,
    ) -> bool {
        let is_same = || {
            let entity = entities.at(slot);
            (self.space, self.snapped_at) == (entity.zone.space, entity.snapped_at)
                && self.visible_to.as_ref() == entities.visible_to(slot)
        };
        let is_continuous = entities.state(slot).discontinuity_at <= previous;
        self.cell.1.is_some() && self.slot == slot && (is_continuous || is_same())
    }

    /// Makes a record if the last is no longer good enough for someone beside it. Returns whether it did.
    pub(super) fn update_record(
        &mut self,
        entity: &ReplicaEntity,
        now: Tick,
        config: &ViewConfig,
    ) -> bool {
        let mut drawn = entity.draw_error(&self.newest, now, config);
        let is_needed =
            drawn.looking_ahead(1.0).severity(0.0, config) >= 1.0 && self.newest.frame < now;
        if is_needed {
            // A world of a cluster can report a turn late.
            if entity.motion.tick < now && entity.motion.velocity != self.motion().velocity {
                self.accurate_from = now;
            }
            self.newest = record(entity, now, config);
            self.turns = RecordTicks { latest: now, bits: self.turns.until(now) | 1 };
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
