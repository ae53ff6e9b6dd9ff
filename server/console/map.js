// The map panel: which map and instance it shows, its legend, and picking or following an entity.

import { get, hasStatus } from "./api.js";
import { Camera, distance } from "./camera.js";
import { byId, clear, find, make, onAction, show, swatch } from "./dom.js";
import { colourOf, drawMap, drawRing } from "./draw-map.js";
import { refreshNow } from "./poll.js";
import { select } from "./selection.js";
import { count, spaceName } from "./format.js";

/** @import { Dot, Entity, Overview, Space, MapData } from "./answers.js" */
/** @import { Point } from "./camera.js" */

/** How many pixels from an entity a click may land, besides the size of a body. */
const REACH = 14;
const BODY_MM = 500;
/** In pixels to a millimetre: near enough to tell a followed entity from its neighbours. */
const FOLLOWING_SCALE = 0.008;

/** @param {Space} space */
const keyOf = ({ name, instance }) => `${instance} ${name}`;

export class MapView {
  #canvas = find("view", HTMLCanvasElement);
  #chooser = find("space", HTMLSelectElement);
  #camera = new Camera(this.#canvas, {
    click: (pixel) => {
      const dot = this.#dotAt(pixel);
      if (dot) select(dot[0]);
    },
    hover: (pixel) => {
      this.#pointer = pixel;
      this.#redraw();
    },
    pan: () => this.#setMode("free"),
    zoom: () => this.#setMode(this.isFollowing ? "following" : "free"),
  });
  /** @type {"fitted" | "free" | "following"} */
  #mode = "fitted";
  /** The key of the space that is asked for, and of the one that `#survey` is of. */
  #wanted = "";
  #shown = "";
  /** The keys of all that there are. @type {string[]} */
  #spaces = [];
  /** @type {MapData | null} */
  #survey = null;
  /** @type {Set<string>} */
  #hiddenKinds = new Set();
  /** @type {Entity | null} */
  #marked = null;
  /** @type {Point | null} */
  #pointer = null;
  #isDrawDue = false;

  constructor() {
    this.#chooser.addEventListener("change", () => {
      this.#wanted = this.#chooser.value;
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
    const before = this.#markedSpace();
    this.#marked = entity;
    const space = this.#markedSpace();
    if (space !== before && space !== this.#wanted && this.#spaces.includes(space)) {
      this.#wanted = space;
      if (!this.isFollowing) this.#mode = "fitted";
      refreshNow();
    }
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
    if (this.isFollowing) this.#wanted = this.#markedSpace();
    let space = maps.find((space) => keyOf(space) === this.#wanted);
    if (!space) {
      // At first, and when the instance that was shown has ended.
      space = [...maps].sort((a, b) => b.entities - a.entities).at(0);
      this.#mode = "fitted";
    }
    if (!space) return;
    const key = (this.#wanted = keyOf(space));
    show(this.#chooser, ...maps.map(option));
    if (this.#chooser.value !== key) this.#chooser.value = key;

    /** @type {MapData | null} */
    const survey = await get("map", { name: space.name, instance: space.instance }).catch((error) => {
      if (!hasStatus(error, 404)) throw error;
      return null;
    });
    if (!survey || key !== this.#wanted) return;
    [this.#survey, this.#shown] = [survey, key];
    show(byId("map-note"), describe(survey));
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
    const survey = this.#survey;
    if (!survey) return;
    const counts = survey.kinds.map(() => 0);
    for (const [, kind] of survey.entities) counts[kind]++;
    const buttons = survey.kinds.map((name, kind) => {
      const isShown = `${!this.#hiddenKinds.has(name)}`;
      return make(
        "button",
        { "data-key": name, "data-action": name, "aria-pressed": isShown, title: "Show or hide" },
        swatch(colourOf(survey, kind)),
        `${name} `,
        make("span", "dim", count(counts[kind])),
      );
    });
    show(byId("legend"), ...buttons);
  }

  #visibleDots() {
    const survey = this.#survey;
    return survey?.entities.filter(([, kind]) => !this.#hiddenKinds.has(survey.kinds[kind])) ?? [];
  }

  /** @param {Point} pixel */
  #dotAt(pixel) {
    let [nearest, reach] = [/** @type {Dot | null} */ (null), REACH + BODY_MM * this.#camera.scale];
    for (const dot of this.#visibleDots()) {
      const gap = distance(this.#camera.toScreen(dot[2], dot[3]), pixel);
      if (gap < reach) [nearest, reach] = [dot, gap];
    }
    return nearest;
  }

  /**
   * The survey's own dot if it has one, since the inspector's position is of another moment.
   * @returns {Dot | null}
   */
  #markedDot() {
    if (!this.#marked?.live || this.#markedSpace() !== this.#shown) return null;
    const { id, position } = this.#marked;
    return this.#survey?.entities.find((dot) => dot[0] === id) ?? [id, 0, position[0], position[1]];
  }

  #redraw() {
    if (this.#isDrawDue) return;
    this.#isDrawDue = true;
    requestAnimationFrame(() => {
      this.#isDrawDue = false;
      if (this.#survey && this.#canvas.clientWidth > 0) this.#draw(this.#survey);
    });
  }

  /** @param {MapData} survey */
  #draw(survey) {
    const [pen, camera, marked] = [clear(this.#canvas), this.#camera, this.#markedDot()];
    [camera.width, camera.height] = [this.#canvas.clientWidth, this.#canvas.clientHeight];
    if (this.#mode === "fitted") camera.fit(survey);
    if (this.isFollowing && marked) camera.centre = { x: marked[2], y: marked[3] };
    drawMap(pen, camera, survey, this.#visibleDots());

    const pointed = this.#pointer && this.#dotAt(this.#pointer);
    this.#canvas.classList.toggle("pointing", pointed !== null);
    if (pointed && pointed !== marked) drawRing(pen, camera, pointed, `${survey.kinds[pointed[1]]} ${pointed[0]}`);
    if (marked) drawRing(pen, camera, marked, this.#marked?.character?.name ?? `${this.#marked?.kind} ${marked[0]}`);
  }
}

/** Has no count, which would change under an open menu. @param {Space} space */
const option = (space) => make("option", { value: keyOf(space), "data-key": keyOf(space) }, spaceName(space));

/** @param {MapData} survey */
function describe({ zones, zone_size, entities }) {
  const total = zones.reduce((sum, zone) => sum + zone.entities, 0);
  const part = total > entities.length ? `${count(entities.length)} of ` : "";
  return `${part}${count(total)} entities · zones of ${count(zone_size / 1000)} m`;
}
