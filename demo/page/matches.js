// What takes the screen from the world: a duel, an encounter or a replay.

import { Duel, duelOutcome } from "./arena/duel.js";
import { STAKE } from "./arena/rules.js";
import { ReplayPlayer } from "./arena/replay.js";
import { Fight, fightOutcome } from "./encounter/fight.js";
import { offerChallenges } from "./arena/challenge.js";
import { closeDialogs, element, onPress, setText } from "./ui/dom.js";
import { chooseFile, onFile, saveFile } from "./ui/match-files.js";
import { toast } from "./ui/notices.js";
import { resetResult, showResult, showResultProblem } from "./ui/result.js";

/** @import { Camera } from "./view/camera.js" */
/** @import { Action, Controls } from "./controls.js" */
/** @import { MatchSummary } from "./ui/result.js" */
/** @import { Room, World } from "./zonecast.js" */

/**
 * @typedef {object} MatchScene
 * @property {string} name The stylesheet shows its controls by this.
 * @property {(now: number, elapsed: number) => void} draw
 * @property {(action: Action) => void} act
 * @property {() => void} [release] Lets go of all that the player holds.
 * @property {() => Record<string, string | number>} [debugRows] For the debug overlay.
 * @property {MatchSummary | null} [outcome]
 */

/** @type {Record<string, string>} */
const WAITING = {
  arena: `The arena opens in a moment. If a rival comes, you each stake ${STAKE} gold…`,
  challenge: `Waiting for an answer. You each stake ${STAKE} gold…`,
};
/** @type {Record<string, string>} Why a booking came to nothing. */
const CAUSES = {
  declined: "Your challenge was declined",
  busy: "They are in another match",
  unanswered: "Nobody answered in time",
  withdrawn: "That challenge no longer stands",
  disconnected: "You were away, so the match is off",
  already_booked: "You are already in a match, or waiting for one",
  no_match: "They are not in a match",
  full: "That match has no room for another spectator",
};

/** @param {string} [cause] */
const explain = (cause = "") => toast(CAUSES[cause] ?? "The match is off");

export class Matches {
  /** @type {MatchScene | null} The last room's, until the player goes back to the world. */
  #played = null;
  /** @type {MatchScene | null} */
  #replay = null;
  /** @type {Room | null} */
  #room = null;
  /** @type {MatchSummary | null} Of a match that ended before this page could show it. */
  #missed = null;
  #world;
  #camera;
  #controls;

  /** @param {World} world @param {Camera} camera @param {Controls} controls */
  constructor(world, camera, controls) {
    this.#world = world;
    this.#camera = camera;
    this.#controls = controls;
    offerChallenges(world);
    world.on("room", (room) => this.#follow(room));
    world.on("rejected", ({ cause }) => explain(cause));
    world.on("change", (entity, field, value, before) => {
      if (entity === world.me && field === "hp" && value < before) this.#interrupt();
    });
    addEventListener("blur", () => this.#played?.release?.());
    document.addEventListener("visibilitychange", () => this.#played?.release?.());

    onPress("queue-leave", () => world.room?.leave());
    onPress("match-leave", () => this.#leave());
    onPress("result-close", () => this.#leave());
    onPress("result-replay", () => this.#withRecording((bytes) => this.#watch(bytes)));
    onPress("result-save", () => {
      this.#withRecording((bytes) => saveFile(`meadow-${this.#room?.id}.match`, bytes));
    });
    onPress("result-open", chooseFile);
    onFile((file) => {
      file.arrayBuffer().then((buffer) => this.#watch(new Uint8Array(buffer))).catch(toast);
    });
  }

  get scene() {
    return this.#replay ?? this.#played;
  }

  /** @param {Room} room */
  #follow(room) {
    const { name, status, ending } = room;
    element("queue").hidden = status !== "waiting";
    setText("queue-words", WAITING[name] ?? "Waiting for the others…");
    if (ending && room.id === null && ending.reason !== "left") explain(ending.cause);
    // A spectator who books a match of its own leaves the one that it was watching.
    if (room === this.#room && room.seat === null && ending?.reason === "left") this.#played = null;
    if (room.id === null || room === this.#room) return;
    showResult(null);
    [this.#room, this.#replay, this.#played, this.#missed] = [room, null, null, null];
    if (ending) {
      this.#missed = (name === "encounter" ? fightOutcome : duelOutcome)(room, ending);
      return;
    }
    resetResult();
    // They would cover the match, or keep its keys.
    closeDialogs();
    element("chat-text").blur();
    this.#played =
      name === "encounter"
        ? new Fight(room, this.#camera)
        : new Duel(this.#world, room, this.#camera, this.#controls);
  }

  #leave() {
    if (this.#replay) return void (this.#replay = null);
    if (this.#room?.status === "open") this.#room.leave();
    this.#played = this.#missed = null;
    this.#world.call("resume").catch(toast);
  }

  /** Only a seat in a match keeps a character safe, so anything else gives way to a wound. */
  #interrupt() {
    const isSeated = this.#room?.status === "open" && this.#room.seat !== null;
    if (isSeated || !(this.scene || this.#missed)) return;
    this.#replay = null;
    this.#leave();
    toast("You are under attack");
  }

  /** @param {(bytes: Uint8Array) => void} use */
  #withRecording(use) {
    this.#room?.recording().then(use).catch(showResultProblem);
  }

  /** @param {Uint8Array} bytes */
  #watch(bytes) {
    if (this.#world.room?.status === "open") throw new Error("finish your match first");
    this.#replay = new ReplayPlayer(bytes, this.#camera);
  }

  /** Shows the controls of the present scene, and its result once it has one. */
  update() {
    const { scene } = this;
    if (document.body.dataset.scene !== scene?.name) {
      if (scene) document.body.dataset.scene = scene.name;
      else delete document.body.dataset.scene;
    }
    const forfeits = scene && !scene.outcome && ["duel", "encounter"].includes(scene.name);
    setText("match-leave", forfeits ? "Give up" : "Close");
    showResult(scene ? scene.outcome : this.#missed);
  }
}
