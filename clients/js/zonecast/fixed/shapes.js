// Rays, circles and boxes in a plane, and what to do when they meet, with the same results as
// `fixed::shapes` in Rust.

import { clamp, length, narrow, saturate, widen } from "./wide.js";

/** @import { Fixed } from "./fixed.js" */
/** @import { Vec2 } from "./vec2.js" */

/**
 * A line that starts somewhere and has no end. Its direction may have any length, but if that is
 * zero, it hits nothing.
 * @typedef {{ origin: Vec2, direction: Vec2 }} Ray
 */
/**
 * A filled circle. The sign of its radius does not count.
 * @typedef {{ center: Vec2, radius: Fixed }} Circle
 */
/**
 * A filled box whose sides follow the axes. Any two opposite corners give the same box.
 * @typedef {{ min: Vec2, max: Vec2 }} Aabb
 */
/**
 * Where a ray enters a shape. One that starts inside hits at its origin, head on.
 * @typedef {object} Hit
 * @property {Fixed} distance How far it is from the ray's origin.
 * @property {Vec2} point Where it is.
 * @property {Vec2} normal The direction out of the shape, with a length of 1.
 */
/**
 * How two shapes overlap. Shapes that only touch have none.
 * @typedef {object} Contact
 * @property {Vec2} normal The first shape's shortest way out of the second, with a length of 1. Of
 *   ways that are equally short, it is the first of +x, -x, +y and -y.
 * @property {Fixed} depth How far the first shape has to go. It is more than zero.
 */

const AXES = /** @type {const} */ (["x", "y"]);

/** @type {(aabb: Aabb) => Aabb} */
const ordered = ({ min, max }) => ({
  min: { x: Math.min(min.x, max.x), y: Math.min(min.y, max.y) },
  max: { x: Math.max(min.x, max.x), y: Math.max(min.y, max.y) },
});

/** @type {(ray: Ray, dx: number, dy: number, distance: number, nx: number, ny: number) => Hit} */
const hit = ({ origin }, dx, dy, distance, nx, ny) => ({
  distance: saturate(distance),
  point: { x: saturate(origin.x + dx * distance), y: saturate(origin.y + dy * distance) },
  normal: { x: narrow(nx), y: narrow(ny) },
});

/** @type {(nx: number, ny: number, steps: number) => Contact | null} */
const contact = (nx, ny, steps) => {
  const depth = saturate(steps);
  return depth > 0 ? { normal: { x: narrow(nx), y: narrow(ny) }, depth } : null;
};

/**
 * The shortest of four ways out, given how long each is.
 * @type {(right: number, left: number, up: number, down: number) => Contact | null}
 */
const shortest = (right, left, up, down) => {
  const depth = Math.min(right, left, up, down);
  if (depth === right) return contact(1, 0, depth);
  if (depth === left) return contact(-1, 0, depth);
  return contact(0, depth === up ? 1 : -1, depth);
};

/**
 * Where `ray` enters or grazes `circle`. A circle with no radius is never hit.
 * @type {(ray: Ray, circle: Circle) => Hit | null}
 */
export const rayCircle = (ray, circle) => {
  const size = length(ray.direction.x, ray.direction.y);
  if (size === 0) return null;
  const dx = ray.direction.x / size;
  const dy = ray.direction.y / size;
  const x = circle.center.x - ray.origin.x;
  const y = circle.center.y - ray.origin.y;
  const radius = Math.abs(circle.radius);
  if (x * x + y * y < radius * radius) return hit(ray, dx, dy, 0, -dx, -dy);
  const ahead = x * dx + y * dy;
  const aside = y * dx - x * dy;
  if (radius === 0 || ahead < 0 || Math.abs(aside) > radius) return null;
  const inside = Math.sqrt((radius - aside) * (radius + aside));
  const nx = (aside * dy - inside * dx) / radius;
  const ny = (-aside * dx - inside * dy) / radius;
  return hit(ray, dx, dy, Math.max(ahead - inside, 0), nx, ny);
};

/**
 * Where `ray` enters or grazes `aabb`. At a corner, the normal is along x.
 * @type {(ray: Ray, aabb: Aabb) => Hit | null}
 */
export const rayBox = (ray, aabb) => {
  const { origin, direction } = ray;
  const { min, max } = ordered(aabb);
  const size = length(direction.x, direction.y);
  if (size === 0) return null;
  let [enter, leave, nx, ny] = [-Infinity, Infinity, 0, 0];
  for (const axis of AXES) {
    const low = min[axis] - origin[axis];
    const high = max[axis] - origin[axis];
    const speed = direction[axis];
    if (speed === 0) {
      if (low > 0 || high < 0) return null;
      continue;
    }
    const near = (speed > 0 ? low : high) / speed;
    if (near > enter) {
      enter = near;
      nx = axis === "x" ? -Math.sign(speed) : 0;
      ny = axis === "y" ? -Math.sign(speed) : 0;
    }
    leave = Math.min(leave, (speed > 0 ? high : low) / speed);
  }
  if (enter > leave || leave <= 0) return null;
  const dx = direction.x / size;
  const dy = direction.y / size;
  return enter < 0 ? hit(ray, dx, dy, 0, -dx, -dy) : hit(ray, dx, dy, enter * size, nx, ny);
};

/**
 * How circle `a` overlaps circle `b`.
 * @type {(a: Circle, b: Circle) => Contact | null}
 */
export const circleCircle = (a, b) => {
  const x = a.center.x - b.center.x;
  const y = a.center.y - b.center.y;
  const apart = length(x, y);
  const depth = Math.abs(a.radius) + Math.abs(b.radius) - apart;
  return apart === 0 ? contact(1, 0, depth) : contact(x / apart, y / apart, depth);
};

/**
 * How `circle` overlaps `aabb`.
 * @type {(circle: Circle, aabb: Aabb) => Contact | null}
 */
export const circleBox = (circle, aabb) => {
  const { x, y } = circle.center;
  const radius = Math.abs(circle.radius);
  const { min, max } = ordered(aabb);
  const dx = x - clamp(x, min.x, max.x);
  const dy = y - clamp(y, min.y, max.y);
  const apart = length(dx, dy);
  if (apart > 0) return contact(dx / apart, dy / apart, radius - apart);
  return shortest(max.x - x + radius, x - min.x + radius, max.y - y + radius, y - min.y + radius);
};

/**
 * How box `a` overlaps box `b`.
 * @type {(a: Aabb, b: Aabb) => Contact | null}
 */
export const boxBox = (a, b) => {
  const { min, max } = ordered(a);
  const other = ordered(b);
  return shortest(
    other.max.x - min.x,
    max.x - other.min.x,
    other.max.y - min.y,
    max.y - other.min.y,
  );
};

/**
 * The first shape's `position`, moved out of the second.
 * @type {(position: Vec2, contact: Contact) => Vec2}
 */
export const separate = (position, { normal, depth }) => ({
  x: saturate(position.x + widen(normal.x * depth)),
  y: saturate(position.y + widen(normal.y * depth)),
});

/**
 * `velocity` without the part that goes into a surface.
 * @type {(velocity: Vec2, normal: Vec2) => Vec2}
 */
export const slide = (velocity, normal) => bounce(velocity, normal, 0);

/**
 * `velocity` with the part that goes into a surface turned back and multiplied by `restitution`:
 * 1 loses no speed. A velocity that leaves the surface is unchanged. `normal` may have any length.
 * @type {(velocity: Vec2, normal: Vec2, restitution: Fixed) => Vec2}
 */
export const bounce = ({ x, y }, normal, restitution) => {
  const outward = x * normal.x + y * normal.y;
  if (outward >= 0) return { x, y };
  const change = (outward * (1 + widen(restitution))) / (normal.x * normal.x + normal.y * normal.y);
  return { x: saturate(x - normal.x * change), y: saturate(y - normal.y * change) };
};
