// The labelling page's tools. Names are only ever set as text.

import { DOORWAY, Drive, runsOf, UNKNOWN } from "./drive.js";
import { PathPicture, Timeline } from "./drive_pictures.js";
import { guardPresses, listen } from "./gestures.js";
import { button, element, input, letterOf, offerUndo, say, showSaving } from "./page.js";
import { Server, sleep } from "./server.js";

/** @typedef {import("./drive.js").Range} Range */
/** @typedef {import("./server.js").Saved & {name: string, file: string, duration: number, classes: string[],
 *   modelClasses: string[], colours: [string, string][], spans: import("./drive.js").Span[]}} View */
/** @typedef {{share: number, isDone: boolean, step?: string, error?: string, model?: string,
 *   summary?: string[], command?: string}} Progress */

const HINT = "Drag along the path or the timeline, then choose a class. Dashes are suggestions, and pink is the scan. Scroll or pinch to zoom.";
const DOORWAY_METRES = 0.35; // on each side of the threshold
const NO_DOOR_METRES = 0.4; // beyond a doorway, which training needs to be sure that it is none
const PLAY_SPEED = 3;
const KEYS = new Map(Object.entries({ room: "r", doorway: "d", corridor: "c" }));

const drive = new Drive();
/** @type {import("./drive_pictures.js").State} */
export const state = { drive, cursor: 0, selection: null, door: 0, shown: "labels", colours: new Map(), redraw };
export const path = new PathPicture(/** @type {HTMLCanvasElement} */ (element("map")), state);
const timeline = new Timeline(/** @type {HTMLCanvasElement} */ (element("timeline")), state);
/** @type {Server<View>} */
const server = new Server("labels", showView, () => showSaving(server, false));
/** @type {Map<string, string>} Each class with its key. They stay in their order while the page is open. */
const classes = new Map();
let [isDue, isPlaying, doubtsSeen, shownModel] = [false, false, 0, ""];

function redraw() {
  if (isDue) return;
  isDue = true;
  requestAnimationFrame(() => {
    isDue = false;
    path.draw();
    timeline.draw();
    const { cursor, shown, door } = state;
    const said = `${drive.before[cursor]}, ${Math.round(100 * drive.confidences[cursor])}%`;
    element("now").textContent = drive.last < 0 ? "" : `${drive.times[cursor].toFixed(1)} s: ${drive.labels[cursor] || `the model says ${said}`}`;
    element("door").hidden = !door;
    element("shown").hidden = !drive.after.length;
    for (const each of element("shown").children) each.setAttribute("aria-pressed", `${each.getAttribute("data-shown") === shown}`);
  });
}

/** @param {string} text */
function hint(text) {
  element("hint").textContent = text;
}

/** @param {number} scan */
function moveTo(scan) {
  if (drive.last < 0) return;
  state.cursor = Math.min(Math.max(scan, 0), drive.last);
  path.reveal();
  timeline.reveal();
  redraw();
}

/**
 * @param {Range | null} range
 * @param {number} door
 */
function select(range, door = 0) {
  state.selection = range && drive.last >= 0 ? [Math.min(...range), Math.max(...range)] : null;
  state.door = door;
  if (range || door) element("result").removeAttribute("open"); // it may cover them
  const times = state.selection?.map((scan) => drive.times[scan].toFixed(1)).join(" to ");
  hint(times ? `${times} s: choose a class, or Accept the suggestions.` : door ? "Is this a door?" : HINT);
  redraw();
}

/**
 * @param {string} what
 * @param {Range[]} ranges
 * @param {(scan: number) => string} nameOf "" leaves a scan as it is.
 */
async function label(what, ranges, nameOf) {
  const isWanted = (/** @type {number} */ scan) => ranges.some(([first, last]) => first <= scan && scan <= last);
  const spans = () => {
    const runs = runsOf([0, drive.last], (scan) => isWanted(scan) && nameOf(scan));
    const all = runs.flatMap(({ range, value }) => (value ? [drive.spanOf(range, value)] : []));
    const rounded = all.map(([start, end, name]) => [+start.toFixed(3), +end.toFixed(3), name]);
    return rounded.length ? rounded.filter(([start, end]) => start < end) : "that would change no label";
  };
  select(null);
  state.shown = "labels";
  say("error", "");
  const error = await server.edit(what, spans, (view) => hint(`Saved “${what}” in ${view.file}`));
  if (error) say("error", `Not done: ${error}`);
}

/**
 * @param {string} verb
 * @param {(range: Range) => (scan: number) => string} namesIn
 */
function labelTheSelection(verb, namesIn) {
  const range = state.selection;
  if (!range) return hint("First drag along the path or the timeline.");
  label(`${verb}, ${range.map((scan) => drive.times[scan].toFixed(1)).join(" to ")} s`, [range], namesIn(range));
}

/**
 * A doorway that was labelled within the stretch stays.
 * @param {string} name
 */
function choose(name) {
  if (name === DOORWAY && !state.selection) return state.door ? confirmTheDoor() : addADoor();
  labelTheSelection(name, ([first, last]) => {
    const inner = runsOf([first, last], (scan) => drive.labels[scan]).slice(1, -1);
    const doors = inner.filter(({ value }) => value === DOORWAY).map(({ range }) => range);
    return (scan) => (doors.some((door) => door[0] <= scan && scan <= door[1]) ? "" : name);
  });
}

function accept() {
  const answers = state.shown === "after" ? drive.after : drive.before;
  labelTheSelection("accept", () => (scan) => (drive.labels[scan] || answers[scan] === UNKNOWN ? "" : answers[scan]));
}

function clear() {
  labelTheSelection("clear", () => (scan) => drive.labels[scan] && UNKNOWN);
}

function addADoor() {
  const { cursor } = state;
  if (drive.last < 0) return;
  if (!drive.metres[drive.last]) return hint("The robot's path is unknown, so drag along the timeline.");
  const unlessInOne = () => (drive.labels[cursor] === DOORWAY ? "" : DOORWAY); // as after a double press
  label(`door at ${drive.times[cursor].toFixed(1)} s`, [drive.widened([cursor, cursor], DOORWAY_METRES)], unlessInOne);
}

function confirmTheDoor() {
  label(`door ${state.door}`, drive.passages(state.door), () => DOORWAY);
}

/** Its passages get the class of the nearest scan outside a doorway. */
function denyTheDoor() {
  const doorways = runsOf([0, drive.last], (scan) => drive.labels[scan]).filter(({ value }) => value === DOORWAY);
  const passages = drive.passages(state.door);
  passages.push(...doorways.map(({ range }) => range).filter(([a, b]) => passages.some(([c, d]) => a <= d && c <= b)));
  const nameOf = (/** @type {number} */ scan) => drive.labels[scan] || drive.before[scan];
  label(`no door ${state.door}`, passages.map((range) => drive.widened(range, NO_DOOR_METRES)), (scan) => {
    const isInside = passages.some(([first, last]) => first <= scan && scan <= last);
    if (drive.labels[scan] && !(isInside && drive.labels[scan] === DOORWAY)) return "";
    for (let apart = 0; apart <= drive.last; apart += 1) {
      const name = [scan - apart, scan + apart].map(nameOf).find((each) => each && each !== DOORWAY && each !== UNKNOWN);
      if (name) return name;
    }
    return "";
  });
}

function showTheNextDoubt() {
  if (!drive.doubts.length) return hint("The model is sure of all that has no label.");
  const range = drive.doubts[doubtsSeen++ % drive.doubts.length];
  moveTo((range[0] + range[1]) >> 1);
  select(range);
}

/** Pauses in the recording are skipped. */
async function play() {
  isPlaying = !isPlaying && drive.last >= 0;
  element("play").textContent = isPlaying ? "Pause" : "Play";
  if (isPlaying && state.cursor === drive.last) moveTo(0);
  for (let [then, ahead] = [performance.now(), 0]; isPlaying; ) {
    const now = await new Promise(requestAnimationFrame);
    [then, ahead] = [now, ahead + (PLAY_SPEED * (now - then)) / 1000];
    let scan = state.cursor;
    for (; ahead > 0 && scan < drive.last; scan += 1) ahead -= Math.min(drive.times[scan + 1] - drive.times[scan], 1);
    if (isPlaying) moveTo(scan);
    if (isPlaying && scan === drive.last) play();
  }
}

/** @param {string} name */
function offer(name) {
  if (classes.has(name)) return;
  const number = classes.size - KEYS.size + 1;
  const [key, made] = [KEYS.get(name) ?? (number < 10 ? `${number}` : ""), button(name, () => choose(name))];
  classes.set(name, key);
  element("classes").append(Object.assign(made, { title: key && `Key: ${key}` }));
}

/** @param {View} view */
function showView(view) {
  document.title = `Labels of ${view.name}`;
  [state.colours, timeline.duration] = [new Map(view.colours), Math.max(view.duration, 0.1)];
  view.classes.forEach(offer);
  for (const each of element("classes").querySelectorAll("button")) {
    each.style.borderLeftColor = state.colours.get(each.textContent ?? "") ?? "";
  }
  drive.useLabels(view.spans);
  redraw();
}

/**
 * @param {string} id
 * @param {string} title
 * @param {Progress | null} progress
 */
function showProgress(id, title, progress) {
  const [text, bar] = element(id).children;
  element(id).hidden = !progress || (progress.isDone && !progress.error);
  text.textContent = progress?.error ? `${title} has failed: ${progress.error}` : `${title}: ${progress?.step ?? ""}`;
  Object.assign(bar, { value: progress?.share ?? 0, hidden: !!progress?.error });
}

/** @param {Progress} training */
async function showTheNewModel({ model = "", summary = [], command = "" }) {
  /** @type {{classes: string[], answers: number[]}} */
  const after = await (await fetch("after")).json();
  [drive.after, state.shown, shownModel] = [after.answers.map((n) => after.classes[n] ?? UNKNOWN), "after", model];
  element("summary").replaceChildren(...summary.map((text) => Object.assign(document.createElement("li"), { textContent: text })));
  [element("model").textContent, element("command").textContent] = [model, command];
  Object.assign(element("result"), { hidden: false, open: true });
  redraw();
}

async function keepUpWithTheWork() {
  for (let isRead = false; ; await sleep(isRead ? 400 : 100)) {
    try {
      /** @type {{reading: Progress, training: Progress | null}} */
      const { reading, training } = await (await fetch("progress")).json();
      if (!isRead && server.view) {
        const news = await (await fetch(`drive?first=${drive.times.length}`)).json();
        drive.add(news, server.view.modelClasses);
        showView(server.view);
        isRead = reading.isDone && news.read === drive.times.length;
      }
      showProgress("reading", "Reading", { ...reading, isDone: isRead });
      if (training?.model && training.model !== shownModel) await showTheNewModel(training);
      showProgress("training", "Training", training);
      input("train").disabled = !!training && !training.isDone;
    } catch {
      await sleep(1000); // the state of saving says what is wrong
    }
  }
}

let [anchor, tip] = [-1, -1]; // of a drag along the path
listen(path, {
  draws: (at) => (tip = anchor = path.scanAt(at, state.cursor)) >= 0,
  tap(at) {
    const [door, scan] = [path.doorAt(at), path.scanAt(at, state.cursor)];
    const passage = door && drive.passages(door.id)[0];
    if (scan >= 0 || passage) moveTo(scan >= 0 || !passage ? scan : passage[0]);
    select(null, passage ? door.id : 0);
    if (door && !passage) hint("The robot did not pass this door, so no scan shows its doorway.");
  },
  drag(line) {
    if (!line) return;
    moveTo((tip = path.scanAt(line[1], tip, Infinity)));
    select([anchor, tip]);
  },
});
listen(timeline, {
  draws: () => true,
  tap(at) {
    moveTo(timeline.scanAt(at));
    select(null);
  },
  drag(line) {
    if (!line) return;
    if (!timeline.isOnTheRuler(line[0])) select([timeline.scanAt(line[0]), timeline.scanAt(line[1])]);
    moveTo(timeline.scanAt([Math.min(Math.max(line[1][0], 1), timeline.canvas.clientWidth - 1), 0]));
  },
});

const actions = {
  accept,
  clear,
  play,
  confirm: confirmTheDoor,
  deny: denyTheDoor,
  doubt: showTheNextDoubt,
  "add-door": addADoor,
  fit() {
    path.isFitted = true;
    timeline.zoom(1e-9, [0, 0]);
  },
  async train() {
    await server.queue;
    say("error", await server.post("train", {}));
  },
};
for (const [id, action] of Object.entries(actions)) element(id).addEventListener("click", () => action());
for (const shown of /** @type {const} */ (["labels", "before", "after"])) {
  document.querySelector(`[data-shown=${shown}]`)?.addEventListener("click", () => {
    state.shown = shown;
    redraw();
  });
}
input("new-class").addEventListener("change", () => {
  const field = input("new-class");
  const name = field.value.toLowerCase().trim().split(/\s+/).join(" ");
  if (name && name !== UNKNOWN) offer(name);
  field.value = "";
  field.blur();
  if (name && state.selection) choose(name);
});

const isForAField = (/** @type {KeyboardEvent} */ { target }) => target instanceof HTMLInputElement;
addEventListener("keydown", (event) => {
  if (isForAField(event) || event.ctrlKey || event.metaKey || event.altKey) return;
  const step = (/** @type {number} */ by) => () => {
    const [first, last] = state.selection ?? [state.cursor, state.cursor];
    const from = state.cursor === first ? last : first;
    moveTo(state.cursor + by);
    if (event.shiftKey) select([from, state.cursor]);
  };
  /** @type {Record<string, () => void>} */
  const byKey = { a: accept, n: showTheNextDoubt, space: play, delete: clear, backspace: clear };
  Object.assign(byKey, { escape: () => select(null), arrowleft: step(-1), arrowright: step(1) });
  for (const [name, key] of classes) if (key) byKey[key] = () => choose(name);
  if (!byKey[letterOf(event)]) return;
  event.preventDefault();
  byKey[letterOf(event)]();
});
addEventListener("beforeunload", (event) => server.pending && event.preventDefault());
new ResizeObserver(redraw).observe(path.canvas);
offerUndo(server, hint, isForAField);
guardPresses();
select(null);
server.keepUp();
keepUpWithTheWork();
