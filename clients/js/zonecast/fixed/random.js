// Seeded random numbers (xoshiro128**), the same as those of `Random` in Rust. Not for secrets.

/**
 * A generator, as Rust saves one: four unsigned 32-bit numbers. Drawing changes them in place.
 * @typedef {number[]} Random
 */

/**
 * The `nth` number of SplitMix64. Only seeding needs 64 bits.
 * @param {bigint} seed
 * @param {bigint} nth
 */
function splitMix(seed, nth) {
  let word = BigInt.asUintN(64, seed + nth * 0x9e3779b97f4a7c15n);
  word = BigInt.asUintN(64, (word ^ (word >> 30n)) * 0xbf58476d1ce4e5b9n);
  word = BigInt.asUintN(64, (word ^ (word >> 27n)) * 0x94d049bb133111ebn);
  return word ^ (word >> 31n);
}

/**
 * A generator that depends on every part of `seed`, and on their order.
 * @param {readonly (number | bigint)[]} seed Whole numbers.
 * @returns {Random}
 */
export function create(seed) {
  let mixed = 0n;
  for (const part of seed) mixed = splitMix(mixed ^ BigInt(part), 1n);
  const words = [splitMix(mixed, 1n), splitMix(mixed, 2n)];
  return words.flatMap((word) => [Number(word & 0xffffffffn), Number(word >> 32n)]);
}

/** @type {(word: number, bits: number) => number} */
const rotate = (word, bits) => (word << bits) | (word >>> (32 - bits));

/**
 * 32 random bits, as an unsigned number.
 * @param {Random} state
 * @returns {number}
 */
export function next(state) {
  // Four zeros would give zeros for ever. Rust replaces them in the same way.
  if ((state[0] | state[1] | state[2] | state[3]) === 0) Object.assign(state, create([]));
  const first = state[0];
  const second = state[1];
  const third = state[2] ^ first;
  const fourth = state[3] ^ second;
  state[0] = (first ^ fourth) >>> 0;
  state[1] = (second ^ third) >>> 0;
  state[2] = (third ^ (second << 9)) >>> 0;
  state[3] = rotate(fourth, 11) >>> 0;
  return Math.imul(rotate(Math.imul(second, 5), 7), 9) >>> 0;
}

/**
 * A whole number from `least` to `most`, ends included. If those are out of order, `least`.
 * @param {Random} state
 * @param {number} least A signed 32-bit integer.
 * @param {number} most Another.
 * @returns {number}
 */
export function range(state, least, most) {
  const count = Math.max(most - least + 1, 1);
  // 64 random bits times `count`, over 2^64. Taken 16 bits at a time, each product is exact.
  let carry = 0;
  for (let half = 0; half < 2; half++) {
    const word = next(state);
    carry = Math.floor(((word & 0xffff) * count + carry) / 0x10000);
    carry = Math.floor(((word >>> 16) * count + carry) / 0x10000);
  }
  return least + carry;
}

/**
 * True `percent` times in a hundred.
 * @param {Random} state
 * @param {number} percent A whole number.
 * @returns {boolean}
 */
export function chance(state, percent) {
  return range(state, 0, 99) < percent;
}
