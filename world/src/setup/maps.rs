//! Checks a game's maps at start-up, and turns them into what a running world uses.

use glam::IVec2;
use xxhash_rust::xxh3::xxh3_64;
use zonecast_maths::map::{Layout, ShownArea};
use zonecast_maths::tiles::Tile;
use zonecast_protocol::saved::MapObject;

use super::tiles::{tile_grid, tile_kinds};
use crate::game::{Map, MapEntity};
use crate::rules::{NOWHERE, RuleTables};
use crate::space::{MapRules, Placed, metres};

/// The longest side of a map. It bounds the tables that are indexed by place.
const MAX_SIDE: i32 = metres(8_000);
/// How far from (0, 0) a map may reach, so that sums of positions fit 32 bits.
const MAX_REACH: i32 = metres(500_000);
/// The most zones in a map. Each tick's ids are shared out between them.
const MAX_ZONES: i32 = 16_384;

/// Checks `maps`, and adds them to `rules` with [`NOWHERE`] after them.
pub(crate) fn add_maps(
    rules: &mut RuleTables,
    mut maps: Vec<Map>,
    tiles: Vec<(String, Tile)>,
    shown_areas: &[String],
) -> Result<(), String> {
    let tiles = tile_kinds(tiles)?;
    if maps.first().is_none_or(|first| first.features.is_private) {
        return Err("the first map is where players start, so it has to be a shared one".into());
    }
    maps.push(Map::new(NOWHERE, IVec2::splat(metres(20))));
    for map in maps {
        let name = map.layout.name.clone();
        if rules.map_named(&name).is_some() || rules.maps.len() == usize::from(u16::MAX) {
            return Err(format!("the map name `{name}` is taken"));
        }
        let tiles = if name == NOWHERE { &tiles[..1] } else { &tiles };
        let map = prepare(rules, map, tiles, shown_areas)
            .map_err(|why| format!("map `{name}`: {why}"))?;
        rules.maps.push(map);
    }
    for map in &rules.maps {
        for area in &map.features.areas {
            let Some(entrance) = &area.entrance else { continue };
            rules
                .destination(&area.name, entrance)
                .map_err(|why| format!("map `{}` has a portal, but {why}", map.name))?;
        }
    }
    Ok(())
}

fn prepare(
    rules: &RuleTables,
    mut map: Map,
    tiles: &[(String, Tile)],
    shown_areas: &[String],
) -> Result<MapRules, String> {
    map.layout.zone_size = rules.tuning.zone_size;
    let layout = &map.layout;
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
    let areas = map.features.areas.iter().map(|area| ("area", &area.tag, &area.corners, 3));
    let surfaces = layout.surfaces.iter().map(|area| ("surface", &area.tag, &area.points, 3));
    for area in &layout.surfaces {
        area.surface
            .check()
            .map_err(|why| format!("a `{}` surface is out of range: {why}", area.tag))?;
    }
    for (what, tag, corners, fewest) in walls.chain(areas).chain(surfaces) {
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
    let shown = map.features.areas.iter().filter(|area| shown_areas.contains(&area.tag));
    let shown = shown.map(|it| ShownArea {
        tag: it.tag.clone(),
        name: it.name.clone(),
        points: it.corners.clone(),
    });
    let layout = Layout { tiles: tile_grid(&map, tiles)?, areas: shown.collect(), ..map.layout };
    Ok(MapRules::new(layout, map.features, placements))
}

fn resolve(
    rules: &RuleTables,
    MapEntity { kind: name, fields, at, object, .. }: &MapEntity,
) -> Result<Placed, String> {
    let id = rules
        .kind_named(name)
        .filter(|&id| id != rules.character.0 && Some(id) != rules.tiles_kind);
    let id = id
        .ok_or_else(|| format!("it places a `{name}`, which the game does not list with `kind`"))?;
    let kind = rules.kind(id);
    if !kind.body.is_on_map() {
        return Err(format!("it places a `{name}`, which has no body"));
    }
    let values = fields.iter().map(|(name, value)| (&**name, value.bytes()));
    let values = kind.with_fields(&kind.defaults, values)?;
    let mut properties =
        Vec::from_iter(fields.iter().map(|(name, value)| (name.clone(), xxh3_64(value.bytes()))));
    properties.sort_unstable();
    let object = object.map(|id| MapObject { id, kind: kind.name.clone(), at: *at, properties });
    Ok(Placed { kind: id, fields: values, at: *at, object })
}
