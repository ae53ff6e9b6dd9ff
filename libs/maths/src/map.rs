//! The part of a map that clients are told: its extent, walls, surfaces, tiles and landmarks.

use glam::IVec2;
use serde::{Deserialize, Serialize};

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

/// What the ground does to a body that stands on it: water, mud, ice or a conveyor. Clients predict it.
///
/// ```
/// # use glam::IVec2;
/// # use zonecast_maths::map::Surface;
/// const ICE: Surface = Surface::new().friction(4_000);
/// const RIVER: Surface = Surface::new().speed(50).current(IVec2::new(1_500, 0));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[must_use]
pub struct Surface {
    /// Walking speed, in percent of a body's own: 1 to 1,000.
    pub speed: i32,
    /// The most that walking changes a body's velocity in a second, in millimetres a second: up to
    /// 1,000,000, or 0 for no limit.
    pub friction: i32,
    /// How far it carries a body in a second, in millimetres: up to 50,000 along each axis.
    pub current: IVec2,
}

impl Default for Surface {
    fn default() -> Surface {
        Surface::new()
    }
}

impl Surface {
    /// Plain ground.
    pub const fn new() -> Surface {
        Surface { speed: 100, friction: 0, current: IVec2::ZERO }
    }

    /// Sets the walking speed, in percent.
    pub const fn speed(self, percent: i32) -> Surface {
        Surface { speed: percent, ..self }
    }

    /// Sets the friction. The less it is, the further bodies slide.
    pub const fn friction(self, friction: i32) -> Surface {
        Surface { friction, ..self }
    }

    /// Sets the current.
    pub const fn current(self, current: IVec2) -> Surface {
        Surface { current, ..self }
    }

    /// Says which of its values is out of range, if one is.
    #[doc(hidden)]
    pub fn check(&self) -> Result<(), &'static str> {
        if !(1..=1_000).contains(&self.speed) {
            Err("a speed is 1 to 1,000 percent")
        } else if !(0..=1_000_000).contains(&self.friction) {
            Err("friction is 0 to 1,000,000")
        } else if self.current.chebyshev_distance(IVec2::ZERO) > 50_000 {
            Err("a current is at most 50,000 along each axis")
        } else {
            Ok(())
        }
    }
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
