// A game's own data, whatever its shape, as branches that fold.

import { isolated, make } from "./shared/dom.js";

/** A branch with more entries starts folded, so that it does not push its siblings out of sight. */
const MAX_UNFOLDED = 8;
/** A list of up to this many numbers, such as a point, takes one line. */
const MAX_INLINE = 4;

/** @param {unknown} value */
export function tree(value) {
  const entries = entriesOf(value);
  return make("div", "tree", ...(entries.length > 0 ? entries.map(branch) : [leaf(value)]));
}

/**
 * None for what fits on a line.
 * @param {unknown} value
 * @returns {[string, unknown][]}
 */
function entriesOf(value) {
  if (typeof value !== "object" || value === null) return [];
  const isShort = Array.isArray(value) && value.length <= MAX_INLINE;
  return isShort && value.every((item) => typeof item === "number") ? [] : Object.entries(value);
}

/**
 * @param {[string, unknown]} entry
 * @returns {HTMLElement}
 */
function branch([key, value]) {
  const [entries, label] = [entriesOf(value), make("span", "key", isolated(key), ": ")];
  if (entries.length === 0) return make("div", { "data-key": key }, label, leaf(value));
  const size = Array.isArray(value) ? `[${entries.length}]` : `{${entries.length}}`;
  return make(
    "details",
    { "data-key": key, open: entries.length <= MAX_UNFOLDED },
    make("summary", "", label, make("span", "dim", size)),
    ...entries.map(branch),
  );
}

/** @param {unknown} value */
function leaf(value) {
  if (Array.isArray(value) && value.length > 0) return make("span", "number", `[${value.join(", ")}]`);
  return make("bdi", typeof value, typeof value === "bigint" ? `${value}` : JSON.stringify(value));
}
