//! A map's own walls and surfaces, indexed by place.

use glam::{I64Vec2, IVec2};

use crate::edge::{Edge, SLACK, encloses, passes_beside, sides};
use crate::geometry::{distance_squared, scale_vector};
use crate::map::{Layout, Surface};

/// Longer edges are cut into pieces, which keeps the products in `Edge::nearest` small.
const LONGEST_EDGE: i64 = 16_000;
/// The side of a cell of the index. It affects speed only.
const CELL: i32 = 8_000;

/// A map's own walls and edges, indexed for queries. It knows nothing of solid entities, or of tiles that can change.
///
/// ```
/// # use glam::IVec2;
/// # use zonecast_maths::terrain::Terrain;
/// # fn plan(terrain: &Terrain, here: IVec2, goal: IVec2, radius: i32) -> Option<()> {
/// let is_in_sight = terrain.ray(here, goal).is_none();
/// let can_stand_there = terrain.is_free(goal, radius);
/// let nearest_place = terrain.free_spot(goal, radius)?;
/// # Some(()) }
/// ```
#[derive(Debug)]
pub struct Terrain {
    layout: Layout,
    edges: Vec<Edge>,
    columns: i32,
    /// For each cell, the edges whose boxes overlap it.
    cells: Vec<Vec<u32>>,
    /// For each row of cells, the sides that run up or down through it, as the indices of their wall
    /// and of their first corner, in order.
    rows: Vec<Vec<(u32, u32)>>,
    /// For each cell, the surfaces whose boxes overlap it, in order. Empty if the map has none.
    surfaces: Vec<Vec<u32>>,
}

impl Terrain {
    /// Indexes `layout`.
    pub fn new(layout: Layout) -> Terrain {
        let mut edges = Vec::new();
        for wall in &layout.walls {
            for (from, to) in sides(&wall.points).filter(|(from, to)| from != to) {
                let pieces = (to - from).abs().max_element() / LONGEST_EDGE + 1;
                let at = |piece: i64| from + scale_vector(to - from, piece, pieces);
                edges.extend((0..pieces).map(|piece| Edge { from: at(piece), to: at(piece + 1) }));
            }
        }
        let size = (layout.max - layout.min) / CELL + 1;
        let mut rows = vec![Vec::new(); size.y as usize];
        for (wall, index) in layout.walls.iter().zip(0..) {
            for ((from, to), corner) in
                sides(&wall.points).zip(0..).filter(|((a, b), _)| a.y != b.y)
            {
                for row in
                    &mut rows[row_of(&layout, from.y.min(to.y))..=row_of(&layout, from.y.max(to.y))]
                {
                    row.push((index, corner));
                }
            }
        }
        let (cells, surfaces) = Default::default();
        let mut terrain = Terrain { layout, edges, columns: size.x, cells, rows, surfaces };
        if !terrain.edges.is_empty() {
            let mut cells = vec![Vec::new(); (size.x * size.y) as usize];
            for (index, edge) in terrain.edges.iter().enumerate() {
                for cell in terrain.cells_in(edge.from.min(edge.to), edge.from.max(edge.to)) {
                    cells[cell].push(index as u32);
                }
            }
            terrain.cells = cells;
        }
        for (area, index) in terrain.layout.surfaces.iter().zip(0..) {
            terrain.surfaces.resize((size.x * size.y) as usize, Vec::new());
            let extreme = |pick| area.points.iter().copied().reduce(pick).unwrap_or_default();
            let [min, max] = [IVec2::min, IVec2::max].map(|pick| extreme(pick).as_i64vec2());
            for cell in terrain.cells_in(min, max) {
                terrain.surfaces[cell].push(index);
            }
        }
        terrain
    }

    #[inline]
    pub(super) fn polygon_surface_at(&self, point: IVec2) -> Surface {
        if self.surfaces.is_empty() {
            return Surface::new();
        }
        let near = self
            .cells_in(point.as_i64vec2(), point.as_i64vec2())
            .flat_map(|cell| &self.surfaces[cell]);
        let mut areas = near.map(|&index| &self.layout.surfaces[index as usize]);
        areas
            .rfind(|area| encloses(&area.points, point))
            .map_or(Surface::new(), |area| area.surface)
    }

    pub(super) fn may_have_surface(&self, min: IVec2, max: IVec2) -> bool {
        let mut cells = self.cells_in(min.as_i64vec2(), max.as_i64vec2());
        !self.surfaces.is_empty() && cells.any(|cell| !self.surfaces[cell].is_empty())
    }

    /// The map this was built from.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    fn cells_in(
        &self,
        min: I64Vec2,
        max: I64Vec2,
    ) -> impl DoubleEndedIterator<Item = usize> + use<> {
        let Layout { min: origin, max: end, .. } = self.layout;
        let cell = |point: I64Vec2| {
            (point.clamp(origin.as_i64vec2(), end.as_i64vec2()).as_ivec2() - origin) / CELL
        };
        let (first, last, columns) = (cell(min), cell(max), self.columns);
        (first.y..=last.y)
            .flat_map(move |y| (first.x..=last.x).map(move |x| (y * columns + x) as usize))
    }

    /// The edges that may touch a box, with their indices. Some come more than once.
    fn edges_in(&self, min: I64Vec2, max: I64Vec2) -> impl Iterator<Item = (u32, &Edge)> {
        let indices = self.cells_in(min, max).filter_map(|cell| self.cells.get(cell)).flatten();
        indices.map(|&index| (index, &self.edges[index as usize]))
    }

    /// The nearest point of a wall that a circle overlaps. A tie goes to the earlier edge.
    pub(super) fn contact(&self, centre: I64Vec2, radius: i64) -> Option<I64Vec2> {
        self.edges_in(centre - radius, centre + radius)
            .map(|(index, edge)| (index, edge.nearest(centre)))
            .min_by_key(|&(index, point)| (point.distance_squared(centre), index))
            .map(|(_, point)| point)
            .filter(|point| point.distance_squared(centre) < (radius - SLACK).pow(2))
    }

    pub(super) fn inside_edges(&self, centre: I64Vec2, radius: i64) -> I64Vec2 {
        centre.min(self.layout.max.as_i64vec2() - radius).max(self.layout.min.as_i64vec2() + radius)
    }

    pub(super) fn has_edge_in(&self, min: I64Vec2, max: I64Vec2) -> bool {
        self.edges_in(min, max).any(|(_, edge)| edge.touches(min, max))
    }

    /// Whether a circle can go straight from one point to another with no wall or edge anywhere near.
    #[inline]
    pub(super) fn is_far_from_walls(&self, from: IVec2, to: IVec2, radius: i32) -> bool {
        let (min, max) = (from.min(to).as_i64vec2(), from.max(to).as_i64vec2());
        let (min, max) = (min - i64::from(radius), max + i64::from(radius));
        min.cmpge(self.layout.min.as_i64vec2()).all()
            && max.cmple(self.layout.max.as_i64vec2()).all()
            && (self.edges.is_empty() || self.edges_in(min, max).next().is_none())
    }

    /// The first point at which the line from `from` to `to` meets a wall.
    pub fn ray(&self, from: IVec2, to: IVec2) -> Option<IVec2> {
        let (start, end) = (from.as_i64vec2(), to.as_i64vec2());
        self.edges_in(start.min(end), start.max(end))
            .filter_map(|(_, edge)| edge.crossing(start, end - start))
            .map(|point| point.as_ivec2())
            .min_by_key(|&point| (distance_squared(point, from), point.x, point.y))
    }

    /// As [`encloses`] would say of some wall, but from the sides in one row alone.
    pub(super) fn is_in_wall(&self, point: I64Vec2) -> bool {
        let is_crossed = |&&(wall, corner): &&(u32, u32)| {
            let (points, corner) = (&self.layout.walls[wall as usize].points, corner as usize);
            let (from, to) = (points[corner], points[(corner + 1) % points.len()]);
            passes_beside(from.as_i64vec2(), to.as_i64vec2(), point)
        };
        let mut walls = self.rows[row_of(&self.layout, point.y)].chunk_by(|a, b| a.0 == b.0);
        walls.any(|sides| sides.iter().filter(is_crossed).count() % 2 == 1)
    }

    /// A number that changes when the walls in or near a box do.
    #[doc(hidden)]
    pub fn hash_of(&self, min: IVec2, max: IVec2) -> u64 {
        let hash = |(_, edge): (u32, &Edge)| {
            let numbers = [edge.from.x, edge.from.y, edge.to.x, edge.to.y];
            xxhash_rust::xxh32::xxh32(numbers.map(i64::to_be_bytes).as_flattened(), 0)
        };
        self.edges_in(min.as_i64vec2(), max.as_i64vec2()).map(hash).map(u64::from).sum()
    }
}

fn row_of(layout: &Layout, y: i64) -> usize {
    ((y.clamp(layout.min.y.into(), layout.max.y.into()) as i32 - layout.min.y) / CELL) as usize
}
