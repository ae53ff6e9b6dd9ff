// A few seconds of the world, which can be looked at in any order.

import { toRadians, turnBetween } from "./zonecast/maths/geometry.js";
import { Track } from "./zonecast/protocol/motion.js";

/**
 * @typedef {{ tag: string, name: string, at: number[], radius: number }} Landmark
 * @typedef {import("./shared/draw.js").MapLayout & { name: string, landmarks: Landmark[] }} Layout
 */

/**
 * @typedef {{ name: string, fields: string[], public: number }} Kind
 * @typedef {{ game: string, kinds: Kind[], maps: Layout[] }} Header
 * @typedef {{ radius: number, hittable: boolean }} Shape
 * @typedef {{ tick: number, position: number[], velocity: number[], facing: number, snap: boolean }} Motion
 * @typedef {{ map: number, instance: number }} Space
 * @typedef {{ kind: number, character: boolean, space: Space, motion: Motion, shape: Shape, fields: string[] }} EntitySnapshot
 * @typedef {[number, "entered", EntitySnapshot] | [number, "gone"] | [number, "moved", Motion]
 *   | [number, "shaped", Shape] | [number, "set", number, string] | [number, "sent", number]} Change
 */

/**
 * What `/api/clip` gives: everyone at the tick `from`, and a frame for each tick after.
 * @typedef {object} ClipData
 * @property {Header} header
 * @property {number} from
 * @property {number} timeMs
 * @property {number} omitted
 * @property {[number, EntitySnapshot][]} bodies
 * @property {{ timeMs: number, changes: Change[] }[]} frames
 */

/**
 * The last of `history` that had happened by `time`, or else the first.
 * @template T
 * @param {{ tick: number, value: T }[]} history
 * @param {number} time
 */
function asOf(history, time) {
  let index = history.length - 1;
  while (index > 0 && history[index].tick > time) index--;
  return history[index];
}

/** An entity from when it entered the world until it left. If it comes back, that is another body. */
export class Body {
  until = Infinity;
  #track = new Track();
  #shapes;
  #fields;

  /**
   * @param {number} id
   * @param {EntitySnapshot} snapshot
   * @param {Header} header
   * @param {number} since
   */
  constructor(id, { kind, character, space, motion, shape, fields }, header, since) {
    this.id = id;
    this.since = since;
    this.kindIndex = kind;
    this.kind = header.kinds[kind] ?? { name: `kind ${kind}`, fields: [], public: 0 };
    this.isCharacter = character;
    this.space = `${space.map}/${space.instance}`;
    this.#shapes = [{ tick: -Infinity, value: shape }];
    this.#fields = fields.map((value) => [{ tick: -Infinity, value }]);
    this.#move(motion);
  }

  /** @param {Motion} motion */
  #move({ position, velocity, ...rest }) {
    const point = (/** @type {number[]} */ [x, y, z]) => ({ x, y, z });
    this.#track.push({ ...rest, position: point(position), velocity: point(velocity) });
  }

  /**
   * @param {Change} change
   * @param {number} tick
   */
  apply(change, tick) {
    if (change[1] === "gone") this.until = tick;
    if (change[1] === "moved") this.#move(change[2]);
    if (change[1] === "shaped") this.#shapes.push({ tick, value: change[2] });
    if (change[1] === "set") this.#fields[change[2]]?.push({ tick, value: change[3] });
  }

  /** @param {number} time */
  isPresent(time) {
    return this.since <= time && time < this.until;
  }

  /** @param {number} time */
  position(time) {
    return this.#track.positionAt(Math.floor(time * 256) / 256);
  }

  /**
   * Where it looks, in radians.
   * @param {number} time
   */
  angle(time) {
    const [record, next] = this.#track.around(time);
    const to = next?.tick === Math.floor(time) + 1 ? next : record;
    return toRadians(turnBetween(record.facing, to.facing, time % 1));
  }

  /** @param {number} time */
  shape(time) {
    return asOf(this.#shapes, time).value;
  }

  /**
   * Each field as JSON text, with the tick that set it.
   * @param {number} time
   */
  fields(time) {
    return this.#fields.map((history, index) => {
      return { name: this.kind.fields[index] ?? `${index}`, ...asOf(history, time) };
    });
  }

  /** @param {number} time */
  identity(time) {
    const history = this.#fields[this.kind.fields.indexOf("name")];
    const name = history && JSON.parse(asOf(history, time).value);
    return { id: this.id, kind: this.kind.name, name: typeof name === "string" ? name : "" };
  }
}

export class Clip {
  /** @type {Body[]} */
  bodies = [];
  /** @type {{ tick: number, from: number, to: number }[]} */
  mail = [];
  /** @type {Map<number, Body[]>} */
  #bodiesById = new Map();
  #timesMs;

  /**
   * @param {number} file
   * @param {ClipData} data
   */
  constructor(file, { header, from, timeMs, omitted, bodies, frames }) {
    this.file = file;
    this.header = header;
    this.from = from;
    this.to = from + frames.length;
    this.omitted = omitted;
    this.#timesMs = [timeMs, ...frames.map((frame) => frame.timeMs)];
    for (const [id, snapshot] of bodies) this.#add(new Body(id, snapshot, header, from));
    for (const [index, { changes }] of frames.entries()) {
      const tick = from + 1 + index;
      for (const change of changes) {
        const id = change[0];
        if (change[1] === "entered") this.#add(new Body(id, change[2], header, tick));
        else if (change[1] === "sent") this.mail.push({ tick, from: id, to: change[2] });
        else this.#bodiesById.get(id)?.at(-1)?.apply(change, tick);
      }
    }
    this.spaces = [...new Set(this.bodies.map((body) => body.space))].sort();
  }

  /** @param {Body} body */
  #add(body) {
    this.bodies.push(body);
    this.#bodiesById.set(body.id, [...(this.#bodiesById.get(body.id) ?? []), body]);
  }

  /** @param {import("./recording.js").Place} place */
  has({ file, tick }) {
    return file === this.file && this.from <= tick && tick <= this.to;
  }

  /**
   * An entity's latest body by `time`, which may have left, or else its first.
   * @param {number | null} id
   * @param {number} time
   * @returns {Body | undefined}
   */
  body(id, time) {
    const bodies = (id !== null && this.#bodiesById.get(id)) || [];
    return bodies.filter((body) => body.since <= time).at(-1) ?? bodies[0];
  }

  /**
   * @param {string} space
   * @param {number} time
   */
  present(space, time) {
    return this.bodies.filter((body) => body.space === space && body.isPresent(time));
  }

  /**
   * @param {string} space
   * @returns {Layout | undefined}
   */
  layout(space) {
    return this.header.maps[parseInt(space)];
  }

  /** @param {number} time */
  timeMs(time) {
    return this.#timesMs[Math.floor(time) - this.from];
  }
}
