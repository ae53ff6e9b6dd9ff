// The notice of being challenged. Like that of a trade, it takes no focus.

import { element, setText } from "./dom.js";
import { toast } from "./notices.js";

/** @import { World } from "../zonecast.js" */

/** Shows the newest challenge until it is answered or lapses. @param {World} world */
export function offerChallenges(world) {
  const notice = element("challenge");
  let [from, timer] = [0, 0];
  const hide = () => (notice.hidden = true);

  world.on("invited", ({ host, ms }) => {
    from = host;
    setText(element("challenger"), world.entities.get(host)?.state.name ?? "Someone");
    notice.hidden = false;
    clearTimeout(timer);
    timer = setTimeout(hide, ms);
  });
  element("challenge-accept").addEventListener("click", () => {
    world.call("accept", { from }).then(hide, toast);
  });
  element("challenge-decline").addEventListener("click", () => {
    hide();
    world.decline(from);
  });
}
