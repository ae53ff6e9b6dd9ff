// Decodes the server's welcome and frames into named fields. Whatever a newer server adds is left
// out.

import { ZonecastError } from "../util/errors.js";
import { ChunkReader } from "./chunks.js";
import { CrowdReader } from "./crowd.js";
import { readMotion } from "./motion-record.js";
import { StreamDecoder } from "./msgpack.js";
import { Baselines } from "./patch.js";

/** @import { Effects, Move } from "../maths/ability.js" */
/** @import { Kinetics, Movement } from "../maths/controller.js" */
/** @import { Point } from "../maths/geometry.js" */
/** @import { Ground, WorldMap } from "../maths/terrain.js" */
/** @import { TileGrid } from "../maths/tiles.js" */
/** @import { Limits } from "../outgoing/outbox.js" */
/** @import { ChunkMessage } from "./chunks.js" */
/** @import { MotionRecord } from "./motion-record.js" */

/**
 * `solid` is the shape that the entities of a fixed kind start with.
 * @typedef {{name: string, radius: number, height: number, fields: string[], solid: number[] | null}} Kind
 */

/**
 * `cooldown` is in ticks, and `cost` is a field of the character with an amount.
 * @typedef {{name: string, move: Move, cooldown: number, cost: [string, number] | null}} Ability
 */

/**
 * @typedef {object} Welcome
 * @property {number} epoch
 * @property {number} tick
 * @property {number} tickMs
 * @property {number} frameTicks
 * @property {number} delayTicks
 * @property {number} handoffMs
 * @property {string | null} token
 * @property {number} stream
 * @property {number} id
 * @property {number} kind
 * @property {unknown[]} state
 * @property {number} viewRadius
 * @property {number} unit
 * @property {string} game
 * @property {Kind[]} kinds
 * @property {Ability[]} abilities
 * @property {WorldMap} map
 * @property {boolean} hasRooms
 * @property {boolean} wantsReady
 * @property {Limits} [limits]
 */

/**
 * The authoritative state of the player's body on one tick.
 * @typedef {object} Own
 * @property {number} tick
 * @property {number} ack The last input applied.
 * @property {Kinetics} kinetics
 * @property {Point} direction What is held now.
 * @property {number} facing
 * @property {number} snaps Changes with each teleport.
 * @property {Movement} movement
 * @property {number} lateInputs Changes when an input has come too late for its tick.
 * @property {Effects} effects
 * @property {Map<number, number>} cooldowns By an ability's index, the first tick that it can start on.
 */

/**
 * A game event, in either lane. One from a fixed or a shared entity has an `id` and no `handle`.
 * @typedef {{type: "event", tick: number, handle: number | null, id: number | null, name: string,
 *   data: any}} Notice
 */

/**
 * A message of either reliable lane.
 * @typedef {{type: "meet", handle: number, id: number, kind: number, values: unknown[]}
 *   | {type: "change", handle: number, fields: [number, unknown][]}
 *   | {type: "radius", handle: number, radius: number | null}
 *   | {type: "reply", seq: number, ok: boolean, value: any}
 *   | {type: "answer", ref: number, ok: boolean, value: any}
 *   | {type: "path", snaps: number, corners: Point[]}
 *   | {type: "refusal", ability: string, reason: string}
 *   | {type: "gap", count: number}
 *   | Notice} Reliable
 */

/**
 * @typedef {object} Frame
 * @property {number} tick
 * @property {Own | null} own
 * @property {boolean} clears Whether every handle is forgotten first.
 * @property {ChunkMessage[]} chunks
 * @property {Reliable[]} reliable
 * @property {MotionRecord[]} motion
 * @property {Notice[]} expiring
 */

/** The handle of the player's own character. */
export const OWN_HANDLE = 0;
/** The event that gives the character corners to walk. */
const PATH_EVENT = "zonecast.path";
/** The event that says why an ability was refused. */
const REFUSAL_EVENT = "zonecast.refusal";
/** The shortest side of a tile. With less, a step would look at hundreds. */
const MIN_TILE_SIDE = 250;

/** @type {(pair: number[]) => Point} */
const point = ([x, y]) => ({ x, y });

/** @type {(surface: any) => Ground} */
const readGround = ({ speed, friction, current }) => ({ speed, friction, current: point(current) });

/**
 * @param {{size: number[], kinds: [string, any][], runs: TileGrid["runs"]}} grid
 * @returns {TileGrid}
 */
function readTiles({ size, kinds, runs }) {
  const fits = size[0] >= MIN_TILE_SIDE && size[1] >= MIN_TILE_SIDE;
  if (!fits || !kinds[0] || !runs.every((run) => kinds[run[3]])) {
    throw new ZonecastError("malformed", "the map's tiles are too small, or of no kind");
  }
  return {
    size: point(size),
    kinds: kinds.map(([name, { is_wall: isWall, surface }]) => {
      return { name, isWall, surface: surface ? readGround(surface) : null };
    }),
    runs,
  };
}

/**
 * @param {any} map
 * @returns {WorldMap}
 */
export function readMap(map) {
  const { name, min, max, zone_size: zoneSize, walls, landmarks, projection, surfaces = [] } = map;
  return {
    name,
    min: point(min),
    max: point(max),
    zoneSize,
    projection: projection ?? null,
    walls: Array.from(walls, ({ tag, points }) => ({ tag, points: points.map(point) })),
    landmarks: Array.from(landmarks, ({ tag, name, at, radius }) => {
      return { tag, name, at: point(at), radius };
    }),
    surfaces: Array.from(surfaces, ({ tag, points, surface }) => {
      return { tag, points: points.map(point), ...readGround(surface) };
    }),
    areas: Array.from(map.areas ?? [], ({ tag, name, points }) => {
      return { tag, name, points: points.map(point) };
    }),
    tiles: map.tiles ? readTiles(map.tiles) : null,
  };
}

/**
 * @param {any} fields
 * @returns {Welcome}
 */
export function readWelcome(fields) {
  const { epoch, tick, token, stream, id, kind, state, unit, game } = fields;
  const { tick_ms: tickMs, frame_ticks: frameTicks, view_radius: viewRadius } = fields;
  const kinds = Array.from(fields.kinds, ({ name, radius, height, public: shared, owner, solid }) => {
    return { name, radius, height, fields: [...shared, ...owner], solid: solid ?? null };
  });
  const { delay_ticks: delayTicks = 0, handoff_ms: handoffMs = 0, abilities = [] } = fields;
  const pace = { tickMs, frameTicks, delayTicks, handoffMs };
  const world = { epoch, tick, ...pace, viewRadius, unit, game, kinds, abilities };
  const hasRooms = Boolean(fields.capabilities?.includes("rooms"));
  const wantsReady = Boolean(fields.capabilities?.includes("ready"));
  const terms = { hasRooms, wantsReady, limits: fields.limits };
  return { ...world, ...terms, map: readMap(fields.map), token, stream, id, kind, state };
}

/**
 * @param {any[]} lane
 * @param {number} frameTick
 * @returns {Own}
 */
function readOwn(lane, frameTick) {
  const [age, ack, x, y, z, walkX, walkY, pushX, pushY, rise, ...rest] = lane;
  const [inputX, inputY, facing, snaps, speed, acceleration, radius, jump, gravity] = rest;
  const [walk, push] = [point([walkX, walkY]), point([pushX, pushY])];
  const [lateInputs, fractions, cooldowns, dash, speeds, hasAirJumped] = rest.slice(9);
  const tick = frameTick - age;
  return {
    tick,
    ack,
    kinetics: { position: { x, y, z }, walk, push, rise, hasAirJumped: hasAirJumped ?? false },
    direction: point([inputX, inputY]),
    facing,
    snaps,
    movement: { speed, acceleration, radius, jump, gravity, fractions: fractions ?? [0, 0] },
    lateInputs: lateInputs ?? 0,
    effects: {
      dash: dash ? { velocity: point(dash), until: tick + dash[2] } : null,
      speeds: Array.from(speeds ?? [], ([key, percent, left]) => {
        return { key, percent, until: tick + left };
      }),
    },
    cooldowns: new Map(Array.from(cooldowns ?? [], ([index, left]) => [index, tick + left])),
  };
}

/**
 * @param {any[]} message
 * @param {Baselines} baselines
 * @returns {Reliable | null}
 */
function readReliable([type, ...parts], baselines) {
  switch (type) {
    case 0: {
      const [handle, id, kind, ...values] = parts;
      baselines.meet(handle, values);
      return { type: "meet", handle, id, kind, values };
    }
    case 1:
      return { type: "change", handle: parts[0], fields: baselines.changeAll(parts) };
    case 2:
      return { type: "reply", seq: parts[0], ok: parts[1], value: parts[2] };
    case 3:
      return { type: "answer", ref: parts[0], ok: parts[1], value: parts[2] };
    case 4: {
      const [tick, handle, name, data, id = null] = parts;
      if (name === PATH_EVENT) return { type: "path", snaps: data[0], corners: data[1].map(point) };
      if (name === REFUSAL_EVENT) return { type: "refusal", ability: data[0], reason: data[1] };
      return { type: "event", tick, handle, id, name, data };
    }
    case 5:
      return { type: "radius", handle: parts[0], radius: parts[1] };
    case 6:
      return { type: "gap", count: parts[0] };
    default:
      return null;
  }
}

/** Reads the frames that follow one welcome. Each depends on those before it. */
export class FrameReader {
  #tick;
  #unit;
  #anchor = { x: 0, y: 0 };
  #streams = [new StreamDecoder(), new StreamDecoder()];
  #baselines = new Baselines();
  #crowd;
  #chunks;

  /** @param {Welcome} welcome */
  constructor({ tick, unit, state, kinds }) {
    this.#tick = tick;
    this.#unit = unit;
    this.#crowd = new CrowdReader(unit);
    this.#chunks = new ChunkReader(kinds);
    this.#baselines.meet(OWN_HANDLE, state);
  }

  /**
   * @param {any[]} message
   * @returns {Frame}
   */
  read([advance, motion, reliable, expiring, ownLane, personal, crowdLane, chunks]) {
    const tick = (this.#tick += advance);
    const own = ownLane ? readOwn(ownLane, tick) : null;
    if (own) this.#anchor = own.kinetics.position;
    const messages = [reliable, personal].flatMap((piece, lane) => {
      return piece ? this.#streams[lane].push(piece) : [];
    });
    const records = motion ? readMotion(motion, tick, this.#unit, this.#anchor) : [];
    const crowd = crowdLane ? this.#crowd.read(crowdLane, tick, this.#anchor) : null;
    return {
      tick,
      own,
      clears: crowd?.clears ?? false,
      chunks: chunks ? this.#chunks.read(chunks) : [],
      reliable: (crowd ? crowd.messages.concat(messages) : messages).flatMap((message) => {
        return readReliable(message, this.#baselines) ?? [];
      }),
      motion: crowd ? crowd.records.concat(records) : records,
      expiring: Array.from(expiring ?? [], ([age, handle, name, data, id = null]) => {
        return { type: "event", tick: tick - age, handle, id, name, data };
      }),
    };
  }
}
