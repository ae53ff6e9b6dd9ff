//! The part of a map that clients are told: its extent, its walls and its landmarks.

use glam::IVec2;
use serde::{Deserialize, Serialize};

/// A map's geometry, in millimetres.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
    /// How a Tiled map that is not orthogonal is drawn. It has to stay the last field, since it is
    /// left out when there is none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub projection: Option<Projection>,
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
    /// The number of zone columns and rows.
    pub fn zone_counts(&self) -> IVec2 {
        (self.max - self.min + self.zone_size - 1) / self.zone_size
    }
}
