// A guest's token is backed up in a cookie, which only its own world is sent.

import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import * as http from "node:http";
import * as https from "node:https";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { visit } from "./support/browser.js";
import { selfSigned } from "./support/certificate.js";
import { Deployment } from "./support/processes.js";

/**
 * Serves an empty page, and passes `/NAME/...` on to `games[NAME]` without the prefix. Like a development
 * server's proxy, it adds no header. Gives its URL, and keeps each cookie in `cookies[NAME]`.
 */
async function front(t, server, games, cookies) {
  const target = ({ url, headers }) => {
    const [, name, path] = /^\/(\w*)(.*)/.exec(url);
    if (headers.cookie) (cookies[name] ??= []).push(headers.cookie);
    return games[name] && new URL(path, games[name]);
  };
  server.on("request", (request, response) => {
    const [url, { method, headers }] = [target(request), request];
    if (!url) return response.setHeader("content-type", "text/html").end();
    const passed = http.request(url, { method, headers, agent: false }, (answer) => {
      answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    });
    request.pipe(passed.on("error", () => response.end()));
  });
  server.on("upgrade", (request, near) => {
    const { hostname, port, pathname } = target(request);
    const far = connect(port, hostname);
    const lines = Object.entries(request.headers).map((header) => header.join(": "));
    far.write([`GET ${pathname} HTTP/1.1`, ...lines, "", ""].join("\r\n"));
    near.pipe(far).pipe(near);
    for (const socket of [near, far]) socket.on("error", () => {});
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return `${server instanceof https.Server ? "https" : "http"}://127.0.0.1:${server.address().port}/`;
}

/** Joins the game under `/NAME/` on a fresh page, and waits until its guest has been backed up. */
async function joinAt(page, site, name) {
  await page.goto(site);
  const backedUp = page.waitForResponse((response) => response.request().method() === "PUT");
  const joined = await page.evaluate(async (name) => {
    const { connect } = await import(`/${name}/zonecast.js`);
    const world = await connect(`${name}/ws`);
    const { token, transport } = world;
    world.close();
    return { token, transport };
  }, name);
  assert.equal((await backedUp).status(), 200);
  return joined;
}

test("a guest outlasts cleared storage, a new path and https, and no other world is sent it", async (t) => {
  const folder = mkdtempSync(join(tmpdir(), "zonecast-guests-"));
  t.after(() => rmSync(folder, { recursive: true }));
  const { certificate, key } = selfSigned(folder, "front");
  const secure = https.createServer({ cert: readFileSync(certificate), key: readFileSync(key) });
  const serve = async () => (await new Deployment(t).serve(["--map", "blank:20"])).address;
  const [one, two] = await Promise.all([serve(), serve()]);
  const [games, cookies] = [{ one, two, moved: one }, {}];
  const plain = await front(t, http.createServer(), games, cookies);
  const { page } = await visit(t, plain, { ignoreHTTPSErrors: true });

  const ada = await joinAt(page, plain, "one");
  assert.equal(ada.transport, "webtransport", "it tried UDP on the proxy's port");
  const bo = await joinAt(page, plain, "two");
  assert.notEqual(bo.token, ada.token);
  assert.equal((await joinAt(page, plain, "moved")).token, ada.token);

  // Safari does this after a week without a visit.
  await page.evaluate(() => localStorage.clear());
  assert.equal((await joinAt(page, plain, "one")).token, ada.token);

  const encrypted = await front(t, secure, games, cookies);
  assert.equal((await joinAt(page, encrypted, "one")).token, ada.token);
  assert.equal((await joinAt(page, encrypted, "two")).token, bo.token);
  assert.deepEqual([...new Set(cookies.two)], [`zonecast-guests=${bo.token}`]);
  const kept = (await page.context().cookies()).filter(({ path }) => !path.startsWith("/moved"));
  assert.deepEqual(kept.map(({ secure, httpOnly }) => secure && httpOnly), [true, true]);
});
