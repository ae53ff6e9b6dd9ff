// Estimates the world's clock and the round trip from pings. All times are milliseconds.

/** The first pings come close together, so that one slow answer cannot mislead for long. */
const BURST_PINGS = 5;
const BURST_INTERVAL_MS = 100;
const PING_INTERVAL_MS = 2_000;
/** Half a minute of samples. Two crystals drift apart by a few milliseconds in that time. */
const SAMPLES = 16;
/** The round trip is judged on fewer, so that it follows a change of route sooner. */
const RECENT_SAMPLES = 8;
/**
 * The most jitter that is buffered against. It counts twice towards how far a shot is rewound, so
 * more would have the server refuse honest hits.
 */
const MAX_JITTER_MS = 100;
/** A slower pong sat out a stall, and would mislead by up to half of its trip. */
const MAX_TRIP_MS = 3_000;
/** A time further than this from `performance.now()` is from some other clock. */
const MAX_TIME_ERROR_MS = 1_000;

/**
 * The time that a game gave for its picture, unless that is missing or from another clock.
 * @param {number} given
 * @param {number} actual
 */
export function pictureTime(given, actual) {
  return Math.abs(given - actual) <= MAX_TIME_ERROR_MS ? given : actual;
}

/**
 * How far the slow end of some delays lies above the fastest. The slowest tenth, and always the
 * very slowest, is left out: one hiccup is not jitter.
 * @param {number[]} delays
 */
export function jitterOf(delays) {
  if (delays.length === 0) return 0;
  const sorted = [...delays].sort((a, b) => a - b);
  return Math.min(sorted[Math.floor((sorted.length - 1) * 0.9)] - sorted[0], MAX_JITTER_MS);
}

export class Clock {
  /** @type {number | null} World time minus local time; null until the first pong. */
  offset = null;
  /** The median of the recent round trips. */
  rtt = 0;
  jitter = 0;

  /** @type {Map<number, number>} When each unanswered ping left. */
  #unanswered = new Map();
  /** @type {{sentAt: number, receivedAt: number, worldMs: number}[]} Newest first. */
  #samples = [];
  #pings = 0;
  #nextPingAt = -Infinity;

  /**
   * After the burst, a ping waits for the one before, or until that is too old to use. Otherwise
   * a single stall would fill the samples with its round trips.
   * @param {number} now
   */
  wantsPing(now) {
    for (const [number, sentAt] of this.#unanswered) {
      if (now - sentAt > MAX_TRIP_MS) this.#unanswered.delete(number);
    }
    return now >= this.#nextPingAt && (this.#pings < BURST_PINGS || this.#unanswered.size === 0);
  }

  /**
   * @param {number} number
   * @param {number} now
   */
  pinged(number, now) {
    this.#unanswered.set(number, now);
    this.#nextPingAt = now + (++this.#pings < BURST_PINGS ? BURST_INTERVAL_MS : PING_INTERVAL_MS);
  }

  /**
   * @param {number} number
   * @param {number} worldMs
   * @param {number} now
   */
  ponged(number, worldMs, now) {
    const sentAt = this.#unanswered.get(number);
    if (sentAt === undefined || now - sentAt > MAX_TRIP_MS) return;
    // Pongs come in order, so any earlier ping will never be answered.
    for (const [earlier, at] of this.#unanswered) {
      if (at <= sentAt) this.#unanswered.delete(earlier);
    }
    this.#samples = [{ sentAt, receivedAt: now, worldMs }, ...this.#samples.slice(0, SAMPLES - 1)];
    this.offset = this.#estimate();
    const trips = this.#samples.slice(0, RECENT_SAMPLES).map((it) => it.receivedAt - it.sentAt);
    this.rtt = trips.sort((a, b) => a - b)[(trips.length - 1) >> 1];
    this.jitter = jitterOf(trips);
  }

  /**
   * The server read its clock between a ping's leaving and its pong's arrival, so each sample
   * brackets the offset. The middle of their overlap is half the round trip made of the fastest way
   * there and the fastest way back. A sample that contradicts newer ones predates a slip of one of
   * the clocks, and so do all before it.
   */
  #estimate() {
    let [least, most] = [-Infinity, Infinity];
    for (const { sentAt, receivedAt, worldMs } of this.#samples) {
      const [low, high] = [Math.max(least, worldMs - receivedAt), Math.min(most, worldMs - sentAt)];
      if (low > high) break;
      [least, most] = [low, high];
    }
    return (least + most) / 2;
  }
}
