// Turns the controls into the arena's inputs: one for each change in what is held.

import { TAU, bearing } from "../geometry.js";
import { DASH, FIRE } from "./wizard.js";

/** @import { Point } from "../zonecast.js" */
/** @import { WizardInput } from "./wizard.js" */

/** Each input costs the others a rollback, so a change of aim alone waits this long. */
const AIM_EVERY_MS = 80;
/** The room lets go for a player who seemed to be away, so what is held is said again this often. */
const REPEAT_MS = 1000;
/** A press counts for this long, so one that comes just before its cooldown ends is not lost. */
const PRESS_MS = 120;

/** @type {(angle: number, parts: number) => number} */
const inParts = (angle, parts) => Math.round((angle / TAU) * parts) & (parts - 1);

export class InputSender {
  /** @type {WizardInput | null} After a reload, whatever was held must be let go. */
  #sent = null;
  #sentAt = 0;
  #firedAt = -Infinity;
  #dashedAt = -Infinity;

  fire() {
    this.#firedAt = performance.now();
  }

  dash() {
    this.#dashedAt = performance.now();
  }

  /** The input that lets go of everything. @returns {WizardInput} */
  release() {
    this.#firedAt = this.#dashedAt = -Infinity;
    return (this.#sent = [0, this.#sent?.[1] ?? 0, 0]);
  }

  /**
   * The input to send, if one is due.
   * @param {Point} way Where the player walks.
   * @param {Point} from
   * @param {Point | null} target
   * @returns {WizardInput | null}
   */
  change(way, from, target) {
    const [now, sent] = [performance.now(), this.#sent];
    const walk = way.x || way.y ? inParts(Math.atan2(way.y, way.x), 16) + 1 : 0;
    const aim = target ? inParts(bearing(from, target), 256) : (sent?.[1] ?? 0);
    const buttons =
      (now - this.#firedAt < PRESS_MS ? FIRE : 0) | (now - this.#dashedAt < PRESS_MS ? DASH : 0);
    const isStale = (walk > 0 || buttons > 0) && now - this.#sentAt > REPEAT_MS;
    const isSame = sent && walk === sent[0] && buttons === sent[2] && !isStale;
    if (isSame && (aim === sent[1] || now - this.#sentAt < AIM_EVERY_MS)) return null;
    this.#sentAt = now;
    return (this.#sent = [walk, aim, buttons]);
  }
}
