// The demo's turn-based match in a page.

import assert from "node:assert/strict";
import { test } from "node:test";
import { SMALL, play } from "./support/browser.js";
import { Deployment } from "./support/processes.js";

/** Guards against a heavy blow, blasts when it can and otherwise strikes, to the end. */
async function fight(player) {
  for (;;) {
    const choice = await player.until(() => {
      const { view, outcome } = window.matches.scene ?? {};
      if (outcome) return "none";
      if (!view || document.getElementById("choose-guard").disabled) return false;
      if (view.intent === "crush") return "guard";
      if (view.mana >= 3) return "blast";
      return view.hero <= 12 && view.potions > 0 ? "mend" : "strike";
    });
    if (choice === "none") return;
    const before = await player.page.evaluate(() => JSON.stringify(window.matches.scene.view));
    await player.page.locator(`#choose-${choice}`).click();
    await player.until((before) => JSON.stringify(window.matches.scene.view) !== before, before);
  }
}

test("an encounter pays, whether it is fought by choices or automatically", async (t) => {
  const deployment = new Deployment(t);
  const { address } = await deployment.serve();
  const [ada, bo] = await Promise.all(["Ada", "Bo"].map((name) => play(t, address, name, SMALL)));
  await bo.say("/encounter auto");
  await ada.enter("lair");
  await fight(ada);

  for (const [player, prize] of [[ada, 12], [bo, 5]]) {
    await player.reads("#result", new RegExp(`Victory!.*\\+${prize} gold`, "s"));
    await player.page.getByRole("button", { name: "Back to the meadow" }).click();
    await player.reads("#gold", `${100 + prize}`);
  }
  assert.deepEqual((await deployment.matches()).map(({ verified }) => verified), [true, true]);
});
