// The way that the character is walking by itself.

import { metres } from "../geometry.js";
import { FOOT, flat, line, outline, oval } from "./brush.js";

/** @import { Camera } from "../view/camera.js" */
/** @import { World } from "../zonecast.js" */

/** @type {(camera: Camera, world: World, seconds: number) => void} */
export function drawPath(camera, { me, path }, seconds) {
  if (path.length === 0) return;
  const ctx = camera.inMetres();
  // From the far end, so that the dots stay where they are as the character walks.
  const points = [me.position, ...path].map(metres).reverse();
  ctx.setLineDash([0, 0.6]);
  line(ctx, "rgb(43 34 56 / 0.45)", 0.26, flat(points, 0, FOOT));
  line(ctx, "#fffaf0", 0.16, flat(points, 0, FOOT));
  ctx.setLineDash([]);
  const size = 0.5 + 0.06 * Math.sin(seconds * 7);
  oval(ctx, null, points[0].x, points[0].y + FOOT, size, size * 0.6);
  outline(ctx, "#ffe58a", 0.12);
}
