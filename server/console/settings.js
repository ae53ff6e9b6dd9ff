// The live settings as a form. Only edited fields are sent, and only the others follow the world.

import { get, post } from "./api.js";
import { toast } from "./dialog.js";
import { refreshNow } from "./poll.js";
import { byId, find, make, show } from "./shared/dom.js";
import { messageOf } from "./shared/format.js";

/** @type {Record<string, string | undefined>} */
const HINTS = {
  "view.near_m": "Changes this near are sent at once",
  "view.busy_players": "From this many on a worker, farther changes wait",
  "view.budget_bytes": "The most a client is sent a second",
  "view.crowd_bytes": "More each second, to show a whole crowd",
  "view.burst_bytes": "More, after a login or a teleport",
  "view.frames_per_second": "The most frames a client is sent",
  "view.tolerance_mm": "How far a near entity may stray",
  "view.far_tolerance_mm": "How far a distant entity may stray",
  "view.tolerance_shape": "circle or box",
  "view.longest_interval_ms": "What moves is resent after this",
};

/** A field's default value is the world's, so resetting the form reverts it. @param {HTMLInputElement} input */
const isEdited = (input) => input.value !== input.defaultValue;

/** @type {Map<string, HTMLInputElement>} */
const inputs = new Map();

const form = byId("settings");
form.addEventListener("input", markEdits);
form.addEventListener("reset", () => {
  for (const input of inputs.values()) input.value = input.defaultValue;
  show(byId("settings-problem"));
  markEdits();
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  apply();
});

export async function refreshSettings() {
  /** @type {Record<string, number | string>} */
  const settings = await get("settings");
  for (const [key, value] of Object.entries(settings)) {
    const input = inputs.get(key) ?? addInput(key, typeof value === "number");
    if (isEdited(input) || input === document.activeElement || input.value === `${value}`) continue;
    input.value = input.defaultValue = `${value}`;
  }
}

/** @type {(key: string, isNumber: boolean) => HTMLInputElement} */
function addInput(key, isNumber) {
  const input = make("input", { required: true, autocomplete: "off", inputmode: isNumber && "numeric" });
  byId("setting-fields").append(make("label", "", make("code", "", key), make("small", "", HINTS[key]), input));
  inputs.set(key, input);
  return input;
}

function markEdits() {
  const all = [...inputs.values()];
  for (const input of all) input.classList.toggle("edited", isEdited(input));
  for (const id of ["apply", "revert"]) find(id, HTMLButtonElement).disabled = !all.some(isEdited);
}

async function apply() {
  const edits = [...inputs]
    .filter(([, input]) => isEdited(input))
    .map(([key, input]) => ({ input, value: input.value, line: `${key}=${input.value.trim()}` }));
  const lines = edits.map(({ line }) => line);
  show(byId("settings-problem"));
  try {
    await post("settings", lines.join("\n"));
    for (const { input, value } of edits) input.defaultValue = value;
    toast("Applied ", make("code", "", lines.join(", ")));
  } catch (error) {
    show(byId("settings-problem"), messageOf(error));
  }
  markEdits();
  refreshNow();
}
