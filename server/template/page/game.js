import { connect } from "./zonecast.js";

/** Pixels to a millimetre. */
const SCALE = 0.032;
const [canvas] = document.getElementsByTagName("canvas");
const [status] = document.getElementsByTagName("p");
const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));

// A name can be had only once. Without one, the server picks a free one.
const name = new URLSearchParams(location.search).get("name") ?? undefined;
const world = await connect("ws", { name, newGuest: "if-unknown" }).catch((error) => {
  const advice = error.code === "bad-name" ? " Put another after ?name= in the address." : "";
  status.textContent = `Could not join: ${error.message}.${advice}`;
  throw error;
});
Object.assign(window, { world }); // To look at in the console.

const held = new Set();
addEventListener("keydown", ({ code, repeat }) => {
  held.add(code);
  if (code === "Space" && !repeat) world.send("wave");
});
addEventListener("keyup", ({ code }) => held.delete(code));
addEventListener("blur", () => held.clear());
/** @type {(less: string, more: string) => number} */
const axis = (less, more) => Number(held.has(more)) - Number(held.has(less));

let news = "WASD walks, Space waves";
world.on("event", (event) => {
  if (event.name === "waved") news = `${event.data.name} waves`;
});

/** @type {(colour: string, trace: () => void) => void} */
function fill(colour, trace) {
  pen.fillStyle = colour;
  pen.beginPath();
  trace();
  pen.fill();
}

requestAnimationFrame(function picture(now) {
  world.move({ x: axis("KeyA", "KeyD"), y: axis("KeyW", "KeyS") });
  world.update(now);
  const { me, map, entities } = world;
  const note = world.status === "playing" ? news : world.status;
  status.textContent = `${me.state.gold} gold · ${note}`;

  [canvas.width, canvas.height] = [innerWidth, innerHeight];
  pen.setTransform(SCALE, 0, 0, SCALE, innerWidth / 2, innerHeight / 2);
  pen.translate(-me.position.x, -me.position.y);
  pen.font = "450px system-ui, sans-serif";
  pen.textAlign = "center";
  const { min, max } = map;
  fill("#3f6b4a", () => pen.rect(min.x, min.y, max.x - min.x, max.y - min.y));
  for (const { points } of map.walls) {
    fill("#8b8f98", () => points.forEach(({ x, y }) => pen.lineTo(x, y)));
  }
  for (const { kind, position: { x, y }, radius, state } of [...entities.values(), me]) {
    fill(kind === "coin" ? "gold" : "white", () => pen.arc(x, y, radius, 0, 2 * Math.PI));
    if (kind === "player") pen.fillText(state.name, x, y - 2 * radius);
  }
  requestAnimationFrame(picture);
});
