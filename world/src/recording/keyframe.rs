//! A whole world between two ticks. The tick only copies it; the recorder's thread encodes it.

use std::borrow::Cow;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use zonecast_protocol::recorded::Keyframe;
use zonecast_protocol::saved::Meta;
use zonecast_protocol::schema::KindId;
use zonecast_protocol::{EntityId, Tick, ZoneKey, pack};

use crate::atlas::Placed;
use crate::game::Sites;
use crate::history::{Census, Pose};
use crate::post::Post;
use crate::realm::{Instances, Share};
use crate::resident::Resident;
use crate::roster::Logins;
use crate::rules::{Rules, Tuning};
use crate::throttle::Throttle;

pub(crate) type Zones = Vec<(ZoneKey, Arc<Vec<Resident>>)>;

/// The state that ticks change. Characters who are offline are not in it, since there can be millions:
/// each tick records those that it looked up.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Frozen {
    pub meta: Meta,
    pub next_id: u64,
    pub logins: Logins,
    pub post: Post,
    pub alarms: BTreeMap<ZoneKey, Tick>,
    pub singletons: Arc<BTreeMap<KindId, EntityId>>,
    pub instances: Instances,
    pub unix_time: u64,
    pub muted: Arc<BTreeMap<EntityId, u64>>,
    pub throttle: Throttle,
    pub charges: Vec<(EntityId, u32)>,
    pub share: Option<Box<Share>>,
    /// Those who are on their way into each zone.
    pub arriving: Zones,
    pub residents: Zones,
}

/// A keyframe that has yet to be encoded.
#[derive(Debug)]
pub(crate) struct Freeze {
    pub rules: Arc<Rules>,
    pub frozen: Frozen,
    pub past: VecDeque<Arc<Census>>,
}

/// A keyframe's `state`.
#[derive(Serialize, Deserialize)]
pub(super) struct State {
    pub tuning: Tuning,
    /// What each map has besides its layout, with the entities yet to be placed.
    pub maps: Vec<(Sites, Vec<Placed>)>,
    pub frozen: Frozen,
    pub past: Past,
}

impl Freeze {
    pub fn encode(self) -> Keyframe {
        let Freeze { rules, frozen, past } = self;
        let tick = frozen.meta.tick;
        let zones = frozen.residents.iter().chain(&frozen.arriving);
        let everyone = zones.flat_map(|(zone, all)| all.iter().map(|one| (zone.space, one)));
        let entities = everyone
            .filter(|(_, resident)| resident.published.is_some())
            .map(|(space, resident)| (resident.id, resident.portrait(space, tick)))
            .collect();
        let maps = rules.maps.iter().map(|map| {
            let is_new = !frozen.meta.populated.iter().any(|(name, _)| **name == *map.name);
            (map.sites.clone(), if is_new { map.placements.clone() } else { Vec::new() })
        });
        let state =
            State { tuning: rules.tuning, maps: maps.collect(), past: Past::of(&past), frozen };
        Keyframe { tick, entities, state: pack::encode_compact(&state) }
    }
}

/// The remembered ticks, newest first, each as its difference from what the two before it here lead to.
#[derive(Serialize, Deserialize)]
pub(super) struct Past(Vec<Vec<Delta>>);

#[derive(Serialize, Deserialize)]
struct Delta {
    zone: ZoneKey,
    changed: Vec<Pose>,
    absent: Vec<EntityId>,
}

/// Looks first at `index`, since few come and go between two ticks.
fn find(poses: &[Pose], index: usize, id: EntityId) -> Option<&Pose> {
    let search = || Some(&poses[poses.binary_search_by_key(&id, |pose| pose.id).ok()?]);
    poses.get(index).filter(|pose| pose.id == id).or_else(search)
}

/// A zone's poses at `past[age]`, had everyone kept the velocity of the two ticks after it.
fn expected(past: &VecDeque<Arc<Census>>, age: usize, zone: ZoneKey) -> Cow<'_, [Pose]> {
    let [next, beyond] = [1, 2].map(|later| {
        let poses = age.checked_sub(later).and_then(|age| past[age].get(&zone));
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

impl Past {
    fn of(past: &VecDeque<Arc<Census>>) -> Past {
        let delta = |age, zone, poses: &[Pose]| {
            let base = expected(past, age, zone);
            let [new, old] = if *base == *poses { [&[][..]; 2] } else { [poses, &base] };
            let changed = new.iter().zip(0..).filter(|&(it, at)| find(old, at, it.id) != Some(it));
            let absent = old.iter().zip(0..).filter(|&(it, at)| find(new, at, it.id).is_none());
            let absent = absent.map(|(pose, _)| pose.id).collect();
            Delta { zone, changed: changed.map(|(pose, _)| *pose).collect(), absent }
        };
        let tick = |(age, census): (usize, &Arc<Census>)| {
            census.iter().map(|(&zone, poses)| delta(age, zone, poses)).collect()
        };
        Past(past.iter().enumerate().map(tick).collect())
    }

    pub fn thaw(self) -> VecDeque<Arc<Census>> {
        let mut past = VecDeque::new();
        for deltas in self.0 {
            let zones = deltas.into_iter().map(|Delta { zone, changed, absent }| {
                let mut poses = expected(&past, past.len(), zone).into_owned();
                poses.retain(|old| {
                    absent.binary_search(&old.id).is_err() && find(&changed, 0, old.id).is_none()
                });
                poses.extend(changed);
                poses.sort_by_key(|pose| pose.id);
                (zone, Arc::new(poses))
            });
            let census = Arc::new(zones.collect());
            past.push_back(census);
        }
        past
    }
}
