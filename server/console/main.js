// Signs in, and then keeps every panel up to date for as long as the token is good.

import { forgetToken, get, hasToken } from "./api.js";
import { Charts } from "./charts.js";
import { refreshCluster } from "./cluster.js";
import { Header } from "./header.js";
import { Inspector } from "./inspector.js";
import { Mail } from "./mail.js";
import { MapView } from "./map.js";
import { Players } from "./players.js";
import { poll } from "./poll.js";
import { Sanctions } from "./sanctions.js";
import { Settings } from "./settings.js";
import { byId } from "./shared/dom.js";
import { hasStatus } from "./shared/request.js";
import { signIn } from "./sign-in.js";
import { Tabs } from "./tabs.js";

const [header, charts, map] = [new Header(), new Charts(), new MapView()];
const inspector = new Inspector(map);
const tabs = new Tabs({
  players: new Players(),
  sanctions: new Sanctions(),
  mail: new Mail(),
  settings: new Settings(),
  cluster: { refresh: refreshCluster },
});

/** Returns whether the token is still good. */
async function refresh() {
  try {
    /** @type {import("./responses.js").Overview} */
    const overview = await get("overview");
    header.show(overview);
    charts.show(overview);
    byId("cluster-tab").hidden = !overview.clustered;
    const rounds = [map, inspector, tabs].map((panel) => panel.refresh(overview));
    // All must have ended before a failure lets the next round start.
    await Promise.allSettled(rounds);
    await Promise.all(rounds);
    header.showLive();
  } catch (error) {
    if (hasStatus(error, 401)) return false;
    header.showOutage(error);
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
