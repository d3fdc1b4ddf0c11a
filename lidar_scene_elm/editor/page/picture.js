// Draws the map, and converts between the screen, its cells and its frame.

import { distance, stroke } from "./canvas.js";

/** @typedef {import("./server.js").Point} Point */
/** @typedef {{id: number, name: string, kind: string, area: number, pose: number[],
 *   speed: number | null, usualSpeed: number, colour: string}} Place */
/** @typedef {{id: number | string, name: string, points: Point[]}} Shape A door, or a keep-out zone. */
/** @typedef {{id: string, name: string, pose: number[]}} Spot */
/** @typedef {import("./server.js").Saved & {name: string, width: number, height: number, resolution: number,
 *   origin: Point, cells: string, classes: string[], places: Place[], doors: Shape[], zones: Shape[],
 *   spots: Spot[], waiting: string[], notice?: string}} View */
/** @typedef {{isHere: boolean, pose: number[] | null, doors: Record<string, string>, news: string}} Robot */
/** @typedef {{type: "place" | "door" | "zone" | "spot", key: number | string}} Selection */

const WALL = 65536;
const FLOOR = 65537;
// Little-endian pixels.
const pixel = (/** @type {number} */ rgb) =>
  (0xff000000 | ((rgb & 0xff) << 16) | (rgb & 0xff00) | (rgb >> 16)) >>> 0;
const [DOOR, ZONE, CHOSEN] = ["#d97a00", "#b00020", "#14508c"];
const [SPOT, ROBOT] = ["#7b2cbf", "#000"];
/** @type {Record<string, string>} */
const DOOR_STATES = { open: "#0b8a4b", shut: ZONE };
const DOOR_NAMES_FROM = 45; // pixels a metre
const TOUCH = 14; // pixels within which a tap hits a door

/** Where the top bar, the panel and the bottom bar cover the canvas. */
function overlays() {
  return ["header", "aside", "footer"].map(
    (name) => /** @type {HTMLElement} */ (document.querySelector(name)).getBoundingClientRect(),
  );
}

export class Picture {
  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.canvas = canvas;
    this.floor = document.createElement("canvas");
    this.ids = new Uint32Array();
    /** @type {View | null} */
    this.view = null;
    /** @type {Selection | null} */
    this.selection = null;
    /** @type {{points: Point[]} | null} What is being drawn. */
    this.sketch = null;
    /** @type {Robot | null} */
    this.robot = null;
    this.scale = 1; // pixels a cell
    this.left = this.bottom = 0; // where the map's corner is on the screen
    this.box = [0, 0, 1, 1]; // of the floor, in cells
    this.isDue = false;
    this.isFitted = true; // until the user pans or zooms
  }

  /** @param {View} view */
  show(view) {
    const isNew = view.width !== this.view?.width || view.height !== this.view?.height;
    this.view = view;
    this.#paintFloor();
    if (isNew) this.fit();
  }

  /** @param {Selection | null} selection */
  select(selection) {
    const recolours = selection?.type === "place" || this.selection?.type === "place";
    this.selection = selection;
    if (recolours) this.#paintFloor();
    this.redraw();
  }

  /** Shows the whole floor, clear of the bars and the panel. */
  fit() {
    const [left, bottom, right, top] = this.box;
    const [header, panel, footer] = overlays();
    this.isFitted = true;
    const isBeside = panel.height > 0 && panel.left > innerWidth / 2;
    const above = header.bottom + 12;
    const below = panel.height > 0 && !isBeside ? panel.top - 12 : footer.top - 12;
    const [width, height] = [(isBeside ? panel.left : innerWidth) - 24, below - above];
    this.scale = Math.min(width / (right - left), height / (top - bottom));
    this.left = 12 + width / 2 - (this.scale * (left + right)) / 2;
    this.bottom = above + height / 2 + (this.scale * (bottom + top)) / 2;
    this.redraw();
  }

  /**
   * @param {number} factor
   * @param {Point} about
   */
  zoom(factor, [x, y]) {
    const scale = Math.min(Math.max(this.scale * factor, 0.02), 60);
    this.left = x - ((x - this.left) * scale) / this.scale;
    this.bottom = y - ((y - this.bottom) * scale) / this.scale;
    [this.scale, this.isFitted] = [scale, false];
    this.redraw();
  }

  /** @param {Point} by */
  pan([x, y]) {
    this.left += x;
    this.bottom += y;
    this.isFitted = false;
    this.redraw();
  }

  /**
   * Pans as little as it takes for a point to lie clear of the bars and the panel.
   * @param {number[]} point Of the map's frame.
   */
  reveal(point) {
    const [x, y] = this.toScreen(point);
    const [header, panel, footer] = overlays();
    const isAbove = panel.height > 0 && x > panel.left - 20;
    const [top, bottom] = [header.bottom, isAbove ? panel.top : footer.top];
    if (y < top + 20 || y > bottom - 20) this.pan([0, (top + bottom) / 2 - y]);
  }

  /** @param {number[]} point Of the map's frame. */
  centreOn(point) {
    const [x, y] = this.toScreen(point);
    this.pan([innerWidth / 2 - x, innerHeight / 2 - y]);
    const wanted = DOOR_NAMES_FROM * (this.view?.resolution ?? 1);
    this.zoom(Math.max(wanted / this.scale, 1), [innerWidth / 2, innerHeight / 2]);
  }

  /**
   * @param {number[]} point
   * @returns {Point}
   */
  toScreen([x, y]) {
    const [west, south, perMetre] = this.#corner();
    return [this.left + (x - west) * perMetre, this.bottom - (y - south) * perMetre];
  }

  /**
   * @param {Point} point
   * @returns {Point}
   */
  toMap([x, y]) {
    const [west, south, perMetre] = this.#corner();
    return [west + (x - this.left) / perMetre, south + (this.bottom - y) / perMetre];
  }

  /** The map's origin, and the screen's pixels in a metre. */
  #corner() {
    return [...(this.view?.origin ?? [0, 0]), this.scale / (this.view?.resolution ?? 1)];
  }

  /**
   * @param {Point} point On the screen.
   * @returns {Selection | null}
   */
  placeAt([x, y]) {
    const { width, height } = this.view ?? { width: 0, height: 0 };
    for (const [right, down] of [[0, 0], [6, 0], [-6, 0], [0, 6], [0, -6]]) {
      const column = Math.floor((x + right - this.left) / this.scale);
      const row = Math.floor((this.bottom - y - down) / this.scale);
      const inside = column >= 0 && column < width && row >= 0 && row < height;
      const id = inside ? this.ids[row * width + column] : 0;
      if (id && id < WALL) return { type: "place", key: id };
    }
    return null;
  }

  /**
   * @param {Point} point On the screen.
   * @returns {Selection | null}
   */
  thingAt(point) {
    const reach = Math.min(TOUCH, (0.4 * this.scale) / (this.view?.resolution ?? 1));
    const spot = this.view?.spots.find(({ pose }) => {
      const [x, y] = this.toScreen(pose);
      return Math.hypot(x - point[0], y - point[1]) < TOUCH;
    });
    if (spot) return { type: "spot", key: spot.id };
    const door = this.view?.doors.find(
      ({ points }) => distance(point, this.toScreen(points[0]), this.toScreen(points[1])) < reach,
    );
    if (door) return { type: "door", key: door.id };
    const pen = this.floor.getContext("2d");
    const zones = (this.view?.zones ?? []).filter((each) => pen?.isPointInPath(this.#path(each), ...point)).reverse();
    /** @type {(Selection | null)[]} Each further tap goes one deeper. */
    const layers = [...zones.map(({ id }) => /** @type {Selection} */ ({ type: "zone", key: id })), this.placeAt(point)];
    return layers[layers.findIndex((each) => each && this.#isChosen(each.type, each.key)) + 1] ?? layers[0];
  }

  redraw() {
    if (this.isDue) return;
    this.isDue = true;
    requestAnimationFrame(() => {
      this.isDue = false;
      this.#draw();
    });
  }

  #paintFloor() {
    if (!this.view) return;
    const { width, height, cells } = this.view;
    const runs = new Uint32Array(Uint8Array.from(atob(cells), (c) => c.charCodeAt(0)).buffer);
    const [colours, image] = [this.#colours(this.view), new ImageData(width, height)];
    const pixels = new Uint32Array(image.data.buffer);
    const box = [width, height, 0, 0];
    this.ids = new Uint32Array(width * height);
    for (let at = 0, start = 0; at < runs.length; start += runs[at + 1], at += 2) {
      const [value, end] = [runs[at], start + runs[at + 1]];
      if (!value) continue;
      this.ids.fill(value, start, end);
      pixels.fill(colours[value], start, end);
      if (value >= WALL) continue;
      box[0] = Math.min(box[0], start % width);
      box[1] = Math.min(box[1], Math.floor(start / width));
      box[2] = Math.max(box[2], ((end - 1) % width) + 1);
      box[3] = Math.max(box[3], Math.ceil(end / width));
    }
    this.box = box[2] ? [box[0] - 4, box[1] - 4, box[2] + 4, box[3] + 4] : [0, 0, width, height];
    Object.assign(this.floor, { width, height });
    this.floor.getContext("2d")?.putImageData(image, 0, 0);
    this.redraw();
  }

  /** @param {View} view */
  #colours(view) {
    const colours = new Uint32Array(FLOOR + 1);
    [colours[WALL], colours[FLOOR]] = [pixel(0x26282c), pixel(0xffffff)];
    for (const { id, colour } of view.places) colours[id] = pixel(parseInt(colour.slice(1), 16));
    if (this.selection?.type === "place") colours[Number(this.selection.key)] = pixel(0xffd23f);
    return colours;
  }

  #draw() {
    const [pen, view, ratio] = [this.canvas.getContext("2d"), this.view, devicePixelRatio];
    if (!pen || !view) return;
    Object.assign(this.canvas, { width: innerWidth * ratio, height: innerHeight * ratio });
    pen.scale(ratio, ratio);
    pen.save();
    pen.transform(this.scale, 0, 0, -this.scale, this.left, this.bottom);
    pen.imageSmoothingEnabled = this.scale < 1;
    pen.drawImage(this.floor, 0, 0);
    pen.restore();

    const perMetre = this.scale / view.resolution;
    pen.fillStyle = `${ZONE}40`;
    for (const zone of view.zones) {
      pen.fill(this.#path(zone));
      stroke(pen, this.#path(zone), this.#isChosen("zone", zone.id) ? CHOSEN : ZONE, 3);
    }
    for (const door of view.doors) {
      const usual = DOOR_STATES[this.robot?.doors[door.name] ?? ""] ?? DOOR;
      const colour = this.#isChosen("door", door.id) ? CHOSEN : usual;
      stroke(pen, this.#path(door), colour, Math.min(Math.max(perMetre / 7, 2), 8));
    }
    const chosen = view.places.find((place) => this.#isChosen("place", place.id));
    if (chosen) this.#drawPose(pen, chosen.pose, CHOSEN, 6);
    for (const { id, pose } of view.spots) {
      this.#drawPose(pen, pose, this.#isChosen("spot", id) ? CHOSEN : SPOT, 5);
    }
    if (this.robot?.pose) this.#drawPose(pen, this.robot.pose, ROBOT, Math.max(perMetre / 5, 8));
    this.#drawNames(pen, view, perMetre);
    if (this.sketch) stroke(pen, this.#path(this.sketch), CHOSEN, 4);
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {number[]} pose
   * @param {string} colour
   * @param {number} radius
   */
  #drawPose(pen, [x, y, yaw], colour, radius) {
    const [at, arrow] = [this.toScreen([x, y]), new Path2D()];
    arrow.arc(...at, radius, 0, 2 * Math.PI);
    arrow.moveTo(...at);
    arrow.lineTo(at[0] + (radius + 18) * Math.cos(yaw), at[1] - (radius + 18) * Math.sin(yaw));
    stroke(pen, arrow, colour, 3);
  }

  /**
   * The largest first. A name that would cover another is left out until there is room.
   * @param {CanvasRenderingContext2D} pen
   * @param {View} view
   * @param {number} perMetre
   */
  #drawNames(pen, view, perMetre) {
    const middle = (/** @type {Shape} */ { points }) =>
      [0, 1].map((axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length);
    const first = (/** @type {number} */ id) => (this.#isChosen("place", id) ? 1e9 : 0);
    const names = [
      ...[...view.places]
        .sort((a, b) => first(b.id) + b.area - first(a.id) - a.area)
        .filter((place) => place.area * perMetre ** 2 > 900 || first(place.id))
        .map((place) => ({ name: place.name, at: place.pose, size: 15, colour: "#111" })),
      ...view.spots.map((spot) => ({ name: spot.name, at: spot.pose, size: 12, colour: SPOT })),
      ...view.zones.map((zone) => ({ name: zone.name, at: middle(zone), size: 12, colour: ZONE })),
      ...(perMetre < DOOR_NAMES_FROM ? [] : view.doors).map((door) => ({
        name: door.name,
        at: middle(door),
        size: 12,
        colour: "#7a4400",
      })),
    ];
    Object.assign(pen, { textAlign: "center", lineJoin: "round", strokeStyle: "#fff", lineWidth: 4 });
    /** @type {number[][]} */
    const drawn = [];
    for (const { name, at, size, colour } of names) {
      const [x, y] = this.toScreen(at);
      if (x < -100 || x > innerWidth + 100 || y < 0 || y > innerHeight + 20) continue;
      const letters = [...name];
      const text = letters.length > 30 ? `${letters.slice(0, 29).join("")}…` : name;
      Object.assign(pen, { font: `600 ${size}px system-ui, sans-serif`, fillStyle: colour });
      const half = pen.measureText(text).width / 2 + 3;
      const isFree = (/** @type {number} */ line) =>
        !drawn.some(([a, b, c]) => Math.abs(a - x) < c + half && Math.abs(b - line) < 17);
      const line = [y - 9, y + 19].find(isFree);
      if (line === undefined) continue;
      drawn.push([x, line, half]);
      pen.strokeText(text, x, line);
      pen.fillText(text, x, line);
    }
  }

  /**
   * @param {Selection["type"]} type
   * @param {unknown} key
   */
  #isChosen(type, key) {
    return this.selection?.type === type && this.selection.key === key;
  }

  /** @param {{points: Point[]}} shape */
  #path({ points }) {
    const path = new Path2D();
    for (const point of points) path.lineTo(...this.toScreen(point));
    path.closePath();
    return path;
  }
}
