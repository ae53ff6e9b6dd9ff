// What takes the screen from the world: a duel, an encounter or a replay.

import { Duel } from "./arena/duel.js";
import { Theatre } from "./arena/theatre.js";
import { Fight } from "./encounter/fight.js";
import { offerChallenges } from "./ui/challenge.js";
import { element, setText } from "./ui/dom.js";
import { chooseFile, onFile, saveFile } from "./ui/match-files.js";
import { toast } from "./ui/notices.js";
import { ResultCard } from "./ui/result.js";

/** @import { Camera } from "./camera.js" */
/** @import { Action, Controls } from "./controls.js" */
/** @import { Outcome } from "./ui/result.js" */
/** @import { Room, World } from "./zonecast.js" */

/**
 * @typedef {object} Scene
 * @property {string} name The stylesheet shows its controls by this.
 * @property {(now: number, elapsed: number) => void} draw
 * @property {(action: Action) => void} act
 * @property {() => Record<string, string | number>} [figures]
 * @property {Outcome | null} [outcome]
 */

/** @type {Record<string, string>} */
const WAITING = {
  arena: "The arena opens in a moment. Stay where you are…",
  challenge: "Waiting for an answer…",
};

export class Matches {
  /** @type {Scene | null} The last room's, until the player goes back to the world. */
  #played = null;
  /** @type {Scene | null} */
  #replay = null;
  /** @type {Room | null} */
  #room = null;
  #wasWaiting = false;
  #world;
  #camera;
  #controls;
  #card;

  /** @param {World} world @param {Camera} camera @param {Controls} controls */
  constructor(world, camera, controls) {
    this.#world = world;
    this.#camera = camera;
    this.#controls = controls;
    this.#card = new ResultCard(world);
    offerChallenges(world);
    world.on("room", (room) => this.#follow(room));

    const presses = {
      "queue-leave": () => world.room?.leave(),
      "match-leave": () => this.#leave(),
      "result-close": () => this.#leave(),
      "result-replay": () => this.#withRecording((bytes) => this.#watch(bytes)),
      "result-save": () => {
        this.#withRecording((bytes) => saveFile(`meadow-${this.#room?.id}.match`, bytes));
      },
      "result-open": chooseFile,
    };
    for (const [id, press] of Object.entries(presses)) {
      element(id).addEventListener("click", () => {
        element(id).blur();
        press();
      });
    }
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
    setText(element("queue-words"), WAITING[name] ?? "Waiting for the others…");
    if (this.#wasWaiting && ending?.reason === "cancelled") toast("The match is off");
    this.#wasWaiting = status === "waiting";
    if (status !== "open") return;
    this.#card.reset();
    this.#card.show(null);
    [this.#room, this.#replay] = [room, null];
    this.#played =
      name === "encounter"
        ? new Fight(room, this.#camera)
        : new Duel(this.#world, room, this.#camera, this.#controls);
  }

  #leave() {
    if (this.#replay) return void (this.#replay = null);
    if (this.#room?.status === "open") this.#room.leave();
    this.#played = null;
  }

  /** @param {(bytes: Uint8Array) => void} use */
  #withRecording(use) {
    this.#room?.recording().then(use).catch((error) => this.#card.explain(error));
  }

  /** @param {Uint8Array} bytes */
  #watch(bytes) {
    if (this.#world.room?.status === "open") throw new Error("finish your match first");
    this.#replay = new Theatre(bytes, this.#camera);
  }

  /** Shows the controls of the present scene, and its result once it has one. */
  update() {
    const { scene } = this;
    if (document.body.dataset.scene !== scene?.name) {
      if (scene) document.body.dataset.scene = scene.name;
      else delete document.body.dataset.scene;
    }
    const forfeits = scene && !scene.outcome && ["duel", "encounter"].includes(scene.name);
    setText(element("match-leave"), forfeits ? "Give up" : "Close");
    this.#card.show(scene?.outcome);
  }
}
