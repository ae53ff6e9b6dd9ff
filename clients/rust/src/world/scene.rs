//! The other entities. Motion goes into their tracks as it arrives; everything else waits until the
//! view time reaches its frame, so that a hit shows where and when its target is drawn.
//!
//! A handle can be given to a new entity while the old one is still on screen, so each meeting gets
//! a slot of its own. No entity is ever on screen twice.

use std::collections::{BTreeMap, VecDeque};

use zonecast_protocol::downstream::Update;
use zonecast_protocol::motion::{Motion, Track, position_at};
use zonecast_protocol::motion_record::{Handle, Leave, MotionRecord};
use zonecast_protocol::pack::PackError;
use zonecast_protocol::{EntityId, Moment, Raw, Tick, TickRate};

use crate::types::event::PendingEvents;
use crate::{Entity, Event, GameEvent};

/// Beyond this many, the oldest pending changes take effect early.
const MAX_PENDING: usize = 1 << 16;

/// What a handle means as of the newest frame.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Binding {
    slot: usize,
    generation: bool,
    shown: bool,
}

#[derive(Debug)]
struct RemoteEntity {
    entity: Entity,
    /// Its fields as of the newest frame, which is what a patch applies to.
    fields: Vec<Raw>,
    track: Track,
    /// The last of `track`. It is nearly always the one in force, and reading it saves a cache miss.
    newest: Option<Motion>,
    /// The last motion from the crowd lane, before easing. The next turn is read against it.
    crowd_motion: Motion,
}

impl RemoteEntity {
    /// Changes its track to follow `motion`, and blends away what that does to the picture of the time `drawn_at`.
    fn revise(&mut self, motion: Motion, drawn_at: Moment, change: impl FnOnce(&mut Track)) {
        let is_late = !motion.snap && motion.tick <= drawn_at.ceil();
        let before = is_late.then(|| self.track.position_at(drawn_at)).flatten();
        change(&mut self.track);
        self.newest = self.track.newest().copied();
        if let Some((before, after)) =
            before.and_then(|it| Some((it, self.track.position_at(drawn_at)?)))
        {
            self.entity.blend.get_or_insert_default().absorb(before, after);
        }
    }

    fn draw(&mut self, time: Moment) {
        let drawn = match self.newest.as_ref().filter(|newest| newest.tick <= time.floor()) {
            Some(newest) => position_at([newest].into_iter(), time).zip(Some(newest)),
            None => self.track.position_at(time).zip(self.track.record_at(time)),
        };
        if let Some((position, record)) = drawn {
            self.entity.position = position;
            self.entity.velocity = record.velocity;
            self.entity.facing = record.facing;
        }
    }
}

/// Something that waits for the view time. The numbers are slots.
#[derive(Debug)]
enum Pending {
    Show(usize),
    Hide(usize),
    Set(usize, u8, Raw),
    Resize(usize, Option<i32>),
    Free(usize),
    Event(GameEvent),
    ShowFixed(Box<Entity>),
    HideFixed(EntityId),
}

#[derive(Debug, Default)]
pub(crate) struct Scene {
    bindings: Vec<Option<Binding>>,
    slots: Vec<RemoteEntity>,
    free_slots: Vec<usize>,
    pending: VecDeque<(Tick, Pending)>,
    /// In order of id, each with its slot.
    on_screen: Vec<(EntityId, usize)>,
    /// Those of fixed kinds that are on screen, which take no drawing.
    fixed: BTreeMap<EntityId, Entity>,
    leaving: Vec<(Tick, EntityId)>,
    drawn_at: Moment,
}

impl Scene {
    pub fn entity(&self, id: EntityId) -> Option<&Entity> {
        let moving =
            self.index_of_id(id).ok().map(|index| &self.slots[self.on_screen[index].1].entity);
        moving.or_else(|| self.fixed.get(&id))
    }

    pub fn entities(&self) -> impl Iterator<Item = &Entity> {
        let mut moving =
            self.on_screen.iter().map(|&(_, slot)| &self.slots[slot].entity).peekable();
        let mut fixed = self.fixed.values().peekable();
        std::iter::from_fn(move || {
            let next_moving = moving.peek().map(|it| it.id());
            fixed.next_if(|it| next_moving.is_none_or(|id| it.id() < id)).or_else(|| moving.next())
        })
    }

    /// Shows an entity of a fixed kind, or its changes.
    pub fn show_fixed(&mut self, frame: Tick, entity: Entity) {
        self.leaving.retain(|&(_, id)| id != entity.id());
        self.pending.push_back((frame, Pending::ShowFixed(entity.into())));
    }

    /// It leaves after its frame's events, so that it is there for its last.
    pub fn hide_fixed(&mut self, frame: Tick, id: EntityId) {
        self.leaving.push((frame, id));
    }

    /// Call it after a frame's events have been queued.
    pub fn end_frame(&mut self) {
        self.pending
            .extend(self.leaving.drain(..).map(|(frame, id)| (frame, Pending::HideFixed(id))));
    }

    fn index_of_id(&self, id: EntityId) -> Result<usize, usize> {
        self.on_screen.binary_search_by_key(&id, |&(id, _)| id)
    }

    fn binding(&self, handle: Handle) -> Option<Binding> {
        *self.bindings.get(usize::from(handle))?
    }

    pub fn id_of(&self, handle: Handle) -> Option<EntityId> {
        Some(self.slots[self.binding(handle)?.slot].entity.id())
    }

    /// Makes a handle name nobody, and returns what it named.
    pub fn unbind(&mut self, frame: Tick, handle: Handle) -> Option<Binding> {
        let old = self.bindings.get_mut(usize::from(handle))?.take()?;
        self.release(frame, old);
        Some(old)
    }

    pub fn meet(&mut self, frame: Tick, handle: Handle, entity: Entity) {
        let old = self.unbind(frame, handle);
        let fresh = RemoteEntity {
            fields: entity.fields.clone(),
            entity,
            track: Track::default(),
            newest: None,
            crowd_motion: Motion::default(),
        };
        let slot = self.free_slots.pop().unwrap_or(self.slots.len());
        match self.slots.get_mut(slot) {
            Some(used) => *used = fresh,
            None => self.slots.push(fresh),
        }
        let (index, generation) = (usize::from(handle), old.is_some_and(|old| !old.generation));
        self.bindings.resize(self.bindings.len().max(index + 1), None);
        self.bindings[index] = Some(Binding { slot, generation, shown: false });
    }

    pub fn leave(&mut self, frame: Tick, leave: Leave) {
        if self.binding(leave.handle).is_some_and(|binding| binding.generation == leave.generation)
        {
            self.hide(frame, leave.handle);
        }
    }

    pub fn hide(&mut self, frame: Tick, handle: Handle) {
        if let Some(Some(binding)) = self.bindings.get_mut(usize::from(handle))
            && std::mem::take(&mut binding.shown)
        {
            self.pending.push_back((frame, Pending::Hide(binding.slot)));
        }
    }

    pub fn change(
        &mut self,
        frame: Tick,
        handle: Handle,
        field: u8,
        update: Update,
    ) -> Result<(), PackError> {
        if let Some(Binding { slot, .. }) = self.binding(handle)
            && let Some(value) = self.slots[slot].fields.get_mut(usize::from(field))
        {
            *value = update.resolve(value)?;
            self.pending.push_back((frame, Pending::Set(slot, field, value.clone())));
        }
        Ok(())
    }

    pub fn resize(&mut self, frame: Tick, handle: Handle, radius: Option<i32>) {
        self.pending
            .extend(self.binding(handle).map(|it| (frame, Pending::Resize(it.slot, radius))));
    }

    pub fn queue_event(&mut self, frame: Tick, event: GameEvent) {
        self.pending.push_back((frame, Pending::Event(event)));
    }

    /// Takes a motion record. Nothing before `horizon` will be drawn any more.
    pub fn record(&mut self, frame: Tick, record: MotionRecord, horizon: Tick) {
        let Some(Some(binding)) = self.bindings.get_mut(usize::from(record.handle)) else { return };
        if binding.generation != record.generation {
            return;
        }
        let shows = !std::mem::replace(&mut binding.shown, true);
        if shows {
            self.pending.push_back((frame, Pending::Show(binding.slot)));
        }
        let motion = Motion { snap: shows || record.motion.snap, ..record.motion };
        self.slots[binding.slot].revise(motion, self.drawn_at, |track| {
            track.push(motion);
            track.forget_before(horizon);
        });
    }

    /// The last motion that the crowd lane gave for a handle.
    pub fn crowd_motion(&self, handle: Handle) -> Option<&Motion> {
        Some(&self.slots[self.binding(handle)?.slot].crowd_motion)
    }

    /// Takes a motion from the crowd lane. Nothing before `horizon` will be drawn any more.
    pub fn record_in_crowd(&mut self, frame: Tick, handle: Handle, motion: Motion, horizon: Tick) {
        let Some(Binding { slot, generation, shown }) = self.binding(handle) else { return };
        self.slots[slot].crowd_motion = motion;
        if !shown {
            return self.record(frame, MotionRecord { handle, generation, motion }, horizon);
        }
        self.slots[slot].revise(motion, self.drawn_at, |track| {
            track.ease_to(motion);
            track.forget_before(horizon);
        });
    }

    /// Forgets every handle. Pass the result to [`Scene::release`] once the frame has been read, so that
    /// those whom it shows again stay on screen.
    pub fn take_bindings(&mut self) -> impl Iterator<Item = Binding> + use<> {
        std::mem::take(&mut self.bindings).into_iter().flatten()
    }

    pub fn release(&mut self, frame: Tick, Binding { slot, .. }: Binding) {
        self.pending.extend([(frame, Pending::Hide(slot)), (frame, Pending::Free(slot))]);
    }

    /// Lets everything from the frames up to `tick` take effect.
    pub fn apply_until(&mut self, tick: Tick, events: &mut PendingEvents) {
        loop {
            let crowded = self.pending.len() > MAX_PENDING;
            let due = self.pending.pop_front_if(|change| crowded || change.0 <= tick);
            let Some((frame, change)) = due else { return };
            if let Some(event) = self.apply(frame, change, events) {
                events.push(event);
            }
        }
    }

    fn apply(&mut self, frame: Tick, change: Pending, events: &mut PendingEvents) -> Option<Event> {
        match change {
            Pending::Show(slot) => {
                self.slots[slot].draw(frame.into());
                let id = self.slots[slot].entity.id();
                match self.index_of_id(id) {
                    Ok(index) => {
                        // It has taken another handle. Its fields go from what they were to what they are.
                        let former = std::mem::replace(&mut self.on_screen[index].1, slot);
                        let before = self.slots[former].entity.fields.clone();
                        let entity = &mut self.slots[slot].entity;
                        let after = std::mem::replace(&mut entity.fields, before);
                        let changes = after
                            .into_iter()
                            .zip(0..=u8::MAX)
                            .filter_map(|(it, field)| entity.set(field, it));
                        changes.for_each(|changed| events.push(changed));
                        None
                    }
                    Err(index) => {
                        self.on_screen.insert(index, (id, slot));
                        Some(Event::Entered(id))
                    }
                }
            }
            Pending::Hide(slot) => {
                Some(Event::Left(self.on_screen.remove(self.index_of_slot(slot)?).0))
            }
            Pending::Set(slot, field, value) => self.slots[slot]
                .entity
                .set(field, value)
                .filter(|_| self.index_of_slot(slot).is_some()),
            Pending::Resize(slot, radius) => {
                self.slots[slot].entity.set_radius(radius);
                None
            }
            Pending::Free(slot) => {
                self.free_slots.push(slot);
                None
            }
            Pending::Event(event) => Some(Event::Game(event)),
            Pending::ShowFixed(mut entity) => {
                let id = entity.id();
                let before = self.fixed.remove(&id);
                if let Some(before) = &before {
                    let after = std::mem::replace(&mut entity.fields, before.fields.clone());
                    let changes = after
                        .into_iter()
                        .zip(0..=u8::MAX)
                        .filter_map(|(it, field)| entity.set(field, it));
                    changes.for_each(|changed| events.push(changed));
                }
                self.fixed.insert(id, *entity);
                before.is_none().then_some(Event::Entered(id))
            }
            Pending::HideFixed(id) => self.fixed.remove(&id).map(|_| Event::Left(id)),
        }
    }

    /// Where this slot is in `on_screen`, if it is there.
    fn index_of_slot(&self, slot: usize) -> Option<usize> {
        let index = self.index_of_id(self.slots[slot].entity.id()).ok()?;
        (self.on_screen[index].1 == slot).then_some(index)
    }

    pub fn draw(&mut self, time: Moment, rate: TickRate, events: &mut PendingEvents) {
        self.apply_until(time.floor(), events);
        let moments = time.0.saturating_sub(std::mem::replace(&mut self.drawn_at, time).0);
        let seconds = moments as f64 / Moment::PER_TICK as f64 * rate.period().as_secs_f64();
        for &(_, slot) in &self.on_screen {
            let remote = &mut self.slots[slot];
            remote.draw(time);
            remote.entity.blend.take_if(|blend| {
                blend.fade(seconds);
                blend.is_over()
            });
        }
    }

    /// Ends the scene: what was waiting still happens, and then everyone leaves.
    pub fn end(mut self, events: &mut PendingEvents) {
        self.apply_until(Tick(u64::MAX), events);
        self.entities().for_each(|entity| events.push(Event::Left(entity.id())));
    }
}
