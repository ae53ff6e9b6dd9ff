// The card that stands in front of the world: it asks for a name, or says why there is no game.

import { canvas, closeDialogs, element, input, sentence } from "./dom.js";
import { paintPortrait } from "./icons.js";
import { openLogin } from "./login.js";
import { WAITING } from "./notices.js";

/** @import { Status } from "../zonecast.js" */

element("welcome-login").addEventListener("click", () => openLogin());

/** @type {(message: string, parts?: {form?: boolean, button?: boolean, logIn?: boolean}) => void} */
function show(message, { form = false, button = false, logIn = false } = {}) {
  element("welcome").hidden = false;
  element("welcome-message").textContent = message;
  element("welcome-login").hidden = !logIn;
  element("join").hidden = !form;
  element("welcome-button").hidden = !button;
  paintPortrait(canvas("welcome-portrait"), input("name").value.trim());
}

/** @type {(suggestion: string, problem: string) => Promise<string>} */
export function askName(suggestion, problem) {
  const field = input("name");
  field.value = suggestion;
  field.oninput = () => paintPortrait(canvas("welcome-portrait"), field.value.trim());
  show(sentence(problem), { form: true, logIn: true });
  field.focus();
  return new Promise((resolve) => {
    element("join").onsubmit = (event) => {
      event.preventDefault();
      const name = field.value.trim();
      if (!name) return show("A name needs more than spaces.", { form: true, logIn: true });
      field.blur();
      resolve(name);
    };
  });
}

/** @param {Status} status */
export function showProgress(status) {
  if (status === "connecting") show("Connecting…");
  if (status === "waiting") show(WAITING);
}

/**
 * Resolves when the button is pressed.
 * @type {(message: string, label: string, extras?: {logIn?: boolean}) => Promise<unknown>}
 */
export function offer(message, label, extras) {
  closeDialogs();
  show(message, { ...extras, button: true });
  const button = element("welcome-button");
  button.textContent = label;
  return new Promise((resolve) => (button.onclick = resolve));
}
