// Measures the bytes a second that arrive, counted as the server's budget counts them.

const BUCKET_MS = 250;
const BUCKETS = 8;

export class BandwidthMeter {
  /** @type {Map<number, number>} Bytes by bucket. */
  #buckets = new Map();

  /**
   * @param {number} payloadBytes
   * @param {number} now
   */
  count(payloadBytes, now) {
    const framing = payloadBytes < 126 ? 2 : payloadBytes < 0x10000 ? 4 : 10;
    const current = Math.floor(now / BUCKET_MS);
    this.#buckets.set(current, (this.#buckets.get(current) ?? 0) + framing + payloadBytes);
    for (const bucket of this.#buckets.keys()) {
      if (bucket < current - BUCKETS) this.#buckets.delete(bucket);
    }
  }

  /**
   * The mean over the last two seconds, up to the last full bucket.
   * @param {number} now
   */
  bytesPerSecond(now) {
    const current = Math.floor(now / BUCKET_MS);
    let bytes = 0;
    for (let back = 1; back <= BUCKETS; back++) bytes += this.#buckets.get(current - back) ?? 0;
    return (bytes * 1000) / (BUCKETS * BUCKET_MS);
  }
}
