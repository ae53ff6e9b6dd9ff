//! Rays, circles and boxes in a plane, and what to do when they meet.
//!
//! ```
//! # use zonecast_maths::fixed::{Fixed, Vec2, shapes::{self, Aabb, Circle}};
//! # let at = |x, y| Vec2::new(Fixed::from_int(x), Fixed::from_int(y));
//! let floor = Aabb { min: at(-50, -10), max: at(50, 0) };
//! let mut ball = Circle { center: at(0, 1), radius: Fixed::from_int(2) };
//! let mut velocity = at(3, -4);
//! if let Some(contact) = shapes::circle_box(ball, floor) {
//!     ball.center = shapes::separate(ball.center, contact);
//!     velocity = shapes::bounce(velocity, contact.normal, Fixed::from_ratio(1, 2));
//! }
//! assert_eq!((ball.center, velocity), (at(0, 2), at(3, 2)));
//! ```

use serde::{Deserialize, Serialize};

use super::{Fixed, Vec2, wide};

/// A line that starts somewhere and has no end.
///
/// ```
/// # use zonecast_maths::fixed::{Fixed, Vec2, shapes::{self, Circle, Ray}};
/// # let at = |x, y| Vec2::new(Fixed::from_int(x), Fixed::from_int(y));
/// let shot = Ray { origin: at(0, 0), direction: at(3, 4) };
/// let hit = shapes::ray_circle(shot, Circle { center: at(6, 8), radius: Fixed::ONE });
/// assert_eq!(hit.unwrap().distance, Fixed::from_int(9));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Ray {
    /// Where it starts.
    pub origin: Vec2,
    /// Of any length. If it is zero, the ray hits nothing.
    pub direction: Vec2,
}

/// A filled circle.
///
/// ```
/// # use zonecast_maths::fixed::{Fixed, Vec2, shapes::{self, Circle}};
/// let puck = Circle { center: Vec2::ZERO, radius: Fixed::ONE };
/// assert_eq!(shapes::circle_circle(puck, puck).unwrap().depth, Fixed::from_int(2));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Circle {
    /// Its middle.
    pub center: Vec2,
    /// Its sign does not count.
    pub radius: Fixed,
}

/// A filled box whose sides follow the axes. Any two opposite corners give the same box.
///
/// ```
/// # use zonecast_maths::fixed::{Fixed, Vec2, shapes::{self, Aabb}};
/// # let at = |x, y| Vec2::new(Fixed::from_int(x), Fixed::from_int(y));
/// let cart = Aabb { min: at(0, 0), max: at(4, 4) };
/// let wall = Aabb { min: at(3, 0), max: at(9, 9) };
/// assert_eq!(shapes::box_box(cart, wall).unwrap().normal, at(-1, 0));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Aabb {
    /// The corner with the lowest x and y.
    pub min: Vec2,
    /// The corner with the highest x and y.
    pub max: Vec2,
}

/// Where a [`Ray`] enters a shape. One that starts inside hits at its origin, head on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Hit {
    /// How far it is from the ray's origin.
    pub distance: Fixed,
    /// Where it is.
    pub point: Vec2,
    /// The direction out of the shape, with a length of 1.
    pub normal: Vec2,
}

/// How two shapes overlap. Shapes that only touch have none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Contact {
    /// The first shape's shortest way out of the second, with a length of 1. Of ways that are
    /// equally short, it is the first of +x, -x, +y and -y.
    pub normal: Vec2,
    /// How far the first shape has to go. It is more than zero.
    pub depth: Fixed,
}

impl Circle {
    fn widen(self) -> ([f64; 2], f64) {
        (self.center.widen(), self.radius.to_f64().abs())
    }
}

impl Aabb {
    fn widen(self) -> ([f64; 2], [f64; 2]) {
        let ([ax, ay], [bx, by]) = (self.min.widen(), self.max.widen());
        ([ax.min(bx), ay.min(by)], [ax.max(bx), ay.max(by)])
    }
}

fn hit(ray: Ray, [dx, dy]: [f64; 2], distance: f64, normal: [f64; 2]) -> Hit {
    let [x, y] = ray.origin.widen();
    let point = Vec2::narrow([x + dx * distance, y + dy * distance]);
    Hit { distance: Fixed::from_f64(distance), point, normal: Vec2::narrow(normal) }
}

fn contact(normal: [f64; 2], depth: f64) -> Option<Contact> {
    let depth = Fixed::from_f64(depth);
    (depth > Fixed::ZERO).then(|| Contact { normal: Vec2::narrow(normal), depth })
}

/// The shortest of four ways out, given how long each is.
fn shortest([right, left, up, down]: [f64; 4]) -> Option<Contact> {
    match right.min(left).min(up).min(down) {
        depth if depth == right => contact([1.0, 0.0], depth),
        depth if depth == left => contact([-1.0, 0.0], depth),
        depth if depth == up => contact([0.0, 1.0], depth),
        depth => contact([0.0, -1.0], depth),
    }
}

/// Where `ray` enters or grazes `circle`. A circle with no radius is never hit.
pub fn ray_circle(ray: Ray, circle: Circle) -> Option<Hit> {
    let (center, radius) = circle.widen();
    let [dx, dy] = wide::unit(ray.direction.widen())?;
    let [x, y] = wide::difference(center, ray.origin.widen());
    if x * x + y * y < radius * radius {
        return Some(hit(ray, [dx, dy], 0.0, [-dx, -dy]));
    }
    let (ahead, aside) = (x * dx + y * dy, y * dx - x * dy);
    if radius == 0.0 || ahead < 0.0 || aside.abs() > radius {
        return None;
    }
    let inside = ((radius - aside) * (radius + aside)).sqrt();
    let normal = [(aside * dy - inside * dx) / radius, (-aside * dx - inside * dy) / radius];
    Some(hit(ray, [dx, dy], (ahead - inside).max(0.0), normal))
}

/// Where `ray` enters or grazes `aabb`. At a corner, the normal is along x.
pub fn ray_box(ray: Ray, aabb: Aabb) -> Option<Hit> {
    let (origin, direction, (min, max)) = (ray.origin.widen(), ray.direction.widen(), aabb.widen());
    let [dx, dy] = wide::unit(direction)?;
    let (mut enter, mut leave, mut normal) = (f64::NEG_INFINITY, f64::INFINITY, [0.0; 2]);
    for axis in 0..2 {
        let (low, high) = (min[axis] - origin[axis], max[axis] - origin[axis]);
        let speed = direction[axis];
        if speed == 0.0 {
            if low > 0.0 || high < 0.0 {
                return None;
            }
            continue;
        }
        let (near, far, outward) = if speed > 0.0 { (low, high, -1.0) } else { (high, low, 1.0) };
        if near / speed > enter {
            enter = near / speed;
            normal = if axis == 0 { [outward, 0.0] } else { [0.0, outward] };
        }
        leave = leave.min(far / speed);
    }
    if enter > leave || leave <= 0.0 {
        None
    } else if enter < 0.0 {
        Some(hit(ray, [dx, dy], 0.0, [-dx, -dy]))
    } else {
        Some(hit(ray, [dx, dy], enter * wide::length(direction), normal))
    }
}

/// How circle `a` overlaps circle `b`.
pub fn circle_circle(a: Circle, b: Circle) -> Option<Contact> {
    let ((a, a_radius), (b, b_radius)) = (a.widen(), b.widen());
    let apart = wide::difference(a, b);
    contact(wide::unit(apart).unwrap_or([1.0, 0.0]), a_radius + b_radius - wide::length(apart))
}

/// How `circle` overlaps `aabb`.
pub fn circle_box(circle: Circle, aabb: Aabb) -> Option<Contact> {
    let (([x, y], radius), (min, max)) = (circle.widen(), aabb.widen());
    let apart = [x - x.clamp(min[0], max[0]), y - y.clamp(min[1], max[1])];
    match wide::unit(apart) {
        Some(normal) => contact(normal, radius - wide::length(apart)),
        None => shortest([max[0] - x, x - min[0], max[1] - y, y - min[1]].map(|way| way + radius)),
    }
}

/// How box `a` overlaps box `b`.
pub fn box_box(a: Aabb, b: Aabb) -> Option<Contact> {
    let ((a_min, a_max), (b_min, b_max)) = (a.widen(), b.widen());
    shortest([b_max[0] - a_min[0], a_max[0] - b_min[0], b_max[1] - a_min[1], a_max[1] - b_min[1]])
}

/// The first shape's `position`, moved out of the second.
pub fn separate(position: Vec2, contact: Contact) -> Vec2 {
    let ([x, y], [nx, ny]) = (position.widen(), contact.normal.widen());
    let depth = contact.depth.to_f64();
    Vec2::narrow([x + nx * depth, y + ny * depth])
}

/// `velocity` without the part that goes into a surface.
pub fn slide(velocity: Vec2, normal: Vec2) -> Vec2 {
    bounce(velocity, normal, Fixed::ZERO)
}

/// `velocity` with the part that goes into a surface turned back and multiplied by `restitution`:
/// 1 loses no speed. A velocity that leaves the surface is unchanged. `normal` may have any length.
pub fn bounce(velocity: Vec2, normal: Vec2, restitution: Fixed) -> Vec2 {
    let ([x, y], [nx, ny]) = (velocity.widen(), normal.widen());
    let outward = x * nx + y * ny;
    if outward >= 0.0 {
        return velocity;
    }
    let change = outward * (1.0 + restitution.to_f64()) / (nx * nx + ny * ny);
    Vec2::narrow([x - nx * change, y - ny * change])
}
