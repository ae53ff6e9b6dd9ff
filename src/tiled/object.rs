//! An object, with what it inherits from its template and its tile.

use anyhow::Result;
use glam::{DAffine2, DVec2};

use super::node::{Node, Origin};
use super::properties::Properties;
use super::shape::{Shape, rectangle};
use super::tileset::{Gid, Tile, Tilesets};

/// Lengths are in pixels.
#[derive(Clone)]
pub(super) struct Object {
    pub origin: Origin,
    pub id: i64,
    pub name: String,
    class: Option<String>,
    own_properties: Properties,
    pub shape: Shape,
    pub tile: Option<Tile>,
    position: DVec2,
    size: DVec2,
    degrees: f64,
}

impl Object {
    /// `offset` is that of its layer.
    pub fn read(
        node: &Node,
        template: Option<&Object>,
        tilesets: &Tilesets,
        offset: DVec2,
    ) -> Result<Object> {
        let mut own_properties = Properties::of(node)?;
        if let Some(template) = template {
            own_properties.inherit(&template.own_properties);
        }
        let gid = node.get("gid").map(|_| node.whole("gid", 0..=u32::MAX).map(Gid)).transpose()?;
        let tile = match gid.filter(|gid| gid.number() != 0) {
            Some(gid) => Some(tilesets.tile(gid, &node.origin)?),
            None => template.and_then(|it| it.tile.clone()),
        };
        let size = node.pair(["width", "height"], template.map_or(DVec2::ZERO, |it| it.size))?;
        let name = node.get("name").filter(|name| !name.is_empty());
        let shape = Shape::of(node)?.or_else(|| template.map(|it| it.shape.clone()));
        Ok(Object {
            origin: node.origin.clone(),
            id: node.number("id")?.unwrap_or_default() as i64,
            name: name.or(template.map(|it| &*it.name)).unwrap_or_default().trim().into(),
            class: node.class().map(String::from).or_else(|| template?.class.clone()),
            own_properties,
            shape: shape.unwrap_or(Shape::Rectangle),
            position: node.pair(["x", "y"], DVec2::ZERO)? + offset,
            size: tile.as_ref().filter(|_| size == DVec2::ZERO).map_or(size, Tile::size),
            degrees: node.number("rotation")?.or(template.map(|it| it.degrees)).unwrap_or(0.0),
            tile,
        })
    }

    /// About how much its own and its inherited parts take.
    pub fn bytes(&self) -> usize {
        let corners = match &self.shape {
            Shape::Polygon(points) | Shape::Polyline(points) => size_of_val(&points[..]),
            _ => 0,
        };
        let names = self.name.len() + self.class.as_ref().map_or(0, String::len);
        names + corners + self.own_properties.bytes() + self.tile.as_ref().map_or(0, Tile::bytes)
    }

    pub fn class(&self) -> &str {
        let inherited = || self.tile.as_ref()?.details().class.as_deref();
        self.class.as_deref().or_else(inherited).unwrap_or_default()
    }

    pub fn properties(&self) -> Properties {
        let mut properties = self.own_properties.clone();
        if let Some(tile) = &self.tile {
            properties.inherit(&tile.details().properties);
        }
        properties
    }

    /// From the top left corner of its box to the map.
    fn place(&self) -> DAffine2 {
        let corner = self.tile.as_ref().map(|tile| tile.corner_as_object(self.size));
        DAffine2::from_angle_translation(self.degrees.to_radians(), self.position)
            * DAffine2::from_translation(corner.unwrap_or_default())
    }

    /// There is at least one.
    pub fn corners(&self) -> Vec<DVec2> {
        let corners = match self.tile {
            Some(_) => rectangle(self.size).into(),
            None => self.shape.corners(self.size),
        };
        let place = self.place();
        corners.into_iter().map(|corner| place.transform_point2(corner)).collect()
    }

    /// The middle of the box around it, and half of that box's longer side, before it is turned.
    pub fn circle(&self) -> (DVec2, f64) {
        let (min, max) = match &self.shape {
            Shape::Point => (DVec2::ZERO, DVec2::ZERO),
            Shape::Polygon(points) | Shape::Polyline(points) => (points.iter())
                .fold((points[0], points[0]), |(min, max), &it| (min.min(it), max.max(it))),
            _ => (DVec2::ZERO, self.size),
        };
        (self.place().transform_point2(min.midpoint(max)), (max - min).abs().max_element() / 2.0)
    }

    /// The collision shapes of its tile, on the map.
    pub fn tile_shapes(&self) -> Vec<Vec<DVec2>> {
        self.tile.as_ref().map(|tile| tile.shapes(self.size, self.place())).unwrap_or_default()
    }
}
