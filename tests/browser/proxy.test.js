// The nginx configuration in `deploy/`, in front of real gateways.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { get } from "node:https";
import { test } from "node:test";
import { visit } from "./support/browser.js";
import { nginx } from "./support/nginx.js";
import { distance } from "./support/player.js";
import { Deployment } from "./support/processes.js";

const PREFIX = "/games/one";
const UPGRADE = {
  Connection: "Upgrade",
  Upgrade: "websocket",
  "Sec-WebSocket-Version": "13",
  "Sec-WebSocket-Key": Buffer.alloc(16).toString("base64"),
};

/**
 * Keeps the URL of all that a page asks for, and the gateway that took each of its sockets.
 * @param {import("playwright-core").Page} page
 * @returns {Promise<{requests: string[], sockets: string[], gateways: string[]}>}
 */
async function watchTraffic(page) {
  const traffic = { requests: [], sockets: [], gateways: [] };
  page.on("request", (request) => traffic.requests.push(request.url()));
  page.on("websocket", (socket) => traffic.sockets.push(socket.url()));
  const devtools = await page.context().newCDPSession(page);
  devtools.on("Network.webSocketHandshakeResponseReceived", ({ response: { status, headers } }) => {
    if (status === 101) traffic.gateways.push(headers["X-Gateways"].split(", ").at(-1));
  });
  await devtools.send("Network.enable");
  return traffic;
}

/**
 * Walks a few metres, and returns where the server has the character then.
 * @param {import("./support/player.js").Player} player
 * @param {{x: number, y: number}} goal
 */
async function walk(player, goal) {
  const from = (await player.me()).serverPosition;
  await player.walkTo(goal);
  const to = (await player.me()).serverPosition;
  assert.ok(distance(from, to) > 2000, `walked only ${distance(from, to)} mm`);
  return to;
}

/**
 * Stands in for a gateway, and returns its URL.
 * @param {import("node:test").TestContext} t
 * @param {import("node:http").RequestListener} answer
 */
async function standIn(t, answer) {
  const server = createServer(answer).listen(0, "127.0.0.1");
  t.after(() => server.close());
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}/`;
}

/**
 * @param {{origin: string, certificate: string}} proxy
 * @param {string} path
 * @param {Record<string, string>} [headers]
 * @returns {Promise<import("node:http").IncomingMessage>} The answer, without its body.
 */
function ask({ origin, certificate }, path, headers) {
  return new Promise((resolve, reject) => {
    const request = get(origin + path, { ca: readFileSync(certificate), headers, agent: false });
    const answered = (response) => {
      response.socket.destroy();
      resolve(response);
    };
    request.on("response", answered).on("upgrade", answered).on("error", reject);
  });
}

test("a player behind nginx keeps to https and the prefix, and outlives a gateway", async (t) => {
  const deployment = new Deployment(t);
  const world = await deployment.world();
  const gateways = await Promise.all([1, 2].map(() => deployment.gateway(world.address)));
  const hosts = gateways.map(({ address }) => new URL(address).host);
  const { origin } = await nginx(t, gateways.map(({ address }) => address));
  const home = `${origin}${PREFIX}/`;

  const ada = await visit(t, "about:blank", { ignoreHTTPSErrors: true });
  const { page } = ada;
  const traffic = await watchTraffic(page);
  await page.goto(home);
  await page.getByLabel("Your name").waitFor();

  const withoutSlash = `${origin}${PREFIX}?name=Ada`;
  await page.goto(withoutSlash);
  await ada.arrive();
  assert.equal(new URL(page.url()).pathname, `${PREFIX}/`);
  await ada.reads("#my-name", "Ada");
  const place = await walk(ada, { x: 108_000, y: 96_000 });

  assert.equal(traffic.gateways.length, 1);
  const inUse = hosts.indexOf(traffic.gateways[0]);
  await gateways[inUse].kill();
  await ada.repeat("reach the other gateway", () => traffic.gateways.length > 1);
  assert.equal(traffic.gateways.at(-1), hosts[1 - inUse]);
  await ada.until(() => window.world.status === "playing");
  await page.locator("#connection").waitFor({ state: "hidden" });
  const resumed = await ada.me();
  assert.equal(resumed.id, ada.id);
  assert.equal(distance(resumed.serverPosition, place), 0);
  await walk(ada, { x: 101_000, y: 96_000 });
  await ada.screenshot("behind-nginx");

  // The page's files come from the one gateway that is left, too.
  await page.goto(home);
  await ada.arrive();
  assert.equal(ada.id, resumed.id);

  const requested = [...traffic.requests];
  const sdk = await page.evaluate(async () => (await fetch("@latest/zonecast.js")).url);
  assert.match(sdk.replace(home, ""), /^@[0-9a-f]{16}\/zonecast\.js$/);
  assert.ok(requested.includes(sdk));
  assert.deepEqual(traffic.requests.filter((url) => !url.startsWith(home)), [withoutSlash]);
  assert.deepEqual(new Set(traffic.sockets), new Set([`wss://${new URL(home).host}${PREFIX}/ws`]));
});

test("nginx takes a page or a socket past a gateway that answers 503", async (t) => {
  const draining = await standIn(t, (_, response) => response.writeHead(503).end());
  const { address } = await new Deployment(t).serve();
  const tried = [draining, address].map((url) => new URL(url).host).join(", ");
  for (const [path, headers, status] of [["/", {}, 200], ["/ws", UPGRADE, 101]]) {
    // A new nginx starts with its first gateway.
    const response = await ask(await nginx(t, [draining, address]), PREFIX + path, headers);
    assert.equal(response.statusCode, status);
    assert.equal(response.headers["x-gateways"], tried);
  }
});

test("nginx strips the prefix, and adds the player's address after any that it claims", async (t) => {
  const heard = [];
  const gateway = await standIn(t, ({ url, headers }, response) => {
    heard.push([url, headers["x-forwarded-for"]]);
    response.end();
  });
  const proxy = await nginx(t, [gateway, gateway]);
  await ask(proxy, `${PREFIX}/healthz`, { "X-Forwarded-For": "192.0.2.1" });
  assert.deepEqual(heard, [["/healthz", "192.0.2.1, 127.0.0.1"]]);
});
