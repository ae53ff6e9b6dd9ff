// A race over the same ticks, between an honest player and a client that asks for a dash on each.

import { decode, encode } from "../../../../clients/js/zonecast/protocol/msgpack.js";
import { WALK_SPEED, corrections, joinPlayers, sleep } from "./player.js";

/** It ends in the middle of a cooldown, so that no dash is cut in two. */
const RACE_MS = 10_000;

/** @param {string} url */
function joinCheat(url) {
  const socket = new WebSocket(url);
  let [seq, dash] = [0, -1];
  const cheat = {
    /** Where the server last said that it was. */
    x: NaN,
    /** @type {(tick: number, runs: boolean) => void} */
    input(tick, runs) {
      const intent = runs ? [1_000, 0, 0, false, dash] : [0, 0, 0, false];
      socket.send(encode(["input", ++seq, tick, ...intent]));
    },
  };
  socket.binaryType = "arraybuffer";
  socket.onopen = () => socket.send(encode(["hello", { version: 1 }]));
  socket.onmessage = ({ data }) => {
    const [type, welcome, , , own] = decode(new Uint8Array(data));
    if (type === "welcome") dash = welcome.abilities.findIndex((/** @type {any} */ it) => it.name === "dash");
    else if (typeof type === "number" && own) cheat.x = own[2];
  };
  return cheat;
}

/** @param {string} url */
export async function cooldown(url) {
  const cheat = joinCheat(url);
  const [honest] = await joinPlayers(url, 1);
  const { world, inputs } = honest;
  const cheatStart = cheat.x;
  let [honestDashes, cheatDashes] = [0, 0];

  world.move({ x: 1, y: 0 });
  for await (const _ of honest.watch(RACE_MS)) {
    if (world.cooldown("dash") === 0 && world.use("dash")) honestDashes++;
    while (inputs.length > 0 && inputs[0].tick + cheatDashes <= Math.ceil(world.time.own)) {
      cheat.input(inputs[0].tick + cheatDashes++, true);
    }
  }
  const sent = inputs.length;
  world.move({ x: 0, y: 0 });
  for await (const _ of honest.watch(1_000)) if (inputs.length > sent) break;
  cheat.input(inputs[sent].tick, false);
  await sleep(1_000);
  // The server answers a late input with the body's position.
  cheat.input(0, false);
  await sleep(1_000);

  const walkingMm = Math.round((inputs[sent].tick - inputs[0].tick) * world.tickMs * WALK_SPEED);
  const [honestMm, cheatMm] = [world.me.position.x - honest.home.x, cheat.x - cheatStart];
  return {
    // A cheat that only walked would prove nothing.
    met: cheatMm <= honestMm && cheatMm > 1.1 * walkingMm,
    honest: { dashesAsked: honestDashes, groundMm: honestMm, corrections: corrections([honest]) },
    cheat: { dashesAsked: cheatDashes, groundMm: cheatMm },
    walkingMm,
  };
}
