// The two pictures of a drive: its path among the walls, and its timeline.

import { distance, stroke } from "./canvas.js";
import { DOORWAY, runsOf } from "./drive.js";

/** @typedef {import("./server.js").Point} Point */
/** @typedef {import("./drive.js").Range} Range */
/** @typedef {{drive: import("./drive.js").Drive, cursor: number, selection: Range | null, door: number,
 *   shown: "labels" | "before" | "after", colours: Map<string, string>, redraw: () => void}} State */

const [INK, CHOSEN, SCAN, DOUBT] = ["#1a1a1a", "#ffd23f", "#d6249f", "#b00020"];
const NEAR = 40; // metres of driving round the cursor whose walls are drawn; poses drift beyond
const SHORT = 150; // metres; of a shorter drive, the other walls are drawn too, but faintly
const TOUCH = 16; // pixels
const RULER = 34;

/**
 * @param {HTMLCanvasElement} canvas
 * @returns {CanvasRenderingContext2D} Cleared, and in the page's pixels.
 */
function penOf(canvas) {
  Object.assign(canvas, { width: canvas.clientWidth * devicePixelRatio, height: canvas.clientHeight * devicePixelRatio });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  return Object.assign(pen, { lineJoin: "round", font: "12px system-ui, sans-serif" });
}

export class PathPicture {
  scale = 50; // pixels a metre
  /** @type {Point} */ middle = [0, 0];
  isFitted = true; // until the user pans or zooms

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {State} state
   */
  constructor(canvas, state) {
    this.canvas = canvas;
    this.state = state;
  }

  /** @param {Point} by */
  pan([x, y]) {
    [this.middle, this.isFitted] = [[this.middle[0] - x / this.scale, this.middle[1] + y / this.scale], false];
    this.state.redraw();
  }

  /**
   * @param {number} factor
   * @param {Point} about
   */
  zoom(factor, [x, y]) {
    const scale = Math.min(Math.max(this.scale * factor, 1), 600);
    const grown = 1 - scale / this.scale;
    this.scale = scale;
    this.pan([(x - this.canvas.clientWidth / 2) * grown, (y - this.canvas.clientHeight / 2) * grown]);
  }

  /** Brings the cursor into view. */
  reveal() {
    const point = this.state.drive.points[this.state.cursor];
    const [x, y] = this.toScreen(point);
    if (Math.min(x, y, this.canvas.clientWidth - x, this.canvas.clientHeight - y) < 0) this.middle = point;
  }

  /**
   * @param {number[]} point
   * @returns {Point}
   */
  toScreen([x, y]) {
    const { width, height } = this.canvas;
    const [left, up] = [(x - this.middle[0]) * this.scale, (y - this.middle[1]) * this.scale];
    return [width / devicePixelRatio / 2 + left, height / devicePixelRatio / 2 - up];
  }

  /**
   * Where the path passes a point several times, the pass nearest to `near` counts.
   * @param {Point} at On the screen.
   * @param {number} near A scan.
   * @param {number} within Pixels.
   * @returns {number} A scan, or -1.
   */
  scanAt(at, near, within = TOUCH) {
    const { points, metres } = this.state.drive;
    let [best, least] = [-1, Infinity];
    points.forEach((point, scan) => {
      const [x, y] = this.toScreen(point);
      const apart = Math.hypot(x - at[0], y - at[1]);
      const cost = apart + 0.5 * TOUCH * Math.log1p(Math.max(Math.abs(metres[scan] - metres[near]) - 3, 0));
      if (apart < within && cost < least) [best, least] = [scan, cost];
    });
    return best;
  }

  /** @param {Point} at On the screen. */
  doorAt(at) {
    const apart = (/** @type {{jambs: Point[]}} */ { jambs }) => distance(at, this.toScreen(jambs[0]), this.toScreen(jambs[1]));
    return this.#doors().find((door) => apart(door) < Math.min(TOUCH, 0.25 * this.scale));
  }

  draw() {
    const [pen, { drive, cursor, selection, shown, colours, door }] = [penOf(this.canvas), this.state];
    if (drive.last < 0) return;
    if (this.isFitted) this.#fit();
    const [first, last] = drive.widened([cursor, cursor], NEAR);
    const size = Math.max(this.scale / 22, 1.5);
    for (const [scan, points] of drive.walls) {
      const isNear = first <= scan && scan <= last;
      pen.fillStyle = isNear ? "#5b6068" : "#5b606850";
      for (let n = 0; (isNear || drive.metres[drive.last] < SHORT) && n < points.length; n += 2) {
        pen.fillRect(...this.toScreen([points[n] / 100, points[n + 1] / 100]), size, size);
      }
    }
    for (const { id, jambs } of this.#doors()) {
      if (id === door) stroke(pen, this.#line(jambs), INK, 11);
      stroke(pen, this.#line(jambs), colours.get(DOORWAY) ?? INK, 6);
    }
    if (selection) stroke(pen, this.#path(selection), CHOSEN, 18);
    const isOwn = (/** @type {number} */ scan) => shown !== "labels" || !!drive.labels[scan];
    const nameOf = (/** @type {number} */ scan) => drive[shown][scan] || drive.before[scan];
    for (const { range } of runsOf([0, drive.last], (scan) => `${isOwn(scan)}${nameOf(scan)}`)) {
      pen.globalAlpha = range[1] < first || range[0] > last ? 0.35 : 1;
      pen.setLineDash(isOwn(range[0]) ? [] : [6, 4]);
      stroke(pen, this.#path(range), colours.get(nameOf(range[0])) ?? INK, isOwn(range[0]) ? 8 : 4);
    }
    pen.setLineDash([]);
    pen.globalAlpha = 1;
    this.#drawTheScan(pen);
  }

  /** @param {CanvasRenderingContext2D} pen */
  #drawTheScan(pen) {
    const { drive, cursor, redraw } = this.state;
    const [[x, y], heading, robot] = [this.toScreen(drive.points[cursor]), drive.headings[cursor], new Path2D()];
    pen.fillStyle = SCAN;
    drive.ring(cursor, redraw).forEach((centimetres, degree) => {
      const [range, angle] = [(centimetres / 100) * this.scale, heading + ((degree - 90) * Math.PI) / 180];
      if (range) pen.fillRect(x + range * Math.cos(angle) - 1.5, y - range * Math.sin(angle) - 1.5, 3, 3);
    });
    robot.arc(x, y, 8, 0, 2 * Math.PI);
    robot.moveTo(x, y);
    robot.lineTo(x + 20 * Math.cos(heading), y - 20 * Math.sin(heading));
    stroke(pen, robot, INK, 3);
  }

  #doors() {
    const { drive, cursor } = this.state;
    const now = drive.metres[cursor];
    return drive.doors.filter(({ metres }) => metres[0] - NEAR < now && now < metres[1] + NEAR);
  }

  #fit() {
    const { points } = this.state.drive;
    const [low, high] = [Math.min, Math.max].map((pick) => points.reduce((a, b) => [pick(a[0], b[0]), pick(a[1], b[1])]));
    this.middle = [(low[0] + high[0]) / 2, (low[1] + high[1]) / 2];
    this.scale = Math.min(this.canvas.clientWidth / (high[0] - low[0] + 4), this.canvas.clientHeight / (high[1] - low[1] + 4));
  }

  /** @param {Range} range */
  #path([first, last]) {
    const { points, metres } = this.state.drive;
    const kept = [points[Math.max(first - 1, 0)]];
    for (let [scan, at] = [first, -Infinity]; scan <= last; scan += 1) {
      if (scan < last && (metres[scan] - at) * this.scale < 3) continue;
      kept.push(points[scan]);
      at = metres[scan];
    }
    return this.#line(kept);
  }

  /** @param {Point[]} points */
  #line(points) {
    const path = new Path2D();
    for (const point of points) path.lineTo(...this.toScreen(point));
    return path;
  }
}

export class Timeline {
  duration = 1;
  start = 0;
  share = 1; // of the duration that is in view

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {State} state
   */
  constructor(canvas, state) {
    this.canvas = canvas;
    this.state = state;
  }

  get #perSecond() {
    return this.canvas.clientWidth / (this.share * this.duration);
  }

  /** @param {Point} by */
  pan([x]) {
    this.start = Math.min(Math.max(this.start - x / this.#perSecond, 0), (1 - this.share) * this.duration);
    this.state.redraw();
  }

  /**
   * @param {number} factor
   * @param {Point} about
   */
  zoom(factor, [x]) {
    this.start += x / this.#perSecond;
    this.share = Math.min(Math.max(this.share / factor, 2 / this.duration), 1);
    this.pan([x, 0]);
  }

  reveal() {
    const x = (this.state.drive.times[this.state.cursor] - this.start) * this.#perSecond;
    if (x < 0 || x > this.canvas.clientWidth) this.pan([this.canvas.clientWidth / 2 - x, 0]);
  }

  /** @param {Point} at */
  scanAt([x]) {
    return this.state.drive.at(this.start + x / this.#perSecond);
  }

  /** @param {Point} at */
  isOnTheRuler([, y]) {
    return y < RULER;
  }

  draw() {
    const [pen, { drive, cursor, selection, colours }] = [penOf(this.canvas), this.state];
    const [width, height, perSecond] = [this.canvas.clientWidth, this.canvas.clientHeight, this.#perSecond];
    /** @type {(range: Range, top: number, tall: number, colour: string) => void} */
    const bar = (range, top, tall, colour) => {
      const [start, end] = drive.spanOf(range, "");
      pen.fillStyle = colour;
      pen.fillRect((start - this.start) * perSecond, top, Math.max((end - start) * perSecond, 1.5), tall);
    };
    Object.assign(pen, { fillStyle: "#e4e6e9" }).fillRect(0, 0, width, RULER - 8);
    const step = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800].find((each) => each * perSecond > 60) ?? 3600;
    pen.fillStyle = INK;
    for (let time = Math.ceil(this.start / step) * step; (time - this.start) * perSecond < width; time += step) {
      pen.fillRect((time - this.start) * perSecond, 0, 1, RULER - 8);
      pen.fillText(`${time} s`, (time - this.start) * perSecond + 4, 17);
    }
    if (drive.last < 0) return;
    /** @type {[string, string[]][]} */
    const rows = [["your labels", drive.labels], [drive.after.length ? "before" : "suggested", drive.before]];
    if (drive.after.length) rows.push(["after", drive.after]);
    const tall = (height - RULER) / rows.length;
    for (const range of drive.doubts) bar(range, RULER - 7, 5, DOUBT);
    rows.forEach(([title, names], row) => {
      for (const { range, value } of runsOf([this.scanAt([0, 0]), this.scanAt([width, 0])], (scan) => names[scan])) {
        if (value) bar(range, RULER + row * tall, tall - 2, colours.get(value) ?? INK);
      }
      Object.assign(pen, { strokeStyle: "#fff", lineWidth: 3, fillStyle: INK });
      pen.strokeText(title, 4, RULER + (row + 0.5) * tall + 3);
      pen.fillText(title, 4, RULER + (row + 0.5) * tall + 3);
    });
    if (selection) bar(selection, 0, height, `${CHOSEN}80`);
    Object.assign(pen, { fillStyle: INK }).fillRect((drive.times[cursor] - this.start) * perSecond - 1, 0, 2, height);
  }
}
