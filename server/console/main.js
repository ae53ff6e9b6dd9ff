// Signs in, and then keeps every panel up to date for as long as the token is good.

import { forgetToken, get, hasToken } from "./api.js";
import { showCharts } from "./charts.js";
import { showLive, showOutage, showTotals } from "./header.js";
import { Inspector } from "./inspector.js";
import { MapView } from "./map.js";
import { poll } from "./poll.js";
import { byId } from "./shared/dom.js";
import { hasStatus } from "./shared/request.js";
import { signIn } from "./sign-in.js";
import { refreshVisibleTab } from "./tabs.js";

const map = new MapView();
const inspector = new Inspector(map);

/** Returns whether the token is still good. */
async function refresh() {
  try {
    /** @type {import("./responses.js").Overview} */
    const overview = await get("overview");
    showTotals(overview);
    showCharts(overview);
    byId("cluster-tab").hidden = !overview.clustered;
    const rounds = [map.refresh(overview), inspector.refresh(overview), refreshVisibleTab()];
    // All must have ended before a failure lets the next round start.
    await Promise.allSettled(rounds);
    await Promise.all(rounds);
    showLive();
  } catch (error) {
    if (hasStatus(error, 401)) return false;
    showOutage(error);
  }
  return true;
}

if (!hasToken()) await signIn("");
for (;;) {
  byId("console").hidden = false;
  await poll(refresh);
  forgetToken();
  byId("console").hidden = true;
  document.querySelector("dialog")?.close();
  await signIn("The world no longer takes that token. Without admin.token, each start makes a new one.");
}
