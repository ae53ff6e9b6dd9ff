// The kinds of item, as the page names them.

/** @typedef {"potion" | "apple" | "fang" | "crystal"} Item */
/** @typedef {{gold: number, items: Item[]}} Goods What one side of a trade gives. */

/** @type {Record<Item, {name: string, about: string, verb?: string}>} A verb makes it usable. */
export const ITEMS = {
  potion: { name: "Potion", about: "Restores 50 health.", verb: "Drink" },
  apple: { name: "Apple", about: "Restores 15 health.", verb: "Eat" },
  fang: { name: "Wolf fang", about: "A hunter's proof. Somebody may pay for it." },
  crystal: { name: "Crystal", about: "The heart of a golem. Rare, and still warm." },
};

/**
 * What is left of `items` once one of each of `taken` is gone.
 * @type {(items: Item[], taken: Item[]) => Item[]}
 */
export function without(items, taken) {
  const left = [...items];
  for (const item of taken) if (left.includes(item)) left.splice(left.indexOf(item), 1);
  return left;
}

/** Such as "Potion ×2, 30 gold". @param {Goods} goods */
export function describe({ gold, items }) {
  const parts = [...new Set(items)].map((kind) => {
    const count = items.filter((item) => item === kind).length;
    return ITEMS[kind].name + (count > 1 ? ` ×${count}` : "");
  });
  return [...parts, ...(gold > 0 ? [`${gold} gold`] : [])].join(", ") || "nothing";
}
