//! The part of a map that clients are told: its extent, its walls and its landmarks.

use glam::IVec2;
use serde::{Deserialize, Serialize};

use crate::{Space, ZoneKey};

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
}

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

    /// The zone that holds `point`, or the nearest one if it is off the map.
    pub fn zone_at(&self, space: Space, point: IVec2) -> ZoneKey {
        let cell = (point.clamp(self.min, self.max - 1) - self.min) / self.zone_size;
        ZoneKey { space, x: cell.x as u16, y: cell.y as u16 }
    }

    /// Every zone that overlaps the box from `min` to `max`, in order.
    pub fn zones_in(
        &self,
        space: Space,
        min: IVec2,
        max: IVec2,
    ) -> impl Iterator<Item = ZoneKey> + use<> {
        let (first, last) = (self.zone_at(space, min), self.zone_at(space, max));
        (first.x..=last.x)
            .flat_map(move |x| (first.y..=last.y).map(move |y| ZoneKey { space, x, y }))
    }
}
