// What both pages do alike: the footer's lines, the state of saving, undo and redo.

/** @typedef {import("./server.js").Server<any>} Server */

export const element = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
export const input = (/** @type {string} */ id) => /** @type {HTMLInputElement} */ (element(id));

/**
 * @param {string} id Of a line of the footer.
 * @param {string} text
 */
export function say(id, text) {
  Object.assign(element(id), { textContent: text, hidden: !text });
}

/**
 * @param {string} text
 * @param {() => void} onClick
 */
export function button(text, onClick) {
  const made = Object.assign(document.createElement("button"), { type: "button", textContent: text });
  made.addEventListener("click", onClick);
  return made;
}

/**
 * @param {Server} server
 * @param {boolean} isTyping
 */
export function showSaving({ trouble, pending, view }, isTyping) {
  const [text, className] = trouble
    ? [`Cannot save: ${trouble}`, "failed"]
    : pending || !view
      ? [view ? "Saving…" : "Loading…", "busy"]
      : isTyping
        ? ["Not saved yet: press Enter", "busy"]
        : ["All saved", ""];
  Object.assign(element("saved"), { textContent: text, className });
  for (const verb of ["undo", "redo"]) {
    Object.assign(element(verb), { disabled: !view?.[verb], title: view?.[verb] ? `${verb}: ${view[verb].what}` : "" });
  }
}

/**
 * Wires the two buttons and their keys.
 * @param {Server} server
 * @param {(text: string) => void} onDone
 * @param {(event: KeyboardEvent) => boolean} isForAField
 * @returns {(verb: "undo" | "redo") => Promise<void>}
 */
export function offerUndo(server, onDone, isForAField) {
  /** @param {"undo" | "redo"} verb */
  async function go(verb) {
    let what = "";
    const asked = () => {
      const step = server.view?.[verb];
      if (!step) return `there is nothing to ${verb}`;
      what = step.what;
      const isMeant = server.isOwn(verb) || confirm(`“${what}” was not done in this tab. Really ${verb} it?`);
      return isMeant ? [] : `“${what}” stays as it is`;
    };
    say("error", "");
    const error = await server.edit(verb, asked, () => onDone(`${verb === "undo" ? "Undid" : "Redid"}: ${what}`));
    if (error) say("error", `Not done: ${error}`);
  }

  element("undo").addEventListener("click", () => go("undo"));
  element("redo").addEventListener("click", () => go("redo"));
  addEventListener("keydown", (event) => {
    const key = event.ctrlKey || event.metaKey ? letterOf(event) : "";
    if ((key !== "z" && key !== "y") || isForAField(event)) return;
    event.preventDefault();
    go(key === "y" || event.shiftKey ? "redo" : "undo");
  });
  return go;
}

/**
 * A layout without Latin letters has each shortcut on the key where a US one has it.
 * @param {KeyboardEvent} event
 */
export function letterOf({ key, code }) {
  return (/^[a-z0-9]$/i.test(key) ? key : code.replace(/^(Key|Digit)/, "")).toLowerCase();
}
