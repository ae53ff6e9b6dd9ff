// The form that asks for the token.

import { tryToken } from "./api.js";
import { byId, find, show } from "./shared/dom.js";
import { messageOf } from "./shared/format.js";
import { hasStatus } from "./shared/request.js";

/**
 * Resolves once the listener has taken a token.
 * @param {string} problem Why it is asked for again, if it is.
 * @returns {Promise<void>}
 */
export function signIn(problem) {
  const [form, field] = [byId("sign-in"), find("token", HTMLInputElement)];
  const showProblem = (/** @type {string} */ text) => show(byId("sign-in-problem"), text);
  showProblem(problem);
  form.hidden = false;
  field.focus();
  return new Promise((resolve) => {
    form.onsubmit = async (event) => {
      event.preventDefault();
      showProblem("");
      try {
        await tryToken(field.value.trim());
        field.value = "";
        form.hidden = true;
        resolve();
      } catch (error) {
        showProblem(hasStatus(error, 401) ? "That token is wrong." : messageOf(error));
        field.select();
      }
    };
  });
}
