import assert from "node:assert/strict";
import { test } from "node:test";

import { forgetCharacter } from "../zonecast.js";
import { ADDRESS, Simulation, memoryStorage, watch } from "./support/simulation.js";

const BO = { name: "bo", password: "correct horse" };

/** Its `world` is the tokens that the server knows. Each visit is a page of its own. */
class Browser {
  storage = memoryStorage();
  world = new Map();

  async #visit(act) {
    const sim = new Simulation({ rtt: 0 });
    sim.server.tokens = this.world;
    const outcome = act(sim);
    for (let ms = 0; outcome.state === "pending"; ms += 50) {
      assert.ok(ms < 10_000, "it never settled");
      await sim.run(50);
    }
    if (outcome.error) throw outcome.error;
    return outcome.value;
  }

  /** The token that it plays with. */
  async play(options) {
    return (await this.#visit((sim) => sim.connect({ storage: this.storage, ...options }))).token;
  }

  ask(request) {
    return this.#visit((sim) => watch(request(sim.account({ storage: this.storage }))));
  }

  forget() {
    forgetCharacter(ADDRESS, { storage: this.storage });
  }
}

/** One whose guest was stored by version 0.1.0. */
function returning() {
  const [browser, guest] = [new Browser(), "5f0c99ab5f0c99ab"];
  browser.storage.setItem(`zonecast:${ADDRESS}`, guest);
  browser.world.set(guest, null);
  return { browser, guest };
}

test("a guest is back after its server has been started on other data, whatever the page did", async () => {
  const forget = async (browser) => {
    await assert.rejects(browser.play(), { code: "unknown-token" });
    browser.forget();
  };
  for (const page of [
    forget,
    (browser) => forget(browser).then(() => browser.play()),
    (browser) => browser.play({ newGuest: "if-unknown" }),
    (browser) => browser.ask((account) => account.describe()).catch(() => browser.forget()),
  ]) {
    const { browser, guest } = returning();
    const right = browser.world;
    browser.world = new Map();
    await page(browser);
    browser.world = right;
    assert.deepEqual([await browser.play(), right.size], [guest, 1]);
  }
});

test("each of two worlds at one address keeps its guest, and the oldest outlasts many more", async () => {
  const { browser, guest } = returning();
  const [first, second] = [browser.world, (browser.world = new Map())];
  const statuses = [];
  const other = await browser.play({ newGuest: "if-unknown", onStatus: (it) => statuses.push(it) });
  assert.deepEqual(statuses, ["connecting", "playing"]);
  for (let wipe = 0; wipe < 40; wipe++) {
    browser.world = new Map();
    await browser.play({ newGuest: "if-unknown" });
  }
  for (const [world, expected] of [[first, guest], [second, other], [first, guest]]) {
    browser.world = world;
    assert.equal(await browser.play(), expected);
  }
});

test("a guest is back after its player has logged in and out, however that is done", async () => {
  for (const leave of [
    (browser) => browser.ask((account) => account.logOut()),
    (browser) => browser.ask((account) => account.delete(BO)),
    (browser) => browser.forget(),
  ]) {
    const { browser, guest } = returning();
    await browser.ask((account) => account.logIn(BO));
    await browser.ask((account) => account.logIn(BO));
    assert.equal(browser.world.get(await browser.play()), "bo");
    await leave(browser);
    assert.equal(await browser.play(), guest);
  }
});

test("logging out never goes back to an account, and no guest stands in for an expired one", async () => {
  const { browser, guest: old } = returning();
  browser.world.set(old, "bo");
  await browser.ask((account) => account.logIn(BO));
  await browser.ask((account) => account.logOut());
  const guest = await browser.play();
  assert.equal(browser.world.get(guest), null);

  await browser.ask((account) => account.logIn(BO));
  browser.world.delete(await browser.play());
  await assert.rejects(browser.play(), { code: "unknown-token" });
  assert.equal(await browser.play({ newGuest: "if-unknown" }), guest);
});

test("a recovery code takes a guest to another browser, whose own guest is kept", async () => {
  const { browser: home, guest } = returning();
  const code = await home.ask(async (account) => account.recoveryCode);
  assert.equal(code, "5f0c-99ab-5f0c-99ab");
  const away = Object.assign(new Browser(), { world: home.world });
  const own = await away.play();
  const wrong = away.ask((account) => account.logIn({ code: "0000" }));
  await assert.rejects(wrong, { code: "wrong-credentials" });
  await away.ask((account) => account.logIn({ code: ` ${code.toUpperCase()}\n` }));
  assert.equal(await away.play(), guest);

  const guests = await away.ask((account) => account.guests());
  assert.deepEqual(guests.map(({ code }) => code.replaceAll("-", "")), [guest, own]);
});

test("a second guest leaves the first reachable, and one that is forgotten on purpose is gone", async () => {
  const { browser, guest } = returning();
  assert.notEqual(await browser.play({ newGuest: "always" }), guest);
  browser.forget();
  const guests = await browser.ask((account) => account.guests());
  assert.deepEqual(guests, [{ id: 77, name: "Ada", code: "5f0c-99ab-5f0c-99ab" }]);
});

test("a token that the game gives is kept if it is a guest's, and not if it is an account's", async () => {
  const browser = new Browser();
  browser.world.set("5f0c", null).set("99ab", "bo").set("77cd", "bo");
  for (const token of browser.world.keys()) await browser.play({ token });
  await browser.ask((account) => account.logOut());
  assert.equal(await browser.play(), "5f0c");
});

test("a new guest is asked for with one nonce until it is welcomed, on a retry or a new page", async () => {
  const [sim, storage, leaving] = [new Simulation(), memoryStorage(), new AbortController()];
  sim.server.refuse = 1001;
  sim.connect({ storage, signal: leaving.signal });
  await sim.run(1000);
  leaving.abort();
  sim.server.refuse = null;
  const joined = sim.connect({ storage });
  await sim.run(1000);
  joined.value.close();
  const { nonces } = sim.server;
  assert.deepEqual([nonces.length > 2, new Set(nonces).size], [true, 1]);
  sim.connect({ storage, newGuest: "always" });
  await sim.run(1000);
  assert.notEqual(nonces.at(-1), nonces[0]);
});

test("a page plays past a proxy's 503, and sets a cookie only for a guest on a usual port", async (t) => {
  t.after(() => ["document", "location", "localStorage"].forEach((it) => delete globalThis[it]));
  const open = async (origin, answer, token) => {
    const [sim, written] = [new Simulation(), []];
    const page = { document: {}, location: new URL(origin), localStorage: memoryStorage() };
    for (const [name, value] of Object.entries(page)) {
      Object.defineProperty(globalThis, name, { value, configurable: true });
    }
    const fetch = t.mock.method(globalThis, "fetch", async (_, { headers }) => {
      if (headers) written.push(headers["zonecast-guests"]);
      return answer;
    });
    sim.server.tokens = new Map([["5f0c", null], ["99ab", "bo"]]);
    const joined = sim.connect({ storage: undefined, token }, "ws");
    await sim.run(2000);
    fetch.mock.restore();
    assert.equal(joined.state, "resolved");
    return written;
  };
  const world = { status: 200, text: async () => '{"world":"1","guests":""}' };
  assert.deepEqual(await open("http://game.test", { status: 503, text: async () => "No route" }), []);
  assert.deepEqual(await open("http://game.test", world, "5f0c"), ["5f0c"]);
  assert.deepEqual(await open("http://game.test", world, "99ab"), [""]);
  assert.deepEqual(await open("http://game.test:7777", world, "5f0c"), []);
});
