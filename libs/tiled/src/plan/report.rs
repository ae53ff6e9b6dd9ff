//! The report that `map check` prints for a map.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use anyhow::Result;
use glam::IVec2;
use serde::Serialize;

use super::fields::likely_spelling;
use super::objects::MapObjects;
use crate::document::{Document, Property};
use crate::geometry::{MapScale, SCALE};
use crate::walls::builder::BuiltWalls;
use crate::walls::rule::WallRule;

/// `docs/guide/maps.md` describes each field.
#[derive(Serialize)]
pub struct MapReport {
    pub name: String,
    pub private: bool,
    orientation: String,
    project: Option<String>,
    width: i32,
    height: i32,
    tile_width: i32,
    tile_height: i32,
    infinite: bool,
    used_tile_bounds: Option<[i32; 4]>,
    min_mm: IVec2,
    max_mm: IVec2,
    tile_layers: BTreeMap<String, usize>,
    wall_rule: String,
    blocked_tiles: usize,
    partly_blocked_tiles: usize,
    walls: usize,
    corners: usize,
    surfaces: usize,
    objects: usize,
    starts: usize,
    entrances: usize,
    portals: usize,
    areas: usize,
    landmarks: usize,
    entities: BTreeMap<String, usize>,
    pub warnings: Vec<String>,
}

impl MapReport {
    pub(crate) fn new(
        name: String,
        map: &Document,
        used: Option<(IVec2, IVec2)>,
        scale: MapScale,
        rule: &WallRule,
        walls: &BuiltWalls,
        objects: &MapObjects,
    ) -> Result<MapReport> {
        let (mut tile_layers, mut entities) = (BTreeMap::new(), BTreeMap::new());
        for layer in map.layers.iter().filter(|layer| layer.is_of_tiles) {
            *tile_layers.entry(layer.path.join("/")).or_default() += layer.tiles(false).count();
        }
        let unknown_entities = objects.unknown_entities.iter().map(|(class, _)| class);
        for kind in objects.entities.iter().map(|entity| &entity.kind).chain(unknown_entities) {
            *entities.entry(kind.clone()).or_default() += 1;
        }
        let mut warnings = objects.class_warnings.warnings(&map.origin.file);
        warnings.extend(objects.surface_warning.clone());
        warnings.extend(misspelt_properties(map));

        Ok(MapReport {
            name,
            private: map.properties.is_true("private")?,
            orientation: map.grid.orientation.name(),
            project: map.project.path.as_ref().map(|path| path.display().to_string()),
            width: map.size.x,
            height: map.size.y,
            tile_width: map.tile_size.x,
            tile_height: map.tile_size.y,
            infinite: map.is_infinite,
            used_tile_bounds: used.map(|(min, max)| [min.x, min.y, max.x, max.y]),
            min_mm: scale.min(),
            max_mm: scale.max(),
            tile_layers,
            wall_rule: rule.text(),
            blocked_tiles: walls.blocked_tiles,
            partly_blocked_tiles: walls.partly_blocked_tiles,
            walls: walls.walls.len(),
            corners: walls.corners,
            surfaces: objects.surfaces.areas.len(),
            objects: map.objects().count(),
            starts: objects.starts.len(),
            entrances: objects.entrances.len(),
            portals: objects.portals.len(),
            areas: objects.areas.len(),
            landmarks: objects.landmarks.len(),
            entities,
            warnings,
        })
    }
}

/// A misspelt `private` would leave a map shared.
fn misspelt_properties(map: &Document) -> Vec<String> {
    let unset = [&["private"][..], &["walls"], &SCALE]
        .into_iter()
        .filter(|names| names.iter().all(|name| map.properties.get(name).is_none()));
    let warning = |names: &[&str]| {
        map.properties.0.iter().find_map(|Property { name, origin, .. }| {
            let likely = likely_spelling(name, names.iter().copied())?;
            Some(format!("{origin}: the property `{name}` does nothing; did you mean `{likely}`?"))
        })
    };
    unset.filter_map(warning).collect()
}

impl Display for MapReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let MapReport { name, blocked_tiles, partly_blocked_tiles, walls, corners, .. } = self;
        let MapReport { orientation, starts, entrances, portals, areas, landmarks, .. } = self;
        let tiles = match self.used_tile_bounds.filter(|_| self.infinite) {
            Some([left, top, right, bottom]) => format!("({left}, {top}) to ({right}, {bottom})"),
            None => format!("{} by {}", self.width, self.height),
        };
        let size = (self.max_mm - self.min_mm).as_dvec2() / 1000.0;
        let entities: Vec<_> =
            self.entities.iter().map(|(kind, n)| format!("{kind} {n}")).collect();
        writeln!(f, "map            {name}{}", if self.private { ", private" } else { "" })?;
        writeln!(f, "project        {}", self.project.as_deref().unwrap_or("none"))?;
        writeln!(f, "size           {tiles} in {orientation} tiles, {} by {} m", size.x, size.y)?;
        writeln!(f, "wall_rule      {}", self.wall_rule)?;
        writeln!(f, "blocked_tiles  {blocked_tiles}, {partly_blocked_tiles} of them only in part")?;
        writeln!(f, "walls          {walls}, with {corners} corners")?;
        writeln!(f, "surfaces       {}", self.surfaces)?;
        writeln!(
            f,
            "objects        starts {starts}, entrances {entrances}, portals {portals}, \
             areas {areas}, landmarks {landmarks}"
        )?;
        let entities = if entities.is_empty() { "none".into() } else { entities.join(", ") };
        write!(f, "entities       {entities}")
    }
}
