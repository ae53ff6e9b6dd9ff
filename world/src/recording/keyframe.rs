//! A whole world between two ticks. The tick only copies it; the recorder's thread encodes it.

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
use crate::realm::Instances;
use crate::resident::Resident;
use crate::roster::Logins;
use crate::rules::{Rules, Tuning};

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

/// The remembered ticks, newest first, each as its difference from the one before it here.
#[derive(Serialize, Deserialize)]
pub(super) struct Past(Vec<Vec<Delta>>);

#[derive(Serialize, Deserialize)]
struct Delta {
    zone: ZoneKey,
    changed: Vec<Pose>,
    absent: Vec<EntityId>,
}

fn find(poses: &[Pose], id: EntityId) -> Option<&Pose> {
    poses.binary_search_by_key(&id, |pose| pose.id).ok().map(|index| &poses[index])
}

fn poses_in(census: Option<&Arc<Census>>, zone: ZoneKey) -> &[Pose] {
    census.and_then(|census| census.get(&zone)).map_or(&[], |poses| poses)
}

impl Past {
    fn of(past: &VecDeque<Arc<Census>>) -> Past {
        let newer = std::iter::once(None).chain(past.iter().map(Some));
        let ticks = past.iter().zip(newer).map(|(census, newer)| {
            let zones = census.iter().map(|(&zone, poses)| {
                let base = Some(poses_in(newer, zone)).filter(|base| *base != **poses);
                let changed = poses
                    .iter()
                    .filter(|&pose| base.is_some_and(|b| find(b, pose.id) != Some(pose)));
                let absent = base.into_iter().flatten().filter(|old| find(poses, old.id).is_none());
                let absent = absent.map(|pose| pose.id).collect();
                Delta { zone, changed: changed.copied().collect(), absent }
            });
            zones.collect()
        });
        Past(ticks.collect())
    }

    pub fn thaw(self) -> VecDeque<Arc<Census>> {
        let mut past = VecDeque::new();
        for deltas in self.0 {
            let zones = deltas.into_iter().map(|Delta { zone, changed, absent }| {
                let mut poses = poses_in(past.back(), zone).to_vec();
                poses.retain(|old| {
                    absent.binary_search(&old.id).is_err() && find(&changed, old.id).is_none()
                });
                poses.extend(changed);
                poses.sort_by_key(|pose| pose.id);
                (zone, Arc::new(poses))
            });
            past.push_back(Arc::new(zones.collect()));
        }
        past
    }
}
