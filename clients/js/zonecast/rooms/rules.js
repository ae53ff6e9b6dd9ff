// What a game gives a lockstep match, and what its rules are given. Each run of the rules gets
// values of its own, so that what one copy of the state keeps and changes reaches no other.

/**
 * What a match starts from.
 * @template [Entry=any]
 * @typedef {object} Setup
 * @property {import("../fixed/random.js").Random} seed The match's generator, to keep in the state.
 * @property {Entry[]} entries What each player has brought, by seat.
 * @property {number[]} players Their characters, by seat.
 */

/**
 * All that enters a match in one frame.
 * @template [Input=any]
 * @typedef {object} Frame
 * @property {number} number The first is 1.
 * @property {[seat: number, input: Input][]} inputs At most one for each seat, in order of seat.
 * @property {number[]} left The seats that have gone for good.
 * @property {Input[]} planted The referee's inputs.
 */

/**
 * A state is plain data, or `save` makes it so: `null`, booleans, finite numbers, bigints, strings,
 * `Uint8Array`s, arrays and plain objects. In a checksum, and in a state that has come from the
 * room, -0 is 0, a field that is `undefined` is absent, and such an element is `null`.
 * @template [State=any]
 * @template [Input=any]
 * @template [Result=any]
 * @template [Entry=any]
 * @typedef {object} Rules
 * @property {(setup: Setup<Entry>) => State} start The state before the first frame.
 * @property {(state: State, frame: Frame<Input>) => unknown} step Changes the state in place. What
 *   it throws is reported and the match goes on, so a player's odd input cannot stop the others.
 *   Under the sync test it stops the match.
 * @property {(state: State) => Result | null | undefined} result Null until the end.
 * @property {(state: State) => unknown} [save]
 * @property {(saved: any) => State} [load]
 */

/**
 * @param {number} number
 * @returns {Frame}
 */
export const emptyFrame = (number) => ({ number, inputs: [], left: [], planted: [] });

/** @type {<T>(value: T) => T} */
const fresh = (value) => (typeof value === "object" ? structuredClone(value) : value);

/**
 * @param {Frame} frame
 * @returns {Frame}
 */
export function copyFrame({ number, inputs, left, planted }) {
  return {
    number,
    inputs: inputs.map(([seat, input]) => [seat, fresh(input)]),
    left: [...left],
    planted: planted.map(fresh),
  };
}

/**
 * @param {Rules} rules
 * @param {readonly number[]} seed
 * @param {readonly {id: number, entry: unknown}[]} players
 */
export function initialState(rules, seed, players) {
  return rules.start({
    seed: [seed[0], seed[1], seed[2], seed[3]],
    entries: players.map(({ entry }) => fresh(entry)),
    players: players.map(({ id }) => id),
  });
}

/** @param {Rules} rules */
export function checkRules(rules) {
  for (const name of /** @type {const} */ (["start", "step", "result"])) {
    if (typeof rules?.[name] !== "function") throw new TypeError(`the rules have no ${name}()`);
  }
  if (!rules.save !== !rules.load) {
    throw new TypeError("the rules need both save() and load(), or neither");
  }
}
