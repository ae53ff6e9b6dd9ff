// Runs one case of `tools/bench/feel` against a server, and prints its report.
//
// Usage: node main.js CASE ADDRESS TICK_RATE RTT_MS JITTER_MS

import { execSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { cooldown } from "./cooldown.js";
import { jitter, latency } from "./others.js";
import { dashes, fences, water } from "./prediction.js";

const [name, address, ...numbers] = process.argv.slice(2);
const [tickRate, rttMs, jitterMs] = numbers.map(Number);

/**
 * Runs `hits.js` in Chromium, which is given this checkout's files under /checkout/.
 * @param {string} url
 */
async function hits(url) {
  const { chromium } = await import("playwright-core");
  const onPath = "command -v chromium || command -v chromium-browser || command -v google-chrome";
  const executablePath = process.env.CHROMIUM ?? execSync(onPath).toString().trim();
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu"] });
  const page = await browser.newPage();
  page.on("pageerror", (error) => {
    throw error;
  });
  await page.route("**/checkout/**", (route) => {
    const file = new URL(`../../../../${route.request().url().split("/checkout/")[1]}`, import.meta.url);
    return route.fulfill({ path: fileURLToPath(file) });
  });
  // Any document of the server's origin will do, and the demo's own page would start drawing.
  await page.goto(`http://${address}/zonecast.js`);
  const run = async (url) => (await import("/checkout/tools/bench/sdk/feel/hits.js")).hits(url);
  return page.evaluate(run, url).finally(() => browser.close());
}

const cases = { latency, jitter, dashes, water, fences, cooldown, hits };
const report = await cases[name](`ws://${address}/ws`, { tickRate, rttMs });
/** JSON has no infinity, which is the delay of what was never drawn. */
const tidy = (_, value) => {
  if (typeof value !== "number") return value;
  return value === Infinity ? "never" : Math.round(value * 100) / 100;
};
const line = JSON.stringify({ case: name, tickRate, rttMs, jitterMs, ...report }, tidy);
process.stdout.write(`${line}\n`, () => process.exit());
