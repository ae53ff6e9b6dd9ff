// Finding and making elements. Text goes in as text nodes only, so nothing that a player writes can
// become markup.

/**
 * @template {HTMLElement} Type
 * @param {string} id
 * @param {new () => Type} type
 */
export function find(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new TypeError(`the page has no ${type.name} #${id}`);
  return found;
}

/** @param {string} id */
export const element = (id) => find(id, HTMLElement);
/** @param {string} id */
export const canvas = (id) => find(id, HTMLCanvasElement);
/** @param {string} id */
export const input = (id) => find(id, HTMLInputElement);

/** @type {(tag: string, className: string, ...children: (Node | string)[]) => HTMLElement} */
export function make(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

/** @type {(className: string, press: () => void, ...children: (Node | string)[]) => HTMLElement} */
export function button(className, press, ...children) {
  return Object.assign(make("button", className, ...children), { onclick: press });
}

/**
 * For a button over the game. It gives the focus back, or Space and Enter would press it again.
 * @type {(id: string, press: (clicks: number) => void) => void}
 */
export function onPress(id, press) {
  element(id).addEventListener("click", ({ detail: clicks }) => {
    element(id).blur();
    press(clicks);
  });
}

export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

/**
 * Safe to call for each frame: the same text costs no layout.
 * @type {(id: string, text: string) => void}
 */
export function setText(id, text) {
  const target = element(id);
  if (target.textContent !== text) target.textContent = text;
}

/** The server's reasons are lower-case clauses. @param {unknown} reason A string or an error. */
export function sentence(reason) {
  const text = reason instanceof Error ? reason.message : String(reason);
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/**
 * Appends, dropping the oldest beyond `most`.
 * @type {(list: Element, item: Element, most: number) => void}
 */
export function push(list, item, most) {
  list.append(item);
  while (list.children.length > most) list.firstElementChild?.remove();
}
