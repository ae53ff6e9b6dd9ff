// The top of the page: whether the world answers, its totals, and what is done to all of it.

import { forgetToken } from "./api.js";
import { field, openDialog } from "./dialog.js";
import { byId, make, show } from "./shared/dom.js";
import { count, messageOf, timeOfDay } from "./shared/format.js";
import { hasStatus } from "./shared/request.js";

/** When every panel was last up to date, in milliseconds since 1970. */
let liveAt = 0;

byId("announce").addEventListener("click", announce);
byId("snapshot").addEventListener("click", snapshot);
byId("sign-out").addEventListener("click", () => {
  forgetToken();
  // Hiding the panels would leave what they hold in the page.
  location.replace(location.pathname);
});

/** @param {import("./responses.js").Overview} overview */
export function showTotals({ game, players, entities, gateways, tick, epoch, undelivered, snapshot_failure }) {
  document.title = `${game} · Zonecast console`;
  show(byId("game"), game);
  show(byId("mail-count"), undelivered > 0 && count(undelivered));
  show(byId("snapshot-failure"), snapshot_failure !== null && `Scheduled snapshots are failing: ${snapshot_failure}`);
  const totals = { Players: players, Entities: entities, Gateways: gateways, Epoch: epoch, Tick: tick };
  const cells = Object.entries(totals).map(([name, value]) => {
    return make("div", "", make("dt", "", name), make("dd", "", count(value)));
  });
  show(byId("totals"), ...cells);
}

export function showLive() {
  liveAt = Date.now();
  showStatus("Live", "good", "");
}

/** @param {unknown} error */
export function showOutage(error) {
  const age = liveAt ? ` What you see is from ${timeOfDay(liveAt)} UTC.` : "";
  const isUnreachable = hasStatus(error, 0);
  const cause = isUnreachable ? messageOf(error) : `A request failed: ${messageOf(error)}.`;
  showStatus(isUnreachable ? "Unreachable" : "Failing", "bad", `${cause}${age} Trying again…`);
}

/** @type {(label: string, tone: string, outage: string) => void} */
function showStatus(label, tone, outage) {
  byId("status").className = `badge ${tone}`;
  show(byId("status"), label);
  show(byId("outage"), outage);
}

function announce() {
  openDialog({
    title: ["Announce to every player"],
    note: ["Those who are online get it at once. It cannot be taken back."],
    fields: [field("Text", { name: "text", required: true, maxlength: "500" })],
    verb: "Send",
    route: "announcements",
    body: ({ text }) => ({ text }),
    report: () => ["The announcement was sent."],
  });
}

function snapshot() {
  openDialog({
    title: ["Take a snapshot"],
    note: ["The whole world is saved to a file while it plays on. The schedule never deletes that file."],
    verb: "Take snapshot",
    route: "snapshots",
    report: (response) => ["Saved ", make("code", "", JSON.parse(response).file)],
  });
}
