//! Where a map's pixels and tiles are in the world. Tiled's (0, 0) is the world's.

use anyhow::Result;
use glam::{DVec2, I64Vec2, IVec2};

use super::document::Document;
use super::limits::{MAX_REACH_TILES, MAX_SIDE_METRES, MAX_SIDE_TILES};
use super::node::{Origin, finite};
use crate::metres;

#[derive(Clone, Copy)]
pub(super) struct Frame {
    /// The side of a tile in millimetres.
    pub tile: i32,
    /// The size of a tile in pixels.
    pub pixels: DVec2,
    /// The map's first column and row.
    pub first: IVec2,
    /// The column and row after its last.
    pub end: IVec2,
}

impl Frame {
    /// An infinite map ends where its tiles do.
    pub fn of(map: &Document, used: Option<(IVec2, IVec2)>) -> Result<Frame> {
        let property = ["metres_per_tile", "meters_per_tile"].map(|name| map.properties.get(name));
        let tile = property.into_iter().flatten().next().map_or(Ok(metres(1)), |property| {
            let metres = |text: &str| finite(text).filter(|side| (0.01..=100.0).contains(side));
            let side = property.parse("a number from 0.01 to 100", metres);
            side.map(|side| (side * 1000.0).round() as i32)
        })?;
        let (first, end) = match used.filter(|_| map.is_infinite) {
            Some((min, max)) => (min, max + 1),
            None => (IVec2::ZERO, map.size),
        };
        let size = end - first;
        let most = MAX_SIDE_TILES.min(metres(MAX_SIDE_METRES) / tile);
        if size.max_element() > most || size.min_element() * tile < metres(1) {
            return Err(map.origin.error(format!(
                "it is {} by {} tiles of {tile} mm, but a side is at least 1 m, and its limit is \
                 {MAX_SIDE_TILES} tiles and {MAX_SIDE_METRES} m",
                size.x, size.y
            )));
        }
        let reach = MAX_REACH_TILES.min(metres(MAX_REACH_TILES) / tile);
        if first.abs().max(end.abs()).max_element() > reach {
            return Err(map.origin.error(format!("it is over {reach} tiles from (0, 0)")));
        }
        Ok(Frame { tile, pixels: map.tile_size.as_dvec2(), first, end })
    }

    pub fn min(self) -> IVec2 {
        self.first * self.tile
    }

    pub fn max(self) -> IVec2 {
        self.end * self.tile
    }

    /// Huge numbers can add up to NaN, which is off every map, and not the 0 that a cast makes of it.
    pub fn millimetres(self, pixels: DVec2) -> IVec2 {
        match pixels.is_nan() {
            true => IVec2::MAX,
            false => (pixels * f64::from(self.tile) / self.pixels).round().as_ivec2(),
        }
    }

    /// A corner may be off the map, but not so far that the engine's sums would overflow.
    pub fn corners(self, pixels: &[DVec2], origin: &Origin) -> Result<Vec<IVec2>> {
        let mut corners: Vec<_> = pixels.iter().map(|&corner| self.millimetres(corner)).collect();
        corners.dedup();
        corners.iter().try_for_each(|it| self.near(it.as_i64vec2(), origin).map(drop))?;
        Ok(corners)
    }

    /// The same check, of a point in millimetres.
    pub fn near(self, point: I64Vec2, origin: &Origin) -> Result<IVec2> {
        let margin = metres(MAX_SIDE_METRES);
        let (least, most) =
            ((self.min() - margin).as_i64vec2(), (self.max() + margin).as_i64vec2());
        match point.clamp(least, most) == point {
            true => Ok(point.as_ivec2()),
            false => {
                Err(origin.error(format!("this reaches over {MAX_SIDE_METRES} m off the map")))
            }
        }
    }

    /// A place where someone is to stand.
    pub fn spot(self, pixels: DVec2, origin: &Origin) -> Result<IVec2> {
        let spot = self.millimetres(pixels);
        let on_map = Some(spot).filter(|&spot| spot.clamp(self.min(), self.max()) == spot);
        on_map.ok_or_else(|| origin.error("this object is off the map"))
    }
}
