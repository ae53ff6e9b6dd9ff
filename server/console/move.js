// Moving a player's character, online or not.

import { field, openDialog } from "./dialog.js";
import { isolated, make } from "./shared/dom.js";
import { metres, spaceName } from "./shared/format.js";

/** @import { Entity, Space } from "./responses.js" */

/**
 * @param {Entity} entity
 * @param {Space[]} spaces
 */
export function moveToPoint(entity, spaces) {
  const here = { name: entity.map, instance: entity.instance };
  const shared = spaces.filter(({ instance }) => instance === "0").map(({ name }) => name);
  const options = [
    // A copy of a private map cannot be named, only stayed in.
    here.instance !== "0" && make("option", { value: "" }, spaceName(here)),
    ...shared.map((name) => make("option", { value: name, selected: name === here.name }, name)),
  ];
  const coordinates = ["x", "y"].map((name, axis) => {
    const value = metres(entity.position[axis]);
    return field(`${name.toUpperCase()}, in metres`, { name, type: "number", step: "any", required: true, value });
  });
  move(entity, {
    note: ["It goes to the nearest place where it can stand."],
    fields: [make("label", "field", "Map", make("select", { name: "map" }, ...options)), ...coordinates],
    body: ({ map, x, y }) => ({ map: map || undefined, position: [x, y].map((it) => Math.round(Number(it) * 1000)) }),
  });
}

/** @param {Entity} entity */
export function moveToStart(entity) {
  move(entity, { note: ["It goes to where new players start."] });
}

/**
 * @param {Entity} entity
 * @param {Pick<import("./dialog.js").DialogForm, "note" | "fields" | "body">} form
 */
function move({ id, character }, form) {
  const name = character?.name ?? `${id}`;
  openDialog({
    ...form,
    title: ["Move ", isolated(name)],
    verb: "Move",
    route: `entities/${id}/move`,
    report: () => ["Moved ", isolated(name)],
  });
}
