// Talks to the server, one request at a time, and knows whether all is saved.

/** @typedef {[number, number]} Point */
/** @typedef {{id: number, name: string, kind: string, area: number, pose: number[],
 *   speed: number | null, usualSpeed: number, colour: string}} Place */
/** @typedef {{id?: number, name: string, points: Point[]}} Shape A door, or a keep-out zone. */
/** @typedef {{name: string, pose: number[]}} Spot */
/** @typedef {{id: string, what: string}} Step Of the history. */
/** @typedef {{revision: string, undo: Step | null, redo: Step | null, name: string, width: number,
 *   height: number, resolution: number, origin: Point, cells: string, floor: string,
 *   floors: string[], classes: string[], places: Place[], doors: Shape[], zones: Shape[],
 *   spots: Spot[], waiting: string[], notice?: string}} View */
/** @typedef {{pose: number[] | null, doors: Record<string, string>, news: string}} Robot */

const POLL_MILLISECONDS = 1000;
const ROBOT_MILLISECONDS = 400;
const sleep = (/** @type {number} */ time) => new Promise((resolve) => setTimeout(resolve, time));
const post = (/** @type {unknown} */ fields) => ({
  method: "POST",
  headers: { "Content-Type": "application/json" },
  body: JSON.stringify(fields),
});

export class Server {
  /**
   * @param {(view: View) => void} onView
   * @param {() => void} onState
   */
  constructor(onView, onState) {
    this.onView = onView;
    this.onState = onState;
    this.floor = new URLSearchParams(location.search).get("floor") ?? "";
    this.revision = "";
    this.pending = 0;
    this.trouble = ""; // why the folder cannot be shown as it is
    /** @type {Promise<unknown>} */
    this.queue = Promise.resolve();
  }

  async keepUp() {
    for (;;) {
      await (this.queue = this.queue.then(() => this.#refresh()));
      await sleep(POLL_MILLISECONDS);
    }
  }

  /** @param {(robot: Robot | null) => void} onRobot */
  async watch(onRobot) {
    for (;;) {
      const robot = await fetch(this.#url("robot")).then((r) => (r.ok ? r.json() : null), () => null);
      onRobot(robot);
      await sleep(robot ? ROBOT_MILLISECONDS : POLL_MILLISECONDS);
    }
  }

  /**
   * It does not wait for any save.
   * @param {string} name Where to; "" stops the robot.
   */
  go(name) {
    return this.#ask(this.#url("go"), post({ name }));
  }

  /**
   * @param {string} verb
   * @param {() => unknown[] | string} values Asked when its turn comes, since names may have changed
   *   by then. A text is a reason not to send it.
   * @param {(view: View) => void} [onDone] Called before the view is shown.
   * @returns {Promise<string>} What went wrong, if anything.
   */
  edit(verb, values = () => [], onDone = undefined) {
    this.pending += 1;
    this.onState();
    const done = this.queue.then(async () => {
      const given = values();
      const request = post({ seen: this.revision, verb, values: given });
      const error = typeof given === "string" ? given : await this.#ask(this.#url("edit"), request, onDone);
      if (error) await this.#ask(this.#url("places"));
      this.pending -= 1;
      return error;
    });
    this.queue = done;
    return done;
  }

  async #refresh() {
    this.trouble = await this.#ask(`${this.#url("places")}&seen=${this.revision}`);
    this.onState();
  }

  /** @param {string} path */
  #url(path) {
    return `${path}?floor=${encodeURIComponent(this.floor)}`;
  }

  /**
   * @param {string} url
   * @param {RequestInit} [options]
   * @param {(view: View) => void} [onDone]
   * @returns {Promise<string>} What went wrong, if anything.
   */
  async #ask(url, options, onDone) {
    let answer;
    try {
      const response = await fetch(url, options);
      if (response.status === 204) return "";
      answer = await response.json();
    } catch {
      return "the editor does not answer; is scene_elm edit still running?";
    }
    if (answer.error) return answer.error;
    this.revision = answer.revision;
    onDone?.(answer);
    this.onView(answer);
    return "";
  }
}
