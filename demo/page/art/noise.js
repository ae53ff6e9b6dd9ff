// Randomness that depends only on place, so that every player sees the same flowers and a tile
// agrees with its neighbours.

import { mix } from "../geometry.js";

/** @import { Box } from "../geometry.js" */

/** A number from 0 up to 1. @type {(x: number, y: number, salt?: number) => number} */
export function hash(x, y, salt = 0) {
  let bits = Math.imul(x * 64, 0x27d4eb2d) ^ Math.imul(y * 64, 0x165667b1);
  bits = Math.imul(bits ^ (bits >>> 15) ^ Math.imul(salt + 1, 0x9e3779b1), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
}

/** A stream of numbers for one place. @type {(x: number, y: number, salt?: number) => Dice} */
export function diceAt(x, y, salt = 0) {
  let count = salt * 4096;
  return (least = 0, most = 1) => mix(least, most, hash(x, y, count++));
}

/** @typedef {(least?: number, most?: number) => number} Dice */

/** @type {<Item>(items: readonly Item[], part: number) => Item} */
export const pick = (items, part) => items[Math.floor(part * items.length)];

/** Smooth hills from 0 to 1, about one unit across. @type {typeof hash} */
export function noise(x, y, salt) {
  const [column, row] = [Math.floor(x), Math.floor(y)];
  const [u, v] = [x - column, y - row].map((t) => t * t * (3 - 2 * t));
  const upper = mix(hash(column, row, salt), hash(column + 1, row, salt), u);
  return mix(upper, mix(hash(column, row + 1, salt), hash(column + 1, row + 1, salt), u), v);
}

/**
 * Visits one point in each cell of a grid over `box` and `margin` around it, from north to south.
 * @param {Box} box
 * @param {{cell: number, margin: number, salt: number}} grid
 * @param {(x: number, y: number, dice: Dice) => void} visit
 */
export function scatter(box, { cell, margin, salt }, visit) {
  const first = Math.floor((box.left - margin) / cell);
  for (let row = Math.floor((box.top - margin) / cell); row * cell < box.bottom + margin; row++) {
    for (let column = first; column * cell < box.right + margin; column++) {
      const dice = diceAt(column, row, salt);
      visit((column + dice()) * cell, (row + dice()) * cell, dice);
    }
  }
}
