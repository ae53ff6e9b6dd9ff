// What the dialogs about accounts share: one request at a time, and a line for why it failed.

import { element, sentence } from "./dom.js";

/** @type {Promise<unknown> | null} */
let pending = null;

/** Resolves once no request is under way. */
export async function requestsSettled() {
  await pending;
}

/**
 * Runs `request` unless one is under way. The dialog has an element `#ID-problem`.
 * @type {(dialog: HTMLDialogElement, request: () => Promise<unknown>) => void}
 */
export function perform(dialog, request) {
  if (pending) return;
  const problem = element(`${dialog.id}-problem`);
  problem.textContent = "";
  dialog.ariaBusy = "true";
  pending = request()
    .catch((error) => {
      problem.textContent = sentence(error);
      // It may have been closed meanwhile, by someone who takes the request for done.
      if (!dialog.open) dialog.showModal();
      problem.scrollIntoView({ block: "nearest" });
    })
    .finally(() => (pending = dialog.ariaBusy = null));
}

/** @type {(dialog: HTMLDialogElement, formId: string, request: () => Promise<unknown>) => void} */
export function onSubmit(dialog, formId, request) {
  element(formId).addEventListener("submit", (event) => {
    event.preventDefault();
    perform(dialog, request);
  });
}

/** Leaves no password in the page. @param {HTMLDialogElement} dialog */
export function clearForms(dialog) {
  for (const form of dialog.querySelectorAll("form")) form.reset();
  element(`${dialog.id}-problem`).textContent = "";
}
