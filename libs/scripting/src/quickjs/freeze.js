// Makes all that a game's modules hold unchangeable once they have loaded. Otherwise a handler could leave something
// behind that is not undone, not saved, and not there on another thread.
//
// `Object.freeze` does most of it. The compiler (libs/typescript/src/guards.rs) has the code tell this of what no
// property leads to: variables that functions have captured, and private fields.
//
// This runs before the modules, and its value is the function to call after them.

(() => {
  const global = /** @type {Record<string, any>} */ (globalThis);
  const { defineProperty, getOwnPropertyDescriptor, getPrototypeOf } = Object;
  /** @type {Set<unknown>} */
  const frozen = new Set();
  const add = Set.prototype.add.bind(frozen);
  /** @type {(() => unknown)[]} Each gives a value that nothing else may lead to. */
  const hidden = [];
  /** @type {((object: object) => unknown)[]} */
  const privateFields = [];

  global.$loading = true;
  global.$keep = (/** @type {(() => unknown)[]} */ ...readers) => hidden.push(...readers);
  global.$keepPrivate = (/** @type {typeof privateFields} */ ...readers) => privateFields.push(...readers);
  global.$write = (/** @type {string} */ name) => {
    if (!global.$loading) throw new TypeError(`the variable \`${name}\` is frozen`);
  };
  global.$change = (/** @type {object} */ object) => {
    if (frozen.has(object)) throw new TypeError(`this ${object.constructor.name || "iterator"} is frozen`);
    return object;
  };

  for (const { prototype } of /** @type {{prototype: any}[]} */ ([Map, Set, WeakMap, WeakSet])) {
    for (const name of ["add", "set", "delete", "clear", "getOrInsert", "getOrInsertComputed"]) {
      const change = prototype[name];
      if (!change) continue;
      /** @this {object} */
      prototype[name] = function (/** @type {unknown} */ key, /** @type {unknown} */ value) {
        const result = change.call(global.$change(this), key, value);
        if (global.$loading && this instanceof WeakMap) hidden.push(() => [value, result]);
        return result;
      };
    }
  }
  const { bind } = Function.prototype;
  Function.prototype.bind = function (/** @type {[unknown, ...unknown[]]} */ ...bound) {
    if (global.$loading) hidden.push(() => [this, bound]);
    return bind.apply(this, bound);
  };

  /** Built-in prototypes that no global leads to. */
  const iterators = [[].values(), new Map().values(), new Set().values(), ""[Symbol.iterator](), "".matchAll(/./g)];
  const helpers = [global.Iterator.from({ next() {} }), global.Iterator.from([]).map(String)];
  const functions = [function* () {}, async function () {}, async function* () {}];
  const unnamed = [...iterators, ...helpers, ...functions].map(getPrototypeOf);

  /**
   * Lets an object still be given a property of its own that it would inherit from this frozen prototype.
   * @param {object} prototype
   * @param {PropertyKey} key
   * @param {unknown} value
   */
  function keepOverridable(prototype, key, value) {
    defineProperty(prototype, key, {
      get: () => value,
      set(own) {
        defineProperty(this, key, { value: own, writable: true, enumerable: true, configurable: true });
      },
    });
  }

  /** @type {ArrayBuffer[]} */
  const buffers = [];
  /** @type {RegExp[]} These have to move their `lastIndex` to work at all. */
  const patterns = [];

  /**
   * Freezes one object, and returns the values that it holds.
   * @param {any} object
   * @param {boolean} isPrototype
   * @returns {unknown[]}
   */
  function freezeOne(object, isPrototype) {
    const held = [getPrototypeOf(object), ...privateFields.map((read) => read(object))];
    if (ArrayBuffer.isView(object)) return [Object.preventExtensions(object).buffer, ...held];
    for (const key of Reflect.ownKeys(object)) {
      const { value, get, set, writable, configurable } = getOwnPropertyDescriptor(object, key) ?? {};
      held.push(value, get, set);
      const isOverridden = object === Object.prototype || (isPrototype && typeof value !== "function");
      if (isOverridden && writable && configurable) keepOverridable(object, key, value);
    }
    if (!isPrototype) {
      if (object instanceof Map || object instanceof Set) held.push([...object]);
      if (object instanceof ArrayBuffer) buffers.push(object);
      if (object instanceof global.Iterator && Object.isExtensible(object)) {
        defineProperty(object, "next", { value: () => global.$change(object) });
      }
      if (object instanceof RegExp && (object.global || object.sticky)) {
        patterns.push(Object.seal(object));
        return held;
      }
    }
    Object.freeze(object);
    return held;
  }

  /** @param {unknown[]} roots */
  function freezeAll(roots) {
    const prototypes = new Set(unnamed);
    const objects = new Set();
    // All prototypes have to be known before the first is frozen.
    const find = (/** @type {unknown} */ value) => Object(value) === value && objects.add(value);
    for (let next = roots; next.length > 0; ) {
      objects.clear();
      next.forEach(find);
      for (const object of objects) {
        if (frozen.has(object)) continue;
        find(getPrototypeOf(object));
        prototypes.add(getPrototypeOf(object));
        if (typeof object === "function") prototypes.add(getOwnPropertyDescriptor(object, "prototype")?.value);
      }
      next = [];
      for (const object of objects) {
        if (frozen.has(object)) continue;
        add(object);
        for (const value of freezeOne(object, prototypes.has(object))) next.push(value);
      }
    }
  }

  /** @param {() => unknown} read */
  function readIfSet(read) {
    try {
      return read();
    } catch {
      // It is only a type, or its declaration was never reached.
      return undefined;
    }
  }

  /** @type {(entry: Record<string, Function>, modules: object[], allowItems: (items: number) => void) => object} */
  const finishLoading = (entry, modules, allowItems) => {
    global.$loading = false;
    // What a module has imported with `* as` cannot be frozen, and need not be.
    modules.forEach(add);
    freezeAll([global, unnamed, modules.map(Object.values), hidden.map(readIfSet)]);
    return {
      buffers,
      /** @type {(name: string, values: unknown[], items: number) => unknown} */
      call(name, values, items) {
        allowItems(items);
        for (let index = 0; index < patterns.length; index++) patterns[index].lastIndex = 0;
        return entry[name](...values);
      },
      spin() {
        for (;;);
      },
    };
  };
  return finishLoading;
})();
