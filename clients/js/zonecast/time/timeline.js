// A client's three clocks: the world's present, its predicted character, whose inputs just reach the
// server in time, and everyone else a little behind. Each follows its target smoothly and never goes
// back.

import { clamp } from "../maths/geometry.js";
import { maxCoastTicks } from "../protocol/motion.js";
import { Clock, jitterOf } from "./clock.js";

/**
 * In fractional ticks.
 * @typedef {object} WorldTime
 * @property {number} now The server's present.
 * @property {number} view When the others are drawn.
 * @property {number} own When the player's character is drawn.
 */

/** The wire counts time in 256ths of a tick. Drawing at those lets a screen claim be exact. */
export const MOMENTS_PER_TICK = 256;

/** A time that is further behind than this jumps: hurrying would be visible for longer. */
const JUMP_MS = 200;
/** A time runs fast or slow by its error divided by this, within the two limits below. */
const SETTLE_MS = 500;
const MIN_SLEW = 0.05;
const MAX_SLEW = 0.5;
/** How long a frame's lateness counts, and for how many frames at most. */
const ARRIVALS_MS = 3_000;
const MAX_ARRIVALS = 128;
/** A frame this much overdue ends a stall, and those queued behind it say nothing of jitter. */
const STALL_MS = 150;
/** An input is to reach the gateway this early, for the clock's error and the hop to the world. */
const INPUT_MARGIN_MS = 6;
/** A frame is to arrive this long before it is drawn. */
const FRAME_MARGIN_MS = 1;
/** Measured jitter leaves out the slowest tenth, and this makes up for that. */
const JITTER_FACTOR = 1.15;
/** Inputs leave this much sooner for each that the server has found late, up to a limit. */
const LATE_PENALTY_MS = 15;
const MAX_PENALTY_MS = 75;
/** That penalty falls to a third in this time. */
const PENALTY_MS = 5_000;
/** Inputs that are reported late this soon after a stall were held up by it, and earn none. */
const AFTER_STALL_MS = 1_000;
/** How fast a long gap between updates is forgotten. */
const GAP_DECAY = 0.02;

/**
 * Moves an offset from local time towards `target`, never so fast that time would stand still.
 * @param {number | null} offset
 * @param {number} target
 * @param {number} elapsedMs
 */
function slew(offset, target, elapsedMs) {
  if (offset === null || target - offset > JUMP_MS) return target;
  const rate = clamp(Math.abs(target - offset) / SETTLE_MS, MIN_SLEW, MAX_SLEW);
  return clamp(target, offset - rate * elapsedMs, offset + rate * elapsedMs);
}

export class Timeline {
  clock = new Clock();
  /** @type {WorldTime} */
  time = { now: 0, view: 0, own: 0 };
  /** The tick of the newest frame. */
  newestFrame;
  /** How many ticks behind it the server wants the others drawn. */
  delayTicks = 1;
  /** How long after its picture's time the page updates, and so sends its input. */
  staleMs = 0;
  /** How much sooner inputs have to arrive where the character is now. */
  extraLeadMs = 0;

  #tickMs;
  /** The longest that an input has lately waited, after its tick began, for an update to send it. */
  #gapMs;
  #penaltyMs = 0;
  #isHurried = false;
  /** @type {{at: number, lateness: number, stalled: boolean}[]} Lateness is by the local clock. */
  #arrivals = [];
  #leastLateness = 0;
  #frameJitter = 0;
  /** @type {WorldTime | null} How far each time is ahead of local time, in milliseconds. */
  #offsets = null;
  #advancedAt = -Infinity;

  /** @param {{tick: number, tickMs: number, frameTicks: number, delayTicks: number}} welcome */
  constructor({ tick, tickMs, frameTicks, delayTicks }) {
    this.newestFrame = tick;
    this.#tickMs = this.#gapMs = tickMs;
    this.setPace(frameTicks, delayTicks);
  }

  /** @param {number} frameTicks */
  setPace(frameTicks, delayTicks = 0) {
    this.delayTicks = Math.max(frameTicks, delayTicks);
  }

  /** The server has found an input late. */
  noteLateInput() {
    const now = this.#arrivals.at(-1)?.at ?? 0;
    if (this.#arrivals.some(({ at, stalled }) => stalled && now - at < AFTER_STALL_MS)) return;
    this.#penaltyMs = Math.min(this.#penaltyMs + LATE_PENALTY_MS, MAX_PENALTY_MS);
  }

  /** Has the next advance begin the next tick, so that an ability need not wait for that. */
  hurry() {
    this.#isHurried = true;
  }

  /** Frames reveal jitter within a second; pings are rare but cover the way there too. */
  get jitterMs() {
    return Math.max(this.clock.jitter, this.#frameJitter);
  }

  /** How far own time is ahead of the present. */
  get leadMs() {
    return this.#offsets ? this.#offsets.own - this.#offsets.now : 0;
  }

  /** How long the promptest frames wait before they are drawn. */
  get delayMs() {
    return this.#offsets ? Math.max(-this.#leastLateness - this.#offsets.view, 0) : 0;
  }

  /**
   * @param {number} tick
   * @param {number} now
   */
  frameArrived(tick, now) {
    const lateness = now - tick * this.#tickMs;
    const last = this.#arrivals.at(-1);
    const bunched = last?.stalled && now - last.at < ((tick - this.newestFrame) * this.#tickMs) / 2;
    const stalled = bunched || lateness - (last?.lateness ?? lateness) > STALL_MS;
    this.#arrivals.push({ at: now, lateness, stalled });
    this.#arrivals = this.#arrivals.slice(-MAX_ARRIVALS).filter(({ at }) => now - at < ARRIVALS_MS);
    this.newestFrame = tick;

    this.#leastLateness = Math.min(...this.#arrivals.map((arrival) => arrival.lateness));
    const steady = this.#arrivals.filter((arrival) => !arrival.stalled);
    if (steady.length > 1) this.#frameJitter = jitterOf(steady.map((arrival) => arrival.lateness));
  }

  /**
   * Brings `time` up to local time `now`. It needs a pong and a frame first.
   * @param {number} now
   * @param {boolean} live Whether the world is within reach. If not, only the view runs on, to show
   *   what has already arrived.
   */
  advance(now, live) {
    // An animation frame's timestamp can precede a time that was read while handling a message.
    now = Math.max(now, this.#advancedAt);
    const [elapsed, tickMs] = [this.#offsets ? now - this.#advancedAt : 0, this.#tickMs];
    this.#advancedAt = now;
    this.#penaltyMs *= Math.exp(-elapsed / PENALTY_MS);
    const lastGap = this.#gapMs;
    const gap = Math.min(elapsed, tickMs) + clamp(this.staleMs, 0, MAX_PENALTY_MS);
    this.#gapMs = Math.max(gap, lastGap - GAP_DECAY * elapsed);
    // This very update's input would be late, and after a slow picture a skip does not show.
    if (this.#offsets) this.#offsets.own += Math.max(this.#gapMs - lastGap, 0);

    const present = this.clock.offset ?? 0;
    const margin = INPUT_MARGIN_MS + this.extraLeadMs + this.#penaltyMs;
    // An input is chosen when its tick begins, and is needed only when that ends.
    const lead = this.clock.rtt / 2 + this.jitterMs + margin + this.#gapMs - tickMs;
    const delay = this.delayTicks * tickMs + this.#frameJitter * JITTER_FACTOR + FRAME_MARGIN_MS;
    const old = this.#offsets;
    const offsets = (this.#offsets = {
      now: slew(old && old.now, present, elapsed),
      own: slew(old && old.own, present + lead, elapsed),
      view: slew(old && old.view, -this.#leastLateness - delay, elapsed),
    });

    // Abilities in quick succession must not take it ever further ahead.
    if (this.#isHurried && offsets.own < present + lead + tickMs / 2) {
      const wanted = (Math.floor(this.time.own) + 1) * tickMs + clamp(elapsed, 1, tickMs / 2) - now;
      offsets.own = clamp(wanted, offsets.own, offsets.own + tickMs);
    }
    this.#isHurried = false;

    /** @param {keyof WorldTime} name */
    const read = (name) => {
      const moment = Math.floor(((now + offsets[name]) / tickMs) * MOMENTS_PER_TICK);
      return Math.max(moment / MOMENTS_PER_TICK, this.time[name]);
    };
    this.time.view = Math.min(read("view"), this.newestFrame + maxCoastTicks(tickMs));
    if (live) [this.time.now, this.time.own] = [read("now"), read("own")];
  }

  /**
   * The first tick that something sent at local time `now` is expected to be in time for.
   * @param {number} now
   */
  reachableTick(now) {
    const travel = (this.clock.rtt + this.jitterMs) / 2;
    return Math.ceil((now + (this.clock.offset ?? 0) + travel) / this.#tickMs);
  }
}
