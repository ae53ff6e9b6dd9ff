// The map panel: which map and instance it shows, its legend, and picking or following an entity.

import { get, nullIfNotFound } from "./api.js";
import { colourOf, drawMap, drawRing } from "./draw-map.js";
import { refreshNow } from "./poll.js";
import { select } from "./selection.js";
import { Camera, distance } from "./shared/camera.js";
import { byId, find, make, onAction, show, swatch } from "./shared/dom.js";
import { clear } from "./shared/draw.js";
import { count, spaceName } from "./shared/format.js";

/** @import { Dot, Entity, Overview, Space, MapData } from "./responses.js" */
/** @import { Point } from "./shared/camera.js" */

/** How many pixels from an entity a click may land, besides the size of a body. */
const PICK_PIXELS = 14;
const BODY_MM = 500;
/** In pixels to a millimetre: near enough to tell a followed entity from its neighbours. */
const FOLLOWING_SCALE = 0.008;

/** @param {Space} space */
const keyOf = ({ name, instance }) => `${instance} ${name}`;

export class MapView {
  #canvas = find("view", HTMLCanvasElement);
  #chooser = find("space", HTMLSelectElement);
  #camera = new Camera(this.#canvas, {
    minScale: 0.00002,
    maxScale: 0.1,
    onClick: (pixel) => {
      const dot = this.#dotAt(pixel);
      if (dot) select(dot[0]);
    },
    onHover: (pixel) => {
      this.#pointer = pixel;
      this.#redraw();
    },
    onPan: () => this.#setMode("free"),
    onZoom: () => this.#setMode(this.isFollowing ? "following" : "free"),
  });
  #lastMarkedSpace = "";
  /** @type {"fitted" | "free" | "following"} */
  #mode = "fitted";
  /** The key of the space that is asked for, and of the one that `#map` is of. */
  #wantedSpace = "";
  #shownSpace = "";
  /** The keys of all that there are. @type {string[]} */
  #spaces = [];
  /** @type {MapData | null} */
  #map = null;
  /** @type {Set<string>} */
  #hiddenKinds = new Set();
  /** @type {Entity | null} */
  #marked = null;
  /** @type {Point | null} */
  #pointer = null;
  #isDrawDue = false;

  constructor() {
    this.#chooser.addEventListener("change", () => {
      this.#wantedSpace = this.#chooser.value;
      this.#setMode("fitted");
      refreshNow();
    });
    byId("zoom-in").addEventListener("click", () => this.#camera.zoom(1.6));
    byId("zoom-out").addEventListener("click", () => this.#camera.zoom(1 / 1.6));
    byId("fit").addEventListener("click", () => this.#setMode("fitted"));
    onAction(byId("legend"), (kind) => {
      if (!this.#hiddenKinds.delete(kind)) this.#hiddenKinds.add(kind);
      this.#showLegend();
      this.#redraw();
    });
    new ResizeObserver(() => this.#redraw()).observe(this.#canvas);
  }

  get isFollowing() {
    return this.#mode === "following";
  }

  /** Rings the entity that is being inspected, and turns to its map when that changes. @param {Entity | null} entity */
  mark(entity) {
    this.#marked = entity;
    const space = this.#markedSpace();
    // An entity can be reported in a new instance before the overview lists that.
    const isListed = this.#spaces.includes(space);
    if (isListed && space !== this.#lastMarkedSpace && space !== this.#wantedSpace) {
      this.#wantedSpace = space;
      if (!this.isFollowing) this.#mode = "fitted";
      refreshNow();
    }
    this.#lastMarkedSpace = isListed ? space : "";
    if (this.isFollowing && !entity?.live) this.#mode = "free";
    this.#redraw();
  }

  toggleFollowing() {
    this.#setMode(this.isFollowing ? "free" : "following");
    if (this.isFollowing) this.#camera.scale = Math.max(this.#camera.scale, FOLLOWING_SCALE);
    this.#canvas.scrollIntoView({ block: "nearest" });
    refreshNow();
  }

  /** @param {Overview} overview */
  async refresh({ maps }) {
    this.#spaces = maps.map(keyOf);
    if (this.isFollowing) this.#wantedSpace = this.#markedSpace();
    let space = maps.find((space) => keyOf(space) === this.#wantedSpace);
    if (!space) {
      // At first, and when the instance that was shown has ended.
      space = [...maps].sort((a, b) => b.entities - a.entities).at(0);
      this.#mode = "fitted";
    }
    if (!space) return;
    const key = (this.#wantedSpace = keyOf(space));
    show(this.#chooser, ...maps.map(option));
    if (this.#chooser.value !== key) this.#chooser.value = key;

    /** @type {MapData | null} */
    const map = await get("map", { name: space.name, instance: space.instance }).catch(nullIfNotFound);
    if (!map || key !== this.#wantedSpace) return;
    [this.#map, this.#shownSpace] = [map, key];
    show(byId("map-note"), describe(map));
    this.#showLegend();
    this.#redraw();
  }

  #markedSpace() {
    return this.#marked ? keyOf({ name: this.#marked.map, instance: this.#marked.instance }) : "";
  }

  /** @param {"fitted" | "free" | "following"} mode */
  #setMode(mode) {
    this.#mode = mode;
    this.#redraw();
  }

  #showLegend() {
    const map = this.#map;
    if (!map) return;
    const counts = map.kinds.map(() => 0);
    for (const [, kind] of map.entities) counts[kind]++;
    const buttons = map.kinds.map((name, kind) => {
      const isShown = `${!this.#hiddenKinds.has(name)}`;
      return make(
        "button",
        { "data-key": name, "data-action": name, "aria-pressed": isShown, title: "Show or hide" },
        swatch(colourOf(map, kind)),
        `${name} `,
        make("span", "dim", count(counts[kind])),
      );
    });
    show(byId("legend"), ...buttons);
  }

  #visibleDots() {
    const map = this.#map;
    return map?.entities.filter(([, kind]) => !this.#hiddenKinds.has(map.kinds[kind])) ?? [];
  }

  /** @param {Point} pixel */
  #dotAt(pixel) {
    let [nearest, nearestGap] = [/** @type {Dot | null} */ (null), PICK_PIXELS + BODY_MM * this.#camera.scale];
    for (const dot of this.#visibleDots()) {
      const gap = distance(this.#camera.toScreen([dot[2], dot[3]]), pixel);
      if (gap < nearestGap) [nearest, nearestGap] = [dot, gap];
    }
    return nearest;
  }

  /**
   * The map's own dot if it has one, since the inspector's position is of another moment.
   * @returns {Dot | null}
   */
  #markedDot() {
    if (!this.#marked?.live || this.#markedSpace() !== this.#shownSpace) return null;
    const { id, position } = this.#marked;
    return this.#map?.entities.find((dot) => dot[0] === id) ?? [id, 0, position[0], position[1]];
  }

  #redraw() {
    if (this.#isDrawDue) return;
    this.#isDrawDue = true;
    requestAnimationFrame(() => {
      this.#isDrawDue = false;
      if (this.#map && this.#canvas.clientWidth > 0) this.#draw(this.#map);
    });
  }

  /** @param {MapData} map */
  #draw(map) {
    const [pen, camera, marked] = [clear(this.#canvas, 11), this.#camera, this.#markedDot()];
    [camera.width, camera.height] = [this.#canvas.clientWidth, this.#canvas.clientHeight];
    if (this.#mode === "fitted") camera.fit(map);
    if (this.isFollowing && marked) camera.centre = { x: marked[2], y: marked[3] };
    drawMap(pen, camera, map, this.#visibleDots());

    const pointed = this.#pointer && this.#dotAt(this.#pointer);
    this.#canvas.classList.toggle("pointing", pointed !== null);
    if (pointed && pointed !== marked) drawRing(pen, camera, pointed, `${map.kinds[pointed[1]]} ${pointed[0]}`);
    if (marked) drawRing(pen, camera, marked, this.#marked?.character?.name ?? `${this.#marked?.kind} ${marked[0]}`);
  }
}

/** Has no count, which would change under an open menu. @param {Space} space */
const option = (space) => make("option", { value: keyOf(space), "data-key": keyOf(space) }, spaceName(space));

/** @param {MapData} map */
function describe({ zones, zone_size, entities }) {
  const total = zones.reduce((sum, zone) => sum + zone.entities, 0);
  const part = total > entities.length ? `${count(entities.length)} of ` : "";
  return `${part}${count(total)} entities · zones of ${count(zone_size / 1000)} m`;
}
