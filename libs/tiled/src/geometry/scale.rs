//! Where a map's pixels and tiles are in the world.
//!
//! The world is the ground seen from straight above, so its cells are squares or regular hexagons,
//! however the picture flattens them.

use std::f64::consts::FRAC_1_SQRT_2;

use anyhow::{Result, ensure};
use glam::{DMat2, DVec2, I64Vec2, IVec2};
use zonecast_maths::map::Projection;
use zonecast_world::game::metres;

use super::merge::CellRun;
use super::raster::sides;
use crate::document::{Document, Orientation, TileGrid};
use crate::limits::{MAX_REACH_TILES, MAX_SIDE_METRES, MAX_SIDE_TILES};
use crate::parse::{FileLine, parse_finite};

/// The names of the map's property for the size of a tile.
pub(crate) const SCALE: [&str; 2] = ["metres_per_tile", "meters_per_tile"];

#[derive(Clone, Copy)]
pub(crate) struct MapScale {
    pub grid: TileGrid,
    /// From one column and row to the next, in millimetres.
    step: IVec2,
    /// The height of a staggered cell's tip, in millimetres.
    tip: i32,
    /// How far right of the picture's own (0, 0) Tiled draws the world's, in pixels.
    indent: f64,
    /// The map's first column and row.
    pub first: IVec2,
    /// The column and row after its last.
    pub end: IVec2,
}

impl MapScale {
    /// An infinite map ends where its tiles do.
    pub fn of(map: &Document, used: Option<(IVec2, IVec2)>) -> Result<MapScale> {
        let property = SCALE.map(|name| map.properties.get(name));
        let tile = property.into_iter().flatten().next().map_or(Ok(metres(1)), |property| {
            let metres =
                |text: &str| parse_finite(text).filter(|side| (0.01..=100.0).contains(side));
            let side = property.parse("a number from 0.01 to 100", metres);
            side.map(|side| (side * 1000.0).round() as i32)
        })?;
        let (first, end) = match used.filter(|_| map.is_infinite) {
            Some((min, max)) => (min, max + 1),
            None => (IVec2::ZERO, map.size),
        };
        let grid = map.grid;
        // The centres of two cells that share a side are `tile` apart.
        let (step, tip) = grid.stagger.map_or((IVec2::splat(tile), 0), |stagger| {
            let to_next_row = match grid.has_diamonds() {
                true => DVec2::splat(FRAC_1_SQRT_2),
                false => DVec2::new(0.5, 0.75_f64.sqrt()),
            };
            let IVec2 { x, y } = (to_next_row * f64::from(tile)).round().as_ivec2();
            (grid.swap(IVec2::new(2 * x, y)), (f64::from(y) * stagger.tip).round() as i32)
        });
        let indent = match grid.orientation {
            Orientation::Isometric => (f64::from(map.size.y) * grid.cell.x / 2.0).floor(),
            _ => 0.0,
        };
        let scale = MapScale { grid, step, tip, indent, first, end };

        let size = end - first;
        let sides = size.as_i64vec2() * step.as_i64vec2() + scale.overhang().as_i64vec2();
        if size.max_element() > MAX_SIDE_TILES
            || sides.max_element() > metres(MAX_SIDE_METRES).into()
            || sides.min_element() < metres(1).into()
        {
            return Err(map.origin.error(format!(
                "it is {} by {} tiles of {tile} mm, but a side is at least 1 m, and its limit is \
                 {MAX_SIDE_TILES} tiles and {MAX_SIDE_METRES} m",
                size.x, size.y
            )));
        }
        let reach = MAX_REACH_TILES.min(metres(MAX_REACH_TILES) / step.max_element());
        let farthest = first.abs().max((end + scale.overhang().signum()).abs()).max_element();
        ensure!(farthest <= reach, "{}: it is over {reach} tiles from (0, 0)", map.origin);
        Ok(scale)
    }

    /// How far shifted cells and tips reach past the last column and row.
    fn overhang(self) -> IVec2 {
        let half = self.grid.stagger.map_or(0, |_| self.half_cell());
        self.grid.swap(IVec2::new(half, self.tip))
    }

    fn half_cell(self) -> i32 {
        self.grid.swap(self.step).x / 2
    }

    pub fn min(self) -> IVec2 {
        self.first * self.step
    }

    pub fn max(self) -> IVec2 {
        self.end * self.step + self.overhang()
    }

    /// The pixel that is at [`MapScale::min`].
    pub fn first_pixel(self) -> DVec2 {
        self.grid.span(self.first.as_dvec2())
    }

    /// From the world to the pixels of Tiled's picture.
    pub fn projection(self) -> Projection {
        let scale = DMat2::from_diagonal(self.grid.pitch / self.step.as_dvec2());
        let [a, b, c, d] = (self.grid.projection * scale).to_cols_array();
        let orientation = self.grid.orientation.name();
        Projection { orientation, matrix: [a, b, c, d, self.indent, 0.0] }
    }

    /// The least corner of the box around a cell.
    pub fn corner_of(self, cell: IVec2) -> I64Vec2 {
        let shift = self.grid.shift(self.grid.swap(cell).y) * self.half_cell();
        cell.as_i64vec2() * self.step.as_i64vec2() + self.grid.swap(I64Vec2::new(shift.into(), 0))
    }

    /// The size of that box.
    pub fn cell_size(self) -> IVec2 {
        self.step + self.grid.swap(IVec2::new(0, self.tip))
    }

    /// A cell, to be merged with others. Staggered cells are merged as bricks that are two wide.
    pub fn run_of(self, cell: IVec2) -> CellRun {
        let IVec2 { x, y: row } = self.grid.swap(cell);
        let width = self.grid.stagger.map_or(1, |_| 2);
        let from = x * width + self.grid.shift(row);
        CellRun { row, from, to: from + width }
    }

    /// How many corners [`MapScale::outline`] works through.
    pub fn outline_corners(self, ring: &[IVec2]) -> usize {
        let steps = sides(ring).map(|(from, to)| from.manhattan_distance(to) as usize);
        self.grid.stagger.map_or(ring.len(), |_| steps.sum())
    }

    /// The outline of merged runs, in millimetres. The top of a row of bricks becomes a row of tips.
    pub fn outline(self, ring: &[IVec2]) -> Vec<IVec2> {
        if self.grid.stagger.is_none() {
            return ring.iter().map(|&corner| corner * self.step).collect();
        }
        let steps = sides(ring).flat_map(|(from, to)| {
            (0..from.manhattan_distance(to) as i32).map(move |at| from + (to - from).signum() * at)
        });
        let unit = self.grid.swap(self.step).with_x(self.half_cell());
        let place = |corner: IVec2| {
            let is_tip = (corner.x - self.grid.shift(corner.y)) & 1 == 1;
            self.grid.swap(corner * unit + IVec2::new(0, if is_tip { 0 } else { self.tip }))
        };
        without_straight_corners(steps.map(place).collect())
    }

    /// Whether a shape, from [`MapScale::corner_of`] its cell, is that cell's outline.
    pub fn is_whole_cell(self, shape: &[IVec2]) -> bool {
        let CellRun { row, from, to } = self.run_of(IVec2::ZERO);
        let ring = [(from, row), (to, row), (to, row + 1), (from, row + 1)].map(IVec2::from);
        let (cell, corner) = (self.outline(&ring), self.corner_of(IVec2::ZERO).as_ivec2());
        let has = |side| sides(shape).any(|(from, to)| [(from, to), (to, from)].contains(&side));
        shape.len() == cell.len()
            && sides(&cell).all(|(from, to)| has((from - corner, to - corner)))
    }

    /// Huge numbers can add up to NaN, which is off every map, and not the 0 that a cast makes of it.
    pub fn millimetres(self, pixels: DVec2) -> IVec2 {
        let point = self.grid.to_ground(pixels) * self.step.as_dvec2() / self.grid.pitch;
        if point.is_nan() { IVec2::MAX } else { point.round().as_ivec2() }
    }

    /// A length along the ground's x.
    pub fn length(self, pixels: f64) -> i32 {
        (pixels * f64::from(self.step.x) / self.grid.pitch.x).round() as i32
    }

    /// A corner may be off the map, but not so far that the engine's sums would overflow.
    pub fn corners(self, pixels: &[DVec2], origin: &FileLine) -> Result<Vec<IVec2>> {
        let mut corners: Vec<_> = pixels.iter().map(|&corner| self.millimetres(corner)).collect();
        corners.dedup();
        corners.iter().try_for_each(|it| self.near(it.as_i64vec2(), origin).map(drop))?;
        Ok(corners)
    }

    /// The same check, of a point in millimetres.
    pub fn near(self, point: I64Vec2, origin: &FileLine) -> Result<IVec2> {
        let margin = metres(MAX_SIDE_METRES);
        let (least, most) =
            ((self.min() - margin).as_i64vec2(), (self.max() + margin).as_i64vec2());
        let is_near = point.clamp(least, most) == point;
        ensure!(is_near, "{origin}: this reaches over {MAX_SIDE_METRES} m off the map");
        Ok(point.as_ivec2())
    }

    /// A place where someone is to stand.
    pub fn position(self, pixels: DVec2, origin: &FileLine) -> Result<IVec2> {
        let position = self.millimetres(pixels);
        let is_on_map = position.clamp(self.min(), self.max()) == position;
        ensure!(is_on_map, "{origin}: this object is off the map");
        Ok(position)
    }
}

/// A straight face has to be one edge, so that a body which slides along it meets no join.
fn without_straight_corners(ring: Vec<IVec2>) -> Vec<IVec2> {
    let edges: Vec<_> = sides(&ring).filter(|(from, to)| from != to).collect();
    let way = |(from, to): (IVec2, IVec2)| (to - from).as_i64vec2();
    let turns = sides(&edges)
        .filter(|&(one, next)| way(one).perp_dot(way(next)) != 0 || way(one).dot(way(next)) < 0);
    turns.map(|(_, next)| next.0).collect()
}
