//! A circle or a box that stands in the way: a solid entity, or a tile that is a wall.

use glam::{I64Vec2, IVec2};
use serde::{Deserialize, Serialize};

use crate::edge::{Edge, SLACK, sides};
use crate::geometry::{distance_squared, length, scale_vector};

/// The largest radius, which bounds how far a query must look for bodies that reach into it.
pub const MAX_RADIUS: i32 = 8_000;

/// A box's half width and half depth, and a circle's radius. A box has no radius, and a circle nothing else.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SolidShape(pub i32, pub i32, pub i32);

impl SolidShape {
    /// Whether its numbers are within what a server sends.
    pub fn is_in_range(self) -> bool {
        [self.0, self.1, self.2].iter().all(|it| (0..=MAX_RADIUS).contains(it))
    }
}

/// All the points within `radius` of the box from `min` to `max`. The box of a circle is its centre.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Solid {
    /// The corner with the least x and y.
    pub min: IVec2,
    /// The opposite corner.
    pub max: IVec2,
    /// 0 for a box.
    pub radius: i32,
    /// Whether it is in anything's way now. An open door is not, though nothing can be built in its place.
    pub blocks: bool,
    /// The group whose members walk through it. It still stops their shots.
    pub passable_for: Option<u64>,
}

impl Solid {
    /// One that blocks everyone.
    pub fn new(centre: IVec2, SolidShape(x, y, radius): SolidShape) -> Solid {
        let half = IVec2::new(x, y);
        let (min, max) = (centre.saturating_sub(half), centre.saturating_add(half));
        Solid { min, max, radius, blocks: true, passable_for: None }
    }

    /// Its middle.
    pub fn centre(&self) -> IVec2 {
        self.min + (self.max - self.min) / 2
    }

    /// Its size.
    pub fn shape(&self) -> SolidShape {
        let half = (self.max - self.min) / 2;
        SolidShape(half.x, half.y, self.radius)
    }

    /// The corners of the box around it.
    pub fn bounds(&self) -> (IVec2, IVec2) {
        let margin = IVec2::splat(self.radius);
        (self.min.saturating_sub(margin), self.max.saturating_add(margin))
    }

    /// The point of its box that is nearest to another.
    pub(crate) fn nearest(&self, point: I64Vec2) -> I64Vec2 {
        point.clamp(self.min.as_i64vec2(), self.max.as_i64vec2())
    }

    /// The point of it that is nearest to another.
    pub fn nearest_point(&self, point: IVec2) -> IVec2 {
        let core = self.nearest(point.as_i64vec2());
        let (away, radius) = (point.as_i64vec2() - core, i64::from(self.radius));
        (core + scale_vector(away, radius, length(away).max(radius).max(1))).as_ivec2()
    }

    /// Whether a circle reaches into it.
    #[inline]
    pub(crate) fn overlaps_circle(&self, centre: I64Vec2, radius: i64) -> bool {
        self.nearest(centre).distance_squared(centre)
            < (radius + i64::from(self.radius) - SLACK).pow(2)
    }

    /// Whether the two share more than an edge.
    pub fn overlaps(&self, other: &Solid) -> bool {
        let gap = self.min.saturating_sub(other.max).max(other.min.saturating_sub(self.max));
        match i64::from(self.radius + other.radius) {
            0 => gap.max_element() < 0,
            reach => distance_squared(gap.max(IVec2::ZERO), IVec2::ZERO) < (reach - SLACK).pow(2),
        }
    }

    /// Whether a point is inside it, and not on its edge.
    pub fn contains(&self, point: IVec2) -> bool {
        self.overlaps(&Solid::new(point, SolidShape::default()))
    }

    /// Whether a circle may touch it on its way from one point to another. The corners count as square.
    pub fn is_beside(&self, from: IVec2, to: IVec2, radius: i32) -> bool {
        let margin = i64::from(radius + self.radius);
        let way = Edge { from: from.as_i64vec2(), to: to.as_i64vec2() };
        way.touches(self.min.as_i64vec2() - margin, self.max.as_i64vec2() + margin)
    }

    /// Where a line that starts outside it first meets it.
    pub(crate) fn crossing(&self, from: IVec2, to: IVec2) -> Option<IVec2> {
        let (start, span) = (from.as_i64vec2(), to.as_i64vec2() - from.as_i64vec2());
        if self.radius == 0 {
            let Solid { min, max, .. } = *self;
            let corners = [min, min.with_x(max.x), max, min.with_y(max.y)];
            let points =
                sides(&corners).filter_map(|(from, to)| Edge { from, to }.crossing(start, span));
            return points.min_by_key(|it| it.distance_squared(start)).map(|it| it.as_ivec2());
        }
        let (centre, full) = (self.min.as_i64vec2() - start, length(span).max(1));
        let (along, aside) = (span.dot(centre) / full, span.perp_dot(centre) / full);
        let entry = along - (i64::from(self.radius).pow(2) - aside.pow(2)).checked_isqrt()?;
        (along > 0 && entry <= full)
            .then(|| (start + scale_vector(span, entry.max(0), full)).as_ivec2())
    }
}
