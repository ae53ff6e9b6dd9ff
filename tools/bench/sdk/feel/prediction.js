// Whether the player's own dashes, and walks through water and into fences, are drawn at once, and never corrected.

import { ahead, bearing, between, distanceToSegment, edges, heading } from "./maths.js";
import { isInside, median, spread } from "./maths.js";
import { WALK_SPEED, conditions, corrections, fail, joinPlayers, sleep } from "./player.js";

/** @import { Point } from "./maths.js" */
/** @import { Player } from "./player.js" */

const [PLAYERS, TURNS] = [20, 5];
const DASH_MS = 250;
/** Where the map has its pond. */
const POND = { x: 64_000, y: 64_000 };

/**
 * Gives every player its turns, and returns what they found.
 * @template Result
 * @param {Player[]} players
 * @param {(player: Player) => Promise<Result>} turn
 */
async function takeTurns(players, turn) {
  /** @type {Result[]} */
  const results = [];
  const playing = players.map(async (player) => {
    for (let count = 0; count < TURNS; count++) results.push(await turn(player));
    // The server reports a moving body only every 2 s, so a last error needs that long to show.
    const { x, y } = heading(bearing(player.world.me.position, player.home));
    player.world.move({ x: x / 5, y: y / 5 });
    await sleep(2_500);
  });
  await Promise.all(playing);
  return results;
}

/**
 * Dashes in a random direction, from a walk or from a standstill.
 * @param {Player} player
 */
async function dash(player) {
  const { world } = player;
  const { position, radius } = world.me;
  const walls = world.map.walls.flatMap(({ points }) => edges(points));
  const isAtWall = () => walls.some((wall) => distanceToSegment(position, ...wall) < radius + 20);
  /** @param {Point} point */
  const zone = ({ x, y }) => [x, y].map((at) => Math.floor(at / world.map.zoneSize)).join();

  await sleep(world.cooldown("dash") + 100);
  const walks = Math.random() < 0.5;
  let angle;
  // A dash that a wall stops at once would leave nothing to draw.
  do angle = between(0, 2 * Math.PI);
  while (world.raycast(position, ahead(position, angle, walks ? 4_000 : 2_000)));
  if (walks) world.move(heading(angle));
  world.face(angle);
  await sleep(between(150, 300));

  const [key, wasAtWall] = [performance.now(), isAtWall()];
  if (!world.use("dash")) fail("a dash that was ready did not start");
  const result = { delayMs: Infinity, intoWall: false, acrossBorder: false };
  for await (const { before, speed } of player.watch(2 * DASH_MS)) {
    const sinceKeyMs = performance.now() - key;
    // A walk may be drawn a little fast while the player's clock catches up.
    if (speed > (walks ? 1.2 * WALK_SPEED : 0)) result.delayMs = Math.min(result.delayMs, sinceKeyMs);
    if (sinceKeyMs < result.delayMs || sinceKeyMs > result.delayMs + DASH_MS) continue;
    result.intoWall ||= !wasAtWall && isAtWall();
    result.acrossBorder ||= zone(before) !== zone(position);
  }
  world.move({ x: 0, y: 0 });
  return result;
}

/** @param {string} url */
export async function dashes(url) {
  const players = await joinPlayers(url, PLAYERS);
  const results = await takeTurns(players, dash);
  const keyToDrawnMs = spread(results.map(({ delayMs }) => delayMs));
  const late = results.filter(({ delayMs }) => delayMs > players[0].world.tickMs).length;
  return {
    met: late === 0 && corrections(players) === 0,
    dashes: results.length,
    intoWalls: results.filter(({ intoWall }) => intoWall).length,
    acrossBorders: results.filter(({ acrossBorder }) => acrossBorder).length,
    corrections: corrections(players),
    keyToDrawnMs,
    laterThanOneTick: late,
    ...conditions(players),
  };
}

/**
 * Walks through the pond and out at its other side. Returns the speed drawn in the water.
 * @param {Player} player
 */
async function wade(player) {
  const { world } = player;
  const { position } = world.me;
  /** @type {number[]} */
  const speeds = [];
  world.move(heading(bearing(position, ahead(POND, between(0, 2 * Math.PI), 1_000))));
  for await (const { speed } of player.watch(10_000)) {
    if (isInside(position, world.map.surfaces[0].points)) speeds.push(speed);
    else if (speeds.length > 0) return sleep(between(150, 400)).then(() => median(speeds));
  }
  fail("a walk did not lead into the water and out again");
}

/** @param {string} url */
export async function water(url) {
  const players = await joinPlayers(url, PLAYERS);
  const speeds = await takeTurns(players, wade);
  const shareOfWalkingSpeed = median(speeds) / WALK_SPEED;
  return {
    met: corrections(players) === 0 && Math.abs(shareOfWalkingSpeed - 0.5) < 0.05,
    walks: speeds.length,
    corrections: corrections(players),
    shareOfWalkingSpeed,
    ...conditions(players),
  };
}

/**
 * Walks across a pen and into its far side. Returns how near the body was drawn to a fence, which is negative
 * for inside one.
 * @param {Player} player
 */
async function walkIntoFence(player) {
  const { world, home } = player;
  const { position, radius } = world.me;
  const built = [...world.entities.values()].filter(({ solid }) => solid).map((fence) => fence.position);
  /** @param {Point} fence */
  const gap = ({ x, y }) => Math.hypot(...[x - position.x, y - position.y].map((it) => Math.max(Math.abs(it) - 500, 0)));
  world.move(heading(bearing(position, ahead(home, between(0, 2 * Math.PI), 500))));
  await sleep(200);
  let nearest = Infinity;
  for await (const _ of player.watch(1_000)) nearest = Math.min(nearest, ...built.map(gap));
  return nearest - radius;
}

/** @param {string} url */
export async function fences(url) {
  const players = await joinPlayers(url, PLAYERS);
  const steps = [-2_000, -1_000, 0, 1_000, 2_000];
  const pen = steps.flatMap((x) => steps.map((y) => [x, y])).filter((it) => it.some((step) => Math.abs(step) === 2_000));
  const { home } = players[0];
  await Promise.all(pen.map(([x, y], index) => players[index].world.call("build", { at: [home.x + x, home.y + y] })));
  await sleep(1_000);
  const gaps = await takeTurns(players, walkIntoFence);
  /** @param {Player} player */
  const isOut = ({ world: { me } }) => Math.max(Math.abs(me.serverPosition.x - home.x), Math.abs(me.serverPosition.y - home.y)) > 1_500;
  const [intoFences, deepestMm] = [gaps.filter((gap) => gap < 20).length, Math.max(-Math.min(...gaps), 0)];
  const escaped = players.filter(isOut).length;
  return {
    met: corrections(players) === 0 && escaped === 0 && intoFences === gaps.length,
    walks: gaps.length,
    intoFences,
    deepestMm,
    escaped,
    corrections: corrections(players),
    ...conditions(players),
  };
}
