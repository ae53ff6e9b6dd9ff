//! What one Tiled file means to a game, and the engine's map of it.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use zonecast_maths::map::{Landmark, Wall};
use zonecast_world::Kinds;

use super::contents::{Area, Contents, Placed, Sorter};
use super::document::Document;
use super::files::Files;
use super::frame::Frame;
use super::grid::Orientation;
use super::report::Report;
use super::rule::WallRule;
use super::walls::Walls;
use glam::IVec2;
use zonecast_world::game::Map;

/// What a Tiled map means to a game, in whole millimetres.
pub struct Plan {
    pub(crate) path: PathBuf,
    pub(crate) frame: Frame,
    pub(crate) walls: Vec<Wall>,
    pub(crate) contents: Contents,
    /// How the map was read, with any warnings.
    pub report: Report,
}

pub(crate) fn name_of(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into()
}

impl Plan {
    /// `walls` overrides the map's own wall rule.
    pub(crate) fn read(
        files: &Files<'_>,
        path: &Path,
        walls: Option<&str>,
        kinds: Option<&Kinds>,
    ) -> Result<Plan> {
        let map = Document::read(files, path)?;
        let used = map.used_bounds();
        let frame = Frame::of(&map, used)?;
        let rule = match (walls, map.properties.get("walls")) {
            (Some(text), _) => WallRule::parse(text, &map)
                .map_err(|why| anyhow!("--walls for {}: {why}", path.display()))?,
            (None, Some(property)) => {
                let text = property.parse("a wall rule", |text| Some(text.to_owned()))?;
                WallRule::parse(&text, &map).map_err(|why| property.origin.error(why))?
            }
            (None, None) => WallRule::parse("default", &map)?,
        };

        let mut sorter = Sorter::new(&map, frame, &rule, kinds);
        let mut walls = Walls::new(&map, &rule, frame);
        for layer in &map.layers {
            walls.begin(layer)?;
            for object in &layer.objects {
                if !sorter.add_by_class(object)? && !walls.add_object(object)? {
                    sorter.add_other(object)?;
                }
            }
        }
        let contents = sorter.contents;
        let walls = walls.finish(&map.origin)?;
        let report = Report::new(name_of(path), &map, used, frame, &rule, &walls, &contents)?;
        Ok(Plan { path: path.into(), frame, walls: walls.walls, contents, report })
    }

    /// How many zones it has across and down.
    pub fn zone_counts(&self, zone_size: i32) -> IVec2 {
        (self.frame.max() - self.frame.min() + zone_size - 1) / zone_size
    }

    /// The map that the engine runs.
    pub fn to_map(&self) -> Map {
        let mut map = Map::between(&self.report.name, self.frame.min(), self.frame.max());
        let Contents { starts, entrances, portals, areas, landmarks, entities, .. } =
            &self.contents;
        if self.report.private {
            map.private();
        }
        let is_orthogonal = self.frame.grid.orientation == Orientation::Orthogonal;
        map.set_projection((!is_orthogonal).then(|| self.frame.projection()));
        for Wall { tag, points } in &self.walls {
            map.wall(tag, points.iter().copied());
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
        for Area { tag, name, corners } in areas {
            map.area(tag, name, corners.iter().copied());
        }
        for portal in portals {
            map.portal(portal.corners.iter().copied(), &portal.map, &portal.entrance);
        }
        for Placed { origin, kind, fields, at } in entities {
            map.place_described(kind, fields.clone(), *at, origin.to_string());
        }
        map
    }
}
