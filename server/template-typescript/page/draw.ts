// Draws the world on the canvas. Lengths are the map's, in millimetres.

import type { Entity, Point, World } from "zonecast";
import type game from "../rules/main.ts";

/** A beam if it comes from somewhere, and otherwise a burst. */
export type Effect = { began: number; at: [number, number]; from?: Point };

/** How much of the map the longer side of the window shows. */
const VIEW = 26_000;

const [canvas] = document.getElementsByTagName("canvas");
const pen = canvas.getContext("2d")!;

/** The point of the map that is under the pointer. */
export function toMap(pointer: Point): [number, number] {
  const onCanvas = { x: pointer.x * devicePixelRatio, y: pointer.y * devicePixelRatio };
  const { x, y } = pen.getTransform().inverse().transformPoint(onCanvas);
  return [Math.round(x), Math.round(y)];
}

function oval(colour: string, x: number, y: number, width: number, height = width) {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.ellipse(x, y, width, height, 0, 0, 2 * Math.PI);
  pen.fill();
}

function polygon(colour: string, corners: readonly Point[], lift = 0) {
  pen.fillStyle = colour;
  pen.beginPath();
  for (const { x, y } of corners) pen.lineTo(x, y - lift);
  pen.fill();
}

function drawMap({ min, max, walls }: World["map"]) {
  for (let x = min.x; x < max.x; x += 1000) {
    for (let y = min.y; y < max.y; y += 1000) {
      const noise = Math.abs(Math.sin(x * 12.9 + y * 78.2) * 43_758) % 1;
      pen.fillStyle = `hsl(152 36% ${27 + noise * 2.5}%)`;
      pen.fillRect(x, y, 1020, 1020);
      if (noise < 0.12) oval(noise < 0.05 ? "#ffe9a8" : "#8fdcae", x + noise * 7000, y + 400, 55);
    }
  }
  for (const { points } of walls) {
    polygon("#0003", points, -160);
    polygon("#46526b", points);
    polygon("#7f8daa", points, 320);
  }
}

function drawEntity({ id, kind, state, position: { x, y }, radius }: Entity<typeof game>, now: number) {
  const bounce = Math.sin(now / 220 + id);
  oval("#0004", x, y + radius * 0.7, radius, radius * 0.4);
  if (kind === "gem") {
    const [size, top] = [radius * (state.worth > 1 ? 1.5 : 1), y - 200 + bounce * 70];
    const [left, right] = [{ x: x - size, y: top }, { x: x + size, y: top }];
    const [up, down] = [{ x, y: top - size * 1.3 }, { x, y: top + size * 1.3 }];
    oval("#ffffff14", x, top, size * 2.2);
    polygon(state.worth > 1 ? "#ff7ab8" : "#5fd8ff", [left, up, right, down]);
    polygon("#ffffff66", [left, up, down]);
    return;
  }
  const hue = kind === "slime" ? state.hp * 30 : (id * 67 + 200) % 360;
  const squash = bounce * radius * (kind === "slime" ? 0.1 : 0.03);
  oval(`hsl(${hue} 70% 45%)`, x, y, radius + squash, radius - squash);
  oval(`hsl(${hue} 85% 66%)`, x, y - radius * 0.12, radius * 0.9 + squash, radius * 0.84 - squash);
  for (const side of [-1, 1]) oval("#17202e", x + side * radius * 0.33, y - radius * 0.15, radius * 0.11, radius * 0.18);
  pen.fillStyle = "white";
  if (kind === "player") pen.fillText(state.name, x, y - radius - 200);
}

function drawEffect({ began, at: [x, y], from }: Effect, now: number) {
  const age = Math.max(0, now - began) / 300;
  pen.strokeStyle = `hsl(${from ? 50 : 100} 100% 75% / ${1 - age})`;
  pen.lineWidth = 140 * (1 - age);
  pen.beginPath();
  if (from) pen.moveTo(from.x, from.y);
  pen.arc(x, y, (from ? 300 : 1400) * age, 0, 2 * Math.PI);
  pen.stroke();
}

export function draw({ me, map, entities }: World<typeof game>, effects: Effect[], now: number) {
  [canvas.width, canvas.height] = [innerWidth * devicePixelRatio, innerHeight * devicePixelRatio];
  const scale = Math.max(canvas.width, canvas.height) / VIEW;
  pen.setTransform(scale, 0, 0, scale, canvas.width / 2, canvas.height / 2);
  pen.translate(-me.position.x, -me.position.y);
  pen.font = "600 340px system-ui, sans-serif";
  pen.textAlign = "center";
  drawMap(map);
  const backToFront = [...entities.values(), me].sort((a, b) => a.position.y - b.position.y);
  for (const entity of backToFront) drawEntity(entity, now);
  for (const effect of effects) drawEffect(effect, now);
}
