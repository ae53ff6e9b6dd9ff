// A match, frame by frame: the twin of arena/rules.rs, which explains the numbers. Both must give
// the same bits, so every length here is a fixed-point number.

import { fixed, random, vec2 } from "../zonecast.js";
import { REACTION, decide } from "./computer.js";
import { FIRE, FULL_HP, advance, direction, hurt, isDashing, isUp, newWizard } from "./wizard.js";

/** @import { Frame, Point, Setup } from "../zonecast.js" */
/** @import { WizardInput, Wizard } from "./wizard.js" */

/** @typedef {{name: string, frames: number | null, stake: number}} Entry */
/** @typedef {{winner: number | null, prize: number}} Verdict */
/** @typedef {{owner: number, at: Point, way: Point, life: number}} Fireball */
/** @typedef {{at: Point, frame: number, victim: number | null}} Spark */
/**
 * @typedef {{frame: number, random: Setup["seed"], solo: boolean, spar: boolean,
 *   last: number | null, winner: number | null, floor: number, wizards: Wizard[],
 *   fireballs: Fireball[], sparks: Spark[]}} Arena
 */

export const FRAME_RATE = 60;
export const COUNTDOWN = 150;
const CODA = 60;
const RISE_AFTER = 90;

const FLOOR = fixed.fromRatio(17, 2);
const FLOODED = 3300;
const SINKING = 2700;
const SPAR_FLOOR = fixed.fromInt(5);
const BURN_EVERY = 4;
const START = fixed.fromInt(5);
const SHOULDERS = fixed.fromRatio(9, 10);

export const FIREBALL_SPEED = fixed.fromRatio(21, 100);
export const FIREBALL_LIFE = 80;
export const RELOAD = 34;
const DAMAGE = 8;
const REACH = fixed.fromRatio(7, 10);
const CLASH = fixed.fromRatio(45, 100);
export const SPARK_LIFE = 36;

const COMPUTER_PRIZE = 15;
export const STAKE = 25;

/** @type {(setup: Setup<Entry>) => Arena} */
function start({ seed, entries }) {
  const count = Math.max(entries.length, 2);
  const wizards = Array.from({ length: count }, (_, seat) => {
    const aim = Math.floor((256 * seat) / count);
    return newWizard(vec2.mul(direction(aim + 128), START), aim);
  });
  return {
    frame: 0,
    random: seed,
    solo: entries.length === 1,
    spar: entries[0].frames !== null,
    last: entries[0].frames,
    winner: null,
    floor: FLOOR,
    wizards,
    fireballs: [],
    sparks: [],
  };
}

/** @type {(arena: Arena, frame: Frame<WizardInput>) => void} */
function step(arena, { number, inputs, left }) {
  arena.frame = number;
  for (const [seat, held] of inputs) hold(arena.wizards[seat], held);
  for (const seat of left) {
    arena.wizards[seat].gone = true;
    hurt(arena.wizards[seat], FULL_HP, number);
  }
  if (number > COUNTDOWN) {
    think(arena);
    moveWizards(arena);
    partWizards(arena);
    moveFireballs(arena);
    flood(arena);
  }
  arena.sparks = arena.sparks.filter((spark) => number < spark.frame + SPARK_LIFE);
  judge(arena);
}

/** @type {(arena: Arena) => Verdict | null} */
function result({ frame, last, spar, solo, winner, wizards }) {
  if (frame !== last) return null;
  if (spar) return { winner, prize: 0 };
  return { winner, prize: solo ? COMPUTER_PRIZE : STAKE * (wizards.length - 1) };
}

export const rules = { start, step, result };

/** @type {(wizard: Wizard, held: WizardInput) => void} */
function hold(wizard, held) {
  [wizard.walk, wizard.aim, wizard.buttons] = held;
}

/** @param {Arena} arena */
const isDecided = ({ spar, last }) => !spar && last !== null;

/** @type {<Item>(items: Item[], visit: (a: Item, b: Item) => void) => void} */
function eachPair(items, visit) {
  for (let second = 1; second < items.length; second++) {
    for (let first = 0; first < second; first++) visit(items[first], items[second]);
  }
}

/** @param {Arena} arena */
function think(arena) {
  if (!arena.solo || arena.frame % REACTION !== 0) return;
  hold(arena.wizards[1], decide(arena, FIREBALL_SPEED));
}

/** @param {Arena} arena */
function moveWizards(arena) {
  for (const [owner, wizard] of arena.wizards.entries()) {
    if (!isUp(wizard)) {
      if (arena.spar && !wizard.gone && arena.frame >= wizard.fell + RISE_AFTER) {
        wizard.at = vec2.mul(direction(random.range(arena.random, 0, 255)), fixed.fromInt(3));
        wizard.velocity = { x: 0, y: 0 };
        wizard.hp = FULL_HP;
      }
      continue;
    }
    advance(wizard);
    if (wizard.buttons & FIRE && wizard.reload === 0 && !isDashing(wizard)) {
      wizard.reload = RELOAD;
      const way = direction(wizard.aim);
      const at = vec2.add(wizard.at, vec2.mul(way, CLASH));
      arena.fireballs.push({ owner, at, way, life: FIREBALL_LIFE });
    }
  }
}

/** @param {Arena} arena */
function partWizards({ wizards }) {
  eachPair(wizards, (a, b) => {
    const overlap = fixed.sub(SHOULDERS, vec2.distance(a.at, b.at));
    if (!isUp(a) || !isUp(b) || overlap <= 0) return;
    const way = vec2.normalize(vec2.sub(b.at, a.at));
    const push = vec2.mul(way, fixed.div(overlap, fixed.fromInt(2)));
    [a.at, b.at] = [vec2.sub(a.at, push), vec2.add(b.at, push)];
  });
}

/** @param {Arena} arena */
function moveFireballs(arena) {
  const { frame, fireballs, sparks, wizards } = arena;
  for (const ball of fireballs) {
    ball.at = vec2.add(ball.at, vec2.mul(ball.way, FIREBALL_SPEED));
    ball.life--;
  }
  eachPair(fireballs, (a, b) => {
    if (a.life > 0 && b.life > 0 && a.owner !== b.owner && vec2.distance(a.at, b.at) < CLASH) {
      a.life = b.life = 0;
      sparks.push({ at: { ...a.at }, frame, victim: null });
    }
  });
  const damage = isDecided(arena) ? 0 : DAMAGE;
  for (const ball of fireballs) {
    for (const [seat, wizard] of wizards.entries()) {
      const canHit = ball.life > 0 && ball.owner !== seat && isUp(wizard);
      if (!canHit || vec2.distance(ball.at, wizard.at) >= REACH) continue;
      const victim = isDashing(wizard) ? null : seat;
      sparks.push({ at: { ...ball.at }, frame, victim });
      if (victim === null) {
        [ball.owner, ball.way, ball.life] = [seat, vec2.sub(vec2.ZERO, ball.way), FIREBALL_LIFE];
        continue;
      }
      ball.life = 0;
      hurt(wizard, damage, frame);
      const blow = fixed.fromRatio(500 - 3 * wizard.hp, 1000);
      wizard.velocity = vec2.add(wizard.velocity, vec2.mul(ball.way, blow));
    }
  }
  arena.fireballs = fireballs.filter(({ life }) => life > 0);
}

/** @param {Arena} arena */
function flood(arena) {
  if (isDecided(arena)) return;
  const left = Math.min(Math.max(FLOODED - arena.frame, 0), SINKING);
  const least = arena.spar ? SPAR_FLOOR : 0;
  arena.floor = Math.max(fixed.mul(FLOOR, fixed.fromRatio(left, SINKING)), least);
  if (arena.frame % BURN_EVERY !== 0) return;
  for (const wizard of arena.wizards) {
    if (vec2.length(wizard.at) >= arena.floor) hurt(wizard, 1, arena.frame);
  }
}

/** @param {Arena} arena */
function judge(arena) {
  if (isDecided(arena)) return;
  const { wizards, spar } = arena;
  const fewest = Math.min(...wizards.filter(({ gone }) => !gone).map(({ falls }) => falls));
  const leaders = wizards.filter((it) => (spar ? !it.gone && it.falls === fewest : isUp(it)));
  arena.winner = leaders.length === 1 ? wizards.indexOf(leaders[0]) : null;
  if (!spar && leaders.length <= 1) arena.last = arena.frame + CODA;
}
