import assert from "node:assert/strict";
import { test } from "node:test";

import { Channel } from "../zonecast/net/channel.js";
import { decode, encode } from "../zonecast/protocol/msgpack.js";
import { seeded } from "./support/simulation.js";

const DELAY_MS = 50;
const STREAM_DELAY_MS = 400;

/** Two channels, whose datagrams arrive after each of the delays that `fate` gives. */
class Pair {
  now = 0;
  ends = [0, 1].map(() => ({ channel: new Channel(), had: [], wakeAt: 0, records: 0 }));
  #due = new Map();

  constructor(fate) {
    this.fate = fate;
  }

  send(side, item) {
    this.ends[side].channel.send(item, this.now);
    this.ends[side].wakeAt = this.now;
  }

  #carry(end, delay, method, bytes) {
    const at = this.now + delay;
    this.#due.set(at, [...(this.#due.get(at) ?? []), { end, method, bytes }]);
  }

  run(ms) {
    for (const until = this.now + ms; this.now < until; this.now++) {
      const { now } = this;
      for (const { end, method, bytes } of this.#due.get(now) ?? []) {
        end.had.push(...end.channel[method](bytes, now).map((item) => ({ item, at: now })));
        end.wakeAt = now;
      }
      this.ends.forEach((end, side) => {
        if (end.wakeAt > now) return;
        const [other, { datagrams, records }] = [this.ends[1 - side], end.channel.takeOutput(now)];
        for (const datagram of datagrams) {
          assert.ok(datagram.length <= 1000, `${datagram.length} bytes`);
          for (const delay of this.fate(datagram)) {
            this.#carry(other, delay, "receiveDatagram", datagram);
          }
        }
        for (const record of records) this.#carry(other, STREAM_DELAY_MS, "receiveStream", record);
        end.records += records.length;
        end.wakeAt = end.channel.wakeAt;
        assert.ok(end.wakeAt > now, "it would spin");
      });
    }
  }
}

test("every message comes once and in order, whatever happens to datagrams", () => {
  for (let seed = 0; seed < 20; seed++) {
    const [random, share] = [seeded(seed), [0, 0.05, 0.2, 0.5, 1][seed % 5]];
    const below = (limit) => Math.floor(random() * limit);
    const delay = () => DELAY_MS + (random() < share ? below(300) : 0);
    const copies = () => (random() < share ? 0 : random() < share ? 2 : 1);
    const [pair, sent] = [new Pair(() => Array.from({ length: copies() }, delay)), [[], []]];
    while (sent[0].length < 200) {
      const side = below(2);
      for (let burst = random() < 0.02 ? 200 : 1; burst > 0; burst--) {
        const padding = "x".repeat(below([40, 40, 300, 1100][below(4)]));
        sent[side].push(encode([random() < 0.8 ? "input" : "call", sent[side].length, padding]));
        pair.send(side, sent[side].at(-1));
      }
      pair.run(below(40));
    }
    sent[0].push({ code: 1000, reason: "goodbye" });
    pair.send(0, sent[0].at(-1));
    pair.run(3000);
    const had = pair.ends.map((end) => end.had.map(({ item }) => item)).reverse();
    assert.deepEqual(had, sent, `seed ${seed}`);
  }
});

test("a lost input costs no round trip, and never reaches the stream", () => {
  let losses = 1;
  const pair = new Pair((datagram) => (decode(datagram).length > 3 && losses-- > 0 ? [] : [DELAY_MS]));
  pair.send(0, encode(["input", 1]));
  pair.run(3000);
  assert.deepEqual(pair.ends[1].had, [{ item: encode(["input", 1]), at: DELAY_MS + 12 }]);
  assert.equal(pair.ends[0].records, 0);
});

test("an ack waits half a second, or a tenth while the server is repeating", () => {
  const channel = new Channel();
  const ackDelay = (now, first, count) => {
    channel.takeOutput(now);
    const messages = Array.from({ length: count }, () => encode([1]));
    channel.receiveDatagram(encode([0, 0, false, first, ...messages]), now);
    return channel.wakeAt - now;
  };
  const delays = [ackDelay(0, 1, 1), ackDelay(1000, 1, 2), ackDelay(2000, 3, 1), ackDelay(9000, 4, 1)];
  assert.deepEqual(delays, [500, 100, 100, 500]);
});

test("a server that breaks the order is found out", () => {
  const record = encode([2, encode(["pong"])]);
  assert.throws(() => new Channel().receiveStream(record, 0), /skips to 2/);
  assert.throws(() => new Channel().receiveDatagram(encode([1, 0, false]), 0), /not been sent/);
});
