// The bag's scans with their poses, labels and doors. A scan is known by its number.

/** @typedef {import("./server.js").Point} Point */
/** @typedef {[number, number]} Range The first scan and the last. */
/** @typedef {[number, number, string]} Span Start and end in seconds, and the class. */
/** @typedef {{id: number, jambs: Point[], band: number, metres: number[]}} Visit To a door. */

export const [DOORWAY, UNKNOWN] = ["doorway", "unknown"];
const BESIDE_THE_JAMB = 0.15; // metres
const AROUND_A_VISIT = 3; // metres of driving; a door may be found only after it is passed
const UNSURE_BELOW = 0.85;
const RINGS_AT_ONCE = 100;

export class Drive {
  /** @type {number[]} */ times = [];
  /** @type {Point[]} */ points = [];
  /** @type {number[]} */ headings = [];
  /** @type {number[]} */ metres = [];
  /** @type {number[]} */ confidences = [];
  /** @type {string[]} The model's answers. */ before = [];
  /** @type {string[]} Those of the model that was trained here. */ after = [];
  /** @type {string[]} The user's; "" for none. */ labels = [];
  /** @type {[number, number[]][]} A scan, and the new points that it saw, in centimetres. */ walls = [];
  /** @type {Visit[]} */ doors = [];
  /** @type {Range[]} The least sure first. */ doubts = [];
  /** @type {Map<number, Uint16Array>} */ #rings = new Map();
  #isFetching = false;

  get last() {
    return this.times.length - 1;
  }

  /**
   * @param {{scans: number[][], walls: [number, number[]][], doors: Visit[]}} news
   * @param {string[]} classes The model's.
   */
  add({ scans, walls, doors }, classes) {
    for (const [time, x, y, heading, metres, answer, confidence] of scans) {
      this.times.push(Math.max(time, this.times.at(-1) ?? 0));
      this.points.push([x, y]);
      this.headings.push(heading);
      this.metres.push(metres);
      this.before.push(classes[answer] ?? UNKNOWN);
      this.confidences.push(confidence);
    }
    this.walls.push(...walls);
    this.doors = doors;
  }

  /** @param {Span[]} spans */
  useLabels(spans) {
    this.labels = this.times.map(() => "");
    for (const [start, end, name] of spans) this.labels.fill(name, firstFrom(this.times, start), firstFrom(this.times, end));
    const isOpen = (/** @type {number} */ n) => !this.labels[n] && this.confidences[n] < UNSURE_BELOW;
    const doubtOf = (/** @type {Range} */ [first, last]) =>
      (this.metres[last] - this.metres[first] + 0.01 * (this.times[last] - this.times[first])) *
      (1 - this.confidences.slice(first, last + 1).reduce((a, b) => Math.min(a, b)));
    const runs = runsOf([0, this.last], isOpen).filter(({ value }) => value);
    const ranked = runs.map(({ range }) => ({ range, doubt: doubtOf(range) })).filter(({ doubt }) => doubt > 0.05);
    this.doubts = ranked.sort((a, b) => b.doubt - a.doubt).map(({ range }) => range);
  }

  /** @param {number} time */
  at(time) {
    const next = Math.min(firstFrom(this.times, time), this.last);
    return next && time - this.times[next - 1] < this.times[next] - time ? next - 1 : next;
  }

  /**
   * @param {Range} range
   * @param {number} metres Of driving, by which it grows at each end.
   * @returns {Range}
   */
  widened([first, last], metres) {
    return [firstFrom(this.metres, this.metres[first] - metres), firstFrom(this.metres, this.metres[last] + metres + 1e-6) - 1];
  }

  /**
   * Its edges lie halfway between scans, so that no rounding moves a scan across one.
   * @param {Range} range
   * @param {string} name
   * @returns {Span}
   */
  spanOf([first, last], name) {
    const edge = (/** @type {number} */ n) => (this.times[n - 1] + this.times[n]) / 2;
    return [first ? edge(first) : 0, last < this.last ? edge(last + 1) : this.times[last] + 0.01, name];
  }

  /**
   * @param {number} id Of a door.
   * @returns {Range[]} Each stay in its doorway.
   */
  passages(id) {
    return this.doors
      .filter((visit) => visit.id === id)
      .flatMap(({ jambs: [[x1, y1], [x2, y2]], band, metres }) => {
        const width = Math.hypot(x2 - x1, y2 - y1);
        const isInside = (/** @type {number} */ n) => {
          const [x, y] = [this.points[n][0] - (x1 + x2) / 2, this.points[n][1] - (y1 + y2) / 2];
          const [along, through] = [x * (x2 - x1) + y * (y2 - y1), x * (y2 - y1) - y * (x2 - x1)];
          return Math.abs(along / width) < width / 2 + BESIDE_THE_JAMB && Math.abs(through / width) < band;
        };
        const [first, last] = metres.map((each) => Math.min(firstFrom(this.metres, each), this.last));
        return runsOf(this.widened([first, last], AROUND_A_VISIT), isInside).filter(({ value }) => value);
      })
      .map(({ range }) => range);
  }

  /**
   * Centimetres for each degree from the right, or nothing until they have come.
   * @param {number} scan
   * @param {() => void} onLoaded
   */
  ring(scan, onLoaded) {
    const first = scan - (scan % RINGS_AT_ONCE);
    const ring = this.#rings.get(first)?.subarray(360 * (scan - first), 360 * (scan - first + 1));
    if (!ring?.length && !this.#isFetching) this.#fetchRings(first).then(onLoaded, () => {});
    return ring ?? [];
  }

  /** @param {number} first */
  async #fetchRings(first) {
    this.#isFetching = true;
    try {
      const text = await (await fetch(`rings?first=${first}`)).json();
      this.#rings.set(first, new Uint16Array(Uint8Array.from(atob(text), (c) => c.charCodeAt(0)).buffer));
    } finally {
      this.#isFetching = false;
    }
  }
}

/**
 * @template T
 * @param {Range} range
 * @param {(scan: number) => T} valueOf
 * @returns {{range: Range, value: T}[]}
 */
export function runsOf([first, last], valueOf) {
  /** @type {{range: Range, value: T}[]} */
  const runs = [];
  for (let scan = first; scan <= last; scan += 1) {
    const [value, run] = [valueOf(scan), runs[runs.length - 1]];
    if (run && run.value === value) run.range[1] = scan;
    else runs.push({ range: [scan, scan], value });
  }
  return runs;
}

/**
 * The index of the first that is at least the value.
 * @param {number[]} sorted
 * @param {number} value
 */
function firstFrom(sorted, value) {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}
