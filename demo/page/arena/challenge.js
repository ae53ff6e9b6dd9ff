// The notice of being challenged. Like that of a trade, it takes no focus.

import { STAKE } from "./rules.js";
import { element, onPress, setText } from "../ui/dom.js";
import { toast } from "../ui/notices.js";

/** @import { World } from "../zonecast.js" */

/**
 * Shows the oldest challenge that stands, so that a newer one never takes its place under the
 * player's finger.
 * @param {World} world
 */
export function offerChallenges(world) {
  /** @type {Set<number>} */
  const hosts = new Set();
  const show = () => {
    const [host] = hosts;
    element("challenge").hidden = hosts.size === 0;
    setText("challenger", world.entities.get(host)?.state.name ?? "Someone");
  };
  /** @param {number} host */
  const forget = (host) => hosts.delete(host) && show();

  setText("challenge-stake", `${STAKE}`);
  world.on("invited", ({ host }) => hosts.add(host) && show());
  world.on("uninvited", ({ host }) => forget(host));
  // The server repeats those that still stand once the connection is back.
  world.on("status", (status) => status !== "playing" && [...hosts].forEach(forget));
  /** @type {(answer: (host: number) => void) => (clicks: number) => void} */
  const toOldest = (answer) => (clicks) => {
    const [host] = hosts;
    if (clicks <= 1 && hosts.size > 0) answer(host);
  };
  onPress("challenge-accept", toOldest((from) => world.call("accept", { from }).catch(toast)));
  onPress("challenge-decline", toOldest((host) => world.decline(host)));
}
