//! A map as a running world uses it: its terrain, its features and the entities that it starts with.

use std::sync::{Arc, OnceLock};

use glam::IVec2;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use zonecast_maths::Random;
use zonecast_maths::map::Layout;
use zonecast_maths::terrain::{Terrain, encloses};
use zonecast_protocol::saved::MapObject;
use zonecast_protocol::{KindId, Raw, Space, ZoneKey};

/// What a map has that clients are not told.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct MapFeatures {
    pub starts: Vec<IVec2>,
    pub entrances: Vec<(String, IVec2)>,
    pub areas: Vec<Area>,
    pub is_private: bool,
    /// Whether each of its entities is an object with an id in its editor.
    pub has_object_ids: bool,
}

/// A part of a map that tells a character when it walks in and out.
///
/// ```
/// # use zonecast::*;
/// # fn on_enter(area: &Area, discovered: &mut Vec<String>) {
/// if area.tag == "region" && !discovered.contains(&area.name) {
///     discovered.push(area.name.clone());
/// }
/// # }
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Area {
    /// What sort of area it is: `portal`, or a word of the game's.
    pub tag: String,
    /// What it is called. A portal has the name of the map that it leads to.
    pub name: String,
    pub(crate) corners: Vec<IVec2>,
    /// For a portal, where it arrives on its map.
    pub(crate) entrance: Option<String>,
}

/// An entity that a map starts with.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Placed {
    pub kind: KindId,
    pub fields: Arc<[Raw]>,
    pub at: IVec2,
    pub object: Option<MapObject>,
}

#[derive(Debug)]
pub(crate) struct MapRules {
    pub name: Arc<str>,
    pub terrain: Terrain,
    pub features: MapFeatures,
    pub placements: Vec<Placed>,
    /// The kind and the home of each of those, worked out when first needed.
    pub homes: OnceLock<FxHashSet<(KindId, IVec2)>>,
    /// Tells whether its walls have been edited.
    pub walls_hash: u64,
    /// For each zone's column and row, the areas whose boxes overlap it.
    areas_by_zone: FxHashMap<(u16, u16), Vec<u32>>,
    /// The corners of each area's box.
    area_bounds: Vec<[IVec2; 2]>,
    pub entrances: FxHashMap<String, IVec2>,
}

impl MapRules {
    pub fn new(layout: Layout, features: MapFeatures, placements: Vec<Placed>) -> MapRules {
        let mut areas_by_zone = FxHashMap::<_, Vec<_>>::default();
        let bounds = |area: &Area| {
            let extreme = |pick| area.corners.iter().copied().reduce(pick).unwrap_or_default();
            [IVec2::min, IVec2::max].map(extreme)
        };
        let area_bounds: Vec<_> = features.areas.iter().map(bounds).collect();
        for (&[min, max], index) in area_bounds.iter().zip(0..) {
            for zone in ZoneKey::within(&layout, Space::default(), min, max) {
                areas_by_zone.entry((zone.x, zone.y)).or_default().push(index);
            }
        }
        let name = layout.name.as_str().into();
        // Of two with one name, the first counts.
        let entrances = features.entrances.iter().rev().cloned().collect();
        let terrain = Terrain::new(layout);
        let (walls_hash, homes) =
            (terrain.hash_of(terrain.layout().min, terrain.layout().max), OnceLock::new());
        MapRules {
            name,
            terrain,
            homes,
            walls_hash,
            features,
            placements,
            areas_by_zone,
            area_bounds,
            entrances,
        }
    }

    /// Where a player starts.
    pub fn start(&self, radius: i32, random: &mut Random) -> IVec2 {
        let Layout { min, max, .. } = *self.terrain.layout();
        let (starts, entrances) = (&self.features.starts, &self.features.entrances);
        let wanted = match (starts.len() as i32, entrances.len() as i32) {
            (0, 0) => IVec2::new(random.range(min.x..=max.x), random.range(min.y..=max.y)),
            (0, count) => entrances[random.range(0..=count - 1) as usize].1,
            (count, _) => starts[random.range(0..=count - 1) as usize],
        };
        self.spot(wanted, radius)
    }

    /// The nearest place to `wanted` that its own walls leave free. A zone sees to solids and tiles.
    pub fn spot(&self, wanted: IVec2, radius: i32) -> IVec2 {
        self.terrain.view().spot(wanted, radius)
    }

    /// The numbers of the areas whose boxes overlap the zone of `point`, in order.
    fn areas_near(&self, point: IVec2) -> impl Iterator<Item = u32> {
        let zone = ZoneKey::at(self.terrain.layout(), Space::default(), point);
        self.areas_by_zone.get(&(zone.x, zone.y)).into_iter().flatten().copied()
    }

    /// Whether a straight walk within one zone may lead through an area.
    pub fn may_enter_area(&self, from: IVec2, to: IVec2) -> bool {
        self.areas_near(from).any(|area| {
            let [min, max] = self.area_bounds[area as usize];
            from.max(to).cmpge(min).all() && from.min(to).cmple(max).all()
        })
    }

    /// The numbers of the areas that hold `point`, in order.
    pub fn areas_at(&self, point: IVec2) -> impl Iterator<Item = u32> {
        self.areas_near(point)
            .filter(move |&area| encloses(&self.features.areas[area as usize].corners, point))
    }
}
