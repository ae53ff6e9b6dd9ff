import { connect, type Point } from "zonecast";
import type game from "../rules/main.ts";

const SCALE = 0.032; // Pixels to a millimetre.
const [canvas] = document.getElementsByTagName("canvas");
const [status] = document.getElementsByTagName("p");
const pen = canvas.getContext("2d")!;
const world = await connect<typeof game>("ws", { newGuest: "if-unknown" });
Object.assign(window, { world }); // To look at in the console.

const held = new Set<string>();
addEventListener("keydown", ({ code }) => held.add(code));
addEventListener("keyup", ({ code }) => held.delete(code));
addEventListener("blur", () => held.clear());
const axis = (less: string, more: string) => Number(held.has(more)) - Number(held.has(less));

let shot = { x: 0, y: 0, until: 0 };
addEventListener("pointerdown", (click) => {
  const { x, y } = pen.getTransform().inverse().transformPoint(click);
  world.send("fire", { at: [Math.round(x), Math.round(y)] });
  shot = { x, y, until: performance.now() + 150 };
});

function fill(colour: string, trace: () => void) {
  pen.fillStyle = colour;
  pen.beginPath();
  trace();
  pen.fill();
}
const disc = (colour: string, at: Point, size: number) =>
  fill(colour, () => pen.arc(at.x, at.y, size, 0, 2 * Math.PI));

requestAnimationFrame(function picture(now) {
  world.move({ x: axis("KeyA", "KeyD"), y: axis("KeyW", "KeyS") });
  world.update(now);
  const { me, map, entities } = world;
  status.textContent = `${map.name} · ${me.state.gold} gold · WASD walks, a click shoots`;

  [canvas.width, canvas.height] = [innerWidth, innerHeight];
  pen.setTransform(SCALE, 0, 0, SCALE, innerWidth / 2, innerHeight / 2);
  pen.translate(-me.position.x, -me.position.y);
  fill(map.name === "town" ? "#3f6b4a" : "#3d3647", () => pen.rect(0, 0, map.max.x, map.max.y));
  for (const { points } of map.walls) {
    fill("#8b8f98", () => points.forEach(({ x, y }) => pen.lineTo(x, y)));
  }
  for (const { at, radius } of map.landmarks) disc("#a371f7", at, radius);
  for (const { kind, position, radius, state } of [...entities.values(), me]) {
    disc(kind === "wolf" ? "peru" : "white", position, radius);
    disc("crimson", position, (radius * state.wounds) / (kind === "wolf" ? 3 : 10));
  }
  if (now < shot.until) disc("gold", shot, 200);
  requestAnimationFrame(picture);
});
