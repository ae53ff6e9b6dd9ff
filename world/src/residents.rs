//! The entities of one zone, in order of id. A tick touches only those that need it, so one that
//! stands and waits costs a comparison.

use std::sync::Arc;

use zonecast_protocol::{EntityId, Tick};

use crate::history::Pose;
use crate::resident::Resident;

/// Three tables with one order.
#[derive(Default)]
pub(crate) struct Residents {
    /// Shared with a keyframe until that is encoded, so that taking one copies only the busy zones.
    all: Arc<Vec<Resident>>,
    /// When each next needs attention. It may be too early, but never too late.
    due: Vec<Tick>,
    /// Shared with history, and copied on a tick that attends to anyone.
    poses: Arc<Vec<Pose>>,
}

impl Residents {
    pub fn new(all: Arc<Vec<Resident>>) -> Residents {
        let poses = Arc::new(all.iter().map(Resident::pose).collect());
        Residents { due: vec![Tick(0); all.len()], poses, all }
    }

    pub fn all(&self) -> &Arc<Vec<Resident>> {
        &self.all
    }

    pub fn poses(&self) -> Arc<Vec<Pose>> {
        self.poses.clone()
    }

    /// When anyone next needs attention; `None` if nobody is here.
    pub fn next_due(&self) -> Option<Tick> {
        self.due.iter().copied().min()
    }

    /// Whoever is got is attended to on this tick.
    pub fn get(&mut self, id: EntityId) -> Option<&mut Resident> {
        let index = self.poses.binary_search_by_key(&id, |pose| pose.id).ok()?;
        self.due[index] = Tick(0);
        Some(&mut Arc::make_mut(&mut self.all)[index]).filter(|resident| !resident.despawned)
    }

    pub fn insert(&mut self, resident: Resident) {
        let index = self.poses.partition_point(|pose| pose.id < resident.id);
        Arc::make_mut(&mut self.poses).insert(index, resident.pose());
        self.due.insert(index, Tick(0));
        Arc::make_mut(&mut self.all).insert(index, resident);
    }

    pub fn rouse_all(&mut self) {
        self.due.fill(Tick(0));
    }

    /// Those who need attention.
    pub fn due(&mut self, now: Tick) -> impl Iterator<Item = &mut Resident> {
        let any = self.due.iter().any(|&due| due <= now);
        let all = any.then(|| Arc::make_mut(&mut self.all)).into_iter().flatten();
        all.zip(&self.due).filter(move |(_, due)| **due <= now).map(|(resident, _)| resident)
    }

    /// Ends the tick for each that needs it. `attend` says when that is next, or with `None`, that the
    /// resident leaves. Returns those who left.
    pub fn finish(
        &mut self,
        now: Tick,
        mut attend: impl FnMut(&mut Resident) -> Option<Tick>,
    ) -> Vec<Resident> {
        let (mut leaving, Some(first)) = (Vec::new(), self.due.iter().position(|&due| due <= now))
        else {
            return Vec::new();
        };
        let (all, poses) = (Arc::make_mut(&mut self.all), Arc::make_mut(&mut self.poses));
        for index in first..all.len() {
            if self.due[index] <= now {
                match attend(&mut all[index]) {
                    Some(next) => self.due[index] = next,
                    None => leaving.push(index),
                }
                poses[index] = all[index].pose();
            }
        }
        if leaving.is_empty() {
            return Vec::new();
        }
        remove(&mut self.due, &leaving);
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
