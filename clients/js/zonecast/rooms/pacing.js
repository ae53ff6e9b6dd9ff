// When to run each frame, and which frame an input can still reach. Times are local milliseconds.
// The room's own clock is never needed: it shows in when frames arrive.

/** Jitter is judged on the arrivals of this long. */
const WINDOW_MS = 3_000;
/** The jitter buffer grows no larger, and a position that is further off jumps or waits. */
const MAX_JITTER_MS = 250;
/** Allows for timers, and for jitter that the window has not shown. */
const MARGIN_MS = 10;
/** A player who predicts has at most this much input delay, and rolls back the rest. */
const MAX_DELAY_MS = 100;
/** How much faster or slower frames may run to get to where they should be. */
const SLEW = 0.1;
const PINGS_KEPT = 5;
const FIRST_PINGS_MS = 200;
const LATER_PINGS_MS = 2_000;

export class Pacing {
  /** In frames. It is negative during the countdown. */
  position = 0;

  #periodMs;
  /** @type {{at: number, origin: number}[]} When a frame came, and when frame 0 would then have. */
  #arrivals = [];
  #roundTrips;
  #ping = 0;
  #pingedAt = -Infinity;
  /** @type {number | null} When it was at `position`. */
  #movedAt = null;

  /**
   * @param {number} frameRate
   * @param {number} roundTripMs Serves until one to the room has been measured.
   */
  constructor(frameRate, roundTripMs) {
    this.#periodMs = 1000 / frameRate;
    this.#roundTrips = roundTripMs > 0 ? [roundTripMs] : [];
  }

  /**
   * Forgets what it knew: `frame` is the room's newest at the time `at`.
   * @param {number} frame
   * @param {number} at
   */
  restart(frame, at) {
    this.#arrivals = [];
    this.#movedAt = null;
    this.position = 0;
    this.arrived(frame, at);
  }

  /**
   * @param {number} frame
   * @param {number} at
   */
  arrived(frame, at) {
    while (this.#arrivals[0]?.at < at - WINDOW_MS) this.#arrivals.shift();
    this.#arrivals.push({ at, origin: at - frame * this.#periodMs });
  }

  /**
   * The number of a ping to send, if one is due.
   * @param {number} now
   */
  ping(now) {
    const usual = this.#ping < PINGS_KEPT ? FIRST_PINGS_MS : LATER_PINGS_MS;
    // A second ping would make the answer to the first useless.
    if (now < this.#pingedAt + Math.max(usual, 2 * (this.#roundTrips.at(-1) ?? 0))) return null;
    this.#pingedAt = now;
    return ++this.#ping;
  }

  /**
   * @param {number} number
   * @param {number} at
   */
  ponged(number, at) {
    if (number !== this.#ping) return;
    this.#roundTrips = [...this.#roundTrips, at - this.#pingedAt].slice(-PINGS_KEPT);
  }

  /** When frame 0 arrived, going by the promptest of late and by the slowest. */
  get #origins() {
    const newest = this.#arrivals.at(-1)?.origin ?? 0;
    let [early, late] = [newest, newest];
    for (const { origin } of this.#arrivals) {
      early = Math.min(early, origin);
      late = Math.max(late, origin);
    }
    return {
      early: Math.max(early, newest - MAX_JITTER_MS),
      late: Math.min(late, newest + MAX_JITTER_MS),
    };
  }

  /** From the promptest arrival of a frame to the room having an answer to it, in frames. */
  get lead() {
    const { early, late } = this.#origins;
    const roundTrip = this.#roundTrips.length > 0 ? Math.min(...this.#roundTrips) : 0;
    return (roundTrip + late - early + MARGIN_MS) / this.#periodMs;
  }

  /**
   * The room's frame, with its fraction, when what is sent now gets there.
   * @param {number} now
   */
  reach(now) {
    return (now - this.#origins.early) / this.#periodMs + this.lead;
  }

  /**
   * Where to be so that the next frame is already here.
   * @param {number} now
   */
  buffered(now) {
    return (now - this.#origins.late - MARGIN_MS) / this.#periodMs;
  }

  /**
   * Where to be when predicting: a third of the lag is input delay, which shortens rollbacks.
   * @param {number} now
   */
  predicted(now) {
    return this.reach(now) - Math.floor(Math.min(this.lead / 3, MAX_DELAY_MS / this.#periodMs));
  }

  /**
   * Moves on with the clock and towards `target`, never backwards, and not past `limit`.
   * @param {number} now
   * @param {number} target
   * @param {number} limit
   */
  advance(now, target, limit) {
    const last = this.#movedAt === null ? Math.min(target, limit) : this.position;
    const step = (now - (this.#movedAt ?? now)) / this.#periodMs;
    const error = target - (last + step);
    const eased = last + step + Math.min(Math.max(error, -SLEW * step), SLEW * step);
    const position = Math.abs(error) * this.#periodMs > MAX_JITTER_MS ? target : eased;
    this.position = Math.max(Math.min(position, limit), last);
    this.#movedAt = now;
  }

  /**
   * Moves on with the clock alone, for frames that are made here. A pause is not made up for.
   * @param {number} now
   */
  runFree(now) {
    if (this.#movedAt === null) this.position = (now - this.#origins.early) / this.#periodMs;
    else this.position += Math.min(now - this.#movedAt, MAX_JITTER_MS) / this.#periodMs;
    this.#movedAt = now;
  }
}
