// How a game turns what its earlier versions saved into what it has now.

import type { Id } from "./units.js";

/* eslint-disable @typescript-eslint/no-explicit-any -- What an earlier version saved has no type any more. */

/** Changes an entity's saved fields in place. Returning `"delete"` deletes the entity. */
export type Edit = (fields: Record<string, any>, id: Id) => void | "delete";
/** Gives the name and the contents that a piece of mail now has, or `null` to drop it. */
export type EditMail = (data: any) => [name: string, data?: unknown] | null;

/** One change to the shape of a game's saves. Its steps run in order. A new field or kind needs none. */
export class Migration {
  readonly steps: { described: object; run?: Edit | EditMail }[] = [];

  #add(described: object, run?: Edit | EditMail): this {
    this.steps.push({ described, run });
    return this;
  }

  /** Changes each entity of a kind in any way. A refusal stops the world from starting. */
  edit(kind: string, edit: Edit): this {
    return this.#add({ edit: kind }, edit);
  }

  /** Changes a field's type or value, wherever the field was saved. */
  convert(kind: string, field: string, convert: (old: any) => unknown): this {
    return this.edit(kind, (fields) => {
      if (field in fields) fields[field] = convert(fields[field]);
    });
  }

  renameField(kind: string, from: string, to: string): this {
    return this.#add({ renameField: [kind, from, to] });
  }

  dropField(kind: string, field: string): this {
    return this.#add({ dropField: [kind, field] });
  }

  /** Later steps know the kind by its new name. */
  renameKind(from: string, to: string): this {
    return this.#add({ renameKind: [from, to] });
  }

  /** Deletes every entity of a kind. */
  dropKind(kind: string): this {
    return this.#add({ dropKind: kind });
  }

  /** Keeps a map's entities on it under its new name. */
  renameMap(from: string, to: string): this {
    return this.#add({ renameMap: [from, to] });
  }

  /** Places the entities of a map that is built in code afresh. What players have made there stays. */
  refillMap(map: string): this {
    return this.#add({ refillMap: map });
  }

  /** Changes or drops the mail and timers that were saved with this name. */
  mail(name: string, convert: EditMail): this {
    return this.#add({ mail: name }, convert);
  }
}

/** A migration that changes nothing yet. */
export const migration = (): Migration => new Migration();
