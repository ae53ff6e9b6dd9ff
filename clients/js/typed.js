// The SDK's types, narrowed to one game by what its `schema` command writes. There is no code here,
// and nothing loads this file at run time.

/** @import { Outcome } from "./zonecast/outgoing/commands.js" */
/** @import { Events, World } from "./zonecast/world.js" */
/** @import { Entity, EntitySolid } from "./zonecast/world/entity.js" */
/** @import { Smoothing } from "./zonecast/world/remote-entity.js" */
/** @import { GameEvent } from "./zonecast/world/scene.js" */

/**
 * @typedef {object} Schema
 * @property {Record<string, object>} kinds Each kind's public fields.
 * @property {string} player The kind that players play.
 * @property {object} owner The fields that a player gets of its own character only.
 * @property {object} commands Each command's arguments.
 * @property {object} events Each event's data.
 * @property {object} [replies] The reply of each command that declares one.
 * @property {Record<string, object>} [shared] Each shared kind's public fields.
 */

/**
 * @template {Schema} G
 * @typedef {G extends {shared: infer Kinds} ? Kinds : {}} SharedKinds
 */

/**
 * @template {Schema} G
 * @template {keyof SharedKinds<G>} [Kind=keyof SharedKinds<G>]
 * @typedef {{[K in Kind]: {id: number, kind: K, state: SharedKinds<G>[K]}}[Kind]} SharedOf
 */

/**
 * The reply of the command `N`, or `Otherwise` if it declares none.
 * @template {Schema} G
 * @template N
 * @template Otherwise
 * @typedef {G extends {replies: infer Replies}
 *   ? N extends keyof Replies ? Replies[N] : Otherwise
 *   : Otherwise} ReplyOf
 */

/**
 * @template {Schema} G
 * @typedef {{
 *   [K in keyof G["kinds"]]: Omit<Entity, "kind" | "state"> & {kind: K, state: G["kinds"][K]}
 * }[keyof G["kinds"]]} EntityOf
 */

/**
 * @template {Schema} G
 * @typedef {Omit<Entity, "kind" | "state"> & {
 *   kind: G["player"],
 *   state: G["kinds"][G["player"]] & G["owner"],
 * }} MeOf
 */

/**
 * @template {Schema} G
 * @typedef {{
 *   [N in keyof G["events"]]: Omit<GameEvent, "name" | "data" | "from"> & {
 *     name: N,
 *     data: G["events"][N],
 *     from: EntityOf<G> | SharedOf<G> | null,
 *   }
 * }[keyof G["events"]]} GameEventOf
 */

/**
 * @template {Schema} G
 * @typedef {keyof G["owner"] | {[K in keyof G["kinds"]]: keyof G["kinds"][K]}[keyof G["kinds"]]} FieldOf
 */

/**
 * @template {Schema} G
 * @typedef {{
 *   enter: [entity: EntityOf<G>],
 *   leave: [entity: EntityOf<G>],
 *   change: [entity: EntityOf<G>, field: FieldOf<G>, value: unknown, previous: unknown],
 *   event: [event: GameEventOf<G>],
 *   solid: [entity: EntityOf<G>, solid: EntitySolid | null, previous: EntitySolid | null],
 *   moved: [entity: EntityOf<G>],
 *   shared: [entity: SharedOf<G>],
 *   unshared: [entity: SharedOf<G>],
 * }} NarrowedEvents
 */

/**
 * @template {Schema} G
 * @typedef {Omit<Events, keyof NarrowedEvents<G>> & NarrowedEvents<G>} EventsOf
 */

/**
 * A command's arguments, which may be left out if it has none, and then `Rest`.
 * @template Args
 * @template {unknown[]} [Rest=[]]
 * @typedef {null extends Args ? [args?: Args, ...rest: Rest] : [args: Args, ...rest: Rest]} Given
 */

/**
 * @template {Schema} G
 * @typedef {{
 *   readonly me: MeOf<G>,
 *   readonly entities: ReadonlyMap<number, EntityOf<G>>,
 *   readonly shared: ReadonlyMap<number, SharedOf<G>>,
 *   the<K extends keyof SharedKinds<G>>(kind: K): SharedOf<G, K> | null,
 *   send<N extends keyof G["commands"]>(name: N, ...args: Given<G["commands"][N]>): void,
 *   call<N extends keyof G["commands"]>(
 *     name: N,
 *     ...args: Given<G["commands"][N]>
 *   ): Promise<ReplyOf<G, N, unknown>>,
 *   cast<N extends keyof G["commands"]>(
 *     name: N,
 *     ...args: Given<G["commands"][N], [effect?: Parameters<World["cast"]>[2]]>
 *   ): Promise<{ok: true, value: ReplyOf<G, N, any>} | Extract<Outcome, {ok: false}>>,
 *   on<T extends keyof Events>(type: T, listener: (...args: EventsOf<G>[T]) => unknown): () => void,
 *   smoothing(kind: keyof G["kinds"], mode: Smoothing): void,
 * }} Narrowed
 */

/**
 * @template {Schema} G
 * @typedef {Omit<World, keyof Narrowed<G>> & Narrowed<G>} WorldOf
 */

export {};
