//! Walls, solids and tiles as bodies and shots meet them on one tick. A body never ends a move inside or beyond
//! any of them. The exception is a solid or a tile that it overlaps already, which it may walk out of in any
//! direction: so nothing that is put on a body can trap it.

use std::fmt::Debug;

use glam::{I64Vec2, IVec2};

use super::edits::{CELL, NO_EDITS, TerrainEdits};
use super::walls::Terrain;
use crate::edge::SLACK;
use crate::geometry::{cells_between, distance_squared, length, scale, scale_vector, with_length};
use crate::map::{Layout, Surface};
use crate::solid::Solid;
use crate::tiles::{Tile, TileGrid};

/// Pushes tried before a step counts as blocked. A right-angled corner takes two.
const PUSHES: usize = 4;
/// A free place is looked for in these directions, in so many steps of this length.
const COMPASS: [(i32, i32); 8] =
    [(1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)];
const SPOT_RINGS: i32 = 256;
const SPOT_STEP: i32 = 250;
/// Looking at more tiles than this, to find that a way is open, costs more than walking it step by step.
const MOST_TILES_AHEAD: i32 = 36;

/// The groups that a body is in, for which doors open.
pub trait Membership: Debug {
    /// Whether the body with this id is in a group.
    fn is_in(&self, id: u64, group: u64) -> bool;
}

/// A solid entity or a tile that is in the way.
#[derive(Clone, Copy, Debug)]
pub struct Obstacle {
    /// The entity; `None` for a tile.
    pub id: Option<u64>,
    /// Its place and shape.
    pub solid: Solid,
}

/// A map on one tick.
#[derive(Clone, Copy, Debug)]
pub struct TerrainView<'a> {
    terrain: &'a Terrain,
    /// `None` if there are no solids and no tiles to look for.
    edits: Option<&'a TerrainEdits>,
    tick: u64,
    walker: Option<(u64, &'a dyn Membership)>,
}

impl Terrain {
    /// Its walls and surfaces alone, without any tiles.
    #[doc(hidden)]
    pub fn view(&self) -> TerrainView<'_> {
        TerrainView { terrain: self, edits: None, tick: 0, walker: None }
    }

    /// With its tiles and `edits`, as bodies meet them in their step to `tick`.
    #[doc(hidden)]
    #[inline]
    pub fn edited<'a>(&'a self, edits: Option<&'a TerrainEdits>, tick: u64) -> TerrainView<'a> {
        let edits = edits.filter(|it| !it.is_empty());
        let edits = edits.or(self.layout().tiles.as_ref().map(|_| &NO_EDITS));
        TerrainView { terrain: self, edits, tick, walker: None }
    }

    /// The ground at a point.
    pub fn surface_at(&self, point: IVec2) -> Surface {
        self.view().surface_at(point)
    }

    /// Moves a circle by `travel`, sliding along the walls that it meets, and returns where it ends.
    pub fn slide(&self, from: IVec2, travel: IVec2, radius: i32) -> IVec2 {
        self.view().slide(from, travel, radius)
    }

    /// Whether a circle here is on the map and touches no wall. It may be inside one.
    pub fn is_clear(&self, centre: IVec2, radius: i32) -> bool {
        self.view().is_clear(centre, radius)
    }

    /// Whether a circle can stand here: on the map, and neither touching nor inside a wall.
    pub fn is_free(&self, centre: IVec2, radius: i32) -> bool {
        self.view().is_free(centre, radius)
    }

    /// `wanted` if a circle can stand there, or else a free place within 64 m of it.
    pub fn free_spot(&self, wanted: IVec2, radius: i32) -> Option<IVec2> {
        self.view().free_spot(wanted, radius)
    }
}

impl<'a> TerrainView<'a> {
    /// The same, for a body that walks through the doors of its groups.
    #[must_use]
    pub fn for_walker(self, id: u64, groups: &'a dyn Membership) -> TerrainView<'a> {
        TerrainView { walker: Some((id, groups)), ..self }
    }

    /// The same on another tick.
    #[must_use]
    pub fn on(self, tick: u64) -> TerrainView<'a> {
        TerrainView { tick, ..self }
    }

    /// The map.
    pub fn layout(&self) -> &'a Layout {
        self.terrain.layout()
    }

    /// Whether it may have solids or tiles.
    pub fn is_edited(&self) -> bool {
        self.edits.is_some()
    }

    fn grid(&self) -> Option<(&'a TileGrid, &'a TerrainEdits)> {
        let both = self.layout().tiles.as_ref().zip(self.edits);
        both.filter(|(grid, edits)| !grid.runs.is_empty() || edits.has_tiles())
    }

    /// The name of the tile at a point, which is `""` where there is none.
    pub fn tile_at(&self, point: IVec2) -> &'a str {
        self.tiles_in(point, point).next().map_or("", |(_, (name, _))| name)
    }

    /// The tiles that touch a box, each with its kind.
    fn tiles_in(
        &self,
        min: IVec2,
        max: IVec2,
    ) -> impl Iterator<Item = (Solid, &'a (String, Tile))> + use<'a> {
        let tick = self.tick;
        self.grid().into_iter().flat_map(move |(grid, edits)| {
            cells_between(grid.tile_at(min), grid.tile_at(max)).map(move |tile| {
                (grid.solid(tile), &grid.kinds[usize::from(edits.tile_kind(grid, tile, tick))])
            })
        })
    }

    fn has_too_many_tiles(&self, min: IVec2, max: IVec2) -> bool {
        self.grid().is_some_and(|(grid, _)| {
            ((max.as_i64vec2() - min.as_i64vec2()) / grid.size.as_i64vec2() + 1).element_product()
                > MOST_TILES_AHEAD.into()
        })
    }

    /// The solid entities, open doors too, and the wall tiles that touch a box. Some come more than once.
    #[inline]
    pub fn obstacles_in(&self, min: IVec2, max: IVec2) -> impl Iterator<Item = Obstacle> + use<'a> {
        let walls = self
            .tiles_in(min, max)
            .filter(|(_, (_, tile))| tile.is_wall)
            .map(|(solid, _)| Obstacle { id: None, solid });
        self.solids_in(min, max).map(|(id, &solid)| Obstacle { id: Some(id), solid }).chain(walls)
    }

    /// The same without the tiles, each with its entity.
    #[inline]
    pub fn solids_in(
        &self,
        min: IVec2,
        max: IVec2,
    ) -> impl Iterator<Item = (u64, &'a Solid)> + use<'a> {
        let (tick, (least, most)) = (self.tick, self.clamped(min, max));
        self.edits.into_iter().flat_map(move |edits| edits.solids_in(least, most, tick))
    }

    fn clamped(&self, min: IVec2, max: IVec2) -> (IVec2, IVec2) {
        let layout = self.layout();
        (min.clamp(layout.min, layout.max), max.clamp(layout.min, layout.max))
    }

    #[inline]
    fn is_stopped_by(&self, solid: &Solid) -> bool {
        let passes = |group| self.walker.is_some_and(|(id, groups)| groups.is_in(id, group));
        solid.blocks && !solid.passable_for.is_some_and(passes)
    }

    /// Whether a point is in a tile that is a wall on the map itself, and has not been changed.
    pub fn is_in_map_tile(&self, point: IVec2) -> bool {
        self.grid().is_some_and(|(grid, edits)| {
            let own = grid.own_kind(grid.tile_at(point));
            grid.kinds[usize::from(own)].1.is_wall
                && edits.tile_kind(grid, grid.tile_at(point), self.tick) == own
        })
    }

    /// Visits those that stop this view's walker.
    #[inline]
    fn for_each_blocker(&self, min: IVec2, max: IVec2, mut visit: impl FnMut(&Solid)) {
        if self.edits.is_none() {
            return;
        }
        self.obstacles_in(min, max).for_each(|Obstacle { solid, .. }| {
            if self.is_stopped_by(&solid) {
                visit(&solid);
            }
        });
    }

    /// The ground at a point.
    #[inline]
    pub fn surface_at(&self, point: IVec2) -> Surface {
        let of_tile = self.grid().and_then(|_| self.tiles_in(point, point).next()?.1.1.surface);
        of_tile.unwrap_or_else(|| self.terrain.polygon_surface_at(point))
    }

    /// Whether the ground is sure to be plain all the way from one point to another.
    pub fn is_plain(&self, from: IVec2, to: IVec2) -> bool {
        let (min, max) = (from.min(to), from.max(to));
        !self.terrain.may_have_surface(min, max)
            && !self.has_too_many_tiles(min, max)
            && self.tiles_in(min, max).all(|(_, (_, tile))| tile.surface.is_none())
    }

    /// Whether a circle is sure to touch nothing on its way from one point to another. If so,
    /// [`TerrainView::slide`] leaves every move along that line as it is.
    #[inline]
    pub fn is_open(&self, from: IVec2, to: IVec2, radius: i32) -> bool {
        if !self.terrain.is_far_from_walls(from, to, radius) {
            return false;
        }
        let (min, max) = (from.min(to) - radius, from.max(to) + radius);
        let is_in_the_way = |Obstacle { solid, .. }| {
            solid.is_beside(from, to, radius) && self.is_stopped_by(&solid)
        };
        self.edits.is_none()
            || !self.has_too_many_tiles(min, max) && !self.obstacles_in(min, max).any(is_in_the_way)
    }

    /// Moves a circle by `travel`, sliding along whatever it meets, and returns where it ends.
    pub fn slide(&self, from: IVec2, travel: IVec2, radius: i32) -> IVec2 {
        let end = from.saturating_add(travel);
        if self.is_open(from, end, radius) {
            return end;
        }
        let (mut centre, travel, radius) =
            (from.as_i64vec2(), travel.as_i64vec2(), i64::from(radius));
        let start = (centre, radius);
        // Steps shorter than half the radius cannot carry the centre across an edge.
        let steps = travel.abs().element_sum() / (radius / 2) + 1;
        for step in 0..steps {
            let part =
                travel.map(|whole| scale(whole, step + 1, steps) - scale(whole, step, steps));
            match self.settle(centre + part, radius, start) {
                Some(next) if next.distance_squared(centre) <= radius * radius => centre = next,
                _ => break,
            }
        }
        centre.as_ivec2()
    }

    /// Where a circle that grows is pushed to, so that it overlaps nothing which it did not before.
    pub fn make_room(&self, centre: IVec2, before: i32, radius: i32) -> IVec2 {
        let start = (centre.as_i64vec2(), before.into());
        let pushed = self.settle(start.0, radius.into(), start).map(|it| it.as_ivec2());
        pushed.or_else(|| self.reachable_spot(centre, centre, radius)).unwrap_or(centre)
    }

    /// A free place that is near `from` in a straight line, and for choice on the way to `goal`.
    fn reachable_spot(&self, from: IVec2, goal: IVec2, radius: i32) -> Option<IVec2> {
        self.spot_towards(from, goal, radius, |spot| self.can_cross(from, spot))
    }

    /// Where a circle at `from` can start to look for a path: just outside, if an obstacle has been put on it.
    pub fn way_out(&self, from: IVec2, goal: IVec2, radius: i32) -> IVec2 {
        let mut is_inside = false;
        self.for_each_blocker(from, from, |it| is_inside |= it.contains(from));
        is_inside.then(|| self.reachable_spot(from, goal, radius)).flatten().unwrap_or(from)
    }

    /// Pushes a circle out of what it overlaps, deepest first, so that it does not catch on the joins. It takes
    /// no notice of the obstacles that the circle `start` overlaps.
    fn settle(&self, mut centre: I64Vec2, radius: i64, start: (I64Vec2, i64)) -> Option<I64Vec2> {
        for _ in 0..PUSHES {
            centre = self.terrain.inside_edges(centre, radius);
            // A gap squared, and then what settles a tie: a wall goes first, and then the least point.
            let wall = self.terrain.contact(centre, radius);
            let mut deepest = wall.map(|it| (it.distance_squared(centre), true, it.x, it.y, 0));
            let (min, max) = ((centre - radius).as_ivec2(), (centre + radius).as_ivec2());
            let key =
                |(gap, is_wall, x, y, rim): (i64, bool, i64, i64, i64)| (gap, !is_wall, x, y, rim);
            self.for_each_blocker(min, max, |solid| {
                if solid.overlaps_circle(centre, radius) && !solid.overlaps_circle(start.0, start.1)
                {
                    let (point, rim) = (solid.nearest(centre), i64::from(solid.radius));
                    let gap = match rim {
                        0 => point.distance_squared(centre),
                        _ => (length(point - centre) - rim).max(0).pow(2),
                    };
                    let contact = (gap, false, point.x, point.y, rim);
                    deepest = deepest.filter(|&it| key(it) <= key(contact)).or(Some(contact));
                }
            });
            let Some((_, _, x, y, rim)) = deepest else { return Some(centre) };
            let contact = I64Vec2::new(x, y);
            let away = centre - contact;
            if away == I64Vec2::ZERO {
                return None;
            }
            centre = contact + scale_vector(away, radius + rim, length(away));
        }
        None
    }

    /// Where the line from `from` to `to` is first stopped, and by which obstacle unless it is by a wall. It
    /// passes through any obstacle that it starts in, or that is not `counted`.
    pub fn cast(
        &self,
        from: IVec2,
        to: IVec2,
        counted: impl Fn(&Solid) -> bool,
    ) -> Option<(IVec2, Option<Obstacle>)> {
        let mut first = self.terrain.ray(from, to).map(|point| (point, None));
        if self.edits.is_none() {
            return first;
        }
        let order = |(point, obstacle): &(IVec2, Option<Obstacle>)| {
            (distance_squared(*point, from), obstacle.map(|it| (it.id, it.solid.min.to_array())))
        };
        let span = to.as_i64vec2() - from.as_i64vec2();
        let pieces = span.abs().max_element() / i64::from(CELL) + 1;
        let along = |piece| (from.as_i64vec2() + scale_vector(span, piece, pieces)).as_ivec2();
        for (start, end) in (0..pieces).map(|piece| (along(piece), along(piece + 1))) {
            if first.is_some_and(|it| order(&it).0 < distance_squared(start, from)) {
                break;
            }
            let near = self.obstacles_in(start.min(end) - 1, start.max(end) + 1);
            let met =
                near.filter(|it| it.solid.blocks && counted(&it.solid) && !it.solid.contains(from));
            let met = met.filter_map(|it| Some((it.solid.crossing(from, to)?, Some(it))));
            first = first.into_iter().chain(met).min_by_key(order);
        }
        first
    }

    /// The first point at which the line from `from` to `to` meets a wall, or an obstacle that it did not start in.
    pub fn ray(&self, from: IVec2, to: IVec2) -> Option<IVec2> {
        self.cast(from, to, |_| true).map(|(point, _)| point)
    }

    /// Whether nothing stands between two points. An obstacle does not hide what is inside it.
    pub fn is_in_sight(&self, from: IVec2, to: IVec2) -> bool {
        self.cast(from, to, |solid| !solid.contains(to)).is_none()
    }

    /// Whether the line between two points crosses nothing that stops this view's walker.
    pub fn can_cross(&self, from: IVec2, to: IVec2) -> bool {
        self.cast(from, to, |solid| self.is_stopped_by(solid)).is_none()
    }

    /// Whether a circle here is on the map and touches nothing. It may be inside a wall.
    pub fn is_clear(&self, centre: IVec2, radius: i32) -> bool {
        let (wide, reach) = (centre.as_i64vec2(), radius.into());
        let mut is_clear = self.terrain.inside_edges(wide, reach) == wide
            && self.terrain.contact(wide, reach).is_none();
        if is_clear {
            self.for_each_blocker(centre - radius, centre + radius, |it| {
                is_clear &= !it.overlaps_circle(wide, reach)
            });
        }
        is_clear
    }

    /// Whether a circle can stand here: on the map, and neither touching nor inside anything.
    pub fn is_free(&self, centre: IVec2, radius: i32) -> bool {
        self.is_clear(centre, radius) && !self.terrain.is_in_wall(centre.as_i64vec2())
    }

    /// Says why a solid cannot be put somewhere, if it cannot.
    pub fn check_room(&self, solid: &Solid) -> Result<(), &'static str> {
        let ((min, max), centre) = (solid.bounds(), solid.centre().as_i64vec2());
        if self.clamped(min, max) != (min, max) {
            return Err("that is off the map");
        }
        let touches_wall = match solid.radius {
            0 => self.terrain.has_edge_in(min.as_i64vec2() + SLACK, max.as_i64vec2() - SLACK),
            radius => self.terrain.contact(centre, radius.into()).is_some(),
        };
        let obstacle =
            self.obstacles_in(min, max).filter(|it| it.solid.overlaps(solid)).map(|it| it.id).min();
        if touches_wall || self.terrain.is_in_wall(centre) || obstacle == Some(None) {
            return Err("a wall is in the way");
        }
        obstacle.map_or(Ok(()), |_| Err("something is already there"))
    }

    /// `wanted` if a circle can stand there, or else a free place within 64 m of it.
    pub fn free_spot(&self, wanted: IVec2, radius: i32) -> Option<IVec2> {
        let centre = self.terrain.inside_edges(wanted.as_i64vec2(), radius.into()).as_ivec2();
        (0..=SPOT_RINGS)
            .flat_map(|ring| COMPASS.map(|way| centre + IVec2::from(way) * ring * SPOT_STEP))
            .find(|&spot| self.is_free(spot, radius))
    }

    /// The same, or failing that, a place on the map.
    pub fn spot(&self, wanted: IVec2, radius: i32) -> IVec2 {
        self.free_spot(wanted, radius).unwrap_or(self.clamped(wanted, wanted).0)
    }

    /// Like [`TerrainView::free_spot`], for a circle that is to walk there from `from`. It prefers that
    /// side of whatever is in the way, and takes only a place that it should `accept`.
    pub fn spot_towards(
        &self,
        wanted: IVec2,
        from: IVec2,
        radius: i32,
        mut accept: impl FnMut(IVec2) -> bool,
    ) -> Option<IVec2> {
        let centre = self.terrain.inside_edges(wanted.as_i64vec2(), radius.into()).as_ivec2();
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
}
