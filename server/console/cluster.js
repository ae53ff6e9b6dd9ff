// The nodes of a cluster, their load, and who has each zone.

import { get } from "./api.js";
import { byId, make, show } from "./shared/dom.js";
import { count, milliseconds } from "./shared/format.js";

/** @import { ClusterNode, ClusterState, Zone } from "./responses.js" */

/** More zones than this would be too small to read, and slow to redraw. */
const MAX_ZONES = 4096;
/** A wider map's cells have room for a colour only. */
const MAX_LABELLED_COLUMNS = 8;

export async function refreshCluster() {
  /** @type {ClusterState} */
  const cluster = await get("cluster");
  const worlds = cluster.nodes.filter(({ role }) => role === "world").map(({ id }) => id);
  /** @param {number | null} id */
  const tint = (id) => (id === null ? "vacant" : `tint-${worlds.indexOf(id) % 8}`);
  const costs = new Map(cluster.costs.map(({ map, x, y, cost }) => [`${map} ${x} ${y}`, cost]));
  show(
    byId("cluster"),
    ...cluster.nodes.map((node) => card(node, cluster, tint(node.id))),
    ...cluster.maps.map((name, map) => grid(name, cluster.zones.filter((zone) => zone.map === map), costs, tint)),
  );
}

/** @type {(number: number, one: string, many?: string) => string} */
const plural = (number, one, many = `${one}s`) => `${count(number)} ${number === 1 ? one : many}`;

/** @type {(node: ClusterNode, cluster: ClusterState, tint: string) => HTMLElement} */
function card({ id, role, address, state, zones, shards, load }, { node, commons, rooms }, tint) {
  const isWorld = role === "world";
  const badges = { "global shard": commons?.owner === id, rooms: rooms?.owner === id, "this console": node === id };
  const running = [
    plural(zones, "zone"),
    plural(shards, "shard"),
    plural(load.entities, "entity", "entities"),
    `cost ${count(load.cost)}`,
    milliseconds(load.tick_us / 1000),
  ];
  const figures = [plural(load.players, "player"), ...(isWorld ? running : [])];
  return make(
    "div",
    { class: "card", "data-key": `${id}` },
    make(
      "div",
      "title",
      make("h2", "", isWorld && make("span", `swatch ${tint}`), `${isWorld ? "World" : "Gateway"} ${id}`),
      make("span", "dim", address),
      make("span", `badge ${state === "up" ? "good" : "warn"}`, state),
    ),
    make("p", "", figures.join(" · ")),
    make("p", "dim", Object.entries(badges).flatMap(([name, holds]) => (holds ? name : [])).join(" · ")),
  );
}

/** @type {(name: string, zones: Zone[], costs: Map<string, number>, tint: (id: number | null) => string) => HTMLElement | false} */
function grid(name, zones, costs, tint) {
  if (zones.length === 0) return false;
  /** @type {Zone[][]} */
  const rows = [];
  if (zones.length <= MAX_ZONES) for (const zone of zones) (rows[zone.y] ??= []).push(zone);
  const isLabelled = (rows[0]?.length ?? 0) <= MAX_LABELLED_COLUMNS;
  /** @param {Zone} zone */
  const cell = ({ map, x, y, owner, epoch }) => {
    const cost = costs.get(`${map} ${x} ${y}`);
    const held = `${owner === null ? "no owner" : `world ${owner}`}, epoch ${epoch}`;
    const title = `Zone ${x}, ${y}: ${held}${cost === undefined ? "" : `, cost ${count(cost)}`}`;
    // After a restore, a node's number has a dozen digits.
    const label = `${owner ?? "–"}`.replace(/^\d{2,}(?=\d{3}$)/, "…");
    return make("span", { class: tint(owner), title }, isLabelled && `${label}/${epoch}`);
  };
  const vacant = zones.filter(({ owner }) => owner === null).length;
  return make(
    "div",
    { class: "card", "data-key": `map ${name}` },
    make("div", "title", make("h2", "", name), make("span", "dim", `${plural(zones.length, "zone")}, as world/epoch`),
      make("span", "badge bad", vacant > 0 && `${count(vacant)} vacant`)),
    make("div", "zones", ...rows.map((row) => make("div", "", ...row.map(cell)))),
  );
}
