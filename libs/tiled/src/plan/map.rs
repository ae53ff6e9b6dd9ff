//! [`MapPlan`]: one Tiled map in the engine's terms, and its conversion to the `Map` that a world runs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use glam::IVec2;
use zonecast_maths::map::{Landmark, SurfaceArea, Wall};
use zonecast_world::Kinds;
use zonecast_world::game::Map;

use super::objects::{MapObjects, ObjectReader, PlacedEntity, PlannedArea};
use super::report::MapReport;
use super::tiles::{TileRuns, add_changeable_tiles, can_change_tiles};
use crate::document::{Document, Orientation};
use crate::geometry::MapScale;
use crate::parse::MapFiles;
use crate::walls::builder::WallBuilder;
use crate::walls::rule::WallRule;

/// What a Tiled map means to a game, in whole millimetres.
pub struct MapPlan {
    pub(crate) path: PathBuf,
    pub(crate) scale: MapScale,
    pub(crate) walls: Vec<Wall>,
    pub(crate) objects: MapObjects,
    tiles: TileRuns,
    /// How the map was read, with any warnings.
    pub report: MapReport,
}

pub(crate) fn name_of(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into()
}

impl MapPlan {
    /// `walls` overrides the map's own wall rule.
    pub(crate) fn read(
        files: &MapFiles<'_>,
        path: &Path,
        walls: Option<&str>,
        kinds: Option<&Kinds>,
    ) -> Result<MapPlan> {
        let map = Document::read(files, path)?;
        let used = map.used_bounds();
        let scale = MapScale::of(&map, used)?;
        let rule = match (walls, map.properties.get("walls")) {
            (Some(text), _) => WallRule::parse(text, &map)
                .map_err(|why| anyhow!("--walls for {}: {why}", path.display()))?,
            (None, Some(property)) => {
                let text = property.parse("a wall rule", |text| Some(text.to_owned()))?;
                WallRule::parse(&text, &map).map_err(|why| property.origin.error(why))?
            }
            (None, None) => WallRule::parse("default", &map)?,
        };

        let rule = rule.with_tile_kinds(kinds.into_iter().flat_map(Kinds::tile_names));
        let mut tiles = TileRuns::new();
        let mut reader = ObjectReader::new(&map, scale, &rule, kinds);
        let mut walls = WallBuilder::new(&map, &rule, scale);
        for layer in &map.layers {
            walls.begin(layer)?;
            reader.objects.surfaces.add_tiles(&map, layer, (scale, &rule))?;
            add_changeable_tiles(&map, layer, (scale, &rule), &mut tiles)?;
            for object in &layer.objects {
                if !reader.add_by_class(object)? && !walls.add_object(object)? {
                    reader.add_other(object)?;
                }
            }
        }
        let objects = reader.objects;
        let walls = walls.finish(&map.origin)?;
        objects.surfaces.check_size(walls.corners, &map.origin)?;
        let mut report = MapReport::new(name_of(path), &map, used, scale, &rule, &walls, &objects)?;
        if walls.blocked_tiles == 0 && tiles.is_empty() {
            let what =
                if walls.walls.is_empty() { "there are no walls" } else { "no tile is blocked" };
            report.warnings.push(format!(
                "{}: {what}; put \"collision\" in a layer's name, or give another rule with the \
                 map property `walls` or with --walls",
                map.origin.file
            ));
        }
        Ok(MapPlan { path: path.into(), scale, walls: walls.walls, objects, tiles, report })
    }

    /// How many zones it has across and down.
    pub fn zone_counts(&self, zone_size: i32) -> IVec2 {
        (self.scale.max() - self.scale.min() + zone_size - 1) / zone_size
    }

    /// The map that the engine runs.
    pub fn to_map(&self) -> Map {
        let mut map = Map::between(&self.report.name, self.scale.min(), self.scale.max());
        let MapObjects { starts, entrances, portals, areas, landmarks, entities, .. } =
            &self.objects;
        if self.report.private {
            map.private();
        }
        let is_orthogonal = self.scale.grid.orientation == Orientation::Orthogonal;
        map.set_projection((!is_orthogonal).then(|| self.scale.projection()));
        for Wall { tag, points } in &self.walls {
            map.wall(tag, points.iter().copied());
        }
        for SurfaceArea { tag, points, surface } in &self.objects.surfaces.areas {
            map.surface(tag, points.iter().copied(), *surface);
        }
        for Landmark { tag, name, at, radius } in landmarks {
            map.landmark(tag, name, *at, *radius);
        }
        for &at in starts {
            map.start(at);
        }
        for (name, at) in entrances {
            map.entrance(name, *at);
        }
        for PlannedArea { tag, name, corners } in areas {
            map.area(tag, name, corners.iter().copied());
        }
        for portal in portals {
            map.portal(portal.corners.iter().copied(), &portal.map, &portal.entrance);
        }
        if can_change_tiles(self.scale) {
            map.set_tiles(self.scale.cell_size(), self.tiles.clone());
        }
        // Tiled gives each object its own id, but a file from elsewhere may not.
        let ids: BTreeSet<_> = entities.iter().filter_map(|it| it.id).collect();
        let has_ids = ids.len() == entities.len();
        has_ids.then(|| map.use_object_ids());
        for PlacedEntity { origin, id, kind, fields, at } in entities {
            map.place_described(
                kind,
                fields.clone(),
                *at,
                origin.to_string(),
                id.filter(|_| has_ids),
            );
        }
        map
    }
}
