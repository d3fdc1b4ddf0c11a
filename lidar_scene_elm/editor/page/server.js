// Talks to the server, one request at a time, and knows whether all is saved.

/** @typedef {[number, number]} Point */
/** @typedef {{id: number, name: string, kind: string, area: number, pose: number[],
 *   speed: number | null, usualSpeed: number, colour: string}} Place */
/** @typedef {{id?: number, name: string, points: Point[]}} Shape A door, or a keep-out zone. */
/** @typedef {{revision: string, canUndo: boolean, canRedo: boolean, name: string, width: number,
 *   height: number, resolution: number, origin: Point, cells: string,
 *   classes: string[], places: Place[], doors: Shape[], zones: Shape[], waiting: string[]}} View */

const POLL_MILLISECONDS = 1000;

export class Server {
  /**
   * @param {(view: View) => void} onView
   * @param {(error?: string) => void} onState An error of "" clears the last one.
   */
  constructor(onView, onState) {
    this.onView = onView;
    this.onState = onState;
    this.revision = "";
    this.pending = 0;
    this.trouble = ""; // why the folder cannot be shown as it is
    this.queue = Promise.resolve();
  }

  async keepUp() {
    for (;;) {
      await (this.queue = this.queue.then(() => this.#refresh()));
      await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
    }
  }

  /**
   * @param {string} verb
   * @param {() => unknown[]} values Asked when its turn comes, since names may have changed by then.
   */
  edit(verb, values = () => []) {
    this.pending += 1;
    this.onState("");
    this.queue = this.queue.then(async () => {
      const body = JSON.stringify({ seen: this.revision, verb, values: values() });
      const headers = { "Content-Type": "application/json" };
      const error = await this.#ask("edit", { method: "POST", headers, body });
      if (error) await this.#refresh();
      this.pending -= 1;
      this.onState(error ? `Not done: ${error}` : undefined);
    });
    return this.queue;
  }

  async #refresh() {
    this.trouble = await this.#ask(`places?seen=${this.revision}`);
    this.onState();
  }

  /**
   * @param {string} path
   * @param {RequestInit} [options]
   * @returns {Promise<string>} What went wrong, if anything.
   */
  async #ask(path, options) {
    let answer;
    try {
      const response = await fetch(path, options);
      if (response.status === 204) return "";
      answer = await response.json();
    } catch {
      return "the editor does not answer; is scene_elm edit still running?";
    }
    if (answer.error) return answer.error;
    this.revision = answer.revision;
    this.onView(answer);
    return "";
  }
}
