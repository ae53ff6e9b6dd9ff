// Asking before a change, and saying how it went. A refusal leaves the form open, as it was filled in.

import { messageOf } from "./api.js";
import { byId, make, show } from "./dom.js";
import { refreshNow } from "./poll.js";

/** @import { Attributes, Child } from "./dom.js" */

const TOAST_MS = 8000;

/**
 * @typedef {object} Question
 * @property {Child[]} title
 * @property {Child[]} note What will happen.
 * @property {Child[]} [fields]
 * @property {string} verb
 * @property {boolean} [isDestructive]
 * @property {(values: Record<string, string>) => Promise<Child[]>} act Gives what to report.
 */

/** @param {Question} question */
export function ask({ title, note, fields = [], verb, isDestructive, act }) {
  const problem = make("p", { class: "problem", role: "alert" });
  const cancel = make("button", { type: "button" }, "Cancel");
  const confirm = make("button", isDestructive ? "primary danger" : "primary", verb);
  const form = make(
    "form",
    { autocomplete: "off" },
    make("h2", { id: "question" }, ...title),
    make("p", "dim", ...note),
    ...fields,
    problem,
    make("div", "buttons", cancel, confirm),
  );
  const dialog = make("dialog", { "aria-labelledby": "question" }, form);
  cancel.addEventListener("click", () => dialog.close());
  dialog.addEventListener("close", () => dialog.remove());
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const values = Object.fromEntries([...new FormData(form)].map(([key, value]) => [key, `${value}`]));
    confirm.disabled = true;
    show(cancel, "Stop waiting");
    show(problem);
    try {
      toast(...(await act(values)));
      dialog.close();
    } catch (error) {
      if (dialog.open) show(problem, messageOf(error));
      else toast(make("span", "bad", ...title, ": ", messageOf(error)));
    }
    confirm.disabled = false;
    show(cancel, "Cancel");
    refreshNow();
  });
  document.body.append(dialog);
  dialog.showModal();
}

/** @type {(label: string, attributes: Attributes) => HTMLElement} */
export const field = (label, attributes) => make("label", "field", label, make("input", attributes));

/** @param {...Child} parts */
export function toast(...parts) {
  const line = make("p", "", ...parts);
  byId("toasts").append(line);
  setTimeout(() => line.remove(), TOAST_MS);
}
