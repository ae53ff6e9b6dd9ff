// The way in: a name or a remembered character, then the world, and what to offer when it ends.

import { Camera } from "./view/camera.js";
import { play } from "./game.js";
import { SOCKET, choose, keepGuest, loginNamed, whomToPlay } from "./identity.js";
import { CLIENT_VERSION } from "./rules.js";
import { showTitle } from "./title.js";
import { canvas, closeDialogs, element, sentence } from "./ui/dom.js";
import { paintIcons } from "./ui/icons.js";
import { requestsSettled } from "./ui/request.js";
import { askName, offer, showProgress } from "./ui/welcome.js";
import { Account, ZonecastError, connect, forgetCharacter, hasCharacter } from "./zonecast.js";

/** @param {unknown} error */
const codeOf = (error) => (error instanceof ZonecastError ? error.code : null);

/** The server says the same of a token that has ended and of a character that has been deleted. */
async function explainUnknownToken() {
  const account = new Account(SOCKET);
  const { token } = account;
  const failure = await account.describe().then(() => null, (error) => error);
  if (!failure) {
    choose("");
    await offer("This character has been deleted.", "Continue");
  } else if (codeOf(failure) === "unknown-token") {
    const message = "You have been logged out, or this world does not know your character just now.";
    await offer(message, "New character", { logIn: true });
    // Another tab may have logged in while the card was up. A guest is only set aside.
    if (account.token === token) forgetCharacter(SOCKET);
  } else {
    await explain(failure);
  }
}

/**
 * Says why play has ended, and resolves when the player wants to go on.
 * @param {unknown} error
 * @returns {Promise<unknown>}
 */
async function explain(error) {
  switch (codeOf(error)) {
    case "unknown-token":
      return explainUnknownToken();
    case "replaced":
      return offer("Your character is now playing in another tab or window.", "Play here instead");
    case "kicked":
      return offer(sentence(error), "Come back");
    case "banned":
      return offer(sentence(error), "Try again", { logIn: true });
    case "version":
      await offer("Meadow has changed since this page was loaded.", "Reload");
      location.reload();
      return new Promise(() => {});
    default: {
      const cause = error instanceof Error ? `: ${error.message}` : "";
      return offer(`The connection has ended${cause}.`, "Try again");
    }
  }
}

async function join() {
  let name = new URLSearchParams(location.search).get("name")?.trim() ?? "";
  let problem = "";
  for (;;) {
    if (hasCharacter(SOCKET)) showProgress("connecting");
    const { character, needsName } = await whomToPlay();
    if (needsName && (!name || problem)) name = await askName(name, problem);
    try {
      const login = needsName ? await loginNamed(name) : { character };
      const options = { ...login, client: CLIENT_VERSION, onStatus: showProgress };
      const world = await connect(SOCKET, options);
      if (login.character) choose(login.character);
      keepGuest(world.token);
      return world;
    } catch (error) {
      const isRefused = needsName && ["bad-name", "not-allowed"].includes(codeOf(error) ?? "");
      problem = isRefused && error instanceof Error ? error.message : "";
      if (!problem) await explain(error);
    }
  }
}

const useTouch = () => document.body.classList.add("touch");
if (matchMedia("(pointer: coarse)").matches) useTouch();
addEventListener("touchstart", useTouch, { once: true });
paintIcons();
for (const button of document.querySelectorAll("[data-close]")) {
  button.addEventListener("click", () => button.closest("dialog")?.close());
}

const camera = new Camera(canvas("view"));
// A returning player goes straight in, and should not wait for a glade that they will hardly see.
let stopTitle = () => {};
const titleDelayMs = hasCharacter(SOCKET) ? 500 : 0;
const titleTimer = setTimeout(() => (stopTitle = showTitle(camera)), titleDelayMs);
const world = await join();
clearTimeout(titleTimer);
stopTitle();

element("welcome").hidden = true;
element("hud").hidden = false;
play(world, camera);
Object.assign(window, { world });

world.on("status", async (status, error) => {
  if (status !== "closed") return;
  // Logging out or deleting the account ends play before it is answered, and needs no explaining.
  await requestsSettled();
  element("hud").hidden = true;
  closeDialogs();
  await explain(error);
  location.reload();
});
