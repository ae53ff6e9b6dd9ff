// Which entity is being inspected. It is the URL's fragment, so it can be linked to and gone back to.

import { isolated, make } from "./shared/dom.js";

/** @import { Id } from "./responses.js" */

/** Its id, or nothing. */
export const selected = () => /^#0*(\d{1,19})$/.exec(location.hash)?.[1] ?? "";

/** @param {Id | string} id Empty for none. */
export function select(id) {
  // A bare "#" would scroll to the top.
  location.hash = `${id}` || "none";
}

/** @type {(id: Id, label: string) => HTMLElement} */
export const link = (id, label) => make("a", { href: `#${id}`, "data-key": `${id}` }, isolated(label));
