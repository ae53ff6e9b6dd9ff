// Whom this tab plays. The SDK remembers the guest or the account for the whole browser. The choice
// of character is the tab's own, so that two tabs can play two of them.

import { Account, hasCharacter } from "./zonecast.js";

/** Relative, so that the page works under a proxy's path prefix. */
export const SOCKET = "ws";
const CHOICE_KEY = `meadow:character:${new URL(SOCKET, location.href)}`;

/** Storage that is blocked counts as empty. @param {() => string | null | void} use */
function attempt(use) {
  try {
    return use() ?? null;
  } catch {
    return null;
  }
}

/** @param {string} name A character's. Any other, such as "", stands for the account's oldest. */
export function choose(name) {
  attempt(() => sessionStorage.setItem(CHOICE_KEY, name));
}

/** @returns {Promise<{character?: string, needsName: boolean}>} */
export async function whomToPlay() {
  if (!hasCharacter(SOCKET)) {
    attempt(() => sessionStorage.removeItem(CHOICE_KEY));
    return { needsName: true };
  }
  const chosen = attempt(() => sessionStorage.getItem(CHOICE_KEY));
  if (chosen === null) return { needsName: false };
  try {
    // Asking to play a character that has been deleted since would make a new one.
    const { characters } = await new Account(SOCKET).describe();
    const character = characters.find(({ name }) => name === chosen)?.name;
    return { character, needsName: characters.length === 0 };
  } catch {
    // Connecting meets the same trouble, and either waits it out or reports it.
    return { character: chosen || undefined, needsName: false };
  }
}

/**
 * Loads the page afresh, without the `?name=` that would make a guest unasked.
 * @param {string} [character] As for `choose`.
 * @returns {Promise<never>} Stays pending, so that nothing more is shown meanwhile.
 */
export function startOver(character = "") {
  choose(character);
  location.replace(location.pathname);
  return new Promise(() => {});
}
