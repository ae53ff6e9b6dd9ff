// The panels over the world: health and goods, the time, the leaderboard, the hotbar and a hint.

import { SLOTS } from "./controls.js";
import { element, make, setText, showNotice } from "./dom.js";
import { makeIcon } from "./figures.js";
import { canAfford, describeCost, readSky } from "./rules.js";

/** @import { Controls } from "./controls.js" */
/** @import { World } from "./zonecast.js" */

const TOOLS = /** @type {const} */ (["axe", "spear"]);

/** What a newcomer should do next, the most pressing first. @param {World} world */
function chooseHint(world) {
  const { hp, food, berries, wood, tool } = world.me.state;
  const { isNight, secondsLeft } = readSky(world);
  if (food < 30) return berries > 0 ? "You are hungry. Press E to eat." : "You are hungry. Swing at a berry bush.";
  if (hp < 40) return "You are hurt. Rest by a fire (4) to heal.";
  if (isNight) return "The wolves are out. Hold on until dawn.";
  if (secondsLeft < 20) return "Night is near. Build walls (2), a door (3) and a fire (4).";
  if (tool === "hands") {
    if (canAfford(world, "axe")) return "You have enough to craft an axe, which gathers double.";
    return `Hold the mouse button beside ${wood < 5 ? "a tree for wood" : "grey rock for stone"}, to make an axe.`;
  }
  if (tool === "spear") return "";
  if (canAfford(world, "spear")) return "Craft a spear. It hits hardest.";
  return "Gather wood for walls, and stone for a spear.";
}

export class Hud {
  #world;
  #controls;

  /** @param {World} world @param {Controls} controls */
  constructor(world, controls) {
    this.#world = world;
    this.#controls = controls;
    this.#fillHotbar();
    this.#showLeaders();
    element("eat").onclick = () => world.call("eat").catch(showNotice);
    for (const tool of TOOLS) {
      element(tool).onclick = () => world.call("craft", tool).catch(showNotice);
      element(tool).append(make("small", describeCost(tool)));
    }

    world.on("shared", ({ kind }) => kind === "island" && this.#showLeaders());
    world.on("change", (entity, field, value, previous) => {
      if (entity === world.me && field === "hp" && value < previous) element("wound").animate({ opacity: [1, 0] }, 500);
    });
    world.on("event", ({ name, data }) => {
      if (name === "died") showNotice("You died, and wake with half of your wood and stone.");
      if (name === "announcement") showNotice(data.text);
    });
  }

  update() {
    const world = this.#world;
    const { state, position } = world.me;
    for (const bar of ["hp", "food"]) element(bar).setAttribute("value", state[bar]);
    for (const count of ["wood", "stone", "berries", "score"]) setText(count, `${state[count]}`);

    const { day, isNight, secondsLeft } = readSky(world);
    setText("day", `${isNight ? "Night" : "Day"} ${day}`);
    setText("countdown", `${isNight ? "dawn" : "night"} in ${Math.ceil(secondsLeft)} s`);
    element("sky").classList.toggle("night", isNight);
    setText("region", world.areasAt(position).find(({ tag }) => tag === "region")?.name ?? "The Wilds");
    setText("hint", chooseHint(world));

    // What cannot be paid for is dimmed and not disabled, so that pressing it gets the server's reason.
    for (const id of /** @type {const} */ ([...SLOTS, ...TOOLS, "eat"])) {
      element(id).classList.toggle("lacking", id !== "swing" && !canAfford(world, id));
    }
    for (const slot of SLOTS) element(slot).ariaPressed = `${slot === this.#controls.slot}`;
    element("axe").hidden = state.tool !== "hands";
    element("spear").hidden = state.tool === "spear";
  }

  #fillHotbar() {
    SLOTS.forEach((slot, index) => {
      const title = slot[0].toUpperCase() + slot.slice(1);
      const cost = slot === "swing" ? "gather, fight" : describeCost(slot);
      const button = make("button", make("kbd", `${index + 1}`), makeIcon(slot), title, make("small", cost));
      Object.assign(button, { id: slot, ariaLabel: title, onclick: () => (this.#controls.slot = slot) });
      element("hotbar").append(button);
    });
  }

  #showLeaders() {
    /** @type {{name: string, score: number}[]} */
    const top = this.#world.the("island")?.state.leaders ?? [];
    const rows = top.map(({ name, score }) => {
      const row = make("li", make("bdi", name), make("b", `${score}`));
      row.classList.toggle("mine", name === this.#world.me.state.name);
      return row;
    });
    element("leaders").replaceChildren(...rows);
  }
}
