// A map that is built in code. One from the Tiled editor needs only its file's name.

import { type AnyKind, nameOf, type StateOf } from "./kind.js";
import type { Point } from "./units.js";

/** What the ground does to a body that stands on it. */
export interface Surface {
  /** Walking speed, in percent. */
  speed?: number;
  /** The most that walking changes a body's velocity in a second. The less it is, the further bodies slide. */
  friction?: number;
  /** How far it carries a body in a second. */
  current?: Point;
}

export class MapBuilder {
  readonly parts: unknown[] = [];

  constructor(
    readonly name: string,
    readonly min: Point,
    readonly max: Point,
  ) {}

  #add(part: unknown): this {
    this.parts.push(part);
    return this;
  }

  /** Adds a solid polygon. `tag` tells the page how to draw it. */
  wall(tag: string, corners: Point[]): this {
    return this.#add({ wall: [tag, corners] });
  }

  /** Adds a solid rectangle between two opposite corners. */
  block(tag: string, from: Point, to: Point): this {
    return this.#add({ block: [tag, from, to] });
  }

  /** Adds a polygon of water, mud, ice or the like. */
  surface(tag: string, corners: Point[], surface: Surface): this {
    return this.#add({ surface: [tag, corners, surface] });
  }

  /** Covers a rectangle with tiles of one of the game's `tiles`, which can be changed in play. */
  fill(tile: string, from: Point, to: Point): this {
    return this.#add({ fill: [tile, from, to] });
  }

  /** Adds a round place for the page to draw, and for `ctx.isWithin`. */
  landmark(tag: string, name: string, at: Point, radius: number): this {
    return this.#add({ landmark: [tag, name, at, radius] });
  }

  /** Adds a point where players may start. Without any, they start anywhere. */
  start(at: Point): this {
    return this.#add({ start: at });
  }

  /** Names a point at which portals and `ctx.travel` can arrive. */
  entrance(name: string, at: Point): this {
    return this.#add({ entrance: [name, at] });
  }

  /** Adds a polygon for `onEnter` and `onExit`. */
  area(tag: string, name: string, corners: Point[]): this {
    return this.#add({ area: [tag, name, corners] });
  }

  /** Adds an area that takes a character to an entrance of a map, or to any of its starts. */
  portal(corners: Point[], map: string, entrance = ""): this {
    return this.#add({ portal: [corners, map, entrance] });
  }

  /** Gives each party that travels here a copy of its own. */
  private(): this {
    return this.#add("private");
  }

  /** Adds an entity that is spawned the first time a world runs this map. */
  place<K extends AnyKind>(kind: K, at: Point, state: Partial<StateOf<K>> = {}): this {
    return this.#add({ place: [nameOf(kind), at, state] });
  }
}

/** An empty map between two corners, up to 8 km on a side. */
export function map(name: string, max: Point, min: Point = [0, 0]): MapBuilder {
  return new MapBuilder(name, min, max);
}
