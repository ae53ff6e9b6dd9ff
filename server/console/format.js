// Numbers and times as an operator reads them.

/** @import { Space } from "./answers.js" */

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const ROUGH = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

/** @param {number} value */
export const count = (value) => WHOLE.format(value);

/** @param {number} value */
export const milliseconds = (value) => `${ROUGH.format(Math.round(value * 100) / 100)} ms`;

/** @param {number} millimetres */
export const metres = (millimetres) => (millimetres / 1000).toFixed(1);

/** @param {number} bytes In a second. */
export function rate(bytes) {
  const power = [1e3, 1e6, 1e9].filter((step) => bytes >= step).length;
  return `${ROUGH.format(bytes / 1000 ** power)} ${["B", "kB", "MB", "GB"][power]}/s`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 120) return `${seconds.toFixed(1)} s`;
  if (seconds < 7200) return `${count(seconds / 60)} min`;
  return seconds < 172_800 ? `${count(seconds / 3600)} h` : `${count(seconds / 86_400)} days`;
}

/** In UTC, as the log and the recordings are. @param {number} time Seconds since 1970. */
export const clock = (time) => new Date(time * 1000).toISOString().slice(11, 19);

/** @param {number} time Seconds since 1970. */
export const date = (time) => `${new Date(time * 1000).toISOString().replace(/T(\d\d:\d\d).*/, " $1")} UTC`;

/** @param {Space} space */
export const spaceName = ({ name, instance }) => (instance === "0" ? name : `${name} #${instance}`);

/** The least of 1, 2 or 5 times a power of ten that is at least `value`. @param {number} value */
export function roundStep(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 5].find((factor) => factor * power >= value) ?? 10);
}
