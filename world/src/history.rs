//! Where every body was on each recent tick. It is immutable once published, so all zones share it
//! and a query crosses a border without asking anyone.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use glam::{IVec2, IVec3};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use zonecast_protocol::schema::KindId;
use zonecast_protocol::{EntityId, Space, Tick, ZoneKey};

use crate::names::Names;
use crate::rules::Rules;
use crate::throttle::Throttle;

/// One body at the end of one tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Pose {
    pub id: EntityId,
    pub position: IVec3,
    pub radius: i32,
    pub kind: KindId,
    pub hittable: bool,
    pub breaks: u8,
    pub presence: Presence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Presence {
    Shown,
    /// Only some groups see it.
    Hidden,
    /// It waits to be spawned.
    Unborn,
}

/// The bodies in each zone at the end of one tick, in order of id.
pub(crate) type Census = FxHashMap<ZoneKey, Arc<Vec<Pose>>>;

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

/// What handlers may read during one tick.
#[derive(Debug)]
pub(crate) struct Scene {
    pub rules: Arc<Rules>,
    /// The tick being run.
    pub tick: Tick,
    /// Differs between worlds and between starts, so a crash does not replay the same dice.
    pub seed: u64,
    pub epoch: u64,
    pub unix_time: u64,
    pub names: Arc<Names>,
    /// Those who may not talk, and until when.
    pub muted: Arc<BTreeMap<EntityId, u64>>,
    pub singletons: Arc<BTreeMap<KindId, EntityId>>,
    /// The copies of private maps, as they are saved.
    pub instances: Arc<[(Arc<str>, u64, Tick)]>,
    /// Those who may make no more requests to services and rooms.
    pub heavy_askers: BTreeSet<EntityId>,
    pub throttle: Throttle,
    /// The ticks before it, newest first.
    pub past: VecDeque<Arc<Census>>,
}

impl Scene {
    /// The newest finished tick.
    pub fn latest(&self) -> Tick {
        self.tick.back(1)
    }

    /// The oldest tick remembered.
    pub fn earliest(&self) -> Tick {
        self.tick.back(self.past.len().max(1) as u64)
    }

    fn zone(&self, tick: Tick, key: ZoneKey) -> &[Pose] {
        let census = self.past.get(self.latest().since(tick) as usize);
        census.and_then(|census| census.get(&key)).map_or(&[], |poses| poses)
    }

    /// The bodies whose centres were in a box at the end of `tick`.
    pub fn within(
        &self,
        tick: Tick,
        space: Space,
        min: IVec2,
        max: IVec2,
    ) -> impl Iterator<Item = &Pose> {
        let zones = ZoneKey::within(self.rules.map(space).terrain.layout(), space, min, max);
        zones.flat_map(move |key| self.zone(tick, key)).filter(move |pose| {
            let at = pose.position.truncate();
            at.cmpge(min).all() && at.cmple(max).all()
        })
    }

    /// How many bodies [`Scene::within`] looks through.
    pub fn count_around(&self, tick: Tick, space: Space, min: IVec2, max: IVec2) -> usize {
        let zones = ZoneKey::within(self.rules.map(space).terrain.layout(), space, min, max);
        zones.map(|key| self.zone(tick, key).len()).sum()
    }

    /// One body at the end of `tick`, if it was within a zone's width of `near`.
    pub fn find(&self, tick: Tick, space: Space, id: EntityId, near: IVec2) -> Option<&Pose> {
        let layout = self.rules.map(space).terrain.layout();
        let around =
            ZoneKey::within(layout, space, near - layout.zone_size, near + layout.zone_size);
        std::iter::once(ZoneKey::at(layout, space, near)).chain(around).find_map(|key| {
            let poses = self.zone(tick, key);
            poses.binary_search_by_key(&id, |pose| pose.id).ok().map(|index| &poses[index])
        })
    }
}
