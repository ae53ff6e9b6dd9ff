//! The sides of polygons.

use glam::{I64Vec2, IVec2};

use crate::geometry::scale_vector;

/// A body may be this much too close to a wall. Without it, rounding would never settle.
pub(crate) const SLACK: i64 = 2;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Edge {
    pub from: I64Vec2,
    pub to: I64Vec2,
}

impl Edge {
    pub fn nearest(&self, point: I64Vec2) -> I64Vec2 {
        let span = self.to - self.from;
        let full = span.length_squared();
        self.from + scale_vector(span, (point - self.from).dot(span).clamp(0, full), full)
    }

    /// Where the line from `start` along `span` crosses this edge, if it does.
    pub fn crossing(&self, start: I64Vec2, span: I64Vec2) -> Option<I64Vec2> {
        let (own, offset) = (self.to - self.from, self.from - start);
        let sign = span.perp_dot(own).signum();
        let whole = span.perp_dot(own) * sign;
        let (along, across) = (offset.perp_dot(own) * sign, offset.perp_dot(span) * sign);
        let within = |part: i64| (0..=whole).contains(&part);
        (sign != 0 && within(along) && within(across))
            .then(|| self.from + scale_vector(own, across, whole))
    }

    /// Whether any part of it is in a box.
    pub fn touches(&self, min: I64Vec2, max: I64Vec2) -> bool {
        let span = self.to - self.from;
        let sides = [min, min.with_x(max.x), max, min.with_y(max.y)]
            .map(|corner| span.perp_dot(corner - self.from).signum());
        self.from.max(self.to).cmpge(min).all()
            && self.from.min(self.to).cmple(max).all()
            && sides.iter().sum::<i64>().abs() < 4
    }
}

pub(crate) fn sides(points: &[IVec2]) -> impl Iterator<Item = (I64Vec2, I64Vec2)> {
    let next = points.iter().cycle().skip(1);
    points.iter().zip(next).map(|(from, to)| (from.as_i64vec2(), to.as_i64vec2()))
}

/// Whether `point` is inside the polygon with these corners.
pub fn encloses(points: &[IVec2], point: IVec2) -> bool {
    let point = point.as_i64vec2();
    sides(points).filter(|&(from, to)| passes_beside(from, to, point)).count() % 2 == 1
}

/// Whether a side crosses the line that runs from `point` towards greater x.
pub(crate) fn passes_beside(from: I64Vec2, to: I64Vec2, point: I64Vec2) -> bool {
    (from.y > point.y) != (to.y > point.y)
        && ((to - from).perp_dot(point - from) > 0) == (to.y > from.y)
}
