// How a trade begins: choosing whom to invite, and the notice of being invited. The notice takes no
// focus, so nobody can interrupt a fight with it.

import { NOTHING } from "./trading.js";
import { button, element, find, make, setText } from "../ui/dom.js";
import { makePortrait } from "../ui/icons.js";
import { playersNearby } from "../ui/nearby.js";
import { toast } from "../ui/notices.js";

/** @import { Trading } from "./trading.js" */
/** @import { World } from "../zonecast.js" */

const MAX_CHOICES = 6;

const chooser = find("partners", HTMLDialogElement);

/**
 * Accepts the invitation if there is one, and otherwise asks whom to invite.
 * @type {(world: World, trading: Trading) => void}
 */
export function startTrade(world, trading) {
  const { table } = trading.state;
  if (trading.isWaiting || table?.mine) return;
  if (table) return void invite(trading, table.with);
  const nearby = playersNearby(world).slice(0, MAX_CHOICES);
  if (nearby.length === 0) return toast("Nobody is near enough to trade with");
  const choices = nearby.map(({ id, state: { name } }) => {
    return button("quiet", () => invite(trading, id), makePortrait(name), make("bdi", "", name));
  });
  element("partners-list").replaceChildren(...choices);
  chooser.showModal();
}

/** @type {(trading: Trading, id: number) => Promise<void>} */
async function invite(trading, id) {
  chooser.close();
  if (!(await trading.offer(id, NOTHING))) toast(trading.problem);
}

/** Safe to call for each frame. @param {Trading} trading */
export function showInvitation(trading) {
  const { table } = trading.state;
  const isInvited = table !== null && !table.mine && !trading.isWaiting;
  element("invitation").toggleAttribute("hidden", !isInvited);
  if (isInvited) setText("inviter", trading.nameOf(table.with));
}
