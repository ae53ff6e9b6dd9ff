// A match in the arena as it is played or watched.

import { setText } from "../ui/dom.js";
import { InputSender } from "./inputs.js";
import { Picture, namesOf } from "./picture.js";
import { FRAME_RATE, rules } from "./rules.js";
import { isUp } from "./wizard.js";

/** @import { Camera } from "../view/camera.js" */
/** @import { Action, Controls } from "../controls.js" */
/** @import { MatchSummary } from "../ui/result.js" */
/** @import { Ending, Room, World } from "../zonecast.js" */
/** @import { Arena, Verdict } from "./rules.js" */

/** @type {Record<string, string>} */
const DEPARTURES = { left: "gave up", timed_out: "did not come back" };

/**
 * What to say of a duel that has ended. It needs no match, so it also serves a player who comes back
 * after the end.
 * @param {Room} room
 * @param {Ending} ending
 * @returns {MatchSummary}
 */
export function duelOutcome(room, { reason, result }) {
  if (!result) return { reason };
  const [{ winner }, { seat }] = [/** @type {Verdict} */ (result), room];
  const [names, hasReplay] = [namesOf(room.players), true];
  const departures = room.players.flatMap((_, other) => {
    const presence = room.presence(other);
    if (presence.status !== "gone") return [];
    return [{ name: names[other], did: DEPARTURES[presence.reason] ?? "was removed" }];
  });
  if (winner === null) return { title: "A draw", reason, departures, hasReplay };
  const title = winner === seat ? "Victory!" : seat === null ? "It is over" : "Defeat";
  return { title, winner: names[winner], reason, departures, hasReplay };
}

export class Duel {
  #inputSender = new InputSender();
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
    if (action === "dash" || action === "go") this.#inputSender.dash();
  }

  /** A hidden page draws no frames, and so would never say that its keys have been let go. */
  release() {
    const isLive = this.#world.status === "playing" && this.#room.seat !== null;
    if (isLive) this.match.input(this.#inputSender.release());
  }

  /** @param {number} now */
  draw(now) {
    const { match } = this;
    this.#steer(match.state);
    match.update(now);
    const { rollbacks } = match.stats;
    this.#picture.draw(match.state, match.fraction, rollbacks > this.#rollbacks);
    this.#rollbacks = rollbacks;
    setText("match-title", this.#title(match.state));
  }

  /** @param {Arena} arena */
  #steer({ wizards }) {
    const [{ seat }, { places }, controls] = [this.#room, this.#picture, this.#controls];
    if (controls.takeTrigger()) this.#inputSender.fire();
    // Inputs that piled up without a connection would all be acted out afterwards.
    const isLive = this.#world.status === "playing" && !this.match.ending && this.match.frame > 0;
    if (seat === null || !places[seat] || !isLive) return;
    const foe = places[wizards.findIndex((wizard, other) => other !== seat && isUp(wizard))];
    const target = controls.target(this.#camera, places[seat]) ?? foe ?? null;
    const held = this.#inputSender.change(controls.direction, places[seat], target);
    if (held) this.match.input(held);
  }

  /** @param {Arena} arena */
  #title({ frame, last, spar }) {
    if (frame === 0) return "Waiting for everyone…";
    for (const seat of this.#room.players.keys()) {
      const presence = this.#room.presence(seat);
      if (presence.status !== "away" || seat === this.#room.seat) continue;
      // The marks keep a name that is written from right to left from reordering the rest.
      return `\u2068${this.#names[seat]}\u2069 is away · ${Math.ceil(presence.ms / 1000)} s`;
    }
    if (spar) return `Spar · ${Math.ceil(((last ?? 0) - frame) / FRAME_RATE)} s`;
    return this.#room.seat === null ? "Watching" : "Be the last one up";
  }

  debugRows() {
    const { stats, frame, confirmedFrame } = this.match;
    return {
      Frame: `${confirmedFrame} + ${frame - confirmedFrame} guessed`,
      "Input delay": `${stats.inputDelay} frames`,
      Rollbacks: stats.rollbacks,
      Deepest: `${stats.deepestRollback} frames`,
      Desyncs: stats.desyncs,
    };
  }

  /** @returns {MatchSummary | null} */
  get outcome() {
    const { ending } = this.match;
    return ending && duelOutcome(this.#room, ending);
  }
}
