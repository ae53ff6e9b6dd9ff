//! The entities of one zone, each in a slot of some dense tables. A tick wakes those that are due or are sent
//! something. Any other costs it one comparison, whether that stands or walks straight on. A run of slots in which
//! nothing happens, such as a village's walls, costs one in all.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use zonecast_maths::prefetch;
use zonecast_protocol::{EntityId, Tick};

use crate::entity::{EntityHost, LiveEntity};

/// Stands for the tick on which an entity is due, while it is awake.
const AWAKE: Tick = Tick(0);
/// The slots in a run.
const RUN: usize = 32;
/// How many entities ahead a checkpoint fetches.
const PREFETCH_AHEAD: usize = 6;

/// What a tick may want to know of every entity.
#[derive(Clone, Copy)]
struct SlotFlags {
    is_character: bool,
    awaits_checkpoint: bool,
    is_fixed: bool,
    is_tiles: bool,
}

impl SlotFlags {
    fn of(entity: &LiveEntity) -> SlotFlags {
        let is_character = entity.controller.is_some();
        let (is_fixed, is_tiles) = (entity.body.is_fixed, entity.is_tiles);
        SlotFlags {
            is_character,
            awaits_checkpoint: entity.awaits_checkpoint(),
            is_fixed,
            is_tiles,
        }
    }
}

/// The runs, among `count` slots, that are not idle on the tick `now`.
fn busy_runs(idle_until: &[Tick], count: usize, now: Tick) -> impl Iterator<Item = Range<usize>> {
    let starts = (0..count).step_by(RUN).zip(idle_until).filter(move |&(_, &until)| until <= now);
    starts.map(move |(start, _)| start..count.min(start + RUN))
}

/// The vectors are parallel, so that a tick can scan the small ones without touching the large.
#[derive(Default)]
pub(crate) struct EntityTable<H> {
    /// Shared with a keyframe until that is encoded, so that taking one copies only the busy zones.
    all: Arc<Vec<LiveEntity>>,
    hosts: Vec<H>,
    due: Vec<Tick>,
    flags: Vec<SlotFlags>,
    /// For each run, the tick before which it has no character and nothing that is due or awaits a checkpoint.
    idle_until: Vec<Tick>,
    slots: FxHashMap<EntityId, u32>,
    /// The slots that need attention on the tick in progress.
    awake: Vec<usize>,
    now: Tick,
}

impl<H: EntityHost> EntityTable<H> {
    pub fn new(all: Arc<Vec<LiveEntity>>) -> EntityTable<H> {
        EntityTable {
            hosts: all.iter().map(|_| H::default()).collect(),
            due: all.iter().map(|entity| entity.due).collect(),
            flags: all.iter().map(SlotFlags::of).collect(),
            idle_until: vec![AWAKE; all.len().div_ceil(RUN)],
            slots: all.iter().map(|entity| entity.id).zip(0..).collect(),
            all,
            ..EntityTable::default()
        }
    }

    /// Those that are not awake are where [`LiveEntity::ground_at`] says.
    pub fn all(&self) -> &Arc<Vec<LiveEntity>> {
        &self.all
    }

    /// An entity, which is not woken.
    pub fn peek(&self, id: EntityId) -> Option<&LiveEntity> {
        Some(&self.all[*self.slots.get(&id)? as usize])
    }

    pub fn has_characters(&self) -> bool {
        self.busy_slots().any(|slot| self.flags[slot].is_character)
    }

    fn busy_slots(&self) -> impl Iterator<Item = usize> {
        busy_runs(&self.idle_until, self.due.len(), self.now).flatten()
    }

    /// When the zone next has to run; `None` if nobody is here.
    pub fn next_due(&self, next_checkpoint: Tick) -> Option<Tick> {
        // Only the zone can tell that a watcher has come near one.
        if self.has_characters() {
            return Some(self.now + 1);
        }
        let has_unsaved = self.busy_slots().any(|slot| self.flags[slot].awaits_checkpoint);
        let idle = self.idle_until.iter().copied().filter(|&until| until > self.now);
        self.busy_slots()
            .map(|slot| self.due[slot])
            .chain(idle)
            .chain(has_unsaved.then_some(next_checkpoint))
            .min()
    }

    /// Starts a tick, and wakes those who are due.
    pub fn begin(&mut self, now: Tick) {
        self.now = now;
        for run in busy_runs(&self.idle_until, self.due.len(), now) {
            for (slot, due) in run.clone().zip(&mut self.due[run]).filter(|(_, due)| **due <= now) {
                *due = AWAKE;
                self.awake.push(slot);
                prefetch(&self.all[slot]);
                prefetch(&self.hosts[slot]);
            }
        }
    }

    fn wake(&mut self, slot: usize) {
        if std::mem::replace(&mut self.due[slot], AWAKE) != AWAKE {
            self.idle_until[slot / RUN] = AWAKE;
            self.awake.push(slot);
            prefetch(&self.all[slot]);
        }
    }

    /// Wakes those of these entities that are here.
    pub fn wake_each(&mut self, ids: impl Iterator<Item = EntityId>) {
        for id in ids {
            self.slots.get(&id).copied().into_iter().for_each(|slot| self.wake(slot as usize));
        }
    }

    pub fn wake_all(&mut self) {
        (0..self.all.len()).for_each(|slot| self.wake(slot));
    }

    pub fn wake_characters(&mut self, is_wanted: impl Fn(&LiveEntity) -> bool) {
        let is_woken = |&slot: &usize| self.flags[slot].is_character && is_wanted(&self.all[slot]);
        Vec::from_iter(self.busy_slots().filter(is_woken))
            .into_iter()
            .for_each(|slot| self.wake(slot));
    }

    /// Wakes some of those that can move.
    pub fn wake_mobile(&mut self, is_wanted: impl Fn(&LiveEntity) -> bool) {
        for slot in 0..self.all.len() {
            if !self.flags[slot].is_fixed && is_wanted(&self.all[slot]) {
                self.wake(slot);
            }
        }
    }

    /// Wakes the entity that keeps a square of tiles, and returns it.
    pub fn find_square(&mut self, is_it: impl Fn(&LiveEntity) -> bool) -> Option<&mut LiveEntity> {
        let mut squares = self.flags.iter().zip(&*self.all).filter(|(flags, _)| flags.is_tiles);
        let id = squares.find(|(_, it)| !it.despawned && !it.is_spawn_pending && is_it(it))?.1.id;
        self.get(id)
    }

    /// Starts to fetch what those who are awake keep elsewhere, so that the waits for it overlap.
    pub fn prefetch(&self) {
        for &slot in &self.awake {
            self.all[slot].prefetch();
            self.hosts[slot].prefetch(0);
            std::hint::black_box(self.slots.get(&self.all[slot].id));
        }
        self.awake.iter().for_each(|&slot| self.hosts[slot].prefetch(1));
    }

    /// Wakes an entity, and returns it with its host.
    pub fn get_hosted(&mut self, id: EntityId) -> Option<(&mut LiveEntity, &mut H)> {
        let slot = *self.slots.get(&id)? as usize;
        self.wake(slot);
        let entity = &mut Arc::make_mut(&mut self.all)[slot];
        entity.catch_up(self.now.back(1));
        (!entity.despawned).then_some((entity, &mut self.hosts[slot]))
    }

    /// Wakes an entity, and returns it.
    pub fn get(&mut self, id: EntityId) -> Option<&mut LiveEntity> {
        Some(self.get_hosted(id)?.0)
    }

    /// Adds an entity, which is awake.
    pub fn insert(&mut self, mut entity: LiveEntity) {
        let all = Arc::make_mut(&mut self.all);
        entity.simulated_to = self.now.back(1);
        self.slots.insert(entity.id, all.len() as u32);
        self.awake.push(all.len());
        self.hosts.push(H::default());
        self.due.push(AWAKE);
        self.idle_until.truncate(all.len() / RUN);
        self.idle_until.push(AWAKE);
        self.flags.push(SlotFlags::of(&entity));
        // Entities are large, and doubling would leave a third of a world's table empty.
        all.reserve_exact(if all.len() == all.capacity() { 1 + all.len() / 8 } else { 0 });
        all.push(entity);
    }

    /// Makes room for `count` more.
    pub fn reserve(&mut self, count: usize) {
        if count > self.all.len() / 8 {
            Arc::make_mut(&mut self.all).reserve_exact(count);
        }
    }

    /// Goes on after ticks were skipped, from `first` on. Everyone stood still for those.
    pub fn resume(&mut self, first: Tick) {
        for entity in Arc::make_mut(&mut self.all) {
            entity.catch_up(first.back(1));
            entity.reset_prediction();
        }
        self.wake_all();
    }

    pub fn count_awake(&self) -> usize {
        self.awake.len()
    }

    /// Visits those who are awake, in order of id.
    pub fn for_each_awake(&mut self, mut visit: impl FnMut(&mut LiveEntity)) {
        if self.awake.is_empty() {
            return;
        }
        let all = Arc::make_mut(&mut self.all);
        self.awake.sort_unstable_by_key(|&slot| all[slot].id);
        for &slot in &self.awake {
            all[slot].catch_up(self.now.back(1));
            visit(&mut all[slot]);
        }
    }

    /// Ends the tick of those who are awake. `advance` schedules each, or returns false if it leaves. Returns
    /// those who left, in order of id.
    pub fn finish(&mut self, mut advance: impl FnMut(&mut LiveEntity) -> bool) -> Vec<LiveEntity> {
        let mut leaving = Vec::new();
        self.for_each_awake(|entity| leaving.extend((!advance(entity)).then_some(entity.id)));
        for slot in self.awake.drain(..) {
            (self.due[slot], self.flags[slot]) =
                (self.all[slot].due, SlotFlags::of(&self.all[slot]));
        }
        leaving.into_iter().map(|id| self.remove(id)).collect()
    }

    fn remove(&mut self, id: EntityId) -> LiveEntity {
        let slot = self.slots.remove(&id).expect("it is here") as usize;
        self.hosts.swap_remove(slot);
        self.due.swap_remove(slot);
        self.flags.swap_remove(slot);
        // The last entity takes its slot, which changes both their runs.
        self.idle_until[slot / RUN] = AWAKE;
        self.idle_until[self.due.len() / RUN] = AWAKE;
        self.idle_until.truncate(self.due.len().div_ceil(RUN));
        let entity = Arc::make_mut(&mut self.all).swap_remove(slot);
        self.slots.extend(self.all.get(slot).map(|moved| (moved.id, slot as u32)));
        entity
    }

    /// Once the tick has ended, visits those who await a checkpoint. They are not woken.
    pub fn checkpoint(&mut self, mut visit: impl FnMut(&mut LiveEntity)) {
        let slots =
            Vec::from_iter(self.busy_slots().filter(|&slot| self.flags[slot].awaits_checkpoint));
        for run in Vec::from_iter(busy_runs(&self.idle_until, self.due.len(), self.now)) {
            let is_busy =
                self.flags[run.clone()].iter().any(|it| it.is_character || it.awaits_checkpoint);
            self.idle_until[run.start / RUN] =
                self.due[run.clone()].iter().copied().min().filter(|_| !is_busy).unwrap_or(AWAKE);
        }
        if slots.is_empty() {
            return;
        }
        let all = Arc::make_mut(&mut self.all);
        for (index, &slot) in slots.iter().enumerate() {
            slots.get(index + 2 * PREFETCH_AHEAD).inspect(|&&ahead| prefetch(&all[ahead]));
            slots.get(index + PREFETCH_AHEAD).inspect(|&&ahead| all[ahead].prefetch());
            all[slot].catch_up(self.now);
            visit(&mut all[slot]);
            self.flags[slot] = SlotFlags::of(&all[slot]);
        }
    }
}
