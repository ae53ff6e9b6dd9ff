// An encounter as it is played: offers the choices, and acts out what the server says happened.

import { outline, oval } from "../art/brush.js";
import { Effects } from "../view/effects.js";
import { find, setText } from "../ui/dom.js";
import { toast } from "../ui/notices.js";
import { BLAST_MANA, PLACES, drawFighter, drawGlade, drawIntent } from "./glade.js";

/** @import { Camera } from "../view/camera.js" */
/** @import { Action } from "../controls.js" */
/** @import { MatchSummary } from "../ui/result.js" */
/** @import { Ending, Room } from "../zonecast.js" */
/** @import { Side } from "./glade.js" */

/**
 * @typedef {{name: string, species: string, hero: number, monster: number, mana: number,
 *   potions: number, intent: "bite" | "crush" | "brace"}} EncounterView
 */
/** @typedef {{act: keyof typeof ACTS, amount: number, after: EncounterView}} EncounterStep */

const CHOICES = ["strike", "guard", "blast", "mend"];
/** Who does each, and what is said of it. */
const ACTS = /** @type {const} */ ({
  strike: ["hero", "A strike"],
  guard: ["hero", "On guard"],
  blast: ["hero", "A blast!"],
  mend: ["hero", "A gulp of potion"],
  hesitate: ["hero", "Too slow"],
  riposte: ["hero", "The blow rebounds!"],
  bite: ["monster", "It attacks"],
  crush: ["monster", "A heavy blow!"],
});
const STEP_MS = 560;
/** A long log is shown faster, since the server waits only so long for it. */
const MAX_LOG_MS = 7000;

/** @param {number} ms */
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * What to say of an encounter that has ended. Its result is the prize.
 * @type {(room: Room, ending: Ending) => MatchSummary}
 */
export function fightOutcome({ seat }, { reason, result }) {
  if (result === null) return { reason };
  if (seat === null) return { title: "It is over", winner: result ? "The hero" : "The monster" };
  return { title: result ? "Victory!" : "Defeat", reason };
}

export class Fight {
  /** @type {MatchSummary | null} */
  outcome = null;
  /** @type {EncounterView | null} */
  view = null;
  #mayChoose = false;
  /** When the turn is resolved, with a choice or without. */
  #dueAt = 0;
  #move = { side: "", at: -Infinity, ms: 1 };
  #hit = { side: "", at: -Infinity };
  #camera;
  #effects;
  #match;

  /** @param {Room} room @param {Camera} camera */
  constructor(room, camera) {
    this.name = room.seat === null ? "watching" : "encounter";
    this.#camera = camera;
    this.#effects = new Effects(camera);
    setText("match-title", "Something stirs…");
    this.#match = room.playTurns({
      onTurn: ({ view, mustChoose, ms }) => {
        [this.view, this.#mayChoose] = [view, mustChoose];
        this.#dueAt = performance.now() + ms;
        if (room.seat === null) setText("match-title", "Watching");
      },
      onRefused: (reason) => {
        this.#mayChoose = true;
        toast(reason);
      },
      onLog: async ({ events, view }) => {
        this.#mayChoose = false;
        const ms = Math.min(STEP_MS, MAX_LOG_MS / events.length);
        for (const step of events) await this.#show(step, ms);
        this.view = view;
      },
      onEnd: (ending) => {
        this.#mayChoose = false;
        this.outcome = fightOutcome(room, ending);
      },
    });
  }

  /** @param {string} choice */
  #allows(choice) {
    if (!this.#mayChoose || !this.view || !CHOICES.includes(choice)) return false;
    if (choice === "blast") return this.view.mana >= BLAST_MANA;
    return choice !== "mend" || this.view.potions > 0;
  }

  /** @param {Action} action */
  act(action) {
    if (!this.#allows(action)) return;
    this.#mayChoose = false;
    this.#match.choose(action);
  }

  /** @type {(step: EncounterStep, ms: number) => Promise<void>} */
  async #show({ act, amount, after }, ms) {
    const [effects, [side, words], { hero, monster }] = [this.#effects, ACTS[act], PLACES];
    this.view ??= after;
    this.#move = { side, at: performance.now(), ms: ms * 0.7 };
    setText("match-title", words);
    await pause(ms * 0.35);

    this.view = after;
    if (act === "guard") {
      effects.add("air", ms * 2.2, (ctx, progress) => {
        ctx.globalAlpha = 1 - progress ** 6;
        oval(ctx, "rgb(150 220 255 / 0.25)", hero.x, hero.y - 0.55, 1.55);
        outline(ctx, "#d8f4ff", 0.07);
      });
    } else if (act === "mend") {
      effects.sparkle(hero, "#b6ffb0", 14, 1.4);
      effects.number(hero, `+${amount}`, "#8df08a");
    } else if (act !== "hesitate") {
      const victim = side === "hero" ? "monster" : "hero";
      this.#hit = { side: victim, at: performance.now() };
      const rgb = act === "strike" ? "255 214 92" : "168 96 255";
      if (side === "hero") effects.tracer(hero, monster, rgb);
      if (act === "blast" || act === "crush") effects.blast(PLACES[victim], "255 140 40", 1.8);
      if (after[victim] === 0) effects.smoke(PLACES[victim], 1.5);
      effects.debris(PLACES[victim], "#ffb23c", 8, 1.4);
      effects.number(PLACES[victim], `${amount}`, victim === "hero" ? "#ff7a6b" : "#fff");
    }
    await pause(ms * 0.65);
  }

  /** @param {number} now */
  draw(now) {
    const [camera, { view }, move, hit] = [this.#camera, this, this.#move, this.#hit];
    drawGlade(camera, now / 1000);
    for (const choice of CHOICES) {
      find(`choose-${choice}`, HTMLButtonElement).disabled = !this.#allows(choice);
    }
    const seconds = Math.max(Math.ceil((this.#dueAt - now) / 1000), 0);
    if (this.#mayChoose) setText("match-title", `Your move · ${seconds} s`);
    if (!view) return;
    const swing = Math.max(1 - Math.abs((2 * (now - move.at)) / move.ms - 1), 0) ** 2;
    for (const side of /** @type {Side[]} */ (["hero", "monster"])) {
      const isHit = hit.side === side && now - hit.at < 110;
      drawFighter(camera, view, side, { lunge: move.side === side ? swing : 0, isHit }, now / 1000);
    }
    if (this.#mayChoose) drawIntent(camera, view);
    this.#effects.draw("air", now);
    this.#effects.draw("text", now);
  }
}
