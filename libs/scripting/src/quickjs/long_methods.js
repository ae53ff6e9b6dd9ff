// QuickJS counts a call of a built-in method as one step, however long the list that it goes through. So a loop around
// `includes` could run for hours within its steps. These methods count their items too. Those that call a function for each
// item need not.
//
// This runs before the modules. Its value is a function that sets how many may be gone through from now on.

(() => {
  const { apply } = Reflect;
  let itemsLeft = 0;

  const LISTS = ["copyWithin", "fill", "includes", "indexOf", "join", "lastIndexOf", "reverse", "sort", "toSorted"];
  /** @type {[owner: any, names: string[], counted: "this" | "result"][]} */
  const methods = [
    [Array.prototype, [...LISTS, "flat", "shift", "splice", "unshift"], "this"],
    [Object.getPrototypeOf(Uint8Array.prototype), LISTS, "this"],
    [String.prototype, ["includes", "indexOf", "lastIndexOf", "replace", "replaceAll", "split"], "this"],
    [Array.prototype, ["concat", "slice"], "result"],
    [Object, ["entries", "keys", "values"], "result"],
    [JSON, ["stringify"], "result"],
  ];
  for (const [owner, names, counted] of methods) {
    for (const name of names) {
      const method = owner[name];
      owner[name] = function () {
        if (counted === "this") itemsLeft -= this.length || 0;
        // Using up its steps stops the call in a way that it cannot catch.
        if (itemsLeft < 0) for (;;);
        const result = apply(method, this, arguments);
        if (counted === "result") itemsLeft -= result?.length || 0;
        return result;
      };
    }
  }
  return (/** @type {number} */ items) => void (itemsLeft = items);
})();
