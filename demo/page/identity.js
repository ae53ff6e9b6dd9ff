// Whom this tab plays. The SDK remembers the guest or the account for the whole browser. The choice
// of character is the tab's own, so that two tabs can play two of them.

import { Account, hasCharacter } from "./zonecast.js";

/** Relative, so that the page works under a proxy's path prefix. */
export const SOCKET = "ws";
const CHOICE_KEY = `meadow:character:${new URL(SOCKET, location.href)}`;
const GUEST_KEY = `meadow:guest:${new URL(SOCKET, location.href)}`;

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

/** Has a reload of this tab play the same guest, though another tab makes a second. @param {string} token */
export function keepGuest(token) {
  attempt(() => sessionStorage.setItem(GUEST_KEY, new Account(SOCKET, { token }).recoveryCode ?? ""));
}

/** Goes back to this tab's guest, or if nobody is remembered, to any that the browser has. */
async function findGuest() {
  const [account, own] = [new Account(SOCKET), attempt(() => sessionStorage.getItem(GUEST_KEY))];
  const current = account.recoveryCode;
  if (current && (!own || own === current)) return;
  const codes = (await account.guests()).map(({ code }) => code);
  // An account that another tab has logged in to stays logged in.
  if (current && !codes.includes(current)) return;
  const code = codes.find((other) => other === own) ?? codes[0];
  if (code) await account.logIn({ code });
}

/**
 * How to play a name that has just been typed. Another tab may have begun to play since it was asked for.
 * @param {string} name
 * @returns {Promise<import("./zonecast.js").ConnectOptions>}
 */
export async function loginNamed(name) {
  if (!hasCharacter(SOCKET)) return { name };
  const profile = await new Account(SOCKET).describe().catch(() => null);
  if (profile?.name) return { character: name };
  return profile?.characters[0]?.name === name ? {} : { name, newGuest: "always" };
}

/** @returns {Promise<{character?: string, needsName: boolean}>} */
export async function whomToPlay() {
  // Connecting meets the same trouble, and either waits it out or reports it.
  await findGuest().catch(() => {});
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
  attempt(() => sessionStorage.removeItem(GUEST_KEY));
  location.replace(location.pathname);
  return new Promise(() => {});
}
