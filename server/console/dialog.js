// The dialog that confirms a change, and the toast that reports it.
// A refusal leaves the form open, as it was filled in.

import { post } from "./api.js";
import { refreshNow } from "./poll.js";
import { byId, make, show } from "./shared/dom.js";
import { messageOf } from "./shared/format.js";

/** @import { Attributes, Child } from "./shared/dom.js" */

const TOAST_MS = 8000;

/**
 * @typedef {object} DialogForm
 * @property {Child[]} title
 * @property {Child[]} note What will happen.
 * @property {Child[]} [fields]
 * @property {string} verb
 * @property {boolean} [isDestructive]
 * @property {string} route Where the change is posted.
 * @property {(values: Record<string, string>) => object} [body] What is posted, from the fields by name.
 * @property {(response: string) => Child[]} report The toast.
 */

/** @param {DialogForm} form */
export function openDialog({ title, note, fields = [], verb, isDestructive, route, body, report }) {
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
      toast(...report(await post(route, body?.(values))));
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
