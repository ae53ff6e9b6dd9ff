// Plays a few walkers with the JavaScript SDK, for `speed`. It prints a line once they are all in. When
// its input closes, it prints what they drew, one look at one screen on each line, and ends.
//
// Usage: node walk.js URL COUNT SEED walk|fire

import { connect, random } from "../../../clients/js/zonecast.js";

/** @import { World } from "../../../clients/js/zonecast/world.js" */

const UPDATE_MS = 50;
const UPDATES_PER_LOOK = 4;
const FIRE_MS = 1_000;
/** How near the map's edge a walker bounces, and how far it shoots, in millimetres. */
const [MARGIN, SHOT_RANGE] = [500, 30_000];

const [url, count, seed, action] = process.argv.slice(2);
/** @type {string[]} */
const looks = [];

/**
 * The same walk as the bots': a random heading every 0 to 2 s, and a bounce at the edge.
 * @param {World} world
 * @param {number[]} dice
 * @returns {(now: number) => void}
 */
function walker(world, dice) {
  const direction = { x: 0, y: 0 };
  let turnAt = 0;
  return (now) => {
    if (now >= turnAt) {
      const angle = (random.range(dice, 0, 255) / 128) * Math.PI;
      Object.assign(direction, { x: Math.cos(angle), y: Math.sin(angle) });
      turnAt = now + random.range(dice, 0, 2_000);
    }
    for (const axis of /** @type {const} */ (["x", "y"])) {
      const [at, margin] = [world.me.position[axis], world.me.radius + MARGIN];
      if (at <= world.map.min[axis] + margin) direction[axis] = Math.abs(direction[axis]);
      if (at >= world.map.max[axis] - margin) direction[axis] = -Math.abs(direction[axis]);
    }
    world.move(direction);
  };
}

/** @param {World} world */
function look({ me, viewRadius, time, entities }) {
  const drawn = [...entities].map(([id, { position }]) => [
    id,
    [position.x, position.y, position.z].map(Math.round),
  ]);
  looks.push(JSON.stringify([me.id, viewRadius, time.view, drawn]));
}

/** @param {number} index */
async function play(index) {
  const world = await connect(url, { name: `sdk${index}`, transport: "websocket", storage: null });
  world.on("status", (status) => {
    console.error(`a client's status became "${status}"`);
    process.exit(1);
  });
  const dice = random.create([Number(seed), index]);
  const steer = walker(world, dice);
  let updates = 0;
  setInterval(() => {
    steer(performance.now());
    world.update();
    if (++updates % UPDATES_PER_LOOK === 0) look(world);
  }, UPDATE_MS);
  /** @param {number} at */
  const near = (at) => Math.round(at) + random.range(dice, -SHOT_RANGE, SHOT_RANGE);
  const fire = () => world.send("fire", { at: [near(world.me.position.x), near(world.me.position.y)] });
  if (action === "fire") setInterval(fire, FIRE_MS);
}

await Promise.all(Array.from({ length: Number(count) }, (_, index) => play(index)));
console.log("ready");
process.stdin.on("end", () => process.stdout.write(looks.join("\n"), () => process.exit())).resume();
