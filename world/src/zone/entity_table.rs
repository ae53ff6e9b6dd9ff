//! The entities of one zone, in order of id. A tick touches only those that need it, so one that
//! stands and waits costs a comparison, and one that walks straight on costs an addition.

use std::sync::Arc;

use glam::IVec2;
use zonecast_maths::prefetch;
use zonecast_protocol::{EntityId, Tick};

use crate::entity::{IdleMotion, LiveEntity};
use crate::space::{Pose, add_pose};

/// Three parallel vectors, so that a tick can scan the small ones without touching the large.
#[derive(Default)]
pub(crate) struct EntityTable {
    /// Shared with a keyframe until that is encoded, so that taking one copies only the busy zones.
    all: Arc<Vec<LiveEntity>>,
    forecasts: Vec<IdleMotion>,
    /// Shared with history, and copied on a tick that changes any.
    poses: Arc<Vec<Pose>>,
    /// The tick in progress.
    now: Tick,
}

impl EntityTable {
    pub fn new(all: Arc<Vec<LiveEntity>>) -> EntityTable {
        let poses = Arc::new(all.iter().map(LiveEntity::pose).collect());
        EntityTable { forecasts: vec![IdleMotion::default(); all.len()], poses, all, now: Tick(0) }
    }

    /// Those under dead reckoning are where [`LiveEntity::ground_at`] says.
    pub fn all(&self) -> &Arc<Vec<LiveEntity>> {
        &self.all
    }

    pub fn poses(&self) -> Arc<Vec<Pose>> {
        self.poses.clone()
    }

    /// When the zone next has to run; `None` if nobody is here.
    pub fn next_due(&self) -> Option<Tick> {
        let due = |it: &IdleMotion| if it.step == IVec2::ZERO { it.due } else { self.now + 1 };
        self.forecasts.iter().map(due).min()
    }

    /// Starts a tick, and the fetching of what it will need.
    pub fn begin(&mut self, now: Tick) {
        self.now = now;
        self.poses.chunks(32).for_each(prefetch);
        let due = self.all.iter().zip(&self.forecasts).filter(|(_, forecast)| forecast.due <= now);
        due.clone().for_each(|(entity, _)| prefetch(entity));
        due.for_each(|(entity, _)| entity.prefetch());
    }

    /// An entity. It is then due on this tick.
    pub fn get(&mut self, id: EntityId) -> Option<&mut LiveEntity> {
        let index = self.poses.binary_search_by_key(&id, |pose| pose.id).ok()?;
        self.forecasts[index].due = Tick(0);
        let entity = &mut Arc::make_mut(&mut self.all)[index];
        entity.catch_up(self.now);
        Some(entity).filter(|entity| !entity.despawned)
    }

    pub fn insert(&mut self, entity: LiveEntity) {
        let index = add_pose(&mut self.poses, entity.pose());
        self.forecasts.insert(index, IdleMotion::default());
        let all = Arc::make_mut(&mut self.all);
        // Entities are large, and doubling would leave a third of a world's table empty.
        all.reserve_exact(if all.len() == all.capacity() { 1 + all.len() / 8 } else { 0 });
        all.insert(index, entity);
    }

    pub fn mark_all_due(&mut self) {
        self.forecasts.fill(IdleMotion::default());
    }

    /// Goes on after ticks were skipped, from `first` on. Everyone stood still for those.
    pub fn resume(&mut self, first: Tick) {
        for entity in Arc::make_mut(&mut self.all) {
            entity.catch_up(first);
            entity.reset_prediction();
        }
        self.mark_all_due();
    }

    /// Those who need attention.
    pub fn due(&mut self) -> impl Iterator<Item = &mut LiveEntity> {
        let now = self.now;
        let any = self.forecasts.iter().any(|forecast| forecast.due <= now);
        let all = if any { &mut Arc::make_mut(&mut self.all)[..] } else { &mut [] };
        let due = all.iter_mut().zip(&self.forecasts).filter(move |(_, it)| it.due <= now);
        due.map(move |(entity, _)| {
            entity.catch_up(now);
            entity
        })
    }

    /// Ends the tick. For each that needs it, `advance` says what comes next, or with `None`, that the
    /// entity leaves. Returns those who left.
    pub fn finish(
        &mut self,
        mut advance: impl FnMut(&mut LiveEntity) -> Option<IdleMotion>,
    ) -> Vec<LiveEntity> {
        let (now, mut leaving) = (self.now, Vec::new());
        let any = self.forecasts.iter().any(|forecast| forecast.due <= now);
        if !any && self.forecasts.iter().all(|forecast| forecast.step == IVec2::ZERO) {
            return Vec::new();
        }
        let all = if any { &mut Arc::make_mut(&mut self.all)[..] } else { &mut [] };
        let poses = Arc::make_mut(&mut self.poses);
        for (index, (forecast, pose)) in self.forecasts.iter_mut().zip(poses).enumerate() {
            if forecast.due > now {
                pose.position += forecast.step.extend(0);
                continue;
            }
            match advance(&mut all[index]) {
                Some(next) => *forecast = next,
                None => leaving.push(index),
            }
            *pose = all[index].pose();
        }
        if leaving.is_empty() {
            return Vec::new();
        }
        remove(&mut self.forecasts, &leaving);
        remove(Arc::make_mut(&mut self.poses), &leaving);
        remove(Arc::make_mut(&mut self.all), &leaving)
    }
}

/// Takes out the items at `indices`, which are in order.
fn remove<T>(items: &mut Vec<T>, indices: &[usize]) -> Vec<T> {
    let mut positions = 0..;
    let is_listed =
        |_: &mut T| positions.next().is_some_and(|at| indices.binary_search(&at).is_ok());
    items.extract_if(.., is_listed).collect()
}
