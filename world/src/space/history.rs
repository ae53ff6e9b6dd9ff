//! Where every body was on each recent tick, for queries and for rewinding shots. A tick is immutable
//! once published, so all zones share it and a query crosses a border without asking anyone.

use std::collections::VecDeque;
use std::sync::Arc;

use glam::IVec3;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use zonecast_protocol::{EntityId, KindId, ZoneKey};

/// One body at the end of one tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Pose {
    pub id: EntityId,
    pub position: IVec3,
    pub radius: i32,
    pub kind: KindId,
    pub hittable: bool,
    pub discontinuities: u8,
    #[serde(rename = "presence")]
    pub status: PoseStatus,
}

impl Pose {
    pub fn is_spawned(&self) -> bool {
        self.status != PoseStatus::SpawnPending
    }

    /// Whether every player who is near sees it.
    pub fn is_shown(&self) -> bool {
        self.status == PoseStatus::Shown
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum PoseStatus {
    Shown,
    /// Only some groups see it.
    Hidden,
    /// It waits to be spawned.
    SpawnPending,
}

/// The bodies in each zone at the end of one tick, in order of id.
pub(crate) type PoseSnapshot = FxHashMap<ZoneKey, Arc<Vec<Pose>>>;

/// The recent ticks, newest first.
pub(crate) type History = VecDeque<Arc<PoseSnapshot>>;

/// Adds a pose in its place, and returns that. History keeps many copies, so none has room to spare.
pub(crate) fn add_pose(poses: &mut Arc<Vec<Pose>>, pose: Pose) -> usize {
    let index = poses.partition_point(|other| other.id < pose.id);
    match Arc::get_mut(poses) {
        Some(own) => {
            own.reserve_exact(if own.len() == own.capacity() { 1 + own.len() / 32 } else { 0 });
            own.insert(index, pose);
        }
        None => *poses = Arc::new([&poses[..index], &[pose], &poses[index..]].concat()),
    }
    index
}
