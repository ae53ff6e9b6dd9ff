// A real nginx that runs deploy/nginx.conf on loopback, and writes only to a directory of its own.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { selfSigned } from "./certificate.js";
import { ROOT } from "./processes.js";
import { tool } from "./tools.js";

/**
 * What a system's own nginx.conf would supply. As one process, nginx keeps the user that started it
 * and leaves no workers behind. `X-Gateways` tells a test which gateways were tried, in order.
 */
const MAIN = `
daemon off;
master_process off;
pid nginx.pid;
error_log stderr;
events {}
http {
  access_log off;
  client_body_temp_path body;
  fastcgi_temp_path fastcgi;
  proxy_temp_path proxy;
  scgi_temp_path scgi;
  uwsgi_temp_path uwsgi;
  add_header X-Gateways $upstream_addr always;
  include site.conf;
}
`;

/** @returns {Promise<number>} */
async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** @type {(replacements: Record<string, string>) => string} */
function site(replacements) {
  let text = readFileSync(join(ROOT, "deploy", "nginx.conf"), "utf8");
  for (const [from, to] of Object.entries(replacements)) {
    assert.equal(text.split(from).length, 2, `deploy/nginx.conf should say "${from}" once`);
    text = text.replace(from, () => to);
  }
  return text;
}

/**
 * Resolves once nginx listens, and ends it with the test.
 * @param {import("node:test").TestContext} test
 * @param {string[]} gateways The URLs of two.
 * @returns {Promise<{origin: string, certificate: string}>}
 */
export async function nginx(test, gateways) {
  const program = tool("nginx");
  const dir = mkdtempSync(join(tmpdir(), "zonecast-nginx-"));
  let child, ended;
  test.after(async () => {
    child?.kill("SIGKILL");
    await ended;
    rmSync(dir, { recursive: true });
  });
  const { certificate, key } = selfSigned(dir, "proxy");
  writeFileSync(join(dir, "nginx.conf"), MAIN);

  for (;;) {
    const host = `127.0.0.1:${await freePort()}`;
    const replacements = {
      "listen 443": `listen ${host}`,
      "server 127.0.0.1:7777": `server ${new URL(gateways[0]).host}`,
      "server 127.0.0.1:7779": `server ${new URL(gateways[1]).host}`,
      "/etc/ssl/example.com/fullchain.pem": `"${certificate}"`,
      "/etc/ssl/example.com/privkey.pem": `"${key}"`,
    };
    writeFileSync(join(dir, "site.conf"), site(replacements));
    child = spawn(program, ["-p", dir, "-c", "nginx.conf", "-e", "stderr"]);
    let [log, isRunning] = ["", true];
    child.stderr.on("data", (text) => (log += text));
    ended = once(child, "close").finally(() => (isRunning = false));

    // nginx writes its pid once it has the port.
    while (isRunning && !existsSync(join(dir, "nginx.pid"))) await delay(10);
    if (isRunning) return { origin: `https://${host}`, certificate };
    // It cannot take port 0, and another process may have had the free one first.
    assert.match(log, /Address already in use/, `nginx ended early:\n${log}`);
  }
}
