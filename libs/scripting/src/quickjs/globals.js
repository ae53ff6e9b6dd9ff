// Runs before a game's modules. It gives them `console`, and replaces or removes whatever could differ from one run to
// the next.

{
  const MAX_LINE = 4000;
  const global = /** @type {Record<string, any>} */ (globalThis);
  const { $host, $log } = global;

  class Refusal extends Error {}
  Refusal.prototype.name = "Refusal";
  global.$Refusal = Refusal;
  global.$refuse = (/** @type {string} */ reason) => {
    throw new Refusal(reason);
  };

  /** @type {(value: unknown, depth: number) => string} */
  const show = (value, depth) => {
    if (typeof value === "string") return depth === 0 ? value : JSON.stringify(value);
    if (typeof value === "function") return `[function ${value.name}]`;
    if (typeof value !== "object" || value === null || value instanceof Error) return String(value);
    if (depth > 4) return "…";
    if (Symbol.iterator in value) {
      const items = Array.from(/** @type {Iterable<unknown>} */ (value), (it) => show(it, depth + 1));
      return `[${items.join(", ")}]`;
    }
    return `{ ${Object.entries(value).map(([key, it]) => `${key}: ${show(it, depth + 1)}`).join(", ")} }`;
  };
  global.console = {};
  for (const level of ["debug", "log", "info", "warn", "error"]) {
    global.console[level] = (/** @type {unknown[]} */ ...values) =>
      $log(level, values.map((value) => show(value, 0)).join(" ").slice(0, MAX_LINE));
  }

  // Every thread loads the modules, and has to make the same of them.
  let seed = 1;
  Math.random = () => {
    if (!global.$loading) return $host("random", []) / 2 ** 32;
    seed = (seed * 48_271) % 2_147_483_647;
    return seed / 2_147_483_647;
  };

  global.Date = function Date() {
    throw new TypeError("rules have no Date objects: use ctx.unixTime or Date.now()");
  };
  // Packages seed themselves with it as they load. A game that asks then would be misled.
  const isPackageLoading = () => global.$loading && new Error().stack?.includes("node_modules/");
  global.Date.now = () => (isPackageLoading() ? 0 : $host("unix_time", []) * 1000);
  // Packages look for the global object by this name.
  global.self = global;

  /** What the compiler puts in place of `**`. */
  global.$pow = (/** @type {any} */ base, /** @type {any} */ power) =>
    typeof base === "bigint" ? base ** power : Math.pow(base, power);

  // Code that the compiler has not seen could keep state.
  const kinds = [function () {}, function* () {}, async function () {}, async function* () {}];
  for (const prototype of kinds.map(Object.getPrototypeOf)) {
    const value = function Function() {
      throw new TypeError("rules cannot make code from text");
    };
    value.prototype = prototype;
    Object.defineProperty(prototype, "constructor", { value });
  }
  global.Function = kinds[0].constructor;

  for (const name of ["eval", "Atomics", "SharedArrayBuffer", "queueMicrotask", "$log"]) delete global[name];
  for (const name of ["DisposableStack", "AsyncDisposableStack"]) delete global[name];
  for (const name of ["stackTraceLimit", "prepareStackTrace"]) delete global.Error[name];
  delete global.RegExp.prototype.compile;
}
