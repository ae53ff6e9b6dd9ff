//! The part of a map that clients are told: its extent, walls, surfaces, tiles and landmarks.

use glam::IVec2;
use serde::{Deserialize, Serialize};

pub use crate::surface::Surface;
use crate::tiles::TileGrid;

/// A map's geometry, in millimetres.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    /// The name under which its entities are saved.
    pub name: String,
    /// The corner with the least x and y.
    pub min: IVec2,
    /// The opposite corner.
    pub max: IVec2,
    /// The side of one zone.
    pub zone_size: i32,
    /// What stops bodies and shots.
    pub walls: Vec<Wall>,
    /// Places for the page to draw.
    pub landmarks: Vec<Landmark>,
    /// Where the ground changes how bodies move. Of two that overlap, the later counts.
    #[serde(default)]
    pub surfaces: Vec<SurfaceArea>,
    /// The tiles that can change, if the game has kinds of tile.
    #[serde(default)]
    pub tiles: Option<TileGrid>,
    /// The areas that the game lets its page know of.
    #[serde(default)]
    pub areas: Vec<ShownArea>,
    /// How a Tiled map that is not orthogonal is drawn. It has to stay the last field, since it is
    /// left out when there is none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub projection: Option<Projection>,
}

/// A polygon of one surface.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SurfaceArea {
    /// The game's word for how to draw it.
    pub tag: String,
    /// Its corners in order.
    pub points: Vec<IVec2>,
    /// What it does.
    pub surface: Surface,
}

/// An area of a map, as a page is told it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShownArea {
    /// What sort of area it is.
    pub tag: String,
    /// What it is called.
    pub name: String,
    /// Its corners in order.
    pub points: Vec<IVec2>,
}

/// Where the world's points are in a map's picture. Only drawing uses it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Projection {
    /// `isometric`, `staggered` or `hexagonal`.
    pub orientation: String,
    /// `[a, b, c, d, e, f]`: the point (x, y) is at the pixel (ax + cy + e, bx + dy + f).
    pub matrix: [f64; 6],
}

impl PartialEq for Projection {
    fn eq(&self, other: &Projection) -> bool {
        self.orientation == other.orientation
            && self.matrix.map(f64::to_bits) == other.matrix.map(f64::to_bits)
    }
}

impl Eq for Projection {}

/// A solid polygon of unlimited height.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wall {
    /// The game's word for how to draw it.
    pub tag: String,
    /// Its corners in order; the last joins the first.
    pub points: Vec<IVec2>,
}

/// A round place that neither bodies nor shots notice.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Landmark {
    /// The game's word for how to draw it.
    pub tag: String,
    /// What to call it; may be empty.
    pub name: String,
    /// Its centre.
    pub at: IVec2,
    /// Its size.
    pub radius: i32,
}

impl Layout {
    /// Whether a border between two zones passes within `distance` of a point.
    pub fn is_near_border(&self, point: IVec2, distance: i32) -> bool {
        let zone =
            |at: IVec2| (at.min(self.max - 1).max(self.min) - self.min) / self.zone_size.max(1);
        zone(point.saturating_sub(IVec2::splat(distance)))
            != zone(point.saturating_add(IVec2::splat(distance)))
    }

    /// The number of zone columns and rows.
    pub fn zone_counts(&self) -> IVec2 {
        (self.max - self.min + self.zone_size - 1) / self.zone_size
    }
}
