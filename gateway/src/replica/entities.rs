//! The replica's entities. They are one table across all zones, so a view spans a border, and an
//! entity crosses one, without a special case.

use std::collections::BTreeSet;
use std::sync::Arc;

use glam::{IVec2, IVec3};
use rustc_hash::FxHashMap;
use zonecast_maths::prefetch;
use zonecast_protocol::changes::{Change, Footprint};
use zonecast_protocol::downstream::Update;
use zonecast_protocol::motion::{Motion, Track};
use zonecast_protocol::motion_record::{MAX_AGE, MotionRecord, Packed};
use zonecast_protocol::schema::KindId;
use zonecast_protocol::{EntityId, Group, Raw, Tick, ZoneKey};

use super::field::{ReplicaField, Revision};
use super::grid::Slot;
use super::sent_motion::{DrawError, SentMotion};
use crate::tuning::view_config::ViewConfig;

#[derive(Debug)]
// What a frame reads of an entity that has turned comes first, so that it is fetched together.
#[repr(C, align(64))]
pub(crate) struct ReplicaEntity {
    /// Exact: the zone sends another as soon as this stops being true.
    pub motion: Motion,
    /// The tick that brought its last teleport.
    pub snapped_at: Tick,
    /// The last change to its fields or its radius.
    pub fields_changed_at: Revision,
    pub kind: KindId,
    pub gone: bool,

    /// `motion` as clients read it, and encoded once for all who are sent it while it is new.
    record: (Motion, Packed),
    pub id: EntityId,
    pub zone: ZoneKey,
    /// The motion of the last moments, for working out how a client's view differed from it.
    pub track: Track,
    /// The public ones.
    fields: Vec<ReplicaField>,
    /// `None` is its kind's.
    pub radius: Option<i32>,
    pub radius_changed_at: Revision,
}

/// Whether a player who is in `groups` may see what is visible only to some, or with `None`, to everyone.
#[inline]
pub(crate) fn may_see(groups: &[Group], visible_to: Option<&[Group]>) -> bool {
    visible_to.is_none_or(|only| only.iter().any(|it| groups.contains(it)))
}

fn encode(motion: &Motion, snap: bool, frame: Tick, unit: i32) -> (Motion, Packed) {
    let record = MotionRecord::new(0, false, &Motion { snap, ..*motion }, frame, unit);
    (record.motion, record.pack(frame, unit))
}

impl ReplicaEntity {
    /// Its record for a frame of the tick `now`.
    #[inline]
    pub fn record(&self, snap: bool, now: Tick, config: &ViewConfig) -> (SentMotion, Packed) {
        let (motion, packed) = match now.since(self.motion.tick) {
            age @ ..=MAX_AGE if !snap => (self.record.0, self.record.1.aged(age)),
            _ => encode(&self.motion, snap, now, config.unit),
        };
        (SentMotion { frame: now, motion }, packed)
    }

    /// How wrongly a client that has the record `sent` draws it.
    #[inline]
    pub fn draw_error(&self, sent: &SentMotion, now: Tick, config: &ViewConfig) -> DrawError {
        sent.error(&self.motion, self.snapped_at, now, config)
    }

    /// Starts to fetch what those two read.
    pub fn prefetch(&self) {
        prefetch(&self.motion);
        prefetch(&self.record);
    }

    pub fn values(&self) -> Vec<Raw> {
        self.fields.iter().map(|field| field.value.clone()).collect()
    }

    /// What a client that has the fields as of `known` lacks. Moves `known` up to the present.
    pub fn field_updates(&self, known: &mut Revision, takes_patches: bool) -> Vec<(u8, Update)> {
        let known = std::mem::replace(known, self.fields_changed_at);
        let updates = self.fields.iter().map(|field| field.update(known, takes_patches));
        updates.zip(0..=u8::MAX).filter_map(|(update, number)| Some((number, update?))).collect()
    }

    fn set_radius(&mut self, radius: Option<i32>, revision: Revision) {
        if std::mem::replace(&mut self.radius, radius) != radius {
            (self.radius_changed_at, self.fields_changed_at) = (revision, revision);
        }
    }

    fn set_field(&mut self, field: usize, value: &Raw, revision: Revision) {
        if let Some(field) = self.fields.get_mut(field).filter(|field| field.value != *value) {
            field.set(value.clone(), revision);
            self.fields_changed_at = revision;
        }
    }
}

/// All that a view reads of an entity to which nothing has happened. Views scan these, so they are small
/// and kept together.
#[derive(Clone, Copy, Debug)]
#[repr(align(32))]
pub(crate) struct SlotState {
    pub id: EntityId,
    /// As of the last tick that ended.
    pub place: IVec2,
    pub changed_at: Tick,
    /// When it last appeared, went, teleported or changed who may see it.
    pub discontinuity_at: Tick,
}

#[derive(Debug, Default)]
pub(crate) struct ReplicaEntities {
    /// These three are by slot.
    entities: Vec<ReplicaEntity>,
    states: Vec<SlotState>,
    /// Whether it is in `active`.
    is_active: Vec<bool>,
    /// The only groups that may see an entity, for the few that not everyone may.
    hidden: FxHashMap<Slot, Arc<[Group]>>,
    /// Of the few that have one.
    footprints: FxHashMap<Slot, Footprint>,
    slots: FxHashMap<EntityId, Slot>,
    /// Gone, but still needed to place their last events.
    departed: Vec<Slot>,
    free: Vec<Slot>,
    /// Those that are moving, or have changed since they were last placed.
    active: Vec<Slot>,
    /// As in the [`ViewConfig`]. They never change.
    memory: u64,
    unit: i32,
    revision: Revision,
}

impl ReplicaEntities {
    pub fn new(&ViewConfig { memory, unit, .. }: &ViewConfig) -> ReplicaEntities {
        ReplicaEntities { memory, unit, ..ReplicaEntities::default() }
    }

    /// How many it holds.
    pub fn count(&self) -> usize {
        self.slots.len()
    }

    /// One more than the highest slot.
    pub fn capacity(&self) -> usize {
        self.entities.len()
    }

    #[inline]
    pub fn at(&self, slot: Slot) -> &ReplicaEntity {
        &self.entities[slot as usize]
    }

    #[inline]
    pub fn state(&self, slot: Slot) -> &SlotState {
        &self.states[slot as usize]
    }

    #[inline]
    pub fn id(&self, slot: Slot) -> EntityId {
        self.state(slot).id
    }

    /// The latest change to any field.
    pub fn revision(&self) -> Revision {
        self.revision
    }

    pub fn slot(&self, id: EntityId) -> Option<Slot> {
        self.slots.get(&id).copied()
    }

    pub fn get(&self, id: EntityId) -> Option<&ReplicaEntity> {
        self.slot(id).map(|slot| self.at(slot))
    }

    /// The only groups that may see an entity, unless everyone may.
    #[inline]
    pub fn visible_to(&self, slot: Slot) -> Option<&Arc<[Group]>> {
        self.hidden.get(&slot)
    }

    pub fn footprint(&self, slot: Slot) -> Option<Footprint> {
        self.footprints.get(&slot).copied()
    }

    /// Whether any has a footprint.
    pub fn has_footprints(&self) -> bool {
        !self.footprints.is_empty()
    }

    /// Whether a player who is in `groups` may not see an entity.
    #[inline]
    pub fn is_hidden_from(&self, slot: Slot, groups: &[Group]) -> bool {
        !may_see(groups, self.visible_to(slot).map(|it| &**it))
    }

    /// Brings places up to the tick `now`, and visits each entity that has moved or changed.
    pub fn advance(&mut self, now: Tick, mut visit: impl FnMut(Slot, &ReplicaEntity, &SlotState)) {
        for slots in self.active.chunks(32) {
            slots.iter().for_each(|&slot| prefetch(&self.entities[slot as usize].motion));
            for &slot in slots {
                let (entity, state) =
                    (&mut self.entities[slot as usize], &mut self.states[slot as usize]);
                state.place = entity.motion.at(now).truncate();
                visit(slot, entity, state);
                self.is_active[slot as usize] =
                    !entity.gone && entity.motion.velocity != IVec3::ZERO;
            }
        }
        self.active.retain(|&slot| self.is_active[slot as usize]);
    }

    /// Starts to fetch what applying these changes will write to.
    pub fn prefetch_moved(&self, changes: &[Change]) {
        let moved = changes.iter().filter_map(|change| match change {
            Change::Moved(id, _) => self.get(*id),
            _ => None,
        });
        moved.clone().for_each(prefetch);
        moved.for_each(|entity| entity.track.prefetch());
    }

    /// Returns `None` if the change is to an entity that it does not have.
    pub fn apply(&mut self, zone: ZoneKey, now: Tick, change: &Change) -> Option<()> {
        let revision = self.revision.advance();
        match *change {
            Change::Present { id, kind, motion, ref fields } => {
                let slot =
                    self.slot(id).unwrap_or_else(|| self.add((id, kind), zone, motion, fields));
                self.replace(slot, zone, motion, fields, now);
            }
            Change::Moved(id, motion) => self.set_motion(self.slot(id)?, motion, now),
            Change::Field(id, field, ref value) => {
                self.touch(self.slot(id)?, now).set_field(field.into(), value, revision)
            }
            Change::Radius(id, radius) => {
                self.touch(self.slot(id)?, now).set_radius(radius, revision)
            }
            Change::VisibleTo(id, ref groups) => {
                self.set_visible_to(self.slot(id)?, groups.as_deref(), now)
            }
            Change::Footprint(id, footprint) => {
                let slot = self.slot(id)?;
                if self.footprints.insert(slot, footprint) != Some(footprint) {
                    self.touch(slot, now);
                }
            }
            Change::Gone(id) => self.remove(id, now),
            Change::Event(_) | Change::Left(..) => {}
        }
        Some(())
    }

    pub fn remove(&mut self, id: EntityId, now: Tick) {
        if let Some(slot) = self.slot(id) {
            self.touch_discontinuously(slot, now).gone = true;
            self.departed.push(slot);
        }
    }

    pub fn remove_zones(&mut self, zones: &BTreeSet<ZoneKey>, now: Tick) {
        if !zones.is_empty() {
            let inside = self.entities.iter().filter(|it| !it.gone && zones.contains(&it.zone));
            Vec::from_iter(inside.map(|it| it.id)).into_iter().for_each(|id| self.remove(id, now));
        }
    }

    /// Frees the slots of entities that are gone.
    pub fn sweep(&mut self) {
        for slot in self.departed.drain(..) {
            let entity = &self.entities[slot as usize];
            if entity.gone && self.slots.remove(&entity.id).is_some() {
                self.hidden.remove(&slot);
                self.footprints.remove(&slot);
                self.free.push(slot);
            }
        }
    }

    fn touch(&mut self, slot: Slot, now: Tick) -> &mut ReplicaEntity {
        self.states[slot as usize].changed_at = now;
        if !std::mem::replace(&mut self.is_active[slot as usize], true) {
            self.active.push(slot);
        }
        &mut self.entities[slot as usize]
    }

    fn touch_discontinuously(&mut self, slot: Slot, now: Tick) -> &mut ReplicaEntity {
        self.states[slot as usize].discontinuity_at = now;
        self.touch(slot, now)
    }

    /// Gives an entity a slot, in which it counts as gone until [`ReplicaEntities::replace`] has placed it.
    fn add(
        &mut self,
        (id, kind): (EntityId, KindId),
        zone: ZoneKey,
        motion: Motion,
        fields: &[Raw],
    ) -> Slot {
        let revision = self.revision;
        let entity = ReplicaEntity {
            motion,
            snapped_at: Tick(0),
            fields_changed_at: revision,
            kind,
            gone: true,

            record: encode(&motion, false, motion.tick, self.unit),
            id,
            zone,
            track: Track::default(),
            fields: fields.iter().map(|it| ReplicaField::new(it.clone(), revision)).collect(),
            radius: None,
            radius_changed_at: revision,
        };
        let state =
            SlotState { id, place: IVec2::ZERO, changed_at: Tick(0), discontinuity_at: Tick(0) };
        let slot = self.free.pop().unwrap_or(self.entities.len() as Slot);
        match self.entities.get_mut(slot as usize) {
            Some(place) => (*place, self.states[slot as usize]) = (entity, state),
            None => {
                self.entities.push(entity);
                self.states.push(state);
                self.is_active.push(false);
            }
        }
        self.slots.insert(id, slot);
        slot
    }

    /// Takes an entity's whole state. Only what differs counts as a change, so crossing a border is none.
    fn replace(&mut self, slot: Slot, zone: ZoneKey, motion: Motion, fields: &[Raw], now: Tick) {
        let (entity, revision) = (&mut self.entities[slot as usize], self.revision);
        let former_space = std::mem::replace(&mut entity.zone, zone).space;
        let has_appeared = std::mem::take(&mut entity.gone) || former_space != zone.space;
        entity.set_radius(None, revision);
        for (field, value) in fields.iter().enumerate() {
            entity.set_field(field, value, revision);
        }
        if has_appeared || entity.motion != motion || entity.fields_changed_at == revision {
            self.set_motion(slot, motion, now);
        }
        if has_appeared {
            self.touch_discontinuously(slot, now);
        }
        self.set_visible_to(slot, None, now);
    }

    fn set_motion(&mut self, slot: Slot, motion: Motion, now: Tick) {
        let (unit, forget_before) = (self.unit, now.back(self.memory));
        let entity = self.touch(slot, now);
        let before = std::mem::replace(&mut entity.motion, motion);
        entity.record = encode(&motion, false, motion.tick, unit);
        entity.track.push(motion);
        entity.track.forget_before(forget_before);
        if motion.snap {
            // A late world's teleport is new to views that have had frames since it happened.
            let received_at = if motion.tick > before.tick { now } else { motion.tick };
            entity.snapped_at = entity.snapped_at.max(received_at);
            self.touch_discontinuously(slot, now);
        }
    }

    fn set_visible_to(&mut self, slot: Slot, groups: Option<&[Group]>, now: Tick) {
        let before = match groups {
            Some(groups) => self.hidden.insert(slot, groups.into()),
            None => self.hidden.remove(&slot),
        };
        if before.as_deref() != groups {
            self.touch_discontinuously(slot, now);
        }
    }
}
