//! Walls as bodies and shots meet them. A body never ends a move inside or beyond a wall.
//!
//! [`Terrain::slide`] has a twin in the JavaScript SDK that must give the same result for every
//! input, so no product in it may pass 2^53.

use glam::{I64Vec2, IVec2};

use crate::geometry::{distance_squared, length, scale, scale_vector, with_length};
use crate::map::{Layout, Surface};

/// Longer edges are cut into pieces, which keeps the products in `Edge::nearest` small.
const LONGEST_EDGE: i64 = 16_000;
/// The side of a cell of the index. It affects speed only.
const CELL: i32 = 8_000;
/// A body may be this much too close to a wall. Without it, rounding would never settle.
const SLACK: i64 = 2;
/// Pushes tried before a step counts as blocked. A right-angled corner takes two.
const PUSHES: usize = 4;
/// A free place is looked for in these directions, in so many steps of this length.
const COMPASS: [(i32, i32); 8] =
    [(1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)];
const SPOT_RINGS: i32 = 256;
const SPOT_STEP: i32 = 250;

#[derive(Clone, Copy, Debug)]
struct Edge {
    from: I64Vec2,
    to: I64Vec2,
}

impl Edge {
    fn nearest(&self, point: I64Vec2) -> I64Vec2 {
        let span = self.to - self.from;
        let full = span.length_squared();
        self.from + scale_vector(span, (point - self.from).dot(span).clamp(0, full), full)
    }

    /// Where the line from `start` along `span` crosses this edge, if it does.
    fn crossing(&self, start: I64Vec2, span: I64Vec2) -> Option<I64Vec2> {
        let (own, offset) = (self.to - self.from, self.from - start);
        let sign = span.perp_dot(own).signum();
        let whole = span.perp_dot(own) * sign;
        let (along, across) = (offset.perp_dot(own) * sign, offset.perp_dot(span) * sign);
        let within = |part: i64| (0..=whole).contains(&part);
        (sign != 0 && within(along) && within(across))
            .then(|| self.from + scale_vector(own, across, whole))
    }
}

/// A map's walls and edges, indexed for queries.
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

    /// The ground at a point.
    #[inline]
    pub fn surface_at(&self, point: IVec2) -> Surface {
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

    /// Whether the ground is sure to be plain all the way from one point to another.
    #[doc(hidden)]
    pub fn is_plain(&self, from: IVec2, to: IVec2) -> bool {
        let (min, max) = (from.min(to).as_i64vec2(), from.max(to).as_i64vec2());
        self.surfaces.is_empty()
            || self.cells_in(min, max).all(|cell| self.surfaces[cell].is_empty())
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
    fn contact(&self, centre: I64Vec2, radius: i64) -> Option<I64Vec2> {
        self.edges_in(centre - radius, centre + radius)
            .map(|(index, edge)| (index, edge.nearest(centre)))
            .min_by_key(|&(index, point)| (point.distance_squared(centre), index))
            .map(|(_, point)| point)
            .filter(|point| point.distance_squared(centre) < (radius - SLACK).pow(2))
    }

    fn inside_edges(&self, centre: I64Vec2, radius: i64) -> I64Vec2 {
        centre.min(self.layout.max.as_i64vec2() - radius).max(self.layout.min.as_i64vec2() + radius)
    }

    /// Pushes a circle out of the walls, deepest first, so that it does not catch on their joins.
    fn settle(&self, mut centre: I64Vec2, radius: i64) -> Option<I64Vec2> {
        for _ in 0..PUSHES {
            centre = self.inside_edges(centre, radius);
            let Some(contact) = self.contact(centre, radius) else { return Some(centre) };
            let away = centre - contact;
            if away == I64Vec2::ZERO {
                return None;
            }
            centre = contact + scale_vector(away, radius, length(away));
        }
        None
    }

    /// Whether a circle can go straight from one point to another with no wall or edge anywhere near.
    /// If so, [`Terrain::slide`] leaves every move along that line as it is.
    #[doc(hidden)]
    pub fn is_open(&self, from: IVec2, to: IVec2, radius: i32) -> bool {
        let (min, max) = (from.min(to).as_i64vec2(), from.max(to).as_i64vec2());
        let (min, max) = (min - i64::from(radius), max + i64::from(radius));
        min.cmpge(self.layout.min.as_i64vec2()).all()
            && max.cmple(self.layout.max.as_i64vec2()).all()
            && (self.edges.is_empty() || self.edges_in(min, max).next().is_none())
    }

    /// Moves a circle by `travel`, sliding along whatever it meets, and returns where it ends.
    pub fn slide(&self, from: IVec2, travel: IVec2, radius: i32) -> IVec2 {
        let end = from.saturating_add(travel);
        if self.is_open(from, end, radius) {
            return end;
        }
        let (mut centre, travel, radius) =
            (from.as_i64vec2(), travel.as_i64vec2(), i64::from(radius));
        // Steps shorter than half the radius cannot carry the centre across an edge.
        let steps = travel.abs().element_sum() / (radius / 2) + 1;
        for step in 0..steps {
            let part =
                travel.map(|whole| scale(whole, step + 1, steps) - scale(whole, step, steps));
            match self.settle(centre + part, radius) {
                Some(next) if next.distance_squared(centre) <= radius * radius => centre = next,
                _ => break,
            }
        }
        centre.as_ivec2()
    }

    /// The first point at which the line from `from` to `to` meets a wall.
    pub fn ray(&self, from: IVec2, to: IVec2) -> Option<IVec2> {
        let (start, end) = (from.as_i64vec2(), to.as_i64vec2());
        self.edges_in(start.min(end), start.max(end))
            .filter_map(|(_, edge)| edge.crossing(start, end - start))
            .map(|point| point.as_ivec2())
            .min_by_key(|&point| (distance_squared(point, from), point.x, point.y))
    }

    /// Whether a circle here is on the map and touches no wall. It may be inside one.
    pub fn is_clear(&self, centre: IVec2, radius: i32) -> bool {
        let (centre, radius) = (centre.as_i64vec2(), radius.into());
        self.inside_edges(centre, radius) == centre && self.contact(centre, radius).is_none()
    }

    /// Whether a circle can stand here: on the map, and neither touching nor inside a wall.
    pub fn is_free(&self, centre: IVec2, radius: i32) -> bool {
        self.is_clear(centre, radius) && !self.is_in_wall(centre.as_i64vec2())
    }

    /// As [`encloses`] would say of some wall, but from the sides in one row alone.
    fn is_in_wall(&self, point: I64Vec2) -> bool {
        let is_crossed = |&&(wall, corner): &&(u32, u32)| {
            let (points, corner) = (&self.layout.walls[wall as usize].points, corner as usize);
            let (from, to) = (points[corner], points[(corner + 1) % points.len()]);
            passes_beside(from.as_i64vec2(), to.as_i64vec2(), point)
        };
        let mut walls = self.rows[row_of(&self.layout, point.y)].chunk_by(|a, b| a.0 == b.0);
        walls.any(|sides| sides.iter().filter(is_crossed).count() % 2 == 1)
    }

    /// `wanted` if a circle can stand there, or else a free place within 64 m of it.
    pub fn free_spot(&self, wanted: IVec2, radius: i32) -> Option<IVec2> {
        let centre = self.inside_edges(wanted.as_i64vec2(), radius.into()).as_ivec2();
        (0..=SPOT_RINGS)
            .flat_map(|ring| COMPASS.map(|way| centre + IVec2::from(way) * ring * SPOT_STEP))
            .find(|&spot| self.is_free(spot, radius))
    }

    /// Like [`Terrain::free_spot`], for a circle that is to walk there from `from`. It prefers that
    /// side of whatever is in the way, and takes only a place that it should `accept`.
    #[doc(hidden)]
    pub fn spot_towards(
        &self,
        wanted: IVec2,
        from: IVec2,
        radius: i32,
        mut accept: impl FnMut(IVec2) -> bool,
    ) -> Option<IVec2> {
        let centre = self.inside_edges(wanted.as_i64vec2(), radius.into()).as_ivec2();
        let distance = |a: IVec2, b: IVec2| length((a - b).as_i64vec2());
        // A metre farther from what was wanted is as bad as three more to walk.
        let score = |spot| 3 * distance(spot, centre) + distance(spot, from);
        let mut best: Option<IVec2> = None;
        for way in std::iter::once(from - centre).chain(COMPASS.map(IVec2::from)) {
            let spots = (0..=SPOT_RINGS).map(|ring| centre + with_length(way, ring * SPOT_STEP));
            let mut better =
                spots.take_while(|&it| best.is_none_or(|best| score(it) < score(best)));
            best = better.find(|&spot| self.is_free(spot, radius) && accept(spot)).or(best);
        }
        best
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

fn sides(points: &[IVec2]) -> impl Iterator<Item = (I64Vec2, I64Vec2)> {
    let next = points.iter().cycle().skip(1);
    points.iter().zip(next).map(|(from, to)| (from.as_i64vec2(), to.as_i64vec2()))
}

/// Whether `point` is inside the polygon with these corners.
pub fn encloses(points: &[IVec2], point: IVec2) -> bool {
    let point = point.as_i64vec2();
    sides(points).filter(|&(from, to)| passes_beside(from, to, point)).count() % 2 == 1
}

/// Whether a side crosses the line that runs from `point` towards greater x.
fn passes_beside(from: I64Vec2, to: I64Vec2, point: I64Vec2) -> bool {
    (from.y > point.y) != (to.y > point.y)
        && ((to - from).perp_dot(point - from) > 0) == (to.y > from.y)
}
