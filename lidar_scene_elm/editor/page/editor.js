// The tools and the panel. Names are only ever set as text.

import { listen } from "./gestures.js";
import { Picture } from "./picture.js";
import { Server } from "./server.js";

/** @typedef {import("./server.js").Point} Point */
/** @typedef {import("./server.js").View} View */
/** @typedef {import("./picture.js").Selection} Selection */

/** @type {Record<string, string>} */
const HINTS = {
  select: "Click a place, a door, a spot or a zone to change it. Drag to pan; scroll or pinch to zoom.",
  merge: "Click the place whose name stays, then the one to join to it.",
  split: "Drag a line across a place.",
  door: "Drag from one jamb to the other.",
  move: "Drag from one jamb to the other, where the door should be.",
  zone: "Drag over the floor that the robot must keep out of.",
  goal: "Click where the robot should stop, or drag from there the way it should face.",
  spot: "Click where the spot is, or drag from there the way the robot should face.",
};
const TITLES = { place: "Place", door: "Door", zone: "Keep-out zone", spot: "Spot" };

const element = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
const input = (/** @type {string} */ id) => /** @type {HTMLInputElement} */ (element(id));
const toolButtons = /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("[data-tool]"));
const picture = new Picture(/** @type {HTMLCanvasElement} */ (element("map")));
const server = new Server(showView, showState);
/** @type {Map<string, string>} The fields with text that is not saved, each with what it replaces. */
const typed = new Map();
/** @type {string[]} The steps of the history that this tab has made. */
const ownSteps = JSON.parse(sessionStorage.getItem(location.href) ?? "[]");
let tool = "select";
let isMovingASpot = false;

/** @typedef {Selection & {name: string, point: number[]}} Thing */

/**
 * Each thing of a view, with the selection that stands for it, and a point on it.
 * @param {View | null} view
 */
function thingsOf(view) {
  /** @type {(type: Selection["type"], thing: {id?: number, name: string}, point: number[]) => Thing} */
  const entry = (type, { id, name }, point) => ({ type, key: id ?? name, name, point });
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
    if (view.undo && verb !== "undo" && verb !== "redo") ownSteps.push(view.undo.id);
    sessionStorage.setItem(location.href, JSON.stringify(ownSteps));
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
  return edit(verb, () => [thingOf(selection)?.name ?? "", ...values]);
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

/** @param {"undo" | "redo"} verb */
function goInHistory(verb) {
  let what = "";
  const asked = () => {
    const step = picture.view?.[verb];
    if (!step) return `there is nothing to ${verb}`;
    what = step.what;
    const isMeant = ownSteps.includes(step.id) || confirm(`“${what}” was not done in this tab. Really ${verb} it?`);
    return isMeant ? [] : `“${what}” stays as it is`;
  };
  edit(verb, asked, () => say("notice", `${verb === "undo" ? "Undid" : "Redid"}: ${what}`));
}

/**
 * @param {string} id Of a line of the footer.
 * @param {string} text
 */
function say(id, text) {
  Object.assign(element(id), { textContent: text, hidden: !text });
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
  const yaw = Math.atan2(y2 - y1, x2 - x1);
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
 * @param {string} text
 * @param {() => void} onClick
 */
function button(text, onClick) {
  const made = Object.assign(document.createElement("button"), { type: "button", textContent: text });
  made.addEventListener("click", onClick);
  return made;
}

/** @param {View} view */
function showView(view) {
  picture.show(view);
  document.title = `Places of ${view.name}`;
  for (const verb of /** @type {const} */ (["undo", "redo"])) {
    Object.assign(element(verb), { disabled: !view[verb], title: view[verb] ? `${verb}: ${view[verb].what}` : "" });
  }
  element("floor").hidden = view.floors.length < 2;
  element("floor").replaceChildren(...view.floors.map((name) => new Option(name, name, false, name === view.floor)));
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
  element("panel").hidden = !thingOf(selection) || tool !== "select";
  element("of-a-place").hidden = !place;
  element("move").hidden = type !== "door" && type !== "spot";
  element("go").hidden = !picture.robot || type === "zone";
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
      return now === replaced ? "" : `it was changed elsewhere to “${now}”; press Enter to make it “${text}”`;
    };
    const values = () => {
      const more = read(text);
      return clash() || (typeof more === "string" ? more : [thingOf(selection)?.name ?? "", ...more]);
    };
    typed.delete(id);
    const error = await send(verb, values, (view) => {
      const renamed = thingsOf(view).find((each) => each.type === selection?.type && !thingOf(each));
      if (selection && renamed) selection.key = renamed.key; // a zone or a spot is known by its name
    });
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
element("undo").addEventListener("click", () => goInHistory("undo"));
element("redo").addEventListener("click", () => goInHistory("redo"));
element("go").addEventListener("click", async () => {
  const { selection } = picture;
  await server.queue; // it may be being renamed
  const name = thingOf(selection)?.name;
  if (name) say("error", await server.go(name));
});
element("stop").addEventListener("click", async () => say("error", await server.go("")));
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
  // A layout without Latin letters has the shortcut on the key where a US one has it.
  const letter = /^[a-z]$/i.test(event.key) ? event.key : event.code.replace("Key", "");
  const key = event.ctrlKey || event.metaKey ? letter.toLowerCase() : "";
  if ((key !== "z" && key !== "y") || typed.size || event.target === element("find")) return;
  event.preventDefault();
  goInHistory(key === "y" || event.shiftKey ? "redo" : "undo");
});
new ResizeObserver(([{ target }]) => {
  document.body.style.setProperty("--footer", `${target.clientHeight}px`);
}).observe(/** @type {HTMLElement} */ (document.querySelector("footer")));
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
server.watch((robot) => {
  if (!robot && !picture.robot) return;
  picture.robot = robot;
  element("stop").hidden = !robot;
  say("news", robot?.news ?? "");
  showPanel();
  picture.redraw();
});
