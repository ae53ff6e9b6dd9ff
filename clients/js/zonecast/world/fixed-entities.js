// Puts the items of chunks on screen: the entities of fixed kinds, and the `solid` of any entity. They
// are touched only when they change, so thousands cost an update nothing.

import { toRadians } from "../maths/geometry.js";
import { createEntity, isSame, setFields } from "./entity.js";

/** @import { Solid } from "../maths/solid.js" */
/** @import { Item } from "../protocol/chunks.js" */
/** @import { Emitter } from "../util/emitter.js" */
/** @import { Entity, EntitySolid } from "./entity.js" */

/** @type {(solid: Solid) => EntitySolid} */
function describe({ min, max, radius, blocks, passable }) {
  return { width: max.x - min.x, depth: max.y - min.y, radius, blocks, passable };
}

export class FixedEntities {
  #me;
  #entities;
  #emitter;
  /** @type {Map<number, Item>} By id, as of the view time. */
  #items = new Map();

  /**
   * @param {Entity} me
   * @param {Map<number, Entity>} entities Everyone else on screen.
   * @param {Emitter<import("../world.js").Events>} emitter
   */
  constructor(me, entities, emitter) {
    this.#me = me;
    this.#entities = entities;
    this.#emitter = emitter;
  }

  /** @param {number} id */
  solidOf(id) {
    const solid = this.#items.get(id)?.solid;
    return solid ? describe(solid) : null;
  }

  /**
   * Shows an item that is new, or tells of whatever is different in it.
   * @param {Item} item
   */
  show(item) {
    const { id, entity: fixed } = item;
    this.#items.set(id, item);
    if (!fixed) return this.#updateSolid(id);
    const known = this.#entities.get(id);
    const entity = known ?? { ...createEntity(id, fixed.kind), solid: this.solidOf(id) };
    const [{ x, y }, facing] = [entity.position, toRadians(fixed.facing)];
    const hasMoved = x !== fixed.at.x || y !== fixed.at.y || facing !== entity.facing;
    Object.assign(entity.position, fixed.at);
    Object.assign(entity.serverPosition, fixed.at);
    entity.facing = facing;
    const changes = setFields(entity, fixed.kind, fixed.values.entries());
    if (!known) {
      this.#entities.set(id, entity);
      return this.#emitter.emit("enter", entity);
    }
    this.#updateSolid(id);
    if (hasMoved) this.#emitter.emit("moved", entity);
    for (const change of changes) this.#emitter.emit("change", entity, ...change);
  }

  /** @param {number} id */
  remove(id) {
    const entity = this.#items.get(id)?.entity && this.#entities.get(id);
    this.#items.delete(id);
    if (!entity) return this.#updateSolid(id);
    this.#entities.delete(id);
    this.#emitter.emit("leave", entity);
  }

  clear() {
    for (const id of this.#items.keys()) this.remove(id);
  }

  /** @param {number} id */
  #updateSolid(id) {
    const entity = id === this.#me.id ? this.#me : this.#entities.get(id);
    const [previous, solid] = [entity?.solid ?? null, this.solidOf(id)];
    if (!entity || isSame(previous, solid)) return;
    entity.solid = solid;
    this.#emitter.emit("solid", entity, solid, previous);
  }
}
