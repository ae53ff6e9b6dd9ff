// The dialog for logging in, from the welcome card or in place of whoever is playing.

import { SOCKET, startOver } from "../identity.js";
import { Account } from "../zonecast.js";
import { element, find, input } from "./dom.js";
import { clearForms, onSubmit } from "./request.js";

const dialog = find("login", HTMLDialogElement);

dialog.addEventListener("close", () => clearForms(dialog));
onSubmit(dialog, "login-form", async () => {
  const [name, password] = [input("login-name").value.trim(), input("login-password").value];
  await new Account(SOCKET).logIn({ name, password });
  await startOver();
});
onSubmit(dialog, "code-form", async () => {
  await new Account(SOCKET).logIn({ code: input("login-code").value });
  await startOver();
});

/** @param {(Node | string)[]} note What becomes of whoever is playing. */
export function openLogin(...note) {
  element("login-note").replaceChildren(...note);
  dialog.showModal();
}
