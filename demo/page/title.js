// The glade behind the welcome card, drawn with the game's own art before there is a world.

import { drawAirLife, drawGroundLife } from "./art/ambience.js";
import { FOOT, SHADOW, oval } from "./art/brush.js";
import { speciesOf } from "./art/monsters.js";
import { scatter } from "./art/noise.js";
import { Scenery } from "./art/scenery.js";
import { standing } from "./art/wizard.js";
import { DrawnMap } from "./view/drawn-map.js";
import { MM, TAU, towards } from "./geometry.js";

/** @import { Camera } from "./view/camera.js" */
/** @import { WorldMap } from "./zonecast.js" */

/** @type {[string, number, number][]} */
const MONSTERS = [
  ["slime", -7.5, 1.5],
  ["slime", -9.5, 3],
  ["wolf", 7.5, 0.5],
  ["golem", 11.5, -2.5],
];

/** @returns {WorldMap} */
function glade() {
  /** @type {(x: number, y: number) => {x: number, y: number}} */
  const mm = (x, y) => ({ x: x * MM, y: y * MM });
  /** @type {(tag: string, x: number, y: number, radius: number) => WorldMap["landmarks"][0]} */
  const place = (tag, x, y, radius) => ({ tag, name: "", at: mm(x, y), radius: radius * MM });
  const landmarks = [
    place("pond", 11, 4.5, 3.6),
    place("flowers", -11, 5.5, 3.2),
    place("flowers", 7, -5, 2.4),
    place("campfire", -9.5, -2.5, 1),
  ];
  for (let y = -24; y <= 24; y++) landmarks.push(place("path", Math.sin(y / 4) * 2.5, y, 1.4));
  /** @type {WorldMap["walls"]} */
  const walls = [];
  const woods = { left: -30, top: -24, right: 30, bottom: 24 };
  scatter(woods, { cell: 3.8, margin: 0, salt: 11 }, (x, y) => {
    if (Math.hypot(x / 15.5, (y - 2) / 9.5) < 1 || Math.abs(x) < 4.5) return;
    const points = [0, 1, 2, 3].map((corner) => towards(mm(x, y), (corner / 4) * TAU, 0.45 * MM));
    walls.push({ tag: "tree", points });
  });
  const [min, max] = [mm(-64, -64), mm(64, 64)];
  const unused = { surfaces: [], areas: [], tiles: null };
  return { name: "", min, max, zoneSize: 64 * MM, walls, landmarks, ...unused };
}

/** Animates the glade, and returns a function that stops it. @param {Camera} camera */
export function showTitle(camera) {
  const drawnMap = new DrawnMap(glade());
  const scenery = new Scenery(drawnMap);
  let request = requestAnimationFrame(function frame(now) {
    request = requestAnimationFrame(frame);
    const seconds = now / 1000;
    camera.lookAt({ x: 0, y: 0 }, 1.35);
    scenery.drawGround(camera);
    drawGroundLife(camera, drawnMap, seconds);
    MONSTERS.forEach(([species, x, y], id) => {
      const ctx = camera.inMetres();
      ctx.translate(x, y);
      oval(ctx, SHADOW, 0.08, FOOT, 0.66, 0.24);
      speciesOf(species).draw(ctx, standing(seconds + id, x < 0 ? 0 : Math.PI), id);
    });
    scenery.drawCrowns(camera, [], seconds, 0);
    drawAirLife(camera, drawnMap, seconds);
  });
  return () => cancelAnimationFrame(request);
}
