// What the page knows of the game's rules, so that it can show prices and reach before asking. The
// server decides: a mismatch here only makes the picture wrong.

/** @import { Entity, Point, World } from "./zonecast.js" */

/** @typedef {"wall" | "door" | "fire" | "plank"} Building */
/** @typedef {Building | "axe" | "spear" | "eat"} Purchase */

/** The world counts in millimetres. A tile is one metre square. */
export const METRE = 1000;
export const SWING_REACH = 2 * METRE;
export const BUILD_REACH = 4 * METRE;
/** A little longer than the server's, so that jitter gets no swing dropped. */
export const SWING_MS = 380;

/** @type {Record<string, number>} */
export const MAX_HP = { player: 100, wolf: 40, wall: 200 };

/** @type {Record<Purchase, Record<string, number>>} */
const COSTS = {
  wall: { wood: 2 },
  door: { wood: 4, stone: 1 },
  fire: { wood: 5 },
  plank: { wood: 1 },
  axe: { wood: 5, stone: 3 },
  spear: { wood: 10, stone: 8 },
  eat: { berries: 1 },
};

/** What an entity looks like. A door is a wall that opens, and a bush is a plant with berries. @param {Entity} entity */
export function figureOf({ kind, state }) {
  if (kind === "plant") return state.gives === "berries" ? "bush" : "tree";
  return kind === "wall" && state.opens_for ? "door" : kind;
}

/** Such as "4 wood, 1 stone". @param {Purchase} what */
export const describeCost = (what) =>
  Object.entries(COSTS[what]).map(([good, amount]) => `${amount} ${good}`).join(", ");

/** @type {(world: World, what: Purchase) => boolean} */
export const canAfford = ({ me }, what) =>
  Object.entries(COSTS[what]).every(([good, amount]) => me.state[good] >= amount);

/** @type {(a: Point, b: Point) => number} */
export const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

/** @type {(point: Point) => Point} */
export const middleOfTile = ({ x, y }) => ({
  x: (Math.floor(x / METRE) + 0.5) * METRE,
  y: (Math.floor(y / METRE) + 0.5) * METRE,
});

/**
 * Whether the server is likely to allow a building on the tile whose middle is `at`.
 * @type {(world: World, what: Building, at: Point) => boolean}
 */
export function canBuild(world, what, at) {
  if (!canAfford(world, what) || distance(world.me.position, at) > BUILD_REACH) return false;
  const tile = world.tileAt(at);
  if (what === "plank") return tile === "water";
  if (tile === "water" || tile === "rock") return false;
  return [world.me, ...world.entities.values()].every(({ position, radius, solid }) => {
    const [dx, dy] = [Math.abs(position.x - at.x), Math.abs(position.y - at.y)];
    // Squares stand in the middle of their tiles, and so take up no other.
    if (solid?.width) return Math.max(dx, dy) >= METRE;
    return Math.hypot(Math.max(dx - METRE / 2, 0), Math.max(dy - METRE / 2, 0)) >= radius;
  });
}

/**
 * The time of day. The server sends only the tick of the next change, and the page counts down to it.
 * @param {World} world
 * @returns {{day: number, isNight: boolean, secondsLeft: number}}
 */
export function readSky(world) {
  const sky = world.the("island")?.state;
  if (!sky) return { day: 1, isNight: false, secondsLeft: 60 };
  const secondsLeft = (Math.max(sky.changes_at - world.time.now, 0) * world.tickMs) / 1000;
  return { day: sky.day, isNight: sky.is_night, secondsLeft };
}
