// The selected entity's body and all its fields, at the moment shown.

import { byId, make, setText, show } from "./shared/dom.js";
import { entityTitle } from "./shared/format.js";

/**
 * @param {import("./playback.js").Playback} playback
 * @param {import("./clip.js").Clip} clip
 * @param {string} heading What to call an entity that the clip lacks.
 */
export function drawInspector({ selected, isFollowing, place }, clip, heading) {
  const time = place.tick;
  byId("hint").hidden = selected !== null;
  byId("inspector").hidden = selected === null;
  byId("follow").ariaPressed = `${isFollowing}`;

  const body = clip.body(selected, time);
  setText("who", body ? entityTitle(body.identity(time)) : heading);
  if (!body?.isPresent(time)) {
    setText("where", clip.omitted ? "Not among those shown" : "Not in the world at this moment");
    return show(byId("fields"));
  }
  const [{ x, y, z }, { radius, hittable }] = [body.position(time), body.shape(time)];
  setText("where", `at ${x}, ${y}, ${z} mm; radius ${radius}${hittable ? "" : "; cannot be hit"}`);
  const rows = body.fields(time).flatMap(({ name, value, tick }) => {
    return [make("dt", "", name), make("dd", { class: tick === Math.floor(time) && "changed" }, value)];
  });
  show(byId("fields"), ...rows);
}
