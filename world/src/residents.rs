//! The entities of one zone, in order of id. A tick touches only those that need it, so one that
//! stands and waits costs a comparison, and one that walks straight on costs an addition.

use std::sync::Arc;

use glam::IVec2;
use zonecast_maths::prefetch;
use zonecast_protocol::{EntityId, Tick};

use crate::history::{Pose, add_pose};
use crate::resident::Resident;

/// What becomes of a resident that is left alone.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Outlook {
    /// When it next needs attention. It may be too early, but never too late.
    pub due: Tick,
    /// How far it moves on each tick before that.
    pub glide: IVec2,
}

/// Three tables with one order.
#[derive(Default)]
pub(crate) struct Residents {
    /// Shared with a keyframe until that is encoded, so that taking one copies only the busy zones.
    all: Arc<Vec<Resident>>,
    outlooks: Vec<Outlook>,
    /// Shared with history, and copied on a tick that changes any.
    poses: Arc<Vec<Pose>>,
    /// The tick in progress.
    now: Tick,
}

impl Residents {
    pub fn new(all: Arc<Vec<Resident>>) -> Residents {
        let poses = Arc::new(all.iter().map(Resident::pose).collect());
        Residents { outlooks: vec![Outlook::default(); all.len()], poses, all, now: Tick(0) }
    }

    /// Those who glide are where [`Resident::ground_at`] says.
    pub fn all(&self) -> &Arc<Vec<Resident>> {
        &self.all
    }

    pub fn poses(&self) -> Arc<Vec<Pose>> {
        self.poses.clone()
    }

    /// When the zone next has to run; `None` if nobody is here.
    pub fn next_due(&self) -> Option<Tick> {
        let due = |it: &Outlook| if it.glide == IVec2::ZERO { it.due } else { self.now + 1 };
        self.outlooks.iter().map(due).min()
    }

    /// Starts a tick, and the fetching of what it will need.
    pub fn begin(&mut self, now: Tick) {
        self.now = now;
        self.poses.chunks(32).for_each(prefetch);
        let due = self.all.iter().zip(&self.outlooks).filter(|(_, outlook)| outlook.due <= now);
        due.clone().for_each(|(resident, _)| prefetch(resident));
        due.for_each(|(resident, _)| resident.prefetch());
    }

    /// Whoever is got is attended to on this tick.
    pub fn get(&mut self, id: EntityId) -> Option<&mut Resident> {
        let index = self.poses.binary_search_by_key(&id, |pose| pose.id).ok()?;
        self.outlooks[index].due = Tick(0);
        let resident = &mut Arc::make_mut(&mut self.all)[index];
        resident.catch_up(self.now);
        Some(resident).filter(|resident| !resident.despawned)
    }

    pub fn insert(&mut self, resident: Resident) {
        let index = add_pose(&mut self.poses, resident.pose());
        self.outlooks.insert(index, Outlook::default());
        let all = Arc::make_mut(&mut self.all);
        // Residents are large, and doubling would leave a third of a world's table empty.
        all.reserve_exact(if all.len() == all.capacity() { 1 + all.len() / 8 } else { 0 });
        all.insert(index, resident);
    }

    pub fn rouse_all(&mut self) {
        self.outlooks.fill(Outlook::default());
    }

    /// Goes on after ticks were left out, from `first` on. Everyone stood still for those.
    pub fn resume(&mut self, first: Tick) {
        for resident in Arc::make_mut(&mut self.all) {
            resident.catch_up(first);
            resident.lose_track();
        }
        self.rouse_all();
    }

    /// Those who need attention.
    pub fn due(&mut self) -> impl Iterator<Item = &mut Resident> {
        let now = self.now;
        let any = self.outlooks.iter().any(|outlook| outlook.due <= now);
        let all = if any { &mut Arc::make_mut(&mut self.all)[..] } else { &mut [] };
        let due = all.iter_mut().zip(&self.outlooks).filter(move |(_, it)| it.due <= now);
        due.map(move |(resident, _)| {
            resident.catch_up(now);
            resident
        })
    }

    /// Ends the tick. For each that needs it, `attend` says what comes next, or with `None`, that the
    /// resident leaves. Returns those who left.
    pub fn finish(
        &mut self,
        mut attend: impl FnMut(&mut Resident) -> Option<Outlook>,
    ) -> Vec<Resident> {
        let (now, mut leaving) = (self.now, Vec::new());
        let any = self.outlooks.iter().any(|outlook| outlook.due <= now);
        if !any && self.outlooks.iter().all(|outlook| outlook.glide == IVec2::ZERO) {
            return Vec::new();
        }
        let all = if any { &mut Arc::make_mut(&mut self.all)[..] } else { &mut [] };
        let poses = Arc::make_mut(&mut self.poses);
        for (index, (outlook, pose)) in self.outlooks.iter_mut().zip(poses).enumerate() {
            if outlook.due > now {
                pose.position += outlook.glide.extend(0);
                continue;
            }
            match attend(&mut all[index]) {
                Some(next) => *outlook = next,
                None => leaving.push(index),
            }
            *pose = all[index].pose();
        }
        if leaving.is_empty() {
            return Vec::new();
        }
        remove(&mut self.outlooks, &leaving);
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
