// How soon, and how smoothly, one player's movement is drawn on another's screen.

import { along, between, distance, heading, median, quantile, spread, sum } from "./maths.js";
import { WALK_SPEED, conditions, corrections, fail, joinPlayers, sleep } from "./player.js";

/** @import { Point } from "./maths.js" */
/** @import { Player } from "./player.js" */

/** @typedef {{viewer: Player, mover: Player, range: number}} Pair */

const PLAYERS = 36;
const [NEAR, FAR] = [5_000, 30_000];
const KEYS = 20;
const [HOLD_MS, REST_MS] = [300, 600];
const WANDER_MS = 20_000;
/** @type {Record<number, number>} The most that may be added to the round trip, by tick rate. */
const TARGET_MS = { 20: 90, 60: 45 };

/**
 * The first player at each of the map's starts moves, and the others there stand near or far and watch.
 * The starts are out of each other's sight, so that no change rides in a frame sent for another.
 * @param {string} url
 */
async function formPairs(url) {
  const players = await joinPlayers(url, PLAYERS);
  /** @type {Pair[]} */
  const pairs = [];
  for (const viewer of players) {
    const mover = players.find(({ home }) => distance(home, viewer.home) < NEAR) ?? viewer;
    if (mover !== viewer) pairs.push({ viewer, mover, range: pairs.length % 2 ? FAR : NEAR });
  }
  const takePlaces = pairs.map(async ({ viewer, range }) => {
    viewer.world.move({ x: -1, y: 0 });
    await sleep(range / WALK_SPEED);
    viewer.world.move({ x: 0, y: 0 });
  });
  await Promise.all(takePlaces);
  await sleep(REST_MS);
  return { players, pairs, movers: [...new Set(pairs.map(({ mover }) => mover))] };
}

/** @param {Pair} pair */
function drawnMover({ viewer, mover }) {
  return (viewer.world.entities.get(mover.world.me.id) ?? fail("the mover is out of sight")).position;
}

/**
 * Follows a key that was just pressed, to the first picture in which the mover has gone that way.
 * @param {Pair} pair
 * @param {Point} direction
 */
async function followKey(pair, direction) {
  const [key, position] = [performance.now(), drawnMover(pair)];
  const rest = { ...position };
  let drawn = Infinity;
  for await (const _ of pair.viewer.watch(HOLD_MS + REST_MS, position)) {
    if (along(rest, position, direction) < 1) continue;
    drawn = performance.now();
    break;
  }
  const sent = pair.mover.inputs.find(({ at }) => at >= key)?.at ?? Infinity;
  const arrived = pair.viewer.motionArrivals.find((at) => at >= sent) ?? Infinity;
  return { range: pair.range, key, sent, arrived, drawn };
}

/**
 * @param {string} url
 * @param {{tickRate: number, rttMs: number}} setup
 */
export async function latency(url, { tickRate, rttMs }) {
  const { players, pairs, movers } = await formPairs(url);
  /** @type {ReturnType<typeof followKey>[]} */
  const followed = [];
  const pressKeys = movers.map(async (mover) => {
    for (let key = 0; key < KEYS; key++) {
      await sleep(REST_MS + between(0, 200));
      // Each key is at a right angle to the last, whose fading correction so cannot pass for it.
      const direction = heading((key * Math.PI) / 2);
      mover.world.move(direction);
      for (const pair of pairs) if (pair.mover === mover) followed.push(followKey(pair, direction));
      await sleep(HOLD_MS);
      mover.world.move({ x: 0, y: 0 });
    }
  });
  await Promise.all(pressKeys);
  const samples = await Promise.all(followed);
  const [near, far] = [NEAR, FAR].map((range) => {
    const keys = samples.filter((sample) => sample.range === range);
    return {
      samples: keys.length,
      beyondRttMs: spread(keys.map(({ key, drawn }) => drawn - key - rttMs)),
      keyToSentMs: median(keys.map(({ key, sent }) => sent - key)),
      sentToArrivedMs: median(keys.map(({ sent, arrived }) => arrived - sent)),
      arrivedToDrawnMs: median(keys.map(({ arrived, drawn }) => drawn - arrived)),
    };
  });
  const met = Math.max(near.beyondRttMs.median, far.beyondRttMs.median) <= TARGET_MS[tickRate];
  return { met, near, far, ...conditions(players) };
}

/** @param {string} url */
export async function jitter(url) {
  const { players, pairs, movers } = await formPairs(url);
  /** @type {Record<number, number[]>} Each drawn step over a step at top speed, by range. */
  const ratios = { [NEAR]: [], [FAR]: [] };
  const watching = pairs.map(async (pair) => {
    for await (const { speed } of pair.viewer.watch(WANDER_MS, drawnMover(pair))) {
      ratios[pair.range].push(speed / WALK_SPEED);
    }
  });
  await Promise.all([...watching, ...movers.map((mover) => mover.wander(WANDER_MS, 2_000))]);
  const inputs = sum(movers.map((mover) => mover.inputs.length));
  // The last inputs' corrections are still on their way.
  await sleep(REST_MS);
  const correctedPercent = (100 * corrections(movers)) / inputs;
  const [near, far] = [ratios[NEAR], ratios[FAR]].map((steps) => ({
    steps: steps.length,
    overTwice: steps.filter((ratio) => ratio > 2).length,
    largestRatio: quantile(steps, 1),
  }));
  const met = correctedPercent < 1 && near.overTwice + far.overTwice === 0;
  return { met, inputs, correctedPercent, near, far, ...conditions(players) };
}
