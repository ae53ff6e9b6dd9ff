// The nodes of a cluster, their load, and who has each zone.

import { get } from "./api.js";
import { byId, make, show } from "./dom.js";
import { count, milliseconds } from "./words.js";

/** @import { Holding, Member, Roll } from "./answers.js" */

/** More zones than this would be too small to read, and slow to redraw. */
const MOST_ZONES = 4096;
/** A wider map's cells have room for a colour only. */
const WIDEST_LABELLED = 8;

export class Cluster {
  async refresh() {
    /** @type {Roll} */
    const roll = await get("cluster");
    const worlds = roll.nodes.filter(({ role }) => role === "world").map(({ id }) => id);
    /** @param {number | null} id */
    const tint = (id) => (id === null ? "vacant" : `tint-${worlds.indexOf(id) % 8}`);
    show(
      byId("cluster"),
      ...roll.nodes.map((node) => card(node, roll, tint(node.id))),
      ...roll.maps.map((name, map) => grid(name, roll.zones.filter((zone) => zone.map === map), tint)),
    );
  }
}

/** @type {(node: Member, roll: Roll, tint: string) => HTMLElement} */
function card({ id, role, address, draining, zones, load }, { node, commons, rooms }, tint) {
  const isWorld = role === "world";
  const badges = { commons: commons?.owner === id, rooms: rooms?.owner === id, "this console": node === id };
  const figures = [
    `${count(load.players)} players`,
    ...(isWorld ? [`${zones} zones`, `${count(load.entities)} entities`, milliseconds(load.tick_us / 1000)] : []),
  ];
  return make(
    "div",
    { class: "card", "data-key": `${id}` },
    make(
      "div",
      "title",
      make("h2", "", isWorld && make("span", `swatch ${tint}`), `${isWorld ? "World" : "Gateway"} ${id}`),
      make("span", "dim", address),
      make("span", `badge ${draining ? "warn" : "good"}`, draining ? "draining" : "up"),
    ),
    make("p", "", figures.join(" · ")),
    make("p", "dim", Object.entries(badges).flatMap(([name, holds]) => (holds ? name : [])).join(" · ")),
  );
}

/** @type {(name: string, zones: (Holding & { x: number, y: number })[], tint: (id: number | null) => string) => HTMLElement | false} */
function grid(name, zones, tint) {
  if (zones.length === 0) return false;
  const rows = Object.values(Object.groupBy(zones.length > MOST_ZONES ? [] : zones, ({ y }) => y));
  const isLabelled = (rows[0]?.length ?? 0) <= WIDEST_LABELLED;
  /** @param {(typeof zones)[0]} zone */
  const cell = ({ x, y, owner, epoch }) => {
    const title = `Zone ${x}, ${y}: ${owner === null ? "no owner" : `world ${owner}`}, epoch ${epoch}`;
    return make("span", { class: tint(owner), title }, isLabelled && `${owner ?? "–"}/${epoch}`);
  };
  const vacant = zones.filter(({ owner }) => owner === null).length;
  return make(
    "div",
    { class: "card", "data-key": `map ${name}` },
    make("div", "title", make("h2", "", name), make("span", "dim", `${count(zones.length)} zones, as world/epoch`),
      make("span", "badge bad", vacant > 0 && `${count(vacant)} vacant`)),
    make("div", "zones", ...rows.map((row = []) => make("div", "", ...row.map(cell)))),
  );
}
