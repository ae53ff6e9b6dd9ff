// Times, entities and errors as the operator reads them.

/** The last millisecond whose year has four digits. */
const END_OF_YEAR_9999 = 253_402_300_799_999;

/** @param {number} ms Since 1970. */
export const dateAndTime = (ms) =>
  new Date(Math.min(ms, END_OF_YEAR_9999)).toISOString().slice(0, -1).replace("T", " ");

/** @param {number} ms Since 1970. */
export const timeOfDay = (ms) => dateAndTime(ms).slice(11);

/** @param {number} ms */
export function duration(ms) {
  if (ms < 120_000) return `${(ms / 1000).toFixed(1)} s`;
  return ms < 7_200_000 ? `${Math.round(ms / 60_000)} min` : `${(ms / 3_600_000).toFixed(1)} h`;
}

/** @param {{ id: number, kind: string, name: string }} entity */
export const title = ({ id, kind, name }) => (name ? `${name} (${kind} ${id})` : `${kind} ${id}`);

/** @param {unknown} error */
export const reason = (error) => (error instanceof Error ? error.message : String(error));
