// Talks to the server, one edit at a time, and knows whether all is saved.

/** @typedef {[number, number]} Point */
/** @typedef {{id: string, what: string}} Step Of the history. */
/** @typedef {{revision: string, undo: Step | null, redo: Step | null}} Saved */

const POLL_MILLISECONDS = 1000;
const CHANGED = "it has changed elsewhere meanwhile; look again";
/** For what the server answers at once, so that a hung connection shows. */
export const promptly = () => AbortSignal.timeout(5000);
export const sleep = (/** @type {number} */ time) => new Promise((resolve) => setTimeout(resolve, time));

/** @template {Saved} View */
export class Server {
  /** @type {View | null} */
  view = null;
  pending = 0;
  trouble = ""; // why what is saved cannot be shown
  /** @type {Promise<unknown>} */
  queue = Promise.resolve();
  #changesElsewhere = 0;
  /** @type {Set<string>} The steps that this tab may undo or redo without asking. */
  #own = new Set(JSON.parse(sessionStorage.getItem(location.pathname) ?? "[]"));

  /**
   * @param {string} path Of the view.
   * @param {(view: View) => void} onView
   * @param {() => void} onState
   */
  constructor(path, onView, onState) {
    this.path = path;
    this.onView = onView;
    this.onState = onState;
  }

  async keepUp() {
    for (;;) {
      await (this.queue = this.queue.then(() => this.#refresh()));
      await sleep(POLL_MILLISECONDS);
    }
  }

  /** @param {string} path */
  url(path) {
    return `${path}?floor=${encodeURIComponent(new URLSearchParams(location.search).get("floor") ?? "")}`;
  }

  /** @param {"undo" | "redo"} verb */
  isOwn(verb) {
    return this.#own.has(`${verb} ${this.view?.[verb]?.id}`);
  }

  /**
   * It does not wait for any save.
   * @param {string} path
   * @param {unknown} fields
   * @param {(view: View) => void} [onDone] Called before the view is shown.
   * @param {AbortSignal} [signal]
   * @returns {Promise<string>} What went wrong, if anything.
   */
  post(path, fields, onDone, signal) {
    const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(fields) };
    return this.#ask(this.url(path), { ...options, signal }, onDone);
  }

  /**
   * @param {string} verb
   * @param {() => unknown[] | string} values Asked when its turn comes, since names may have changed
   *   by then. A text is a reason not to send it.
   * @param {(view: View) => void} [onDone]
   * @returns {Promise<string>} What went wrong, if anything.
   */
  edit(verb, values, onDone) {
    const noted = (/** @type {View} */ view) => {
      if (verb === "undo" || verb === "redo") this.#own.delete(`${verb} ${this.view?.[verb]?.id}`);
      this.#own.add(verb === "undo" ? `redo ${view.redo?.id}` : `undo ${view.undo?.id}`);
      sessionStorage.setItem(location.pathname, JSON.stringify([...this.#own]));
      onDone?.(view);
    };
    this.pending += 1;
    this.onState();
    const known = this.#changesElsewhere;
    const done = this.queue.then(async () => {
      const given = known === this.#changesElsewhere ? values() : CHANGED;
      const fields = { seen: this.view?.revision ?? "", verb, values: given };
      const error = typeof given === "string" ? given : await this.post("edit", fields, noted);
      if (error) await this.#ask(this.url(this.path));
      this.pending -= 1;
      setTimeout(this.onState);
      return error;
    });
    this.queue = done;
    return done;
  }

  async #refresh() {
    this.trouble = await this.#ask(`${this.url(this.path)}&seen=${this.view?.revision ?? ""}`);
    this.onState();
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
      if (response.status === 403) return "scene_elm has started anew; open the new address that it has printed";
      if (response.status === 413) return "that is too much at once; do it in parts";
      answer = await response.json();
    } catch {
      return "scene_elm does not answer; if you have started it again, open its new address";
    }
    if (answer.error) return answer.error;
    if (!options && answer.revision !== this.view?.revision) this.#changesElsewhere += 1;
    onDone?.(answer);
    this.onView((this.view = answer));
    return "";
  }
}
