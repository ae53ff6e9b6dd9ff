// Finding and making elements. Text goes in only as text, so no name can become markup.

/** @param {string} id */
export const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const input = (id) => /** @type {HTMLInputElement} */ (element(id));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {(Node | string)[]} children
 */
export function make(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/**
 * Cheap enough for every frame: the same text costs no layout.
 * @type {(id: string, text: string) => void}
 */
export function setText(id, text) {
  if (element(id).textContent !== text) element(id).textContent = text;
}

/** Shows a few words, or why a call failed, for a moment. @param {string | Error} what */
export function showNotice(what) {
  setText("notice", what instanceof Error ? what.message : what);
  element("notice").animate({ opacity: [1, 1, 0], offset: [0, 0.85, 1] }, 3000);
}
