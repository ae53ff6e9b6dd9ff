// The player's health, gold and cooldowns, and the notice of their death.

import { PLAYER_HP, RESPAWN_MS } from "../rules.js";
import { canvas, element, setText } from "./dom.js";
import { paintPortrait } from "./icons.js";

/** @import { Skills } from "../skills.js" */
/** @import { World } from "../zonecast.js" */

export class Hud {
  #world;
  #skills;
  #respawnAt = performance.now() + RESPAWN_MS;

  /** @param {World} world @param {Skills} skills */
  constructor(world, skills) {
    this.#world = world;
    this.#skills = skills;
    const { me } = world;
    setText("my-name", me.state.name);
    paintPortrait(canvas("portrait"), me.state.name);
    world.on("change", (entity, field, value, before) => {
      if (entity !== me) return;
      if (field === "gold") element("purse").animate({ scale: [1.35, 1] }, 350);
      if (field === "hp" && value < before) element("wound").animate({ opacity: [1, 0] }, 450);
      if (field === "hp" && value === 0) this.#respawnAt = performance.now() + RESPAWN_MS;
    });
  }

  update() {
    const { hp, gold } = this.#world.me.state;
    setText("hp", `${hp} / ${PLAYER_HP}`);
    setText("gold", `${gold}`);
    element("health").style.setProperty("--part", `${hp / PLAYER_HP}`);
    element("health").classList.toggle("low", hp <= 30);

    element("death").toggleAttribute("hidden", hp > 0);
    const seconds = Math.max(Math.ceil((this.#respawnAt - performance.now()) / 1000), 1);
    if (hp === 0) setText("respawn", `Back on your feet in ${seconds}…`);

    for (const skill of /** @type {const} */ (["fire", "bolt", "nova", "dash"])) {
      const { ms, part } = this.#skills.cooldown(skill);
      // `#dash` is the duel's button.
      const slot = element(skill === "dash" ? "skill-dash" : skill);
      slot.style.setProperty("--part", part.toFixed(2));
      slot.classList.toggle("cooling", ms > 0);
      if (skill !== "fire") setText(`${skill}-wait`, ms ? (ms / 1000).toFixed(1) : "");
    }
  }
}
