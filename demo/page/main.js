// The way in: a name or a remembered character, then the world, and what to offer when it ends.

import { Camera } from "./camera.js";
import { play } from "./game.js";
import { showTitle } from "./title.js";
import { canvas, element } from "./ui/dom.js";
import { paintIcons } from "./ui/icons.js";
import { askName, offer, showProgress } from "./ui/welcome.js";
import { ZonecastError, connect, forgetCharacter, hasCharacter } from "./zonecast.js";

/** Relative, so that the page works under a proxy's path prefix. */
const SOCKET = "ws";

/** Says why play has ended, and resolves when the player wants to go on. @param {unknown} error */
async function explain(error) {
  const code = error instanceof ZonecastError ? error.code : null;
  if (code === "unknown-token") {
    await offer("This world no longer knows your character.", "New character");
    forgetCharacter(SOCKET);
  } else if (code === "replaced") {
    await offer("Your character is now playing in another tab or window.", "Play here instead");
  } else {
    const cause = error instanceof Error ? `: ${error.message}` : "";
    await offer(`The connection has ended${cause}.`, "Try again");
  }
}

async function join() {
  let name = new URLSearchParams(location.search).get("name")?.trim() ?? "";
  let problem = "";
  for (;;) {
    if (!hasCharacter(SOCKET) && (!name || problem)) name = await askName(name, problem);
    try {
      return await connect(SOCKET, { name, onStatus: showProgress });
    } catch (error) {
      problem = error instanceof ZonecastError && error.code === "bad-name" ? error.message : "";
      if (!problem) await explain(error);
    }
  }
}

const useTouch = () => document.body.classList.add("touch");
if (matchMedia("(pointer: coarse)").matches) useTouch();
addEventListener("touchstart", useTouch, { once: true });
paintIcons();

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
  element("hud").hidden = true;
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  await explain(error);
  location.reload();
});
