// A page over https while keys and certificates change, and the metrics' format.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { connect } from "node:tls";
import { play } from "./support/browser.js";
import { selfSigned } from "./support/certificate.js";
import { Deployment } from "./support/processes.js";
import { tool } from "./support/tools.js";

/** The name on the certificate that a new connection is shown. */
async function certifiedName(address) {
  const { hostname: host, port } = new URL(address);
  const socket = connect({ host, port, rejectUnauthorized: false });
  await once(socket, "secureConnect");
  const { CN } = socket.getPeerCertificate().subject;
  socket.destroy();
  return CN;
}

test("a game over wss outlives changes of keys and a new certificate", async (t) => {
  const folder = mkdtempSync(join(tmpdir(), "zonecast-tls-"));
  t.after(() => rmSync(folder, { recursive: true }));
  const [live, renewed] = await Promise.all(
    ["first", "renewed"].map((name) => {
      mkdirSync(join(folder, name));
      return selfSigned(join(folder, name), name);
    }),
  );
  const deployment = new Deployment(t);
  const settings = [`certificate=${live.certificate}`, `key=${live.key}`, "rotate_keys_s=1"];
  const flags = settings.flatMap((it) => ["--set", `tls.${it}`]);
  const server = await deployment.serve([...flags, "--set", "udp.transports=none"]);
  assert.match(server.address, /^https:/);
  const ada = await play(t, server.address, "Ada", { ignoreHTTPSErrors: true });
  const laterSockets = [];
  ada.page.on("websocket", (socket) => laterSockets.push(socket.url()));

  copyFileSync(renewed.certificate, live.certificate);
  await ada.repeat("see half a renewal noticed", () => server.log().includes("keeping the old"));
  assert.equal(await certifiedName(server.address), "first");
  copyFileSync(renewed.key, live.key);
  await ada.repeat("see the renewal", () => server.log().includes("reloaded the certificate"));
  assert.equal(await certifiedName(server.address), "renewed");

  await ada.repeat("see three changes of keys", async () => {
    const metrics = await deployment.operate("/metrics");
    return Number(/^zonecast_key_rotations_total (\d+)/m.exec(metrics)[1]) >= 3;
  });
  await ada.pickUpGold();
  await ada.screenshot("wss");
  assert.deepEqual(laterSockets, []);
});

test("promtool accepts the metrics", async (t) => {
  const deployment = new Deployment(t);
  await play(t, (await deployment.serve()).address, "Ada");
  const input = await deployment.operate("/metrics");
  assert.match(input, /^zonecast_tick_seconds_bucket/m);
  const checked = spawnSync(tool("promtool"), ["check", "metrics"], { input, encoding: "utf8" });
  assert.deepEqual([checked.status, checked.stdout + checked.stderr], [0, ""]);
});
