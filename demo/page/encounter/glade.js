// The picture of an encounter: a wizard and a monster face each other in a glade at dusk.

import { INK, SHADOW, caption, fill, glow, hsl, line, outline, oval } from "../art/brush.js";
import { slab, star } from "../art/brush.js";
import { flower, pebble } from "../art/grass.js";
import { speciesOf } from "../art/monsters.js";
import { diceAt } from "../art/noise.js";
import { drawWizard, standing } from "../art/wizard.js";
import { TAU, touches, towards } from "../geometry.js";

/** @import { Context } from "../art/brush.js" */
/** @import { Camera } from "../view/camera.js" */
/** @import { EncounterView } from "./fight.js" */

/** @typedef {"hero" | "monster"} Side */
/** @typedef {{lunge: number, isHit: boolean}} Stance `lunge` is 1 at the foe. */

export const PLACES = { hero: { x: -2.2, y: 0 }, monster: { x: 2.2, y: 0 } };
/** As in encounter.rs. */
const FULL_HP = { hero: 40, monster: 48 };
export const BLAST_MANA = 3;
const SCALE = 1.4;
const INTENTS = {
  bite: ["Will attack", "#fffaf0"],
  crush: ["Heavy blow coming!", "#ff9a7b"],
  brace: ["Bracing", "#9fe0ff"],
};

/** @type {(ctx: Context, x: number, y: number, hue: number, lightness: number) => void} */
function drawTree(ctx, x, y, hue, lightness) {
  slab(ctx, "#4a3628", x - 0.18, y, 0.36, 1.6, 0.1);
  for (const [reach, lift, shade] of [[0.86, 0, -6], [0.78, 0.06, 0], [0.45, 0.25, 5]]) {
    ctx.beginPath();
    for (let tuft = 0; tuft < 8; tuft++) {
      const at = towards({ x, y: y - lift }, hue + (tuft / 8) * TAU, reach * 0.85);
      ctx.arc(at.x, at.y, reach * 0.55, 0, TAU);
    }
    fill(ctx, hsl(hue, 38, lightness + shade));
  }
}

/** @type {(camera: Camera, seconds: number) => void} */
export function drawGlade(camera, seconds) {
  camera.fit({ x: 0, y: 0 }, 8.6, 9.5);
  const [ctx, { left, top, right, bottom }] = [camera.inMetres(), camera.view];
  slab(ctx, "#4f8a52", left, top, right - left, bottom - top);
  oval(ctx, "#62a058", 0, 0.6, 7, 3.4);
  oval(ctx, "#c4a36c", 0, 0.6, 4.2, 1.55);
  oval(ctx, "#dabc84", 0, 0.6, 4.05, 1.42);
  for (let tuft = 0; tuft < 150; tuft++) {
    const dice = diceAt(tuft, 31);
    const [x, y] = [dice(-11, 11), dice(-2, 9)];
    if (Math.hypot(x / 4.5, (y - 0.6) / 1.9) < 1) continue;
    if (tuft % 9 === 0) pebble(ctx, x, y, dice);
    else if (tuft % 4 === 0) flower(ctx, x, y, tuft % 8 ? "#fff6dc" : "#ffc2dc", 0.07);
    else line(ctx, "#3f7a48", 0.04, [x - 0.1, y - 0.16, x, y, x + 0.08, y - 0.2]);
  }
  slab(ctx, "#1d3a38", left, top, right - left, Math.max(-3.4 - top, 0));
  for (let tree = 0; tree < 84; tree++) {
    const [dice, row] = [diceAt(tree, 32), Math.floor(tree / 14)];
    const x = ((tree % 14) - 6.5) * 1.9 + dice(-0.5, 0.5);
    const y = row * 1.15 - 9.5 + dice(-0.2, 0.2);
    if (touches(camera.view, { x, y }, 1.5)) drawTree(ctx, x, y, dice(135, 160), 15 + row * 2.4);
  }
  for (let fly = 0; fly < 9; fly++) {
    const [x, y] = [Math.sin(seconds / 5 + fly * 7) * 6, Math.cos(seconds / 3 + fly * 3) * 1.2 - 3];
    glow(ctx, "240 255 160", x, y, 0.25, 0.6 + 0.4 * Math.sin(seconds * 2 + fly));
  }
}

/** @type {(camera: Camera, view: EncounterView, side: Side, stance: Stance, seconds: number) => void} */
export function drawFighter(camera, view, side, { lunge, isHit }, seconds) {
  const [ctx, { x, y }, isHero] = [camera.inMetres(), PLACES[side], side === "hero"];
  const pose = standing(seconds, isHero ? 0 : Math.PI);
  if (isHit) pose.tint = () => "#fff";
  ctx.save();
  ctx.globalAlpha = view[side] > 0 ? 1 : 0.3;
  ctx.translate(isHero ? x : x - lunge * 3.2, y);
  ctx.scale(SCALE, SCALE);
  oval(ctx, SHADOW, 0, 0.48, 0.7, 0.18);
  if (isHero) drawWizard(ctx, { ...pose, recoil: lunge }, view.name);
  else speciesOf(view.species).draw(ctx, pose, 1);
  ctx.restore();

  const part = view[side] / FULL_HP[side];
  slab(ctx, INK, x - 1.15, y + 1.35, 2.3, 0.32, 0.16);
  slab(ctx, part > 0.3 ? "#6fd06a" : "#ff7a6b", x - 1.1, y + 1.4, 2.2 * part, 0.22, 0.11);
  for (let mana = 0; isHero && mana < BLAST_MANA; mana++) {
    star(ctx, mana < view.mana ? "#b9ecff" : "#3d4a68", x + (mana - 1) * 0.5, y + 2.5, 0.26);
    outline(ctx, INK, 0.03);
  }
  const name = isHero ? view.name : view.species.replace(/^./, (first) => first.toUpperCase());
  const under = camera.toScreen({ x, y: y + 2.08 });
  caption(camera.inPixels(), `${name} · ${view[side]}`, under, 15, "#fffaf0");
}

/** @type {(camera: Camera, view: EncounterView) => void} */
export function drawIntent(camera, { intent, species }) {
  const [text, colour] = INTENTS[intent];
  const over = { x: PLACES.monster.x, y: -speciesOf(species).top * SCALE - 0.35 };
  caption(camera.inPixels(), text, camera.toScreen(over), 16, colour);
}
