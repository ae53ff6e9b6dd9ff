// The tiles of one map, by tick: the twin of `libs/maths/src/tiles.rs` and of the tiles in
// `terrain/edits.rs`. The server keeps one earlier kind for each tile. This keeps every kind that a
// replay can reach, since a tile may change twice between one `own` and the next.

import { add, cellAt, cellKey, cellsUnder } from "./geometry.js";

/** @import { Box, Point } from "./geometry.js" */
/** @import { Solid } from "./solid.js" */
/** @import { Ground } from "./terrain.js" */

/**
 * A map's tiles, as it starts with them. Columns and rows count from the world's (0, 0).
 * @typedef {object} TileGrid
 * @property {Point} size A tile's width and depth.
 * @property {{name: string, isWall: boolean, surface: Ground | null}[]} kinds The first is `""`, which
 *   is wherever there is no other.
 * @property {[row: number, first: number, end: number, kind: number][]} runs Tiles of one kind in a
 *   row, in order. `end` is the column after the last.
 */

/** @typedef {{column: number, row: number, name: string}} Tile */

/** @typedef {{tile: Point, changes: {kind: number, since: number}[]}} History Oldest first. */

/** A tick after every change. */
export const LATEST = Number.MAX_SAFE_INTEGER;
/** Changed tiles are sent in squares, with this many along each side. */
const SQUARE_SIDE = 8;

export class Tiles {
  #grid;
  /** @type {Map<number, History>} */
  #histories = new Map();
  /** @type {Set<History>} Those that may have something to forget. */
  #recent = new Set();

  /** @param {TileGrid} grid */
  constructor(grid) {
    this.#grid = grid;
  }

  /**
   * The kind that the map gives a tile.
   * @param {Point} tile
   */
  #ownKind({ x, y }) {
    const { runs } = this.#grid;
    let [after, most] = [0, runs.length];
    while (after < most) {
      const middle = (after + most) >> 1;
      if ((runs[middle][0] - y || runs[middle][1] - x) <= 0) after = middle + 1;
      else most = middle;
    }
    const run = runs[after - 1];
    return run?.[0] === y && x < run[2] ? run[3] : 0;
  }

  /**
   * @param {Point} tile
   * @param {number} tick
   */
  #kind(tile, tick) {
    const past = this.#histories.get(cellKey(tile))?.changes.filter(({ since }) => since <= tick);
    return past?.at(-1)?.kind ?? this.#ownKind(tile);
  }

  /**
   * @param {Point} point
   * @param {number} tick
   */
  kindAt(point, tick) {
    return this.#grid.kinds[this.#kind(cellAt(point, this.#grid.size), tick)];
  }

  /**
   * @param {Point} tile
   * @returns {Tile}
   */
  describe(tile) {
    return { column: tile.x, row: tile.y, name: this.#grid.kinds[this.#kind(tile, LATEST)].name };
  }

  /** Those that now differ from the map's own. */
  changed() {
    const tiles = Array.from(this.#histories.values(), ({ tile }) => tile);
    const changed = tiles.filter((tile) => this.#kind(tile, LATEST) !== this.#ownKind(tile));
    return changed.map((tile) => this.describe(tile));
  }

  /**
   * @param {Point} tile
   * @returns {Box}
   */
  bounds({ x, y }) {
    const { size } = this.#grid;
    const min = { x: x * size.x, y: y * size.y };
    return { min, max: add(min, size) };
  }

  /**
   * The wall tiles that touch a box on a tick.
   * @param {Box} box
   * @param {number} tick
   * @returns {Generator<Solid>}
   */
  *wallsWithin(box, tick) {
    for (const tile of cellsUnder(box, this.#grid.size)) {
      if (!this.#grid.kinds[this.#kind(tile, tick)].isWall) continue;
      yield { ...this.bounds(tile), radius: 0, blocks: true, passable: false };
    }
  }

  /**
   * Makes a tile one of this kind from the tick `since` on.
   * @param {Point} tile
   * @param {number} kind
   * @param {number} since
   */
  set(tile, kind, since) {
    if (kind === this.#kind(tile, LATEST)) return;
    const history = this.#histories.get(cellKey(tile)) ?? { tile, changes: [] };
    history.changes = [...history.changes.filter((it) => it.since < since), { kind, since }];
    this.#histories.set(cellKey(tile), history);
    this.#recent.add(history);
  }

  /**
   * Makes these the only changed tiles in a square.
   * @param {Point} square
   * @param {Record<string, number[]>} tiles For each kind's name, the indices of those of that kind.
   * @param {number} since
   * @returns {{tile: Point, previous: string}[]} Those that this changes.
   */
  setSquare(square, tiles, since) {
    const { kinds } = this.#grid;
    const wanted = Array(SQUARE_SIDE ** 2).fill(-1);
    for (const [name, indices] of Object.entries(tiles)) {
      const kind = kinds.findIndex((it) => it.name === name);
      for (const index of indices) wanted[index % wanted.length] = kind;
    }
    const corner = { x: square.x * SQUARE_SIDE, y: square.y * SQUARE_SIDE };
    return wanted.flatMap((named, index) => {
      const tile = add(corner, { x: index % SQUARE_SIDE, y: Math.floor(index / SQUARE_SIDE) });
      const [old, kind] = [this.#kind(tile, LATEST), named < 0 ? this.#ownKind(tile) : named];
      this.set(tile, kind, since);
      return kind === old ? [] : { tile, previous: kinds[old].name };
    });
  }

  /** @param {number} oldest No tick before this will be asked about again. */
  forgetBefore(oldest) {
    for (const history of this.#recent) {
      const { tile, changes } = history;
      while (changes[1]?.since <= oldest) changes.shift();
      if (changes.length > 1 || changes[0].since > oldest) continue;
      this.#recent.delete(history);
      if (changes[0].kind === this.#ownKind(tile)) this.#histories.delete(cellKey(tile));
    }
  }
}
