import assert from "node:assert/strict";
import { test } from "node:test";

import { ZonecastError, hasCharacter } from "../zonecast.js";
import { ADDRESS, Simulation, memoryStorage, watch } from "./support/simulation.js";

const ADA = { name: "ada", password: "correct horse" };
const PROFILE = { name: "ada", characters: [{ id: 77, name: "Ada" }] };

/** A browser that remembers `token`. `ask` runs a request to its end. */
function browser(token, options) {
  const [sim, storage] = [new Simulation(), memoryStorage()];
  if (token) storage.setItem(`zonecast:${ADDRESS}`, token);
  const ask = async (request) => {
    const outcome = watch(request);
    await sim.run(1000);
    return outcome;
  };
  return { sim, server: sim.server, storage, ask, account: sim.account({ storage, ...options }) };
}

test("each request carries what the protocol asks for, and the token only there", async () => {
  const [token, password] = ["secret", "old"];
  const cases = [
    ["register", ADA, { action: "register", ...ADA, token }],
    ["logIn", ADA, { action: "log_in", ...ADA }],
    ["logIn", { jwt: "a.b.c" }, { action: "log_in", jwt: "a.b.c", token }],
    ["describe", undefined, { action: "describe", token }],
    [
      "changePassword",
      { password, newPassword: "new" },
      { action: "change_password", token, password, new_password: "new" },
    ],
    ["logOut", undefined, { action: "log_out", token }],
    ["deleteCharacter", ADA, { action: "delete_character", token, ...ADA }],
    ["delete", { password }, { action: "delete", token, password }],
    ["delete", undefined, { action: "delete", token }],
  ];
  for (const [method, argument, fields] of cases) {
    const { sim, server, account, ask } = browser(token);
    server.account.from_the_future = 1;
    assert.deepEqual((await ask(account[method](argument))).value, PROFILE);
    assert.deepEqual(server.received, [["account", { version: 1, ...fields }]]);
    assert.equal(account.token, ["logOut", "delete"].includes(method) ? null : token, method);
    assert.equal(sim.socket.isOpen, false);
  }
});

test("an account and connect share the remembered token", async () => {
  const { sim, server, storage, account, ask } = browser();
  assert.equal(account.token, null);
  const joined = sim.connect({ storage });
  await sim.run(1000);
  joined.value.close();
  assert.equal(account.token, "secret");

  server.account.token = "new";
  await ask(account.logIn(ADA));
  sim.connect({ storage });
  await sim.run(1000);
  assert.equal(server.all("hello")[1][1].token, "new");
});

test("with storage absent or blocked, the account holds its token", async () => {
  const blocked = () => assert.fail("blocked");
  for (const storage of [null, { getItem: blocked, setItem: blocked, removeItem: blocked }]) {
    const { server, account, ask } = browser(null, { storage });
    server.account.token = "new";
    await ask(account.register(ADA));
    assert.equal(account.token, "new");
    server.account.token = null;
    await ask(account.logOut());
    assert.deepEqual([server.received[1][1].token, account.token], ["new", null]);
  }
});

test("logging one token out does not forget another", async () => {
  const { server, storage, account, ask } = browser("a guest's", { token: "given" });
  await ask(account.logOut());
  assert.equal(server.received[0][1].token, "given");
  assert.ok(hasCharacter(ADDRESS, { storage }));
});

test("a refusal has a code and a reason, keeps the token, and is not tried again", async () => {
  const codes = { 4002: "unknown-token", 4004: "bad-name", 4007: "banned", 4009: "not-allowed" };
  Object.assign(codes, { 4008: "wrong-credentials", 1013: "try-later", 4101: "try-later" });
  for (const [closeCode, code] of Object.entries(codes)) {
    const { sim, server, account, ask } = browser("secret");
    server.refuse = Number(closeCode);
    const { error } = await ask(account.delete(ADA));
    assert.ok(error instanceof ZonecastError);
    assert.deepEqual([error.code, error.message], [code, "not today"]);
    assert.deepEqual([sim.sockets.length, account.token], [1, "secret"]);
  }
});

test("a request that needs a token fails at once without one", async () => {
  const { sim, account } = browser();
  await assert.rejects(account.describe(), { code: "unknown-token" });
  assert.equal(sim.sockets.length, 0);
});

test("a request that was never sent is told from one that may have been done", async () => {
  const { sim, server, account, ask } = browser("secret");
  sim.reachable = false;
  assert.equal((await ask(account.logOut())).error.code, "try-later");

  [sim.reachable, server.account] = [true, null];
  for (const closeCode of [1000, 1001, 1006, 1012]) {
    const outcome = await ask(account.logOut());
    sim.socket.closeFromServer(closeCode);
    await sim.run(1000);
    assert.deepEqual([outcome.error.code, account.token], ["lost", "secret"]);
  }
});

test("a request gives up after 30 s", async (t) => {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const { sim, server, account, ask } = browser("secret");
  server.account = null;
  const outcome = await ask(account.describe());
  t.mock.timers.tick(30_000);
  await sim.run(0);
  assert.deepEqual([outcome.error.code, sim.socket.isOpen, sim.sockets.length], ["lost", false, 1]);
});

test("an answer that cannot be read changes nothing", async () => {
  const { server, account, ask } = browser("secret");
  server.account = { token: "new" };
  const { error } = await ask(account.logIn(ADA));
  assert.deepEqual([error.code, account.token], ["malformed", "secret"]);
});
