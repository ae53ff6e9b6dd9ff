// Building the page. Strings only ever become text nodes, since players wrote some of them, and what
// has not changed is left alone, so that selections, focus and clicks outlive a refresh.

/** @typedef {Node | string | false | null | undefined} Child Falsy ones are left out. */
/** @typedef {Record<string, string | boolean>} Attributes */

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
export const byId = (id) => find(id, HTMLElement);

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes | string} attributes Or just the class.
 * @param {...Child} children
 */
export function make(tag, attributes = "", ...children) {
  const element = document.createElement(tag);
  const named = typeof attributes === "string" ? { class: attributes || false } : attributes;
  for (const [name, value] of Object.entries(named)) {
    if (value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children) if (child) element.append(child);
  return element;
}

/** What a user wrote, kept from reordering the text around it. @param {string} text */
export const isolated = (text) => make("bdi", "", text);

/** @param {string} colour */
export function swatch(colour) {
  const element = make("span", { class: "swatch", "data-key": colour });
  element.style.background = colour;
  return element;
}

/**
 * Sets an element's text, and hides it if there is none. It can be called on every frame.
 * @param {string} id
 * @param {string} text
 */
export function setText(id, text) {
  const element = byId(id);
  if (element.textContent !== text) element.textContent = text;
  element.hidden = text === "";
}

/**
 * Updates `parent` to look as if it held `children`, keeping the nodes that it can. A node is reused
 * only for one with the same `data-key`, so a row never turns into another player's under the pointer.
 * Listeners are not carried over: see `onAction`.
 * @param {Element} parent
 * @param {...Child} children
 */
export function show(parent, ...children) {
  reconcile(parent, make("div", "", ...children));
}

/** @type {(parent: Node, model: Node) => void} */
function reconcile(parent, model) {
  const [old, wanted] = [byIdentity(parent), byIdentity(model)];
  for (const [identity, node] of old) if (!wanted.has(identity)) node.remove();
  let next = parent.firstChild;
  for (const [identity, node] of wanted) {
    const kept = old.get(identity);
    if (kept) update(kept, node);
    if (kept && kept === next) next = kept.nextSibling;
    else parent.insertBefore(kept ?? node, next);
  }
}

/** @param {Node} parent */
function byIdentity(parent) {
  /** @type {Map<string, number>} */
  const seen = new Map();
  const entries = [...parent.childNodes].map((node) => {
    const name = `${node.nodeName} ${node instanceof HTMLElement ? node.dataset.key : ""}`;
    seen.set(name, (seen.get(name) ?? 0) + 1);
    return /** @type {const} */ ([`${seen.get(name)} ${name}`, node]);
  });
  return new Map(entries);
}

/** @type {(node: Node, model: Node) => void} */
function update(node, model) {
  if (!(node instanceof Element && model instanceof Element)) {
    if (node.nodeValue !== model.nodeValue) node.nodeValue = model.nodeValue;
    return;
  }
  for (const name of new Set([...node.getAttributeNames(), ...model.getAttributeNames()])) {
    const value = model.getAttribute(name);
    // Whether a branch is open is the operator's choice.
    if (name === "open" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  reconcile(node, model);
}

/**
 * A button that `onAction` handles.
 * @param {string} action
 * @param {string} label
 * @param {Attributes} attributes
 */
export function button(action, label, attributes = {}) {
  return make("button", { "data-key": action, "data-action": action, ...attributes }, label);
}

/**
 * Handles clicks on whatever has a `data-action` within `parent`, now or later.
 * @param {HTMLElement} parent
 * @param {(action: string, subject: string) => void} listener Also gets the nearest `data-subject`.
 */
export function onAction(parent, listener) {
  parent.addEventListener("click", ({ target }) => {
    const source = target instanceof Element && target.closest("[data-action]");
    if (!source) return;
    const subject = source.closest("[data-subject]")?.getAttribute("data-subject");
    listener(source.getAttribute("data-action") ?? "", subject ?? "");
  });
}
