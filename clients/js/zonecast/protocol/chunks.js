// Decodes the chunk lane: solids, fixed entities and changed tiles by the square of the map that they
// stand in, and shared entities.

import { createSolid } from "../maths/solid.js";
import { ZonecastError } from "../util/errors.js";
import { StreamDecoder } from "./msgpack.js";
import { Baselines } from "./patch.js";

/** @import { Point } from "../maths/geometry.js" */
/** @import { Solid } from "../maths/solid.js" */
/** @import { Kind } from "./downstream.js" */

/**
 * One thing that is in a chunk.
 * @typedef {object} Item
 * @property {number} id
 * @property {number} since The first tick on which bodies meet it as it is now.
 * @property {Solid | null} solid
 * @property {{kind: Kind, at: Point, facing: number, values: unknown[]}} [entity] If it is of a fixed
 *   kind. Any other entity is shown in the other lanes.
 * @property {{square: Point, names: Record<string, number[]>}} [tiles] If it is a square of tiles.
 */

/**
 * @typedef {object} ChunkUpdate
 * @property {"chunk"} type
 * @property {Point} chunk Its column and row.
 * @property {boolean} isWhole Whether there is nothing else in it.
 * @property {{id: number, since: number}[]} removals
 * @property {Item[]} items
 */

/**
 * @typedef {ChunkUpdate
 *   | {type: "share", id: number, kind: Kind, values: unknown[]}
 *   | {type: "change", id: number, fields: [number, unknown][]}
 *   | {type: "unshare", id: number}} ChunkMessage
 */

const CHUNK_SIDE = 8_000;
/** The engine's own kind, each of whose entities holds the changed tiles of one square. */
const TILES_KIND = "zonecast.tiles";
/** The most that a number of a shape can be. Indexing a solid of any size could hang the page. */
const MAX_RADIUS = 8_000;

/** @type {(value: number) => boolean} */
const isInt32 = (value) => value === (value | 0);

/** Reads the lane from one welcome on. */
export class ChunkReader {
  #kinds;
  #stream = new StreamDecoder();
  #baselines = new Baselines();

  /** @param {Kind[]} kinds */
  constructor(kinds) {
    this.#kinds = kinds;
  }

  /**
   * Returns the messages that `piece` completes.
   * @param {Uint8Array} piece
   */
  read(piece) {
    return this.#stream.push(piece).flatMap((message) => this.#readMessage(message) ?? []);
  }

  /**
   * @param {any[]} message
   * @returns {ChunkMessage | null}
   */
  #readMessage([type, ...parts]) {
    switch (type) {
      case 0:
      case 1: {
        const [x, y, ...all] = parts;
        const removals = all.filter((it) => it.length <= 2).map(([id, since]) => ({ id, since }));
        const items = all.filter((it) => it.length > 2).map((it) => this.#readItem({ x, y }, it));
        return { type: "chunk", chunk: { x, y }, isWhole: type === 0, removals, items };
      }
      case 2: {
        const [id, kind, ...values] = parts;
        this.#baselines.meet(id, values);
        return { type: "share", id, kind: this.#kind(kind), values };
      }
      case 3:
        return { type: "change", id: parts[0], fields: this.#baselines.changeAll(parts) };
      case 4:
        this.#baselines.forget(parts[0]);
        return { type: "unshare", id: parts[0] };
      default:
        return null;
    }
  }

  /** @param {number} index */
  #kind(index) {
    if (!this.#kinds[index]) throw new ZonecastError("malformed", `there is no kind ${index}`);
    return this.#kinds[index];
  }

  /**
   * @param {Point} chunk
   * @param {any[]} item
   * @returns {Item}
   */
  #readItem(chunk, [id, since, x, y, blocking, ownShape, kindIndex, facing, ...values]) {
    const kind = kindIndex === undefined ? null : this.#kind(kindIndex);
    if (kind?.name === TILES_KIND) {
      const [[column, row], names] = values;
      return { id, since, solid: null, tiles: { square: { x: column, y: row }, names } };
    }
    const at = { x: chunk.x * CHUNK_SIDE + x, y: chunk.y * CHUNK_SIDE + y };
    /** @type {number[] | null} */
    const shape = ownShape ?? kind?.solid ?? null;
    const fits = !shape || [0, 1, 2].every((part) => shape[part] >= 0 && shape[part] <= MAX_RADIUS);
    if (!fits || !isInt32(at.x) || !isInt32(at.y)) {
      throw new ZonecastError("malformed", "a solid's place or shape is out of range");
    }
    const solid = shape && createSolid(at, shape, blocking);
    return kind ? { id, since, solid, entity: { kind, at, facing, values } } : { id, since, solid };
  }
}
