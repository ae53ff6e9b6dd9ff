// Turns what the world announces into effects: wounds and deaths from changes of state, and other
// players' attacks from events.

import { hsl } from "../art/brush.js";
import { FENCE_WOOD } from "../art/fence.js";
import { speciesOf } from "../art/monsters.js";
import { lookOf } from "../art/wizard.js";
import { MM, distance, metres } from "../geometry.js";
import { FENCE } from "../rules.js";
import { showBurst, showNova, showShot, showWindUp } from "./spells.js";

/** @import { Effects } from "./effects.js" */
/** @import { Figures } from "./figures.js" */
/** @import { Skills } from "../skills.js" */
/** @import { Entity, World } from "../zonecast.js" */

/** @type {(world: World, effects: Effects, figures: Figures, skills: Skills) => void} */
export function react(world, effects, figures, skills) {
  /** @type {(entity: Entity, hp: number, before: number) => void} */
  function healthChanged(entity, hp, before) {
    const [figure, at, { state }] = [figures.of(entity), metres(entity.position), entity];
    if (before === 0) {
      figure.bornAt = performance.now();
      // The position jumps with the respawn, so the sparkle waits for the next picture.
      world.at(world.time.view + 1, () => effects.sparkle(figure.at, "#fff", 10, 1.3), {
        clock: "view",
      });
    }
    // Wounds close by themselves in smaller steps, which are not worth a number.
    if (before > 0 && hp - before > 5) {
      effects.number(at, `+${hp - before}`, "#8df08a");
      effects.sparkle(at, "#b6ffb0", 10, 1.2);
    }
    if (hp >= before) return;
    const isPlayer = entity.kind === "player";
    const colour = isPlayer
      ? hsl(lookOf(state.name).hue, 66, 60)
      : speciesOf(state.species).debris(entity.id);
    figure.hitAt = performance.now();
    effects.number(at, `${before - hp}`, entity === world.me ? "#ff7a6b" : "#fff");
    effects.debris(at, colour, hp > 0 ? 6 : 18, hp > 0 ? 1.2 : 2.4);
    if (entity === world.me) effects.shake();
    if (hp > 0) return;
    effects.smoke(at, 0.6 + entity.radius / MM);
    if (!isPlayer) effects.stain(at, colour, 0.2 + entity.radius / MM);
  }

  /** @type {(fence: Entity, damage: number) => void} */
  function fenceStruck(fence, damage) {
    figures.of(fence).hitAt = performance.now();
    effects.number(metres(fence.position), `${damage}`, FENCE_WOOD);
    effects.debris(metres(fence.position), FENCE_WOOD, 6, 1.2);
  }

  // A fence that goes while it is well within view has been destroyed.
  world.on("leave", ({ kind, position, state }) => {
    if (kind !== "fence" || state.hp === FENCE.hp || world.status !== "playing") return;
    if (distance(position, world.me.position) > world.viewRadius * 0.8) return;
    effects.debris(metres(position), FENCE_WOOD, 18, 2.4);
    effects.smoke(metres(position), 1);
  });

  world.on("change", (entity, field, value, before) => {
    if (field === "hp" && entity.kind !== "fence") healthChanged(entity, value, before);
    else if (field === "hp" && value < before) fenceStruck(entity, before - value);
    if (field !== "gold") return;
    const at = metres(entity.position);
    effects.number(at, value > before ? `+${value - before}` : `−${before - value}`, "#ffd84d");
    if (value > before) effects.sparkle(at, "#ffe680", 12, 1.4);
  });

  world.on("event", ({ name, data, from }) => {
    if (name === "burst" && !skills.hasShownBurst(metres(data.at))) {
      showBurst(effects, metres(data.at));
    } else if (name === "chat" && from && ["world", "nearby"].includes(data.to)) {
      const until = performance.now() + 4000 + 40 * data.text.length;
      figures.of(from).speech = { text: data.text, until };
    } else if (name === "shot" && from && from !== world.me) {
      figures.of(from).shotAt = performance.now();
      showShot(effects, metres(from.position), metres(data.to), false);
    } else if (name === "nova" && from !== world.me) {
      const at = metres(data.at);
      const cancel = showWindUp(effects, at, (data.tick - world.time.now) * world.tickMs);
      world.at(data.tick, (lateMs) => {
        cancel();
        // After a stall, a blast that is long over would only confuse.
        if (lateMs < 1000) showNova(effects, at);
      });
    }
  });
}
