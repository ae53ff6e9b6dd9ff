//! The history of poses as a keyframe holds it. Most bodies stand still or walk straight on, so only those
//! that do not are written.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use zonecast_protocol::{EntityId, ZoneKey};

use crate::space::{History, Pose, PoseSnapshot};

/// The remembered ticks, newest first, each as its difference from what the two before it here lead to.
#[derive(Serialize, Deserialize)]
pub(crate) struct PackedHistory(Vec<Vec<ZoneDelta>>);

#[derive(Serialize, Deserialize)]
struct ZoneDelta {
    zone: ZoneKey,
    changed: Vec<Pose>,
    absent: Vec<EntityId>,
}

/// Looks first at `index`, since few come and go between two ticks.
fn find(poses: &[Pose], index: usize, id: EntityId) -> Option<&Pose> {
    let search = || Some(&poses[poses.binary_search_by_key(&id, |pose| pose.id).ok()?]);
    poses.get(index).filter(|pose| pose.id == id).or_else(search)
}

/// A zone's poses at `history[age]`, had everyone kept the velocity of the two ticks after it.
fn expected(history: &History, age: usize, zone: ZoneKey) -> Cow<'_, [Pose]> {
    let [next, beyond] = [1, 2].map(|later| {
        let poses = age.checked_sub(later).and_then(|age| history[age].get(&zone));
        poses.map_or(&[][..], |poses| poses)
    });
    if std::ptr::eq(next, beyond) {
        return next.into();
    }
    let step_back = |(index, pose): (usize, &Pose)| {
        let later = find(beyond, index, pose.id).unwrap_or(pose).position;
        Pose { position: pose.position.wrapping_add(pose.position.wrapping_sub(later)), ..*pose }
    };
    next.iter().enumerate().map(step_back).collect()
}

impl PackedHistory {
    pub fn of(history: &History) -> PackedHistory {
        let delta = |age, zone, poses: &[Pose]| {
            let base = expected(history, age, zone);
            let [new, old] = if *base == *poses { [&[][..]; 2] } else { [poses, &base] };
            let changed = new.iter().zip(0..).filter(|&(it, at)| find(old, at, it.id) != Some(it));
            let absent = old.iter().zip(0..).filter(|&(it, at)| find(new, at, it.id).is_none());
            let absent = absent.map(|(pose, _)| pose.id).collect();
            ZoneDelta { zone, changed: changed.map(|(pose, _)| *pose).collect(), absent }
        };
        let tick = |(age, snapshot): (usize, &Arc<PoseSnapshot>)| {
            snapshot.iter().map(|(&zone, poses)| delta(age, zone, poses)).collect()
        };
        PackedHistory(history.iter().enumerate().map(tick).collect())
    }

    pub fn unpack(self) -> History {
        let mut history = VecDeque::new();
        for deltas in self.0 {
            let zones = deltas.into_iter().map(|ZoneDelta { zone, changed, absent }| {
                let mut poses = expected(&history, history.len(), zone).into_owned();
                poses.retain(|old| {
                    absent.binary_search(&old.id).is_err() && find(&changed, 0, old.id).is_none()
                });
                poses.extend(changed);
                poses.sort_by_key(|pose| pose.id);
                (zone, Arc::new(poses))
            });
            let snapshot = Arc::new(zones.collect());
            history.push_back(snapshot);
        }
        history
    }
}
