// Recordings on their way to and from the player's own disk.

import { input } from "./dom.js";

/** @type {(name: string, bytes: Uint8Array) => void} */
export function saveFile(name, bytes) {
  const href = URL.createObjectURL(new Blob([bytes.slice()]));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  // Some browsers read it only after the click has returned.
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export const chooseFile = () => input("match-file").click();

/** Hands over each file that is chosen or dropped. @param {(file: File) => void} open */
export function onFile(open) {
  const chooser = input("match-file");
  chooser.addEventListener("change", () => {
    if (chooser.files?.[0]) open(chooser.files[0]);
    chooser.value = "";
  });
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => {
    const file = event.dataTransfer?.files[0];
    if (!file) return;
    event.preventDefault();
    open(file);
  });
}
