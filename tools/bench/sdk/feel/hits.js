// Whether the server judges shots as the shooter saw them. Everyone walks, dashes and shoots.

import { ahead, along, bearing, between, distance, distanceToSegment, heading } from "./maths.js";
import { WALK_SPEED, conditions, joinPlayers, sleep } from "./player.js";

/** @import { World } from "../../../../clients/js/zonecast/world.js" */
/** @import { Player } from "./player.js" */

/** @typedef {{isHit: boolean, range: number, midDash: boolean, counted: boolean, refused: boolean}} Shot */

const PLAYERS = 16;
/** Of hits, and of clear misses. */
const SHOTS = 1_000;
const LIMIT_MS = 100_000;
/** The demo's cooldown is 200 ms, and a command may run a tick late. */
const SHOT_GAP_MS = 260;
const [SHOT_RANGE, NEAREST, FARTHEST] = [30_000, 3_000, 28_000];
const CLEAR_MISS = 250;

/**
 * Aims anywhere across a body, or from one to two times `CLEAR_MISS` beside it. Returns null if other
 * bodies on the screen would make that something else.
 * @param {World} world
 * @param {boolean} isHit
 */
function aim({ me: { position: from }, entities }, isHit) {
  const bodies = [...entities.values()];
  // Going by a random range gives the few who are far away as many shots as the many who are near.
  const wanted = between(NEAREST, FARTHEST);
  const target = bodies.find(({ position }) => Math.abs(distance(from, position) - wanted) < 500);
  if (!target) return null;
  const range = distance(from, target.position);
  if (range < NEAREST || range > FARTHEST) return null;
  const offset = isHit ? between(0, target.radius) : target.radius + between(CLEAR_MISS, 2 * CLEAR_MISS);
  const angle = bearing(from, target.position) + Math.asin(offset / range) * (Math.random() < 0.5 ? -1 : 1);
  const to = ahead(from, angle, SHOT_RANGE);

  const passed = bodies.map(({ id, position, radius }) => {
    const off = distanceToSegment(position, from, to);
    const entry = along(from, position, heading(angle)) - Math.sqrt(radius ** 2 - off ** 2);
    return { id, gap: off - radius, entry };
  });
  const [first] = passed.filter(({ gap }) => gap < 0).sort((a, b) => a.entry - b.entry);
  if (isHit ? first?.id !== target.id : passed.some(({ gap }) => gap <= CLEAR_MISS)) return null;
  const midDash = Math.hypot(target.velocity.x, target.velocity.y) > 1.5 * WALK_SPEED * 1_000;
  return { id: target.id, to, range, midDash };
}

/**
 * @param {Player} player
 * @param {() => boolean | null} nextIsHit Null once there are enough shots.
 * @param {Promise<Shot>[]} shots
 */
async function shoot(player, nextIsHit, shots) {
  const { world } = player;
  let readyAt = 0;
  for await (const _ of player.watch(LIMIT_MS)) {
    const isHit = nextIsHit();
    if (isHit === null) return;
    if (Math.random() < 0.1) world.use("dash");
    const aimed = player.picture.at >= readyAt && aim(world, isHit);
    if (!aimed) continue;
    readyAt = player.picture.at + SHOT_GAP_MS;
    const { id, to, range, midDash } = aimed;
    const judged = world.cast("fire", { at: [to.x, to.y] }).then((outcome) => {
      const counted = outcome.ok && (isHit ? outcome.value === id : typeof outcome.value === "number");
      return { isHit, range, midDash, counted, refused: !outcome.ok };
    });
    shots.push(judged);
  }
}

/** @param {Shot[]} shots */
const count = (shots) => ({ shots: shots.length, counted: shots.filter(({ counted }) => counted).length });

/** @param {Shot[]} shots */
const tally = (shots) => ({
  ...count(shots),
  refused: shots.filter(({ refused }) => refused).length,
  midDash: count(shots.filter(({ midDash }) => midDash)),
  beyond15m: count(shots.filter(({ range }) => range > 15_000)),
});

/** @param {string} url */
export async function hits(url) {
  const players = await joinPlayers(url, PLAYERS);
  players.forEach((player, index) => {
    player.home = ahead(player.home, (2 * Math.PI * index) / PLAYERS, index % 2 ? 14_000 : 8_000);
    void player.wander(LIMIT_MS, 4_000);
  });
  await sleep(3_000);
  /** @type {Promise<Shot>[]} */
  const fired = [];
  const nextIsHit = () => (fired.length < 2 * SHOTS ? fired.length % 2 === 0 : null);
  await Promise.all(players.map((player) => shoot(player, nextIsHit, fired)));
  const shots = await Promise.all(fired);

  const [onScreen, misses] = [true, false].map((isHit) => tally(shots.filter((it) => it.isHit === isHit)));
  // A refusal counts against the hits, and does not count for the misses.
  const hitsPercent = (100 * onScreen.counted) / onScreen.shots;
  const missesPercent = (100 * misses.counted) / (misses.shots - misses.refused);
  return {
    met: shots.length === 2 * SHOTS && hitsPercent >= 99.5 && missesPercent <= 0.5,
    hits: { countedPercent: hitsPercent, ...onScreen },
    clearMisses: { countedPercent: missesPercent, ...misses },
    transports: [...new Set(players.map(({ world }) => world.transport))],
    ...conditions(players),
  };
}
