// The selected entity's body and all its fields, at the moment shown.

import { byId, make, say } from "./dom.js";
import { title } from "./format.js";

/** @import { Playback } from "./playback.js" */

export class Inspector {
  #playback;
  #listed = "";

  /** @param {Playback} playback */
  constructor(playback) {
    this.#playback = playback;
    byId("follow").addEventListener("click", () => (playback.isFollowing = !playback.isFollowing));
  }

  /**
   * @param {import("./clip.js").Clip} clip
   * @param {string} heading What to call an entity that the clip lacks.
   */
  draw(clip, heading) {
    const { selected, isFollowing, place } = this.#playback;
    const time = place.tick;
    byId("hint").hidden = selected !== null;
    byId("inspector").hidden = selected === null;
    byId("follow").ariaPressed = `${isFollowing}`;

    const body = clip.body(selected, time);
    say("who", body ? title(body.identity(time)) : heading);
    if (!body?.isPresent(time)) {
      say("where", clip.omitted ? "Not among those shown" : "Not in the world at this moment");
      return this.#list([]);
    }
    const [{ x, y, z }, { radius, hittable }] = [body.position(time), body.shape(time)];
    say("where", `at ${x}, ${y}, ${z} mm; radius ${radius}${hittable ? "" : "; cannot be hit"}`);
    const fields = body.fields(time);
    this.#list(fields.map(({ tick, ...it }) => ({ ...it, isNew: tick === Math.floor(time) })));
  }

  /** @param {{ name: string, value: string, isNew: boolean }[]} fields */
  #list(fields) {
    // Left alone while nothing changes, so that its text can be selected.
    const listed = JSON.stringify(fields);
    if (listed === this.#listed) return;
    this.#listed = listed;
    const rows = fields.flatMap(({ name, value, isNew }) => {
      const cell = make("dd", value);
      cell.classList.toggle("changed", isNew);
      return [make("dt", name), cell];
    });
    byId("fields").replaceChildren(...rows);
  }
}
