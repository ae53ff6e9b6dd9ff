// A game in progress: wires the world to the controls and the picture, and runs the frames.

import { drawAirLife, drawGroundLife } from "./art/ambience.js";
import { drawGloom } from "./art/crypt.js";
import { drawPath } from "./art/path.js";
import { drawSigns, isPortal } from "./art/portal.js";
import { Scenery } from "./art/scenery.js";
import { DrawnMap } from "./view/drawn-map.js";
import { Controls } from "./controls.js";
import { Effects } from "./view/effects.js";
import { Figures, isAlive } from "./view/figures.js";
import { metres, toWire } from "./geometry.js";
import { drawLabels } from "./view/labels.js";
import { Matches } from "./matches.js";
import { react } from "./view/reactions.js";
import { Skills } from "./skills.js";
import { Trading } from "./trade/trading.js";
import { AccountDialog } from "./ui/account.js";
import { BagDialog } from "./ui/bag.js";
import { note, openChat, startChat } from "./ui/chat.js";
import { DebugOverlay } from "./ui/debug.js";
import { openGiveDialog } from "./ui/give.js";
import { Hud } from "./ui/hud.js";
import { showInvitation, startTrade } from "./trade/invitation.js";
import { Minimap } from "./ui/minimap.js";
import { Notices } from "./ui/notices.js";
import { Receipts } from "./ui/receipts.js";
import { TradeWindow } from "./trade/window.js";

/** @import { Camera } from "./view/camera.js" */
/** @import { Action } from "./controls.js" */
/** @import { World } from "./zonecast.js" */

const CRYPT_HINT =
  "Each party has a crypt of its own. To meet a friend here, both type /party and the same word " +
  "before you enter.";

/** Everything that is made from the map. @param {World} world */
function prepareMap({ map }) {
  const drawnMap = new DrawnMap(map);
  return { drawnMap, scenery: new Scenery(drawnMap), minimap: new Minimap(drawnMap) };
}

/** Plays until the world closes. @type {(world: World, camera: Camera) => void} */
export function play(world, camera) {
  const effects = new Effects(camera);
  const figures = new Figures(world, effects);
  const skills = new Skills(world, effects, figures);
  const hud = new Hud(world, skills);
  const notices = new Notices(world);
  startChat(world);
  const bag = new BagDialog(world);
  const trading = new Trading(world);
  const trade = new TradeWindow(world, trading);
  const account = new AccountDialog(world);
  const debug = new DebugOverlay(world);
  react(world, effects, figures, skills);

  const aim = () => controls.target(camera, metres(world.me.position)) ?? skills.easiestTarget();
  /** @type {Partial<Record<Action, () => void>>} */
  const actions = {
    bolt: () => skills.bolt(aim()),
    nova: () => skills.nova(),
    dash: () => world.use("dash"),
    fence: () => skills.fence(controls.target(camera, metres(world.me.position))),
    go: () => {
      const to = controls.target(camera, metres(world.me.position));
      if (to) world.send("go", { to: toWire(to) });
    },
    chat: openChat,
    bag: () => bag.open(),
    trade: () => startTrade(world, trading),
    decline: () => trading.state.table && trading.cancel(),
    give: () => openGiveDialog(world),
    account: () => account.open(),
    debug: () => debug.toggle(),
  };
  const controls = new Controls(camera.canvas, (action) => {
    const { scene } = matches;
    if (scene && action !== "chat" && action !== "debug") scene.act(action);
    else actions[action]?.();
  });
  const matches = new Matches(world, camera, controls);
  const receipts = new Receipts(world, trading);
  Object.assign(window, { matches });

  let mapArt = prepareMap(world);
  const explainCrypt = () => mapArt.drawnMap.isCrypt && note(CRYPT_HINT);
  explainCrypt();
  world.on("map", () => {
    mapArt = prepareMap(world);
    effects.clear();
    explainCrypt();
  });

  /** @type {(now: number, elapsed: number) => void} */
  function draw(now, elapsed) {
    const [{ drawnMap, scenery }, seconds] = [mapArt, now / 1000];
    camera.lookAt(effects.shaken(metres(world.me.position), now));
    figures.advance(camera, drawnMap, now, elapsed);
    const bodies = figures.visible
      .filter(({ entity }) => isAlive(entity) || ["coin", "loot"].includes(entity.kind))
      .map(({ at }) => at);
    const portals = drawnMap.places.filter(isPortal);

    scenery.drawGround(camera);
    effects.draw("ground", now);
    drawGroundLife(camera, drawnMap, seconds);
    drawPath(camera, world, seconds);
    figures.draw(camera, now);
    if (drawnMap.isCrypt) drawGloom(camera, metres(world.me.position));
    effects.draw("air", now);
    scenery.drawCrowns(camera, [...bodies, ...portals], seconds, elapsed);
    drawAirLife(camera, drawnMap, seconds);
    drawSigns(camera, portals);
    drawLabels(camera, figures.visible, world.me, now);
    effects.draw("text", now);
    debug.draw(camera, drawnMap, now);
  }

  let last = performance.now();
  /** @param {number} now */
  function frame(now) {
    if (world.status === "closed") return;
    requestAnimationFrame(frame);
    const elapsed = Math.min(Math.max(now - last, 0) / 1000, 0.1);
    last = now;
    const { scene } = matches;
    // A shot is judged on the picture that the player saw, so it goes before the update.
    if (!scene && controls.takeTrigger()) skills.fire(aim());
    world.move(scene ? { x: 0, y: 0 } : controls.direction);
    world.face(skills.facing);
    world.update(now);
    if (scene) {
      scene.draw(now, elapsed);
      debug.listMatch(scene.debugRows?.() ?? {}, now);
      // Or a click that the scene had no use for would be a shot on the way back.
      if (scene.name !== "duel") controls.takeTrigger();
    } else {
      draw(now, elapsed);
      mapArt.minimap.draw(world, now);
    }
    matches.update();
    hud.update();
    showInvitation(trading);
    if (!scene) trade.update();
    receipts.update(now);
    notices.update(mapArt.drawnMap, now);
  }
  requestAnimationFrame(frame);
}
