// A real browser over WebTransport, and its fallback to WebSocket.

import assert from "node:assert/strict";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { test } from "node:test";
import { SMALL, play } from "./support/browser.js";
import { Deployment } from "./support/processes.js";

const transportOf = ({ page }) => page.evaluate(() => window.world.transport);

async function closedPort() {
  const socket = createSocket("udp4").bind(0, "127.0.0.1");
  await once(socket, "listening");
  const { port } = socket.address();
  await once(socket.close(), "close");
  return port;
}

/** Joins by the SDK itself, beside the page's own game, and says how that went. */
function join({ page }, options = {}, url = "ws") {
  return page.evaluate(
    async ([options, url]) => {
      const { connect } = await import(new URL("zonecast.js", location.href).href);
      const began = performance.now();
      try {
        const world = await connect(url, { storage: null, ...options });
        const outcome = { transport: world.transport, ms: performance.now() - began };
        world.close();
        return outcome;
      } catch ({ code, message }) {
        return { code, message };
      }
    },
    [options, url],
  );
}

test("the demo plays over WebTransport through loss, new keys and a kick", async (t) => {
  const deployment = new Deployment(t);
  const { address } = await deployment.serve(["--set", "tls.rotate_keys_s=1"]);
  const faults = ["loss", "duplicate", "reorder"].flatMap((fault) => [`--${fault}`, "20"]);
  const lossy = await deployment.netem(address, ["--rtt-ms", "40", ...faults]);
  const ada = await play(t, address.replace("127.0.0.1", "localhost"), "Ada");
  assert.equal(await transportOf(ada), "webtransport");
  await ada.page.keyboard.press("F3");
  await ada.reads("#debug-figures", "webtransport");
  await ada.screenshot("webtransport");

  const { position, gold, statuses } = await ada.page.evaluate(
    async ([url, to]) => {
      const { connect } = await import(new URL("zonecast.js", location.href).href);
      const bo = await connect(`${url}ws`, { name: "Bo", storage: null, transport: "webtransport" });
      const statuses = [];
      bo.on("status", (status) => statuses.push(status));
      setInterval(() => bo.update(), 16);
      const gifts = [];
      for (let round = 0; round < 30; round++) {
        bo.move({ x: round % 2 ? 1 : -1, y: 0.2 });
        gifts.push(bo.call("give", { to, gold: 2 }));
        bo.send("give", { to, gold: 1 });
        await new Promise((resolve) => setTimeout(resolve, 100));
      }
      bo.move({ x: 0, y: 0 });
      await Promise.all(gifts);
      await new Promise(function settle(resolve) {
        const { velocity, position, serverPosition, state } = bo.me;
        const isStill = velocity.x === 0 && position.x === serverPosition.x && state.gold <= 10;
        if (isStill) resolve();
        else setTimeout(settle, 50, resolve);
      });
      window.bo = bo;
      return { position: bo.me.position, gold: bo.me.state.gold, statuses };
    },
    [lossy, ada.id],
  );
  assert.deepEqual({ gold, statuses }, { gold: 10, statuses: [] });
  await ada.until(({ x, y }) => {
    const seen = window.world.entities.get(window.bo.me.id)?.position;
    return seen && Math.hypot(seen.x - x, seen.y - y) < 50 && window.world.me.state.gold >= 190;
  }, position);
  const metrics = await deployment.operate("/metrics");
  assert.match(metrics, /^zonecast_sockets\{transport="webtransport"\} 2$/m);
  assert.match(metrics, /^zonecast_key_rotations_total [1-9]/m);

  await deployment.operate(`/entities/${ada.id}/kick`, { reason: "too loud" });
  await ada.page.getByText("too loud").waitFor();
});

test("the demo plays over WebSocket when UDP is dropped, closed or not offered", async (t) => {
  const deployment = new Deployment(t);
  const server = await deployment.serve();
  const ada = await play(t, await deployment.netem(server.address, ["--loss", "100"]), "Ada", SMALL);
  assert.equal(await transportOf(ada), "websocket");
  await ada.pickUpGold();
  const dropped = await join(ada);
  assert.equal((await join(ada, { transport: "websocket" }, `${server.address}ws`)).transport, "websocket");

  // The gateway says that its port is one on which nothing listens.
  const closed = await new Deployment(t).serve(["--set", `udp.public=${await closedPort()}`]);
  const refused = await join(ada, {}, `${closed.address}ws`);
  assert.deepEqual([dropped.transport, refused.transport], ["websocket", "websocket"]);
  t.diagnostic(`playing after ${dropped.ms.toFixed()} ms if dropped, ${refused.ms.toFixed()} if closed`);

  const plain = `${(await new Deployment(t).serve(["--set", "udp.transports=none"])).address}ws`;
  assert.equal((await join(ada, {}, plain)).transport, "websocket");
  assert.match((await join(ada, { transport: "webtransport" }, plain)).message, /does not offer/);
});
