// Everything about the selected entity, in the world or saved.

import { characterLinks, sanctionLine } from "./accounts.js";
import { get, nullIfNotFound } from "./api.js";
import { moderate, moderationButtons } from "./moderation.js";
import { moveToPoint, moveToStart } from "./move.js";
import { roundTrip } from "./players.js";
import { refreshNow } from "./poll.js";
import { select, selected } from "./selection.js";
import { button, byId, find, isolated, make, onAction, show } from "./shared/dom.js";
import { count, duration, metres, spaceName } from "./shared/format.js";
import { tree } from "./tree.js";

/** @import { Account, Character, Entity, Overview, Space } from "./responses.js" */
/** @import { Child } from "./shared/dom.js" */

const LOGINS = { guest: "Guest", password: "Password", jwt: "JWT" };

export class Inspector {
  #body = byId("entity");
  #map;
  /** What is shown, and so what the buttons act on. @type {Entity | null} */
  #entity = null;
  /** @type {Space[]} */
  #spaces = [];

  /** @param {import("./map.js").MapView} map */
  constructor(map) {
    this.#map = map;
    byId("look-up").addEventListener("submit", (event) => {
      event.preventDefault();
      const field = find("entity-id", HTMLInputElement);
      select(field.value.trim());
      field.value = "";
    });
    onAction(this.#body, (action) => this.#act(action));
    addEventListener("hashchange", () => {
      this.#showNone(selected() && "Loading…");
      refreshNow();
    });
    this.#showNone("");
  }

  /** @param {Overview} overview */
  async refresh(overview) {
    const id = selected();
    if (!id) return;
    /** @type {Entity | null} */
    const entity = await get(`entities/${id}`).catch(nullIfNotFound);
    if (id !== selected()) return;
    if (!entity) return this.#showNone(`There is no entity ${id}. It may have been despawned or deleted.`);

    const isNew = !this.#entity;
    [this.#entity, this.#spaces] = [entity, overview.maps];
    this.#map.mark(entity);
    show(
      this.#body,
      summary(entity, this.#map.isFollowing),
      entity.character?.account && account(entity.character, entity.character.account),
      section(entity.live ? "State" : "State, as last saved", tree(entity.state)),
      timers(entity, overview),
    );
    // On a phone, it is not beside what was tapped.
    if (isNew) this.#body.firstElementChild?.scrollIntoView({ block: "nearest" });
  }

  /** @param {string} why */
  #showNone(why) {
    this.#entity = null;
    this.#map.mark(null);
    const hint = "Click an entity on the map or a player in the list, or enter an id.";
    show(this.#body, make("p", "note", why || hint));
  }

  /** @param {string} action */
  #act(action) {
    const entity = this.#entity;
    if (action === "close") select("");
    else if (action === "follow") this.#map.toggleFollowing();
    else if (entity && action === "move") moveToPoint(entity, this.#spaces);
    else if (entity && action === "move-to-start") moveToStart(entity);
    else if (entity?.character?.account) {
      const { name, account, address, last_address } = entity.character;
      moderate(action, { account, name, address: address ?? last_address });
    }
  }
}

/** @type {(title: string, ...children: Child[]) => HTMLElement} */
function section(title, ...children) {
  return make("section", { "data-key": title }, make("h3", "", title), ...children);
}

/** Leaves out those that have no value. @param {Record<string, Child>} values */
function facts(values) {
  const rows = Object.entries(values).flatMap(([name, value]) => {
    const key = { "data-key": name };
    return value ? [make("dt", key, name), make("dd", key, value)] : [];
  });
  return make("dl", "", ...rows);
}

/** @type {(entity: Entity, isFollowing: boolean) => HTMLElement} */
function summary({ id, kind, map, instance, position, live, character }, isFollowing) {
  const isActive = character ? character.online : live;
  const [active, inactive] = character ? ["Online", live ? "Lingering" : "Offline"] : ["Live", "Saved"];
  return make(
    "section",
    "",
    make(
      "div",
      "title",
      make("h2", "", isolated(character?.name ?? kind)),
      make("span", isActive ? "badge good" : "badge dim", isActive ? active : inactive),
      button("close", "✕", { class: "quiet", "aria-label": "Close" }),
    ),
    facts({
      Entity: `${kind} ${id}`,
      Map: spaceName({ name: map, instance }),
      Position: `${position.map(metres).join(", ")} m`,
      "Round trip": character?.online && roundTrip(character),
      Address: character?.address,
      "Last address": !character?.address && character?.last_address,
    }),
    make(
      "div",
      "buttons",
      live && button("follow", "Follow on the map", { "aria-pressed": `${isFollowing}` }),
      character && button("move", "Move"),
      character && button("move-to-start", "Move to the start"),
    ),
  );
}

/** @type {(character: Character, account: Account) => HTMLElement} */
function account({ online }, account) {
  return section(
    "Account",
    facts({
      Login: LOGINS[account.login],
      Name: account.name !== null && isolated(account.name),
      Characters: characterLinks(account),
    }),
    account.ban && sanctionLine("ban", account.ban),
    account.mute && sanctionLine("mute", account.mute),
    make("div", "buttons", ...moderationButtons(account, online)),
  );
}

/** @type {(entity: Entity, overview: Overview) => HTMLElement} */
function timers({ timers }, { tick, tick_ms }) {
  const rows = timers.flatMap(({ due, mail }) => {
    const when = due > tick ? `In ${duration(((due - tick) * tick_ms) / 1000)}` : "Due";
    return [make("p", "", when, make("span", "dim", `, at tick ${count(due)}`)), tree(mail)];
  });
  return section("Timers", ...rows, rows.length === 0 && make("p", "dim", "None"));
}
