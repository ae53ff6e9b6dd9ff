// A match in the arena as it is played or watched.

import { element, setText } from "../ui/dom.js";
import { Hands } from "./hands.js";
import { Picture, namesOf } from "./picture.js";
import { FRAME_RATE, rules } from "./rules.js";
import { isUp } from "./wizard.js";

/** @import { Camera } from "../camera.js" */
/** @import { Action, Controls } from "../controls.js" */
/** @import { Outcome } from "../ui/result.js" */
/** @import { Room, World } from "../zonecast.js" */
/** @import { Arena, Verdict } from "./rules.js" */

export class Duel {
  #hands = new Hands();
  #rollbacks = 0;
  #world;
  #room;
  #camera;
  #controls;
  #names;
  #picture;

  /** @param {World} world @param {Room} room @param {Camera} camera @param {Controls} controls */
  constructor(world, room, camera, controls) {
    this.#world = world;
    this.#room = room;
    this.#camera = camera;
    this.#controls = controls;
    this.#names = namesOf(room.players);
    this.#picture = new Picture(camera, this.#names, room.seat);
    this.name = room.seat === null ? "watching" : "duel";
    this.match = room.play(rules, { rollback: true });
  }

  /** @param {Action} action */
  act(action) {
    if (action === "dash" || action === "go") this.#hands.dash();
  }

  /** @param {number} now */
  draw(now) {
    const { match } = this;
    this.#steer(match.state);
    match.update(now);
    const { rollbacks } = match.stats;
    this.#picture.draw(match.state, match.fraction, rollbacks > this.#rollbacks);
    this.#rollbacks = rollbacks;
    setText(element("match-title"), this.#title(match.state));
  }

  /** @param {Arena} arena */
  #steer({ wizards }) {
    const [{ seat }, { places }, controls] = [this.#room, this.#picture, this.#controls];
    if (controls.takeTrigger()) this.#hands.fire();
    // Inputs that piled up without a connection would all be acted out afterwards.
    const isLive = this.#world.status === "playing" && !this.match.ending && this.match.frame > 0;
    if (seat === null || !places[seat] || !isLive) return;
    const foe = places[wizards.findIndex((wizard, other) => other !== seat && isUp(wizard))];
    const target = controls.target(this.#camera, places[seat]) ?? foe ?? null;
    const held = this.#hands.change(controls.direction, places[seat], target);
    if (held) this.match.input(held);
  }

  /** @param {Arena} arena */
  #title({ frame, last, spar }) {
    if (frame === 0) return "Waiting for everyone…";
    if (spar) return `Spar · ${Math.ceil(((last ?? 0) - frame) / FRAME_RATE)} s`;
    return this.#room.seat === null ? "Watching" : "Be the last one up";
  }

  /** For the debug overlay. */
  figures() {
    const { stats, frame, confirmedFrame } = this.match;
    return {
      Frame: `${confirmedFrame} + ${frame - confirmedFrame} guessed`,
      "Input delay": `${stats.inputDelay} frames`,
      Rollbacks: stats.rollbacks,
      Deepest: `${stats.deepestRollback} frames`,
      Desyncs: stats.desyncs,
    };
  }

  /** @returns {Outcome | null} */
  get outcome() {
    const { ending } = this.match;
    if (!ending) return null;
    if (ending.reason !== "finished") return { reason: ending.reason };
    const [{ winner }, { seat }] = [/** @type {Verdict} */ (ending.result), this.#room];
    const hasReplay = true;
    if (winner === null) return { title: "A draw", hasReplay };
    const title = winner === seat ? "Victory!" : seat === null ? "It is over" : "Defeat";
    return { title, winner: this.#names[winner], hasReplay };
  }
}
