//! Objects' shapes as corners, in pixels.

use std::f64::consts::TAU;

use anyhow::Result;
use glam::DVec2;

use crate::parse::{TmxNode, parse_finite};

/// A multiple of four, so that an ellipse touches each side of its box.
const ELLIPSE_CORNERS: usize = 16;

#[derive(Clone, Debug)]
pub(crate) enum ObjectShape {
    Point,
    Rectangle,
    Ellipse,
    Capsule,
    Polygon(Vec<DVec2>),
    Polyline(Vec<DVec2>),
    Text,
}

impl ObjectShape {
    /// The shape that an object states, if it does.
    pub fn of(object: &TmxNode) -> Result<Option<ObjectShape>> {
        let read = |node: &TmxNode| match &*node.tag {
            "point" => Ok(ObjectShape::Point),
            "ellipse" => Ok(ObjectShape::Ellipse),
            "capsule" => Ok(ObjectShape::Capsule),
            "polygon" => points(node).map(ObjectShape::Polygon),
            "polyline" => points(node).map(ObjectShape::Polyline),
            "text" => Ok(ObjectShape::Text),
            other => Err(node.origin.error(format!("the shape `{other}` is unknown"))),
        };
        object.children.iter().find(|child| child.tag != "properties").map(read).transpose()
    }

    /// Its corners from the object's own origin. A line goes there and back, so it encloses nothing.
    pub fn corners(&self, size: DVec2) -> Vec<DVec2> {
        let half = size / 2.0;
        let way = |step: usize| DVec2::from_angle(TAU * step as f64 / ELLIPSE_CORNERS as f64);
        match self {
            ObjectShape::Polygon(points) => points.clone(),
            ObjectShape::Polyline(points) => {
                let back = points[1..].iter().rev().skip(1);
                points.iter().chain(back).copied().collect()
            }
            ObjectShape::Point => vec![DVec2::ZERO],
            _ if size == DVec2::ZERO => vec![DVec2::ZERO],
            ObjectShape::Rectangle | ObjectShape::Text => rectangle(size).into(),
            ObjectShape::Ellipse => {
                (0..ELLIPSE_CORNERS).map(|step| half + half * way(step)).collect()
            }
            ObjectShape::Capsule => {
                let (radius, quarter) = (half.min_element(), ELLIPSE_CORNERS / 4);
                let arc = |first: usize| {
                    let centre = half + (half - radius) * way(first + 1).signum();
                    (first..=first + quarter).map(move |step| centre + way(step) * radius)
                };
                (0..ELLIPSE_CORNERS).step_by(quarter).flat_map(arc).collect()
            }
        }
    }
}

pub(crate) fn rectangle(size: DVec2) -> [DVec2; 4] {
    [DVec2::ZERO, size.with_y(0.0), size, size.with_x(0.0)]
}

/// There is at least one.
fn points(node: &TmxNode) -> Result<Vec<DVec2>> {
    let text = node.get("points").filter(|text| !text.trim().is_empty());
    let read = |pair: &str| {
        let point = pair
            .split_once(',')
            .and_then(|(x, y)| Some([parse_finite(x)?, parse_finite(y)?].into()));
        point.ok_or_else(|| node.origin.error(format!("`{pair}` is not a point such as 16,-8")))
    };
    text.ok_or_else(|| node.missing("points"))?.split_whitespace().map(read).collect()
}
