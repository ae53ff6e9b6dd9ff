// The dialog for logging in, from the welcome card or in place of whoever is playing.

import { SOCKET, startOver } from "../identity.js";
import { Account } from "../zonecast.js";
import { element, find, input } from "./dom.js";
import { clearForms, onSubmit } from "./request.js";

const dialog = find("login", HTMLDialogElement);

element("login-cancel").addEventListener("click", () => dialog.close());
dialog.addEventListener("close", () => clearForms(dialog));
onSubmit(dialog, "login-form", async () => {
  const [name, password] = [input("login-name").value.trim(), input("login-password").value];
  await new Account(SOCKET).logIn({ name, password });
  await startOver();
});

/** @param {(Node | string)[]} warning What logging in would cost, if anything. */
export function openLogin(...warning) {
  element("login-warning").replaceChildren(...warning);
  dialog.showModal();
}
