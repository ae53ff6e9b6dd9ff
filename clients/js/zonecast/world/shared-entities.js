// The entities that are on no map, such as the weather or a guild. Nothing about them is drawn, so
// their changes take effect on arrival, before the reply to the call that made them.

import { setFields } from "./entity.js";

/** @import { ChunkMessage } from "../protocol/chunks.js" */
/** @import { Kind } from "../protocol/downstream.js" */
/** @import { Emitter } from "../util/emitter.js" */

/**
 * @typedef {object} SharedEntity
 * @property {number} id
 * @property {string} kind
 * @property {Record<string, any>} state The game's fields, by name.
 */

export class SharedEntities {
  /** @type {Map<number, SharedEntity>} By id. */
  entities = new Map();

  #emitter;
  /** @type {Map<number, Kind>} By id. */
  #kinds = new Map();

  /** @param {Emitter<import("../world.js").Events>} emitter */
  constructor(emitter) {
    this.#emitter = emitter;
  }

  /**
   * @param {ChunkMessage[]} messages
   * @returns {(id: number) => SharedEntity | undefined} Also finds those that the messages took away,
   *   for their last events.
   */
  receive(messages) {
    const gone = new Map();
    for (const message of messages) {
      if (message.type === "share") {
        this.#kinds.set(message.id, message.kind);
        this.#change(message.id, message.values.entries());
      } else if (message.type === "change") {
        this.#change(message.id, message.fields);
      } else if (message.type === "unshare") {
        gone.set(message.id, this.#remove(message.id));
      }
    }
    return (id) => this.entities.get(id) ?? gone.get(id);
  }

  clear() {
    for (const id of this.entities.keys()) this.#remove(id);
  }

  /**
   * @param {number} id
   * @param {Iterable<[number, unknown]>} fields
   */
  #change(id, fields) {
    const [kind, known] = [this.#kinds.get(id), this.entities.get(id)];
    if (!kind) return;
    const entity = known ?? { id, kind: kind.name, state: {} };
    this.entities.set(id, entity);
    if (setFields(entity, kind, fields).length > 0 || !known) this.#emitter.emit("shared", entity);
  }

  /** @param {number} id */
  #remove(id) {
    const entity = this.entities.get(id);
    this.entities.delete(id);
    this.#kinds.delete(id);
    if (entity) this.#emitter.emit("unshared", entity);
    return entity;
  }
}
