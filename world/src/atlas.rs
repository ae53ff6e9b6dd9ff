//! A game's maps, checked and ready to run.

use std::sync::{Arc, OnceLock};

use glam::IVec2;
use rustc_hash::{FxHashMap, FxHashSet};
use zonecast_maths::Random;
use zonecast_maths::map::Layout;
use zonecast_maths::terrain::{Terrain, encloses};
use zonecast_protocol::ZoneKey;
use zonecast_protocol::schema::KindId;
use zonecast_protocol::{Raw, Space};

use crate::game::{Map, Placement, Sites, metres};
use crate::rules::Rules;

/// The map on which entities without a body are kept. No player goes there.
pub(crate) const NOWHERE: &str = "nowhere";
/// The longest side of a map. It bounds the tables that are indexed by place.
const MAX_SIDE: i32 = metres(8_000);
/// How far from (0, 0) a map may reach, so that sums of positions fit 32 bits.
const MAX_REACH: i32 = metres(500_000);
/// The most zones in a map. Each tick's ids are shared out between them.
const MAX_ZONES: i32 = 16_384;

/// An entity that a map starts with: its kind, fields and place.
pub(crate) type Placed = (KindId, Arc<[Raw]>, IVec2);

/// A map, ready to run.
#[derive(Debug)]
pub(crate) struct MapRules {
    pub name: Arc<str>,
    pub terrain: Terrain,
    pub sites: Sites,
    pub placements: Vec<Placed>,
    /// The kind and the home of each of those, worked out when first needed.
    pub homes: OnceLock<FxHashSet<(KindId, IVec2)>>,
    /// Tells whether its walls have been edited.
    pub walls_hash: u64,
    /// For each zone's column and row, the areas whose boxes overlap it.
    areas_by_zone: FxHashMap<(u16, u16), Vec<u32>>,
    entrances: FxHashMap<String, IVec2>,
}

impl MapRules {
    pub fn new(layout: Layout, sites: Sites, placements: Vec<Placed>) -> MapRules {
        let mut areas_by_zone = FxHashMap::<_, Vec<_>>::default();
        for (area, index) in sites.areas.iter().zip(0..) {
            let extreme = |pick| area.corners.iter().copied().reduce(pick).unwrap_or_default();
            let [min, max] = [IVec2::min, IVec2::max].map(extreme);
            for zone in ZoneKey::within(&layout, Space::default(), min, max) {
                areas_by_zone.entry((zone.x, zone.y)).or_default().push(index);
            }
        }
        let name = layout.name.as_str().into();
        // Of two with one name, the first counts.
        let entrances = sites.entrances.iter().rev().cloned().collect();
        let terrain = Terrain::new(layout);
        let (walls_hash, homes) =
            (terrain.hash_of(terrain.layout().min, terrain.layout().max), OnceLock::new());
        MapRules { name, terrain, homes, walls_hash, sites, placements, areas_by_zone, entrances }
    }

    /// Where a player starts.
    pub fn start(&self, radius: i32, random: &mut Random) -> IVec2 {
        let Layout { min, max, .. } = *self.terrain.layout();
        let (starts, entrances) = (&self.sites.starts, &self.sites.entrances);
        let wanted = match (starts.len() as i32, entrances.len() as i32) {
            (0, 0) => IVec2::new(random.range(min.x..=max.x), random.range(min.y..=max.y)),
            (0, count) => entrances[random.range(0..=count - 1) as usize].1,
            (count, _) => starts[random.range(0..=count - 1) as usize],
        };
        self.spot(wanted, radius)
    }

    pub fn entrance(&self, name: &str) -> Option<IVec2> {
        self.entrances.get(name).copied()
    }

    /// The nearest place to `wanted` where a body can stand, or failing that, one on the map.
    pub fn spot(&self, wanted: IVec2, radius: i32) -> IVec2 {
        let Layout { min, max, .. } = *self.terrain.layout();
        self.terrain.free_spot(wanted, radius).unwrap_or(wanted.clamp(min, max))
    }

    /// The numbers of the areas that hold `point`, in order.
    pub fn areas_at(&self, point: IVec2) -> impl Iterator<Item = u32> {
        let zone = ZoneKey::at(self.terrain.layout(), Space::default(), point);
        let near = self.areas_by_zone.get(&(zone.x, zone.y)).into_iter().flatten().copied();
        near.filter(move |&area| encloses(&self.sites.areas[area as usize].corners, point))
    }
}

/// Checks `maps`, and adds them to `rules` with [`NOWHERE`] after them.
pub(crate) fn add_maps(rules: &mut Rules, mut maps: Vec<Map>) -> Result<(), String> {
    if maps.first().is_none_or(|first| first.sites.is_private) {
        return Err("the first map is where players start, so it has to be a shared one".into());
    }
    maps.push(Map::new(NOWHERE, IVec2::splat(metres(20))));
    for map in maps {
        let name = map.layout.name.clone();
        if rules.map_named(&name).is_some() || rules.maps.len() == usize::from(u16::MAX) {
            return Err(format!("the map name `{name}` is taken"));
        }
        let map = prepare(rules, map).map_err(|why| format!("map `{name}`: {why}"))?;
        rules.maps.push(map);
    }
    for map in &rules.maps {
        for area in &map.sites.areas {
            let Some(entrance) = &area.entrance else { continue };
            rules
                .destination(&area.name, entrance)
                .map_err(|why| format!("map `{}` has a portal, but {why}", map.name))?;
        }
    }
    Ok(())
}

fn prepare(rules: &Rules, map: Map) -> Result<MapRules, String> {
    let layout = Layout { zone_size: rules.tuning.zone_size, ..map.layout };
    let size = layout.max.saturating_sub(layout.min);
    if size.min_element() < metres(1) || size.max_element() > MAX_SIDE {
        let (x, y, most) = (size.x / 1000, size.y / 1000, MAX_SIDE / 1000);
        return Err(format!("it is {x} by {y} m, but a side is 1 to {most} m"));
    }
    if layout.min.min_element() < -MAX_REACH || layout.max.max_element() > MAX_REACH {
        return Err(format!("it reaches over {} m from (0, 0)", MAX_REACH / 1000));
    }
    let zones = layout.zone_counts().element_product();
    if zones > MAX_ZONES {
        return Err(format!(
            "it has {zones} zones, over the limit of {MAX_ZONES}: use larger ones"
        ));
    }
    let (least, most) = (layout.min - MAX_SIDE, layout.max + MAX_SIDE);
    let walls = layout.walls.iter().map(|wall| ("wall", &wall.tag, &wall.points, 2));
    let areas = map.sites.areas.iter().map(|area| ("area", &area.tag, &area.corners, 3));
    for (what, tag, corners, fewest) in walls.chain(areas) {
        if corners.len() < fewest || corners.iter().any(|it| it.clamp(least, most) != *it) {
            return Err(format!(
                "a `{tag}` {what} has under {fewest} corners, or one far off the map"
            ));
        }
    }
    let placements = map.placements.iter().map(|placement| {
        resolve(rules, placement).map_err(|why| match &placement.source {
            Some(source) => format!("{source}: {why}"),
            None => why,
        })
    });
    let placements = placements.collect::<Result<_, _>>()?;
    Ok(MapRules::new(layout, map.sites, placements))
}

fn resolve(
    rules: &Rules,
    Placement { kind: name, fields, at, .. }: &Placement,
) -> Result<Placed, String> {
    let id = rules.kind_named(name).filter(|&id| id != rules.character.0);
    let id = id
        .ok_or_else(|| format!("it places a `{name}`, which the game does not list with `kind`"))?;
    let kind = rules.kind(id);
    if !kind.body.is_solid {
        return Err(format!("it places a `{name}`, which has no body"));
    }
    let mut values = kind.defaults.to_vec();
    for (field, value) in fields {
        let index = kind.fields.iter().position(|known| known.name == field).ok_or_else(|| {
            let known: Vec<_> = kind.fields.iter().map(|known| known.name).collect();
            format!("a `{name}` has no field `{field}`, only: {}", known.join(", "))
        })?;
        kind.check_field(index, value.bytes())?;
        values[index] = value.clone();
    }
    Ok((id, values.into(), *at))
}
