//! An object, with what it inherits from its template, its tile and its class.

use anyhow::Result;
use glam::{DAffine2, DVec2};

use super::budget::ExpansionBudget;
use super::grid::{Orientation, TileGrid};
use super::project::Project;
use super::properties::Properties;
use super::shape::{ObjectShape, rectangle};
use super::tileset::{Gid, Tile, Tilesets};
use crate::parse::{FileLine, TmxNode};

/// Lengths are in pixels.
#[derive(Clone)]
pub(crate) struct Object {
    pub origin: FileLine,
    pub id: i64,
    pub name: String,
    class: Option<String>,
    /// Without those of its tile and its class, until it has its defaults.
    pub properties: Properties,
    pub shape: ObjectShape,
    pub tile: Option<Tile>,
    grid: TileGrid,
    /// On the screen.
    position: DVec2,
    size: DVec2,
    degrees: f64,
}

impl Object {
    /// `offset` is that of its layer.
    pub fn read(
        node: &TmxNode,
        template: Option<&Object>,
        tilesets: &Tilesets,
        grid: TileGrid,
        offset: DVec2,
    ) -> Result<Object> {
        let mut properties = Properties::of(node)?;
        if let Some(template) = template {
            properties.inherit(&template.properties);
        }
        let gid = node.get("gid").map(|_| node.whole("gid", 0..=u32::MAX).map(Gid)).transpose()?;
        let tile = match gid.filter(|gid| gid.number() != 0) {
            Some(gid) => Some(tilesets.tile(gid, &node.origin)?),
            None => template.and_then(|it| it.tile.clone()),
        };
        let size = node.pair(["width", "height"], template.map_or(DVec2::ZERO, |it| it.size))?;
        let name = node.get("name").filter(|name| !name.is_empty());
        let shape = ObjectShape::of(node)?.or_else(|| template.map(|it| it.shape.clone()));
        Ok(Object {
            origin: node.origin.clone(),
            id: node.number("id")?.unwrap_or_default() as i64,
            name: name.or(template.map(|it| &*it.name)).unwrap_or_default().trim().into(),
            class: node.class().map(String::from).or_else(|| template?.class.clone()),
            properties,
            shape: shape.unwrap_or(ObjectShape::Rectangle),
            grid,
            position: grid.projection * node.pair(["x", "y"], DVec2::ZERO)? + offset,
            size: tile.as_ref().filter(|_| size == DVec2::ZERO).map_or(size, Tile::size),
            degrees: node.number("rotation")?.or(template.map(|it| it.degrees)).unwrap_or(0.0),
            tile,
        })
    }

    /// About how much its own and its inherited parts take.
    pub fn bytes(&self) -> usize {
        let corners = match &self.shape {
            ObjectShape::Polygon(points) | ObjectShape::Polyline(points) => {
                size_of_val(&points[..])
            }
            _ => 0,
        };
        let names = self.name.len() + self.class.as_ref().map_or(0, String::len);
        names + corners + self.properties.bytes() + self.tile.as_ref().map_or(0, Tile::bytes)
    }

    pub fn class(&self) -> &str {
        let inherited = || self.tile.as_ref()?.details().class.as_deref();
        self.class.as_deref().or_else(inherited).unwrap_or_default()
    }

    /// Adds the properties of its tile, and then those of its class.
    pub fn add_defaults(&mut self, project: &Project, budget: &ExpansionBudget) -> Result<()> {
        let mut properties = std::mem::take(&mut self.properties);
        if let Some(tile) = &self.tile {
            properties.inherit(&tile.details().properties);
        }
        self.properties =
            project.add_defaults(properties, ("object", self.class()), budget, &self.origin)?;
        Ok(())
    }

    /// From the top left corner of its box to the screen. A picture is upright, and a shape lies
    /// on the ground.
    fn place(&self) -> DAffine2 {
        let own = match &self.tile {
            Some(tile) => DAffine2::from_translation(tile.corner_as_object(self.size, &self.grid)),
            None => DAffine2::from_mat2(self.grid.projection),
        };
        DAffine2::from_angle_translation(self.degrees.to_radians(), self.position) * own
    }

    /// Among diamonds, a picture is of something that stands on the diamond at its foot. This is the
    /// centre of that, and half of its size.
    fn foot(&self) -> Option<(DVec2, DVec2)> {
        let DVec2 { x: width, y: height } = self.size;
        let half = DVec2::new(width, height.min(width * self.grid.cell.y / self.grid.cell.x)) / 2.0;
        let stands = self.tile.is_some() && self.grid.has_diamonds();
        stands.then_some((half.with_y(height - half.y), half))
    }

    /// There is at least one.
    pub fn corners(&self) -> Vec<DVec2> {
        let corners = match (self.foot(), &self.tile) {
            (Some((centre, half)), _) => {
                [-DVec2::Y, DVec2::X, DVec2::Y, -DVec2::X].map(|way| centre + way * half).into()
            }
            (None, Some(_)) => rectangle(self.size).into(),
            (None, None) => self.shape.corners(self.size),
        };
        let place = self.place();
        corners.into_iter().map(|corner| place.transform_point2(corner)).collect()
    }

    /// The middle of the box around it, and half of that box's longer side, before it is turned.
    /// The one is on the screen, and the other on the ground.
    pub fn circle(&self) -> (DVec2, f64) {
        if let Some((centre, half)) = self.foot() {
            let is_isometric = self.grid.orientation == Orientation::Isometric;
            let radius = if is_isometric { half.y } else { half.x };
            return (self.place().transform_point2(centre), radius.abs());
        }
        let (min, max) = match &self.shape {
            ObjectShape::Point => (DVec2::ZERO, DVec2::ZERO),
            ObjectShape::Polygon(points) | ObjectShape::Polyline(points) => (points.iter())
                .fold((points[0], points[0]), |(min, max), &it| (min.min(it), max.max(it))),
            _ => (DVec2::ZERO, self.size),
        };
        (self.place().transform_point2(min.midpoint(max)), (max - min).abs().max_element() / 2.0)
    }

    /// The collision shapes of its tile, on the screen.
    pub fn tile_shapes(&self) -> Vec<Vec<DVec2>> {
        let shapes = self.tile.as_ref().map(|it| it.shapes(self.size, self.place(), &self.grid));
        shapes.unwrap_or_default()
    }
}
