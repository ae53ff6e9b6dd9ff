// Joins the world, and then draws it on every frame.

import { startClanPanel } from "./clan.js";
import { Controls } from "./controls.js";
import { element, input, setText, showNotice } from "./dom.js";
import { Effects } from "./effects.js";
import { Hud } from "./hud.js";
import { View } from "./view.js";
import { connect, hasCharacter } from "./zonecast.js";

/** @import { Status } from "./zonecast.js" */

/** The SDK reconnects by itself, so the page only explains. @type {(status: Status, error?: Error) => void} */
function showStatus(status, error) {
  const words = {
    playing: "",
    connecting: "Connecting…",
    waiting: "The server is away or full. Waiting…",
    reconnecting: "The server is away. Reconnecting…",
    closed: `Disconnected${error ? `: ${error.message}` : ""}. Reload the page to play on.`,
  };
  setText("connection", words[status]);
  element("connection").hidden = status === "playing";
}

/** @returns {Promise<string>} */
function askName() {
  const form = element("name-form");
  form.hidden = false;
  input("name").focus();
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      form.hidden = true;
      resolve(input("name").value.trim());
    };
  });
}

/** A returning player goes straight in. Anyone else is asked for a name until one is accepted. */
async function join() {
  for (let isNew = !hasCharacter("ws"); ; isNew = true) {
    const name = isNew ? await askName() : undefined;
    try {
      return await connect("ws", { name, newGuest: isNew ? "if-unknown" : "if-none", onStatus: showStatus });
    } catch (error) {
      setText("problem", /** @type {Error} */ (error).message);
      element("connection").hidden = true;
    }
  }
}

const world = await join();
Object.assign(globalThis, { world }); // To look at in the console, and for tests.
showStatus(world.status);
world.on("status", showStatus);
world.on("refused", ({ reason }) => showNotice(reason));
element("welcome").hidden = true;
element("hud").hidden = false;

const effects = new Effects(world);
const view = new View(world, effects);
const controls = new Controls(world, view, effects);
const hud = new Hud(world, controls);
startClanPanel(world);

requestAnimationFrame(function picture(now) {
  // A swing is judged on the picture that the player saw, so it goes before the update.
  controls.act(now);
  world.update(now);
  view.draw(controls.plan, now);
  hud.update();
  requestAnimationFrame(picture);
});
