// What square matrices of every size share. Each is a list of rows.

import { ONE } from "./fixed.js";
import { narrow, saturate, widen } from "./wide.js";

/** @typedef {number[][]} Rows */

/**
 * @param {number} size
 * @returns {Rows}
 */
export function frozenIdentity(size) {
  const rows = Array.from({ length: size }, () => Array(size).fill(0));
  for (const [at, row] of rows.entries()) {
    row[at] = ONE;
    Object.freeze(row);
  }
  Object.freeze(rows);
  return rows;
}

/**
 * The matrix that does `b` first, and then `a`.
 * @type {(a: Rows, b: Rows) => Rows}
 */
export const mul = (a, b) => {
  return a.map((row) => {
    return row.map((_, column) => {
      let sum = 0;
      for (let at = 0; at < row.length; at++) sum += row[at] * b[at][column];
      return saturate(widen(sum));
    });
  });
};

/**
 * With rows for columns.
 * @type {(rows: Rows) => Rows}
 */
export const transpose = (rows) => rows.map((_, column) => rows.map((row) => row[column]));

/**
 * The matrix that undoes `rows`, if there is one and its numbers are in range.
 * @param {Rows} rows
 * @returns {Rows | null}
 */
export function inverse(rows) {
  // Gauss-Jordan elimination. Rounding can leave a singular matrix a tiny pivot in place of zero,
  // and then the result is out of range.
  const size = rows.length;
  const left = rows.map((row) => row.map(widen));
  const right = rows.map((row, at) => row.map((_, column) => Number(column === at)));
  for (let at = 0; at < size; at++) {
    let best = at;
    for (let row = at + 1; row < size; row++) {
      if (Math.abs(left[row][at]) > Math.abs(left[best][at])) best = row;
    }
    [left[at], left[best]] = [left[best], left[at]];
    [right[at], right[best]] = [right[best], right[at]];
    const pivot = left[at][at];
    if (pivot === 0) return null;
    for (let column = 0; column < size; column++) {
      left[at][column] /= pivot;
      right[at][column] /= pivot;
    }
    for (let row = 0; row < size; row++) {
      if (row === at) continue;
      const factor = left[row][at];
      for (let column = 0; column < size; column++) {
        left[row][column] -= factor * left[at][column];
        right[row][column] -= factor * right[at][column];
      }
    }
  }
  const fits = right.every((row) => row.every((part) => Math.abs(part) < 32768));
  return fits ? right.map((row) => row.map(narrow)) : null;
}
