// Numbers, times, names and errors as an operator reads them.

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const ROUGH = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
/** The last millisecond whose year has four digits. */
const END_OF_YEAR_9999 = 253_402_300_799_999;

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

/** In UTC, as the log and the recordings are. @param {number} ms Since 1970. */
export const dateAndTime = (ms) =>
  new Date(Math.min(ms, END_OF_YEAR_9999)).toISOString().slice(0, -1).replace("T", " ");

/** To the second. @param {number} ms Since 1970. */
export const timeOfDay = (ms) => dateAndTime(ms).slice(11, 19);

/** To the minute. @param {number} seconds Since 1970. */
export const date = (seconds) => `${dateAndTime(seconds * 1000).slice(0, 16)} UTC`;

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @param {{ id: number, kind: string, name: string }} entity */
export const entityTitle = ({ id, kind, name }) => (name ? `${name} (${kind} ${id})` : `${kind} ${id}`);

/** @param {{ name: string, instance: string }} space */
export const spaceName = ({ name, instance }) => (instance === "0" ? name : `${name} #${instance}`);

/** The least of 1, 2 or 5 times a power of ten that is at least `value`. @param {number} value */
export function roundStep(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 5].find((factor) => factor * power >= value) ?? 10);
}
