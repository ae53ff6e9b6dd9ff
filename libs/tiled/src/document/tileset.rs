//! Tilesets: what each tile is, and where its picture, and so its collision shapes, are put.

use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::Result;
use glam::{DAffine2, DMat2, DVec2};

use super::grid::{Orientation, TileGrid, isometric};
use super::properties::Properties;
use super::shape::ObjectShape;
use crate::parse::{FileLine, TmxNode};

/// A tile's number among all of a map's tilesets, under four bits that say how it is flipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Gid(pub u32);

impl Gid {
    const HORIZONTAL: u32 = 1 << 31;
    const VERTICAL: u32 = 1 << 30;
    /// On a hexagonal map, a turn of 60 degrees.
    const DIAGONAL: u32 = 1 << 29;
    const TURNED_120: u32 = 1 << 28;

    pub fn number(self) -> u32 {
        self.0 & 0x0fff_ffff
    }

    fn has(self, flag: u32) -> bool {
        self.0 & flag != 0
    }
}

/// What a tileset says of one tile.
#[derive(Default)]
pub(crate) struct TileDetails {
    pub class: Option<String>,
    pub properties: Properties,
    /// Collision shapes, in the pixels of its picture.
    pub shapes: Vec<Vec<DVec2>>,
    /// In a collection of pictures.
    size: Option<DVec2>,
}

pub(crate) struct Tileset {
    pub name: String,
    tile_size: DVec2,
    offset: DVec2,
    /// Where a tile object's position is in its box, from (0, 0) to (1, 1), if it says.
    anchor: Option<DVec2>,
    is_scaled_to_grid: bool,
    keeps_aspect: bool,
    details: BTreeMap<u32, TileDetails>,
    plain: TileDetails,
}

impl Tileset {
    pub fn read(node: &TmxNode) -> Result<Tileset> {
        let side = |name| node.whole(name, 0..=i32::MAX).map(f64::from);
        let tile_size = DVec2::new(side("tilewidth")?, side("tileheight")?);
        let anchor = match &*node.word("objectalignment") {
            "unspecified" | "" => None,
            "topleft" => Some([0.0, 0.0]),
            "top" => Some([0.5, 0.0]),
            "topright" => Some([1.0, 0.0]),
            "left" => Some([0.0, 0.5]),
            "center" => Some([0.5, 0.5]),
            "right" => Some([1.0, 0.5]),
            "bottomleft" => Some([0.0, 1.0]),
            "bottom" => Some([0.5, 1.0]),
            "bottomright" => Some([1.0, 1.0]),
            other => return Err(node.origin.error(format!("the alignment `{other}` is unknown"))),
        };
        let diamond = node.child("grid").filter(|grid| grid.word("orientation") == "isometric");
        let diamond = diamond.map(|grid| {
            let side = |name| grid.whole(name, 1..=i32::MAX).map(f64::from);
            anyhow::Ok(DVec2::new(side("width")?, side("height")?))
        });
        let (diamond, mut details) = (diamond.transpose()?, BTreeMap::<u32, TileDetails>::new());
        for tile in node.all("tile") {
            let details = details.entry(tile.whole("id", 0..=u32::MAX)?).or_default();
            details.add(tile, tile_size, diamond)?;
        }
        let offset = node.child("tileoffset").map(|it| it.pair(["x", "y"], DVec2::ZERO));
        Ok(Tileset {
            name: node.get("name").unwrap_or_default().into(),
            tile_size,
            offset: offset.transpose()?.unwrap_or_default(),
            anchor: anchor.map(DVec2::from),
            is_scaled_to_grid: node.word("tilerendersize") == "grid",
            keeps_aspect: node.word("fillmode") == "preserve-aspect-fit",
            details,
            plain: TileDetails::default(),
        })
    }
}

impl TileDetails {
    /// An isometric tileset gives collision shapes on a `diamond` at the foot of the picture.
    fn add(&mut self, tile: &TmxNode, tile_size: DVec2, diamond: Option<DVec2>) -> Result<()> {
        self.class = tile.class().map(String::from).or(self.class.take());
        self.properties.0.extend(Properties::of(tile)?.0);
        let picture = match tile.child("image") {
            Some(image) => image.pair(["width", "height"], DVec2::ZERO)?,
            None => tile.pair(["imagewidth", "imageheight"], DVec2::ZERO)?,
        };
        let size = tile.pair(["width", "height"], picture)?;
        self.size = Some(size).filter(|size| size.min_element() > 0.0).or(self.size);
        let height = self.size.unwrap_or(tile_size).y;
        let projection = diamond.map_or(DMat2::IDENTITY, isometric);
        let top = diamond.map_or(DVec2::ZERO, |it| DVec2::new(it.x / 2.0, height - it.y));
        for object in tile.all("objectgroup").flat_map(|group| group.all("object")) {
            if object.get("template").or(object.get("gid")).is_some() {
                let cause = "a template or a tile as a tile's collision shape is not supported";
                return Err(object.origin.error(cause));
            }
            let shape = ObjectShape::of(object)?.unwrap_or(ObjectShape::Rectangle);
            let corners = shape.corners(object.pair(["width", "height"], DVec2::ZERO)?);
            let angle = object.number("rotation")?.unwrap_or_default().to_radians();
            let at = object.pair(["x", "y"], DVec2::ZERO)?;
            let place = DAffine2::from_angle_translation(angle, top + projection * at)
                * DAffine2::from_mat2(projection);
            if corners.len() > 1 && !matches!(shape, ObjectShape::Text) {
                self.shapes.push(corners.iter().map(|&it| place.transform_point2(it)).collect());
            }
        }
        Ok(())
    }
}

/// The tilesets of a map or a template, each with the number of its first tile.
#[derive(Default)]
pub(crate) struct Tilesets(pub BTreeMap<u32, Rc<Tileset>>);

impl Tilesets {
    pub fn tile(&self, gid: Gid, origin: &FileLine) -> Result<Tile> {
        let number = gid.number();
        let (first, set) = (self.0.range(..=number).next_back())
            .ok_or_else(|| origin.error(format!("tile {number} is in none of the tilesets")))?;
        Ok(Tile { set: set.clone(), id: number - first, gid })
    }
}

/// A tile as a cell or an object has it.
#[derive(Clone)]
pub(crate) struct Tile {
    pub set: Rc<Tileset>,
    pub id: u32,
    gid: Gid,
}

impl Tile {
    pub fn details(&self) -> &TileDetails {
        self.set.details.get(&self.id).unwrap_or(&self.set.plain)
    }

    /// About how much one use of it copies or reads.
    pub fn bytes(&self) -> usize {
        let TileDetails { class, properties, shapes, .. } = self.details();
        let shapes: usize = shapes.iter().map(|it| size_of_val(it) + size_of_val(&it[..])).sum();
        let names = self.set.name.len() + class.as_ref().map_or(0, String::len);
        size_of::<TileDetails>() + names + properties.bytes() + shapes
    }

    pub fn size(&self) -> DVec2 {
        self.details().size.unwrap_or(self.set.tile_size).max(DVec2::ONE)
    }

    /// The top left corner of an object's box, from the object's position.
    pub fn corner_as_object(&self, size: DVec2, grid: &TileGrid) -> DVec2 {
        let across = if grid.orientation == Orientation::Isometric { 0.5 } else { 0.0 };
        -self.set.anchor.unwrap_or(DVec2::new(across, 1.0)) * size
    }

    fn is_transposed(&self, grid: &TileGrid) -> bool {
        self.gid.has(Gid::DIAGONAL) && grid.orientation != Orientation::Hexagonal
    }

    /// Its collision shapes, from a cell's position. It stands on the bottom left of the cell's box.
    pub fn shapes_in_cell(&self, grid: &TileGrid) -> Vec<Vec<DVec2>> {
        let size = if self.set.is_scaled_to_grid { grid.cell } else { self.size() };
        let height = if self.is_transposed(grid) { size.x } else { size.y };
        let corner = grid.box_corner() + DVec2::new(0.0, grid.cell.y - height);
        self.shapes(size, DAffine2::from_translation(corner), grid)
    }

    /// Its collision shapes when it is drawn in a box of `size` from (0, 0), which `place` then moves.
    pub fn shapes(&self, size: DVec2, place: DAffine2, grid: &TileGrid) -> Vec<Vec<DVec2>> {
        let mut scale = size / self.size();
        if self.set.keeps_aspect {
            scale = DVec2::splat(scale.min_element());
        }
        // Tiled swaps the axes first, then mirrors, and turns a hexagon last.
        let swap = match self.is_transposed(grid) {
            true => DMat2::from_cols(DVec2::Y, DVec2::X),
            false => DMat2::IDENTITY,
        };
        let signs =
            [Gid::HORIZONTAL, Gid::VERTICAL].map(|it| if self.gid.has(it) { -1.0 } else { 1.0 });
        let mut flip = DMat2::from_diagonal(signs.into()) * swap;
        for (flag, degrees) in [(Gid::DIAGONAL, 60_f64), (Gid::TURNED_120, 120.0)] {
            if grid.orientation == Orientation::Hexagonal && self.gid.has(flag) {
                flip = DMat2::from_angle(degrees.to_radians()) * flip;
            }
        }
        let centre = swap * size / 2.0 + self.set.offset * scale;
        let put = |&corner: &DVec2| {
            place.transform_point2(centre + flip * ((corner - self.size() / 2.0) * scale))
        };
        self.details().shapes.iter().map(|shape| shape.iter().map(put).collect()).collect()
    }
}
