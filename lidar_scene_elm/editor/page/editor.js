// The tools and the panel. Names are only ever set as text.

import { guardPresses, listen } from "./gestures.js";
import { button, element, input, offerUndo, say, showSaving } from "./page.js";
import { Picture } from "./picture.js";
import { Server, promptly, sleep } from "./server.js";

/** @typedef {import("./server.js").Point} Point */
/** @typedef {import("./picture.js").View} View */
/** @typedef {import("./picture.js").Selection} Selection */

/** @type {Record<string, string>} */
const HINTS = {
  select: "Click a place, a door, a spot or a zone to change it, and again for what lies beneath. Drag to pan; scroll or pinch to zoom.",
  merge: "Click the place whose name stays, then the one to join to it.",
  split: "Drag a line across a place.",
  door: "Drag from one jamb to the other.",
  move: "Drag from one jamb to the other, where the door should be.",
  zone: "Drag over the floor that the robot must keep out of.",
  goal: "Click where the robot should stop, or drag from there the way it should face.",
  spot: "Click where the spot is, or drag from there the way the robot should face.",
};
const TITLES = { place: "Place", door: "Door", zone: "Keep-out zone", spot: "Spot" };
const GONE = "it was removed or moved elsewhere";

const toolButtons = /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("[data-tool]"));
const picture = new Picture(/** @type {HTMLCanvasElement} */ (element("map")));
/** @type {Server<View>} */
const server = new Server("places", showView, showState);
/** @type {Map<string, string>} The fields with text that is not saved, each with what it replaces. */
const typed = new Map();
const goInHistory = offerUndo(
  server,
  (text) => say("notice", text),
  (event) => typed.size > 0 || event.target === element("find"),
);
let tool = "select";
let isMovingASpot = false;
let stops = 0;

/** @typedef {Selection & {name: string, point: number[]}} Thing */

/**
 * Each thing of a view, with the selection that stands for it, and a point on it.
 * @param {View | null} view
 */
function thingsOf(view) {
  /** @type {(type: Selection["type"], thing: {id: number | string, name: string}, point: number[]) => Thing} */
  const entry = (type, { id, name }, point) => ({ type, key: id, name, point });
  return [
    ...(view?.places ?? []).map((each) => entry("place", each, each.pose)),
    ...(view?.spots ?? []).map((each) => entry("spot", each, each.pose)),
    ...(view?.doors ?? []).map((each) => entry("door", each, each.points[0])),
    ...(view?.zones ?? []).map((each) => entry("zone", each, each.points[0])),
  ];
}

/** @param {Selection | null} selection */
function thingOf(selection) {
  return thingsOf(picture.view).find(({ type, key }) => type === selection?.type && key === selection.key);
}

/**
 * What the panel's fields show of it.
 * @param {Selection | null} selection
 * @returns {Record<string, string>}
 */
function valuesOf(selection) {
  const place = placeOf(selection);
  return { name: thingOf(selection)?.name ?? "", kind: place?.kind ?? "", speed: `${place?.speed ?? ""}` };
}

/** @param {Selection | null} selection */
function placeOf(selection) {
  return picture.view?.places.find(({ id }) => selection?.type === "place" && id === selection.key);
}

/**
 * @param {string} verb
 * @param {() => unknown[] | string} values
 * @param {(view: View) => void} [onDone]
 */
function send(verb, values, onDone) {
  say("error", "");
  return server.edit(verb, values, (view) => {
    say("notice", view.notice ?? "");
    onDone?.(view);
  });
}

/** @type {(...given: Parameters<typeof send>) => Promise<void>} */
async function edit(...given) {
  const error = await send(...given);
  if (error) say("error", `Not done: ${error}`);
  showState();
}

/**
 * An edit of what is selected now, under the name that it has when its turn comes.
 * @param {string} verb
 * @param {unknown[]} values
 */
function editSelected(verb, ...values) {
  const { selection } = picture;
  let name = "";
  const named = () => {
    name = thingOf(selection)?.name ?? "";
    return name ? [name, ...values] : GONE;
  };
  return edit(verb, named, (view) => {
    const moved = thingsOf(view).find((each) => each.type === "spot" && each.name === name);
    if (selection && moved && verb === "spot move") selection.key = moved.key;
    if (!verb.endsWith("remove")) return;
    const undo = () => (server.view?.undo?.id === view.undo?.id ? goInHistory("undo") : say("notice", ""));
    say("notice", `Removed “${name}”.`);
    element("notice").append(Object.assign(button("Undo", undo), { ariaLabel: `Undo the removal` }));
  });
}

/**
 * What it makes is selected, and nothing else meanwhile.
 * @param {Selection["type"]} type
 * @param {string} verb
 * @param {unknown[]} values
 */
function add(type, verb, ...values) {
  select(null);
  edit(verb, () => values, (view) => {
    const made = thingsOf(view).find((each) => each.type === type && !thingOf(each));
    if (made && !picture.selection) queueMicrotask(() => select(made, made.point));
  });
}

/** @param {string} name */
function useTool(name) {
  tool = name;
  if (name !== "select") say("notice", "");
  for (const each of toolButtons) each.setAttribute("aria-pressed", `${each.dataset.tool === name}`);
  element("hint").textContent = HINTS[name];
  picture.canvas.classList.toggle("drawing", draws());
  showPanel();
}

function draws() {
  return tool !== "select" && tool !== "merge";
}

/**
 * @param {Selection | null} selection
 * @param {number[]} [point] On it, to be kept in view.
 */
function select(selection, point) {
  if (document.activeElement instanceof HTMLElement) document.activeElement.blur(); // sends its text
  picture.select(selection && { type: selection.type, key: selection.key });
  typed.clear();
  for (const [id, value] of Object.entries(valuesOf(selection))) {
    input(id).value = value;
    reasonOf(id).textContent = "";
  }
  showState();
  if (selection && point) picture.reveal(point);
}

/** @param {string} id Of a field. */
function reasonOf(id) {
  return /** @type {HTMLElement} */ (input(id).nextElementSibling);
}

/** @param {Point} at */
function tap(at) {
  if (tool === "goal" || tool === "spot") return finish([at, at]);
  if (tool !== "merge") return draws() ? undefined : select(picture.thingAt(at), picture.toMap(at));
  const [first, second] = [picture.selection, picture.placeAt(at)];
  if (!second || first?.type !== "place" || first.key === second.key) return select(second);
  edit("merge", () => [first, second].map((each) => thingOf(each)?.name ?? ""));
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
  const yaw = x1 === x2 && y1 === y2 ? null : Math.atan2(y2 - y1, x2 - x1); // a tap keeps the heading
  if (tool === "split") edit("split", () => points);
  if (tool === "door") add("door", "door add", ...points);
  if (tool === "zone") add("zone", "keepout add", points);
  if (tool === "move") editSelected("door move", ...points);
  if (tool === "goal") editSelected("goal", points[0], yaw);
  if (tool === "spot" && isMovingASpot) editSelected("spot move", points[0], yaw);
  else if (tool === "spot") add("spot", "spot add", points[0], yaw);
  useTool("select");
}

/**
 * An id can come back for another thing, so a selection ends with its thing.
 * @param {View} view
 */
function showKeepingTheSelection(view) {
  const [{ selection }, was] = [picture, thingOf(picture.selection)];
  picture.show(view);
  if (!selection || !was) return;
  const now = thingOf(selection);
  const isNear = now && Math.hypot(now.point[0] - was.point[0], now.point[1] - was.point[1]) < 0.5;
  const holds = selection.type === "place" && picture.placeAt(picture.toScreen(was.point))?.key === selection.key;
  if (now && (isNear || holds || view.notice !== undefined)) return;
  selection.key = "";
  picture.show(view);
  for (const id of typed.keys()) reasonOf(id).textContent = GONE;
}

/** @param {View} view */
function showView(view) {
  showKeepingTheSelection(view);
  document.title = `Places of ${view.name}`;
  element("names").replaceChildren(...thingsOf(view).map(({ name }) => new Option(name)));
  const [summary, list] = element("waiting").children;
  element("waiting").hidden = !view.waiting.length;
  summary.textContent = `Edits that do not apply to this map: ${view.waiting.length}`;
  list.replaceChildren(
    ...view.waiting.map((text, number) => {
      const item = document.createElement("li");
      // After another edit, this number may be another's.
      const forget = () => server.pending || edit("forget", () => [number + 1]);
      item.append(`${text} `, button("Forget", forget));
      return item;
    }),
  );
  showPanel();
}

function showPanel() {
  const { selection } = picture;
  const [place, type] = [placeOf(selection), selection?.type ?? "place"];
  element("panel").hidden = !(thingOf(selection) || typed.size) || tool !== "select";
  element("of-a-place").hidden = type !== "place";
  element("move").hidden = type !== "door" && type !== "spot";
  element("go").hidden = !picture.robot?.isHere || type === "zone";
  for (const each of element("panel").querySelectorAll("button")) each.disabled = !thingOf(selection);
  element("title").textContent = TITLES[type] + (place ? ` of ${place.area.toFixed(1)} m²` : "");
  for (const [id, value] of Object.entries(valuesOf(selection))) {
    if (!typed.has(id) && !server.pending) input(id).value = value;
  }
  input("speed").placeholder = `usually ${place?.usualSpeed}`;
  const kinds = element("kinds");
  const classes = picture.view?.classes ?? [];
  if (classes.join("\n") !== [...kinds.children].map((each) => each.textContent).join("\n")) {
    kinds.replaceChildren(...classes.map((kind) => button(kind, () => editSelected("class", kind))));
  }
  for (const each of kinds.children) each.setAttribute("aria-pressed", `${each.textContent === place?.kind}`);
}

function showState() {
  showSaving(server, typed.size > 0);
  showPanel();
}

/**
 * A text that is refused stays in its field, with the reason beside it.
 * @param {string} id
 * @param {string} verb
 * @param {(text: string) => unknown[] | string} read The values that follow the name, or a reason.
 */
function onTyping(id, verb, read) {
  const field = input(id);
  let isNew = false;

  async function submit() {
    const [{ selection }, text, replaced] = [picture, field.value, typed.get(id)];
    const clash = () => {
      const now = valuesOf(selection)[id];
      if (!thingOf(selection)) return GONE;
      return now === replaced ? "" : `it was changed elsewhere to “${now}”; press Enter to make it “${text}”`;
    };
    const values = () => {
      const more = read(text);
      return clash() || (typeof more === "string" ? more : [thingOf(selection)?.name ?? "", ...more]);
    };
    typed.delete(id);
    const error = await send(verb, values);
    const reason = error && (clash() || error);
    if (selection !== picture.selection) {
      if (error) say("error", `Not done for “${text}”: ${error}`);
    } else {
      reasonOf(id).textContent = reason;
      if (error || typed.has(id)) typed.set(id, valuesOf(selection)[id]);
      if (error && !isNew) field.value = text;
    }
    showState();
  }

  field.addEventListener("input", () => {
    isNew = true;
    if (!typed.has(id)) typed.set(id, valuesOf(picture.selection)[id]);
    showState();
  });
  field.addEventListener("blur", () => {
    if (isNew && typed.has(id)) submit();
    isNew = false;
  });
  field.addEventListener("keydown", ({ key, isComposing }) => {
    if (key === "Escape" && typed.delete(id)) {
      reasonOf(id).textContent = "";
      showState();
    }
    if (key === "Enter" && !isComposing) {
      isNew = true;
      field.blur();
    }
  });
}

onTyping("name", "rename", (text) => [text]);
onTyping("kind", "class", (text) => [text]);
onTyping("speed", "speed", (text) => {
  const percent = Number(text.replace(",", ".").replace("%", ""));
  return Number.isFinite(percent) ? [text.trim() ? percent : null] : "a speed is a number from 1 to 100";
});
element("panel").addEventListener("submit", (event) => event.preventDefault());
element("remove").addEventListener("click", () => {
  const verbs = { place: "remove", door: "door remove", zone: "keepout remove", spot: "spot remove" };
  if (picture.selection) editSelected(verbs[picture.selection.type]);
});
for (const each of toolButtons) {
  each.addEventListener("click", () => {
    if (each.dataset.tool === "merge") select(null);
    isMovingASpot = each.id === "move" && picture.selection?.type === "spot";
    useTool(isMovingASpot ? "spot" : (each.dataset.tool ?? "select"));
  });
}
element("go").addEventListener("click", async () => {
  const [{ selection }, stopsBefore] = [picture, stops];
  await server.queue; // it may be being renamed
  const name = thingOf(selection)?.name;
  if (name && stops === stopsBefore) say("error", await server.post("go", { name }));
});
element("stop").addEventListener("click", async () => {
  stops += 1;
  say("error", await server.post("stop", {}, undefined, promptly()));
});
element("floor").addEventListener("change", () => {
  location.search = `?floor=${encodeURIComponent(input("floor").value)}`;
});
for (const [id, factor] of Object.entries({ in: 1.5, out: 1 / 1.5 })) {
  element(id).addEventListener("click", () => picture.zoom(factor, [innerWidth / 2, innerHeight / 2]));
}
element("fit").addEventListener("click", () => picture.fit());
element("find").addEventListener("change", () => {
  const wanted = input("find").value.trim().toLowerCase();
  const holding = thingsOf(picture.view).filter(({ name }) => name.toLowerCase().includes(wanted));
  const thing = holding.find(({ name }) => name.toLowerCase() === wanted) ?? holding[0];
  say("notice", thing ? "" : `No name holds “${wanted}”.`);
  if (!thing || !wanted) return;
  picture.centreOn(thing.point);
  select(thing, thing.point);
});

addEventListener("keydown", (event) => {
  if (event.key === "Escape") useTool("select");
});
const bars = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    document.body.style.setProperty(`--${target.localName}`, `${target.clientHeight}px`);
    if (target.localName === "header" && picture.isFitted && !picture.selection) picture.fit();
  }
});
for (const bar of document.querySelectorAll("header, footer")) bars.observe(bar);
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

async function offerTheFloors() {
  /** @type {string[]} */
  const floors = await (await fetch("floors")).json();
  const floor = new URLSearchParams(location.search).get("floor") || floors[0];
  const choices = floors.includes(floor) ? floors : ["", ...floors];
  element("floor").hidden = choices.length < 2;
  element("floor").replaceChildren(...choices.map((name) => new Option(name, name, false, name === floor)));
}

async function watchTheRobot() {
  for (;;) {
    const lost = picture.robot && { isHere: false, pose: null, doors: {}, news: "nothing is known of the robot" };
    const robot = await fetch(server.url("robot"), { signal: promptly() })
      .then((answer) => (answer.ok ? answer.json() : lost))
      .catch(() => lost);
    if (robot || picture.robot) {
      picture.robot = robot;
      element("stop").hidden = !robot;
      say("news", robot?.news ?? "");
      showPanel();
      picture.redraw();
    }
    await sleep(robot ? 400 : 1000);
  }
}

guardPresses();
useTool("select");
offerTheFloors().then(() => server.keepUp());
watchTheRobot();
