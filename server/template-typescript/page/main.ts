import { connect } from "zonecast";
import type game from "../rules/main.ts";
import { draw, type Effect, toMap } from "./draw.ts";

const [status] = document.getElementsByTagName("p");

// A name can be had only once. Without one, the server picks a free one.
const name = new URLSearchParams(location.search).get("name") ?? undefined;
const world = await connect<typeof game>("ws", { name, newGuest: "if-unknown" }).catch((error) => {
  const advice = error.code === "bad-name" ? " Put another after ?name= in the address." : "";
  status.textContent = `Could not join: ${error.message}.${advice}`;
  throw error;
});
Object.assign(window, { world }); // To look at in the console.

const held = new Set<string>();
const axis = (less: string, more: string) => Number(held.has(more)) - Number(held.has(less));
addEventListener("keydown", ({ code, repeat }) => {
  held.add(code);
  if (code === "Space" && !repeat) world.use("dash");
});
addEventListener("keyup", ({ code }) => held.delete(code));
addEventListener("blur", () => held.clear());
addEventListener("pointerdown", (click) => world.send("zap", { at: toMap(click) }));

let effects: Effect[] = [];
world.on("event", ({ name, data, from }) => {
  const began = performance.now();
  if (name === "zapped" && from && "position" in from) effects.push({ began, from: from.position, at: data.to });
  if (name === "popped") effects.push({ began, at: data.at });
});

requestAnimationFrame(function picture(now) {
  world.move({ x: axis("KeyA", "KeyD"), y: axis("KeyW", "KeyS") });
  world.update(now);
  const note = world.status === "playing" ? "WASD walks, Space dashes, a click zaps" : world.status;
  status.textContent = `Gems: ${world.me.state.gems} · ${note}`;
  effects = effects.filter(({ began }) => now - began < 300);
  draw(world, effects, now);
  requestAnimationFrame(picture);
});
