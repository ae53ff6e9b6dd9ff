// What the client has of each chunk since one welcome. Solids and tiles go into the terrain as soon as
// they arrive, each with its tick, because the prediction runs ahead of the server.

import { cellKey } from "../maths/geometry.js";
import { isSame } from "./entity.js";

/** @import { Box, Point } from "../maths/geometry.js" */
/** @import { Terrain } from "../maths/terrain.js" */
/** @import { Tile } from "../maths/tiles.js" */
/** @import { ChunkMessage, Item } from "../protocol/chunks.js" */

/**
 * What one frame has changed.
 * @typedef {object} ChunkChanges
 * @property {[id: number, item: Item | null][]} items In order, without squares of tiles. Null has gone.
 * @property {{bounds: Box, since: number}[]} places Where bodies may now move differently.
 * @property {Tile[]} tiles
 */

export class Chunks {
  #terrain;
  /** @type {Map<number, Set<number>>} The ids in each chunk that has any. */
  #ids = new Map();
  /** @type {Map<number, {chunk: number, square?: Point}>} By id. */
  #items = new Map();

  /** @param {Terrain} terrain */
  constructor(terrain) {
    this.#terrain = terrain;
  }

  /**
   * @param {ChunkMessage[]} messages
   * @param {number} tick Their frame's.
   * @returns {ChunkChanges}
   */
  receive(messages, tick) {
    const { solids, tiles } = this.#terrain;
    /** @type {ChunkChanges} */
    const changes = { items: [], places: [], tiles: [] };
    /** @type {Map<number, {tile: Point, previous: string}>} As they were before this frame. */
    const touched = new Map();
    /** @type {(id: number, item: Item | null, since: number, square?: Point) => void} */
    const apply = (id, item, since, square) => {
      if (!square) {
        const solid = item?.solid ?? null;
        const places = isSame(solid, solids.latest(id)) ? [] : solids.set(id, solid, since);
        for (const bounds of places) changes.places.push({ bounds, since });
        changes.items.push([id, item]);
      } else if (tiles) {
        for (const change of tiles.setSquare(square, item?.tiles?.names ?? {}, since)) {
          changes.places.push({ bounds: tiles.bounds(change.tile), since });
          if (!touched.has(cellKey(change.tile))) touched.set(cellKey(change.tile), change);
        }
      }
    };

    for (const message of messages) {
      if (message.type !== "chunk") continue;
      const chunk = cellKey(message.chunk);
      const absent = new Set(message.isWhole ? this.#ids.get(chunk) : []);
      for (const { id } of message.items) absent.delete(id);
      const ended = Array.from(absent, (id) => ({ id, since: tick + 1 }));
      for (const { id, since } of [...message.removals, ...ended]) {
        // What is teleported may arrive in its new chunk before it is removed from the old.
        if (this.#items.get(id)?.chunk === chunk) apply(id, null, since, this.#remove(id)?.square);
      }
      for (const item of message.items) {
        const square = item.tiles?.square;
        this.#remove(item.id);
        this.#items.set(item.id, { chunk, square });
        this.#ids.set(chunk, (this.#ids.get(chunk) ?? new Set()).add(item.id));
        apply(item.id, item, item.since, square);
      }
    }
    for (const { tile, previous } of touched.values()) {
      const now = tiles?.describe(tile);
      if (now && now.name !== previous) changes.tiles.push(now);
    }
    return changes;
  }

  /** Drops every square of tiles, and returns the tiles that this gives back to the map. */
  dropTiles() {
    const { tiles } = this.#terrain;
    if (!tiles) return [];
    const squares = Array.from(this.#items.values()).flatMap(({ square }) => square ?? []);
    const restored = squares.flatMap((square) => tiles.setSquare(square, {}, 0));
    return restored.map(({ tile }) => tiles.describe(tile));
  }

  /** @param {number} id */
  #remove(id) {
    const item = this.#items.get(id);
    if (!item) return null;
    const ids = this.#ids.get(item.chunk);
    if (ids?.delete(id) && ids.size === 0) this.#ids.delete(item.chunk);
    this.#items.delete(id);
    return item;
  }
}
