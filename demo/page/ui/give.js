// The dialog for giving gold to a player nearby.

import { nameTag, note } from "./chat.js";
import { element, find, input, sentence, setText } from "./dom.js";
import { playersNearby } from "./nearby.js";
import { toast } from "./notices.js";

/** @import { World } from "../zonecast.js" */

const dialog = find("give", HTMLDialogElement);
const recipient = find("give-to", HTMLSelectElement);

/** @param {World} world */
export function openGiveDialog(world) {
  const nearby = playersNearby(world);
  if (nearby.length === 0) return toast("Nobody is near enough to give gold to");
  const options = nearby.map((player) => new Option(player.state.name, `${player.id}`));
  recipient.replaceChildren(...options);
  setText("give-problem", "");
  element("give-form").onsubmit = (event) => {
    event.preventDefault();
    give(world);
  };
  dialog.showModal();
  input("give-gold").select();
}

/** @param {World} world */
async function give(world) {
  const [{ value, textContent: name }] = recipient.selectedOptions;
  const gold = input("give-gold").valueAsNumber;
  setText("give-problem", "");
  setWaiting(true);
  try {
    await world.call("give", { to: Number(value), gold });
    note("You sent ", nameTag(name ?? ""), ` ${gold} gold`);
    dialog.close();
  } catch (error) {
    if (dialog.open) setText("give-problem", sentence(error));
    else toast(error);
  } finally {
    setWaiting(false);
  }
}

/**
 * The reply waits for the disk. Meanwhile a second press would be a second gift, and the first can
 * no longer be cancelled.
 * @param {boolean} isWaiting
 */
function setWaiting(isWaiting) {
  find("give-confirm", HTMLButtonElement).disabled = isWaiting;
  element("give-status").hidden = !isWaiting;
  setText("give-cancel", isWaiting ? "Close" : "Cancel");
}
