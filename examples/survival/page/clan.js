// The clan panel. A clan is a shared entity, which the server sends only to its members.

import { element, input, make, setText, showNotice } from "./dom.js";

/** @import { World } from "./zonecast.js" */

/** @param {World} world */
export function startClanPanel(world) {
  function show() {
    const clan = world.the("clan")?.state;
    const members = Object.values(clan?.members ?? {}).sort();
    setText("clan-name", clan?.name ?? "");
    element("members").replaceChildren(...members.map((name) => make("li", make("bdi", name))));
    element("clan-form").hidden = Boolean(clan);
    element("leave-clan").hidden = !clan;
  }
  // "shared" comes when the entity arrives, and again whenever it changes.
  world.on("shared", ({ kind }) => kind === "clan" && show());
  world.on("unshared", ({ kind }) => kind === "clan" && show());
  show();

  element("clan-form").onsubmit = (event) => {
    event.preventDefault();
    const [name, word] = [input("clan-wanted").value.trim(), input("clan-word").value];
    world.call("join_clan", { name, word }).then(() => (input("clan-word").value = ""), showNotice);
  };
  element("leave-clan").onclick = () => world.call("leave_clan").catch(showNotice);
}
