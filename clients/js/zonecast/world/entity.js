// An entity as a game sees it: plain data, updated in place.

import { setOwn } from "../protocol/msgpack.js";

/** @import { Point3 } from "../maths/geometry.js" */
/** @import { Kind } from "../protocol/downstream.js" */

/**
 * @typedef {object} Entity
 * @property {number} id
 * @property {string} kind
 * @property {Record<string, any>} state The game's fields, by name.
 * @property {Point3} position Where to draw it, in whole millimetres.
 * @property {Point3} serverPosition The newest position that the server has sent.
 * @property {Point3} velocity Millimetres a second.
 * @property {number} facing Radians from +x towards +y.
 * @property {number} radius
 * @property {number} height
 * @property {EntitySolid | null} solid Null unless it stands in the way of others.
 */

/**
 * A box or a circle around an entity's position, in millimetres. A box does not turn with its facing.
 * @typedef {object} EntitySolid
 * @property {number} width Along x; 0 for a circle.
 * @property {number} depth Along y; 0 for a circle.
 * @property {number} radius 0 for a box.
 * @property {boolean} blocks False for an open door.
 * @property {boolean} passable Whether this player walks through it, as through an open door.
 */

/**
 * @param {number} id
 * @param {Omit<Kind, "fields" | "solid">} kind
 * @returns {Entity}
 */
export function createEntity(id, { name, radius, height }) {
  return {
    id,
    kind: name,
    state: {},
    position: { x: 0, y: 0, z: 0 },
    serverPosition: { x: 0, y: 0, z: 0 },
    velocity: { x: 0, y: 0, z: 0 },
    facing: 0,
    radius,
    height,
    solid: null,
  };
}

/**
 * Sets the velocity to that of going from `from` to `to` in one tick.
 * @param {Entity} entity
 * @param {Point3} from
 * @param {Point3} to
 * @param {number} tickMs
 */
export function setVelocity({ velocity }, from, to, tickMs) {
  velocity.x = ((to.x - from.x) * 1000) / tickMs;
  velocity.y = ((to.y - from.y) * 1000) / tickMs;
  velocity.z = ((to.z - from.z) * 1000) / tickMs;
}

/**
 * Sets fields by number, and returns the real changes as `[name, value, previous]`.
 * @param {Pick<Entity, "state">} entity
 * @param {Kind} kind
 * @param {Iterable<[number, unknown]>} fields
 */
export function setFields({ state }, kind, fields) {
  /** @type {[string, unknown, unknown][]} */
  const changes = [];
  for (const [number, value] of fields) {
    const name = kind.fields.at(number);
    if (name === undefined) continue;
    const previous = Object.hasOwn(state, name) ? state[name] : undefined;
    if (isSame(previous, value)) continue;
    setOwn(state, name, value);
    changes.push([name, value, previous]);
  }
  return changes;
}

/**
 * Whether two decoded values are equal throughout.
 * @param {any} a
 * @param {any} b
 * @returns {boolean}
 */
export function isSame(a, b) {
  if (!a || !b || typeof a !== "object" || typeof b !== "object") return Object.is(a, b);
  const keys = Object.keys(a);
  return (
    Array.isArray(a) === Array.isArray(b) &&
    keys.length === Object.keys(b).length &&
    keys.every((key) => Object.hasOwn(b, key) && isSame(a[key], b[key]))
  );
}
