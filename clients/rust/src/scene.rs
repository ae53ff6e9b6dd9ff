//! The other entities. Motion goes into their tracks as it arrives; everything else waits until the
//! view time reaches its frame, so that a hit shows where and when its target is drawn.
//!
//! A handle can be given to a new entity while the old one is still on screen, so each meeting gets
//! a slot of its own. No entity is ever on screen twice.

use std::collections::VecDeque;

use zonecast_protocol::downstream::Update;
use zonecast_protocol::motion::{Motion, Track, position_at};
use zonecast_protocol::motion_record::{Handle, Leave, MotionRecord};
use zonecast_protocol::pack::PackError;
use zonecast_protocol::{EntityId, Moment, Raw, Tick};

use crate::event::Events;
use crate::{Entity, Event, GameEvent};

/// Beyond this many, the oldest cues take effect early.
const MAX_CUES: usize = 1 << 16;

/// What a handle means as of the newest frame.
#[derive(Clone, Copy, Debug)]
struct Binding {
    slot: usize,
    generation: bool,
    shown: bool,
}

#[derive(Debug)]
struct Slot {
    entity: Entity,
    /// Its fields as of the newest frame, which is what a patch applies to.
    fields: Vec<Raw>,
    track: Track,
    /// The last of `track`. It is nearly always the one in force, and reading it saves a cache miss.
    newest: Option<Motion>,
}

impl Slot {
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
enum Cue {
    Show(usize),
    Hide(usize),
    Set(usize, u8, Raw),
    Resize(usize, Option<i32>),
    Free(usize),
    Announce(GameEvent),
}

#[derive(Debug, Default)]
pub(crate) struct Scene {
    bindings: Vec<Option<Binding>>,
    slots: Vec<Slot>,
    free_slots: Vec<usize>,
    cues: VecDeque<(Tick, Cue)>,
    /// In order of id, each with its slot.
    on_screen: Vec<(EntityId, usize)>,
}

impl Scene {
    pub fn entity(&self, id: EntityId) -> Option<&Entity> {
        Some(&self.slots[self.on_screen[self.place_of(id).ok()?].1].entity)
    }

    pub fn entities(&self) -> impl Iterator<Item = &Entity> {
        self.on_screen.iter().map(|&(_, slot)| &self.slots[slot].entity)
    }

    fn place_of(&self, id: EntityId) -> Result<usize, usize> {
        self.on_screen.binary_search_by_key(&id, |&(id, _)| id)
    }

    fn binding(&self, handle: Handle) -> Option<Binding> {
        *self.bindings.get(usize::from(handle))?
    }

    pub fn id_of(&self, handle: Handle) -> Option<EntityId> {
        Some(self.slots[self.binding(handle)?.slot].entity.id())
    }

    pub fn meet(&mut self, frame: Tick, handle: Handle, entity: Entity) {
        self.hide(frame, handle);
        let old = self.binding(handle);
        self.cues.extend(old.map(|old| (frame, Cue::Free(old.slot))));

        let fresh =
            Slot { fields: entity.fields.clone(), entity, track: Track::default(), newest: None };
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

    fn hide(&mut self, frame: Tick, handle: Handle) {
        if let Some(Some(binding)) = self.bindings.get_mut(usize::from(handle))
            && std::mem::take(&mut binding.shown)
        {
            self.cues.push_back((frame, Cue::Hide(binding.slot)));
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
            self.cues.push_back((frame, Cue::Set(slot, field, value.clone())));
        }
        Ok(())
    }

    pub fn resize(&mut self, frame: Tick, handle: Handle, radius: Option<i32>) {
        self.cues.extend(self.binding(handle).map(|it| (frame, Cue::Resize(it.slot, radius))));
    }

    pub fn announce(&mut self, frame: Tick, event: GameEvent) {
        self.cues.push_back((frame, Cue::Announce(event)));
    }

    /// Takes a motion record. Nothing before `horizon` will be drawn any more.
    pub fn record(&mut self, frame: Tick, record: MotionRecord, horizon: Tick) {
        let Some(Some(binding)) = self.bindings.get_mut(usize::from(record.handle)) else { return };
        if binding.generation != record.generation {
            return;
        }
        let shows = !std::mem::replace(&mut binding.shown, true);
        if shows {
            self.cues.push_back((frame, Cue::Show(binding.slot)));
        }
        let Slot { track, newest, .. } = &mut self.slots[binding.slot];
        track.push(*newest.insert(Motion { snap: shows || record.motion.snap, ..record.motion }));
        track.forget_before(horizon);
    }

    /// Lets everything from the frames up to `tick` take effect.
    pub fn play_to(&mut self, tick: Tick, events: &mut Events) {
        loop {
            let crowded = self.cues.len() > MAX_CUES;
            let Some((frame, cue)) = self.cues.pop_front_if(|cue| crowded || cue.0 <= tick) else {
                return;
            };
            if let Some(event) = self.play(frame, cue) {
                events.push(event);
            }
        }
    }

    fn play(&mut self, frame: Tick, cue: Cue) -> Option<Event> {
        match cue {
            Cue::Show(slot) => {
                self.slots[slot].draw(frame.into());
                let id = self.slots[slot].entity.id();
                match self.place_of(id) {
                    Ok(place) => {
                        self.on_screen[place].1 = slot;
                        None
                    }
                    Err(place) => {
                        self.on_screen.insert(place, (id, slot));
                        Some(Event::Entered(id))
                    }
                }
            }
            Cue::Hide(slot) => Some(Event::Left(self.on_screen.remove(self.place_for(slot)?).0)),
            Cue::Set(slot, field, value) => {
                self.slots[slot].entity.set(field, value).filter(|_| self.place_for(slot).is_some())
            }
            Cue::Resize(slot, radius) => {
                self.slots[slot].entity.set_radius(radius);
                None
            }
            Cue::Free(slot) => {
                self.free_slots.push(slot);
                None
            }
            Cue::Announce(event) => Some(Event::Game(event)),
        }
    }

    /// Where this slot is in `on_screen`, if it is there.
    fn place_for(&self, slot: usize) -> Option<usize> {
        let place = self.place_of(self.slots[slot].entity.id()).ok()?;
        (self.on_screen[place].1 == slot).then_some(place)
    }

    pub fn draw(&mut self, time: Moment, events: &mut Events) {
        self.play_to(time.floor(), events);
        for &(_, slot) in &self.on_screen {
            self.slots[slot].draw(time);
        }
    }

    /// Ends the scene: what was waiting still happens, and then everyone leaves.
    pub fn end(mut self, events: &mut Events) {
        self.play_to(Tick(u64::MAX), events);
        self.on_screen.iter().for_each(|&(id, _)| events.push(Event::Left(id)));
    }
}
