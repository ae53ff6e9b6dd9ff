//! The replica's entities. They are one table across all zones, so a view spans a border, and an
//! entity crosses one, without a special case.

use std::cell::RefCell;
use std::rc::Rc;

use glam::IVec3;
use rustc_hash::FxHashMap;
use zonecast_protocol::changes::Change;
use zonecast_protocol::downstream::Update;
use zonecast_protocol::motion::{Motion, Track};
use zonecast_protocol::schema::KindId;
use zonecast_protocol::{EntityId, Group, Raw, Space, Tick};

use super::field::{ReplicaField, Revision};
use super::grid::{EntityGrid, Slot};
use super::shared_motion::{DrawError, SharedMotion};
use crate::tuning::view_config::ViewConfig;

/// Above this many millimetres a tick, an entity would be well into a view by its next survey.
const FAST: i32 = 1000;

#[derive(Debug)]
pub(crate) struct ReplicaEntity {
    pub id: EntityId,
    pub kind: KindId,
    pub space: Space,
    /// Exact: the zone sends another as soon as this stops being true.
    pub motion: Motion,
    /// The motion of the last moments, for working out how a client's view differed from it.
    pub track: Track,
    /// The tick that brought its last teleport.
    pub snapped_at: Tick,
    /// The public ones.
    fields: Vec<ReplicaField>,
    /// The last change to its fields or its radius.
    pub fields_changed_at: Revision,
    /// `None` is its kind's.
    pub radius: Option<i32>,
    pub radius_changed_at: Revision,
    pub gone: bool,
    /// Whether it is in [`ReplicaEntities::active`].
    active: bool,
    /// Whether it has changed since it was last placed.
    has_changed: bool,
    /// Whether it has appeared, or jumped, since it was last placed.
    has_appeared: bool,
    /// The last record made of it.
    shared_motion: RefCell<Option<Rc<SharedMotion>>>,
}

impl ReplicaEntity {
    /// Its record for the frames of the tick `now`.
    #[inline]
    pub fn shared_motion(&self, snap: bool, now: Tick, config: &ViewConfig) -> Rc<SharedMotion> {
        let last = &mut *self.shared_motion.borrow_mut();
        match last {
            Some(last) if (last.frame, last.motion.snap) == (now, snap) => last.clone(),
            _ => {
                let truth = (&self.motion, self.snapped_at);
                last.insert(Rc::new(SharedMotion::new(self.id, truth, snap, now, config))).clone()
            }
        }
    }

    /// How wrongly a client that has the record `sent` draws it.
    #[inline]
    pub fn draw_error(&self, sent: &SharedMotion, now: Tick, config: &ViewConfig) -> DrawError {
        sent.error((&self.motion, self.snapped_at), now, config)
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

    fn set_motion(&mut self, motion: Motion, now: Tick, forget_before: Tick) {
        let before = std::mem::replace(&mut self.motion, motion);
        self.track.push(motion);
        self.track.forget_before(forget_before);
        if motion.snap {
            // A late world's teleport is new to views that have had frames since it happened.
            let received_at = if motion.tick > before.tick { now } else { motion.tick };
            (self.snapped_at, self.has_appeared) = (self.snapped_at.max(received_at), true);
        }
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

#[derive(Debug, Default)]
pub(crate) struct ReplicaEntities {
    entities: Vec<ReplicaEntity>,
    /// By slot. These are apart from `entities` because views scan them.
    ids: Vec<EntityId>,
    changed_at: Vec<Tick>,
    /// Whether it had changed when the grid was last brought up to date, since the time before.
    just_changed: Vec<bool>,
    /// The only groups that may see an entity, for the few that not everyone may.
    hidden: FxHashMap<Slot, Vec<Group>>,
    slots: FxHashMap<EntityId, Slot>,
    /// Gone, but still needed to place their last events.
    departed: Vec<Slot>,
    free: Vec<Slot>,
    /// Those that are moving, or have changed since they were last placed.
    active: Vec<Slot>,
    /// How many ticks of motion to remember.
    memory: u64,
    revision: Revision,
}

impl ReplicaEntities {
    pub fn new(memory: u64) -> ReplicaEntities {
        ReplicaEntities { memory, ..ReplicaEntities::default() }
    }

    /// One more than the highest slot.
    pub fn capacity(&self) -> usize {
        self.entities.len()
    }

    pub fn at(&self, slot: Slot) -> &ReplicaEntity {
        &self.entities[slot as usize]
    }

    pub fn id(&self, slot: Slot) -> EntityId {
        self.ids[slot as usize]
    }

    pub fn changed_at(&self, slot: Slot) -> Tick {
        self.changed_at[slot as usize]
    }

    pub fn has_changed(&self, slot: Slot) -> bool {
        self.just_changed[slot as usize]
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

    /// Brings `positions` up to the tick `now`.
    pub fn update_grid(&mut self, now: Tick, positions: &mut EntityGrid, config: &ViewConfig) {
        positions.changes.reset(config.netcode.near_radius);
        positions.appearances.clear();
        self.just_changed.clear();
        self.just_changed.resize(self.entities.len(), false);
        self.active.retain(|&slot| {
            let entity = &mut self.entities[slot as usize];
            let place = (entity.space, entity.motion.at(now).truncate());
            if std::mem::take(&mut entity.has_changed) {
                self.just_changed[slot as usize] = true;
                let left = entity.has_appeared.then(|| positions.place(slot)).flatten();
                for (space, at) in left.into_iter().chain([place]) {
                    positions.changes.insert(space, at, entity.id);
                }
            }
            positions.set(slot, (!entity.gone).then_some(place));
            let is_fast = entity.motion.velocity.truncate().abs().max_element() > FAST;
            if std::mem::take(&mut entity.has_appeared) || is_fast {
                positions.mark_appearance(place.0, place.1);
            }
            entity.active = !entity.gone && entity.motion.velocity != IVec3::ZERO;
            entity.active
        });
    }

    fn touch(&mut self, id: EntityId, now: Tick) -> Option<&mut ReplicaEntity> {
        let slot = *self.slots.get(&id)?;
        self.changed_at[slot as usize] = now;
        let entity = &mut self.entities[slot as usize];
        entity.has_changed = true;
        if !std::mem::replace(&mut entity.active, true) {
            self.active.push(slot);
        }
        Some(entity)
    }

    /// Returns `None` if the change is to an entity that it does not have.
    pub fn apply(&mut self, space: Space, now: Tick, change: &Change) -> Option<()> {
        let forget_before = now.back(self.memory);
        match *change {
            Change::Present { id, kind, motion, ref fields } => {
                self.insert((id, kind), space, motion, fields, now)
            }
            Change::Moved(id, motion) => {
                self.touch(id, now)?.set_motion(motion, now, forget_before)
            }
            Change::Field(id, field, ref value) => {
                let revision = self.revision.advance();
                self.touch(id, now)?.set_field(field.into(), value, revision);
            }
            Change::Radius(id, radius) => {
                let revision = self.revision.advance();
                self.touch(id, now)?.set_radius(radius, revision);
            }
            Change::VisibleTo(id, ref groups) => self.set_visible_to(id, groups.as_deref(), now),
            Change::Gone(id) => {
                self.touch(id, now)?.gone = true;
                self.departed.push(self.slots[&id]);
            }
            Change::Event(_) | Change::Left(..) => {}
        }
        Some(())
    }

    fn insert(
        &mut self,
        (id, kind): (EntityId, KindId),
        space: Space,
        motion: Motion,
        fields: &[Raw],
        now: Tick,
    ) {
        let revision = self.revision.advance();
        if !self.slots.contains_key(&id) {
            let fields =
                fields.iter().map(|value| ReplicaField::new(value.clone(), revision)).collect();
            let (track, snapped_at, fields_changed_at) = (Track::default(), Tick(0), revision);
            let entity = ReplicaEntity {
                id,
                kind,
                space,
                motion,
                track,
                snapped_at,
                fields,
                fields_changed_at,
                radius: None,
                radius_changed_at: revision,
                gone: false,
                active: false,
                has_changed: true,
                has_appeared: true,
                shared_motion: RefCell::default(),
            };
            let slot = self.free.pop().unwrap_or(self.entities.len() as Slot);
            match self.entities.get_mut(slot as usize) {
                Some(place) => *place = ReplicaEntity { active: place.active, ..entity },
                None => self.entities.push(entity),
            }
            self.changed_at.resize(self.entities.len(), now);
            self.ids.resize(self.entities.len(), id);
            self.ids[slot as usize] = id;
            self.slots.insert(id, slot);
        }
        self.set_visible_to(id, None, now);
        let forget_before = now.back(self.memory);
        let entity = self.touch(id, now).expect("it was just added");
        entity.has_appeared |= entity.gone || entity.space != space;
        (entity.space, entity.gone) = (space, false);
        entity.set_motion(motion, now, forget_before);
        entity.set_radius(None, revision);
        for (field, value) in fields.iter().enumerate() {
            entity.set_field(field, value, revision);
        }
    }

    fn set_visible_to(&mut self, id: EntityId, groups: Option<&[Group]>, now: Tick) {
        let Some(slot) = self.slot(id) else { return };
        let before = match groups {
            Some(groups) => self.hidden.insert(slot, groups.to_vec()),
            None => self.hidden.remove(&slot),
        };
        self.touch(id, now).expect("it has a slot").has_appeared |= before.is_some();
    }

    /// The only groups that may see an entity, unless everyone may.
    pub fn visible_to(&self, slot: Slot) -> Option<&[Group]> {
        self.hidden.get(&slot).map(Vec::as_slice)
    }

    /// Whether a player who is in `groups` may not see an entity.
    #[inline]
    pub fn is_hidden_from(&self, slot: Slot, groups: &[Group]) -> bool {
        self.hidden.get(&slot).is_some_and(|only| !only.iter().any(|group| groups.contains(group)))
    }

    /// Frees the slots of entities that are gone.
    pub fn sweep(&mut self) {
        for slot in self.departed.drain(..) {
            let entity = &self.entities[slot as usize];
            if entity.gone && self.slots.remove(&entity.id).is_some() {
                self.hidden.remove(&slot);
                self.free.push(slot);
            }
        }
    }
}
