// The tools and the panel. Names are only ever set as text.

import { listen } from "./gestures.js";
import { Picture } from "./picture.js";
import { Server } from "./server.js";

/** @typedef {import("./server.js").Point} Point */
/** @typedef {import("./picture.js").Selection} Selection */

/** @type {Record<string, string>} */
const HINTS = {
  select: "Click a place, a door or a zone to change it. Drag to pan; scroll or pinch to zoom.",
  merge: "Click the place whose name stays, then the one to join to it.",
  split: "Drag a line across a place.",
  door: "Drag from one jamb to the other.",
  move: "Drag from one jamb to the other, where the door should be.",
  zone: "Drag over the floor that the robot must keep out of.",
  goal: "Click where the robot should stop, or drag from there the way it should face.",
};

const element = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
const input = (/** @type {string} */ id) => /** @type {HTMLInputElement} */ (element(id));
const toolButtons = /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("[data-tool]"));
const picture = new Picture(/** @type {HTMLCanvasElement} */ (element("map")));
const server = new Server(showView, showState);
/** @type {Set<string>} The fields with text that has not been sent. */
const typed = new Set();
let tool = "select";

/** @param {Selection | null} selection */
function thingOf(selection) {
  const { view } = picture;
  if (!view || !selection) return undefined;
  if (selection.type === "zone") return view.zones.find(({ name }) => name === selection.key);
  return (selection.type === "door" ? view.doors : view.places).find(({ id }) => id === selection.key);
}

/**
 * An edit of what is selected now, under the name that it has when its turn comes.
 * @param {string} verb
 * @param {unknown[]} values
 */
function editSelected(verb, ...values) {
  const { selection } = picture;
  return server.edit(verb, () => [thingOf(selection)?.name ?? "", ...values]);
}

/** @param {string} name */
function useTool(name) {
  tool = name;
  for (const each of toolButtons) each.setAttribute("aria-pressed", `${each.dataset.tool === name}`);
  element("hint").textContent = HINTS[name];
  picture.canvas.classList.toggle("drawing", draws());
  showPanel();
}

function draws() {
  return tool !== "select" && tool !== "merge";
}

/** @param {Selection | null} selection */
function select(selection) {
  if (document.activeElement instanceof HTMLElement) document.activeElement.blur(); // sends its text
  picture.select(selection);
  showPanel();
}

/** @param {Point} at */
function tap(at) {
  if (tool === "goal") return finish([at, at]);
  if (tool !== "merge") return draws() ? undefined : select(picture.thingAt(at));
  const [first, second] = [picture.selection, picture.placeAt(at)];
  if (!second || first?.type !== "place" || first.key === second.key) return select(second);
  server.edit("merge", () => [first, second].map((each) => thingOf(each)?.name ?? ""));
  useTool("select");
}

/**
 * @param {[Point, Point]} line On the screen.
 * @returns {Point[]} On the map.
 */
function shapeOf([[x1, y1], [x2, y2]]) {
  /** @type {Point[]} */
  const corners = tool === "zone" ? [[x1, y1], [x2, y1], [x2, y2], [x1, y2]] : [[x1, y1], [x2, y2]];
  return corners.map((corner) => picture.toMap(corner));
}

/** @param {[Point, Point]} line */
function finish(line) {
  const points = shapeOf(line);
  const [[x1, y1], [x2, y2]] = points;
  if (tool === "split") server.edit("split", () => points);
  if (tool === "door") server.edit("door add", () => points);
  if (tool === "zone") server.edit("keepout add", () => [points]);
  if (tool === "move") editSelected("door move", ...points);
  if (tool === "goal") editSelected("goal", points[0], Math.atan2(y2 - y1, x2 - x1));
  useTool("select");
}

/**
 * @param {string} text
 * @param {() => void} onClick
 */
function button(text, onClick) {
  const made = Object.assign(document.createElement("button"), { type: "button", textContent: text });
  made.addEventListener("click", onClick);
  return made;
}

/** @param {import("./server.js").View} view */
function showView(view) {
  picture.show(view);
  document.title = `Places of ${view.name}`;
  input("undo").disabled = !view.canUndo;
  input("redo").disabled = !view.canRedo;
  element("names").replaceChildren(...[...view.places, ...view.doors].map(({ name }) => new Option(name)));
  const [summary, list] = element("waiting").children;
  element("waiting").hidden = !view.waiting.length;
  summary.textContent = `Edits that do not apply to this map: ${view.waiting.length}`;
  list.replaceChildren(
    ...view.waiting.map((text, number) => {
      const item = document.createElement("li");
      // After another edit, this number may be another's.
      const forget = () => server.pending || server.edit("forget", () => [number + 1]);
      item.append(`${text} `, button("Forget", forget));
      return item;
    }),
  );
  showPanel();
}

function showPanel() {
  const thing = thingOf(picture.selection);
  const place = thing && "kind" in thing ? thing : undefined;
  element("panel").hidden = !thing || tool !== "select";
  element("of-a-place").hidden = !place;
  element("move").hidden = picture.selection?.type !== "door";
  const other = picture.selection?.type === "door" ? "Door" : "Keep-out zone";
  element("title").textContent = place ? `Place of ${place.area.toFixed(1)} m²` : other;
  const values = { name: thing?.name, kind: place?.kind, speed: place?.speed };
  for (const [id, value] of Object.entries(values)) {
    if (!typed.has(id) && !server.pending) input(id).value = `${value ?? ""}`;
  }
  input("speed").placeholder = `${place?.usualSpeed}, as its class`;
  const kinds = element("kinds");
  const classes = picture.view?.classes ?? [];
  if (classes.join("\n") !== [...kinds.children].map((each) => each.textContent).join("\n")) {
    kinds.replaceChildren(...classes.map((kind) => button(kind, () => editSelected("class", kind))));
  }
  for (const each of kinds.children) each.setAttribute("aria-pressed", `${each.textContent === place?.kind}`);
}

/** @param {string} [error] */
function showState(error) {
  if (error !== undefined) Object.assign(element("error"), { textContent: error, hidden: !error });
  const [text, className] = server.trouble
    ? [`Cannot save: ${server.trouble}`, "failed"]
    : server.pending
      ? ["Saving…", "busy"]
      : typed.size
        ? ["Not saved yet: press Enter", "busy"]
        : ["All saved", ""];
  Object.assign(element("saved"), { textContent: text, className });
  showPanel();
}

/**
 * @param {string} id
 * @param {(text: string) => void} send
 */
function onTyping(id, send) {
  const field = input(id);
  field.addEventListener("input", () => {
    typed.add(id);
    showState();
  });
  field.addEventListener("blur", () => typed.delete(id) && send(field.value));
  field.addEventListener("keydown", ({ key, isComposing }) => {
    if (key === "Escape" && typed.delete(id)) showState();
    if (key === "Enter" && !isComposing) field.blur();
  });
}

onTyping("name", (text) => editSelected("rename", text));
onTyping("kind", (text) => editSelected("class", text));
onTyping("speed", (text) => {
  const percent = Number(text.replace(",", ".").replace("%", ""));
  if (Number.isFinite(percent)) editSelected("speed", text.trim() ? percent : null);
  else showState("Not done: a speed is a number from 1 to 100");
});
element("panel").addEventListener("submit", (event) => event.preventDefault());
element("remove").addEventListener("click", () => {
  const verbs = { place: "remove", door: "door remove", zone: "keepout remove" };
  if (picture.selection) editSelected(verbs[picture.selection.type]);
});
for (const each of toolButtons) {
  each.addEventListener("click", () => {
    if (each.dataset.tool === "merge") select(null);
    useTool(each.dataset.tool ?? "select");
  });
}
for (const verb of ["undo", "redo"]) element(verb).addEventListener("click", () => server.edit(verb));
for (const [id, factor] of Object.entries({ in: 1.5, out: 1 / 1.5 })) {
  element(id).addEventListener("click", () => picture.zoom(factor, [innerWidth / 2, innerHeight / 2]));
}
element("fit").addEventListener("click", () => picture.fit());
element("find").addEventListener("change", () => {
  const isMeant = (/** @type {{name: string}} */ { name }) =>
    name.toLowerCase() === input("find").value.trim().toLowerCase();
  const [place, door] = [picture.view?.places.find(isMeant), picture.view?.doors.find(isMeant)];
  if (place) select({ type: "place", key: place.id });
  else if (door) select({ type: "door", key: door.id ?? 0 });
  const point = place?.pose ?? door?.points[0];
  if (point) picture.centreOn(point);
});

addEventListener("keydown", (event) => {
  if (event.key === "Escape") useTool("select");
  const key = event.ctrlKey || event.metaKey ? event.key.toLowerCase() : "";
  if ((key !== "z" && key !== "y") || typed.size || event.target === element("find")) return;
  event.preventDefault();
  server.edit(key === "y" || event.shiftKey ? "redo" : "undo");
});
addEventListener("resize", () => picture.redraw());
addEventListener("beforeunload", (event) => {
  if (server.pending || typed.size) event.preventDefault();
});
listen(picture, {
  draws,
  tap,
  hover(at) {
    const [x, y] = picture.toMap(at);
    element("position").textContent = `x ${x.toFixed(2)}, y ${y.toFixed(2)}`;
  },
  drag(line, isDone) {
    picture.sketch = line && !isDone ? { points: shapeOf(line) } : null;
    picture.redraw();
    if (line && isDone) finish(line);
  },
});
useTool("select");
server.keepUp();
