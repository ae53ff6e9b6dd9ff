// What a page shows of a match's stake when its rival leaves or the world is killed.

import assert from "node:assert/strict";
import { test } from "node:test";
import { SMALL, play } from "./support/browser.js";
import { Deployment } from "./support/processes.js";

/** Nothing to pick up or be bitten by. */
const MAP = ["--map", "blank:20"];

/** Any mail that was saved has been handled by the time that a call is answered. */
function goldOf({ page }) {
  return page.evaluate(async () => {
    for (const on of [true, false]) await window.world.call("debug", { on });
    return window.world.me.state.gold;
  });
}

/** Ada challenges Bo, who then closes the page. Gives their gold during the match. */
async function startAndLeave(ada, bo) {
  await ada.until((id) => window.world.entities.has(id), bo.id);
  await ada.say("/challenge Bo");
  await bo.page.locator("#challenge-accept").click();
  await bo.until(() => window.matches.scene?.match.frame > 0);
  const staked = await Promise.all([ada, bo].map(goldOf));
  await bo.leave();
  await ada.reads("#match-title", /Bo.* is away · \d+ s/);
  // Only the room's input for a player who is away turns Bo's back on Ada.
  await ada.until(() => window.matches.scene.match.confirmed.wizards[1].aim === 0);
  return staked;
}

test("a duel's stake moves exactly once when a player leaves, whenever the world is killed", async (t) => {
  const deployment = new Deployment(t);
  let world = await deployment.world(undefined, MAP);
  const { address } = await deployment.gateway(world.address);
  const ada = await play(t, address, "Ada", SMALL);
  const bo = await play(t, address, "Bo", SMALL);
  async function crash() {
    await world.kill();
    await ada.until(() => window.world.status !== "playing");
    world = await deployment.world(world.address, MAP);
    await ada.until(() => window.world.status === "playing");
  }
  async function assertGold(when, expected, gold) {
    gold ??= await Promise.all([ada, bo].map(goldOf));
    t.diagnostic(`${when}: Ada has ${gold[0]} and Bo ${gold[1]}`);
    assert.deepEqual(gold, expected, when);
  }

  await assertGold("in the first duel", [75, 75], await startAndLeave(ada, bo));
  await crash();
  await ada.reads("#result", "The world restarted");
  await ada.page.locator("#result-close").click();
  await bo.comeBack();
  await bo.reads("#chat-log li", "Your stake of 25 gold came back");
  await assertGold("after a kill in the duel", [100, 100]);

  await assertGold("in the second duel", [75, 75], await startAndLeave(ada, bo));
  await ada.screenshot("duel-away");
  await ada.reads("#result", /Victory!.*Bo did not come back.*\+25 gold/s);
  await ada.screenshot("duel-forfeit");
  await crash();
  await bo.comeBack();
  await bo.reads("#chat-log li", "You lost your stake of 25 gold");
  await assertGold("after a kill with Bo still away", [125, 75]);
  await crash();
  await assertGold("after one more kill", [125, 75]);
});
