// Turns mouse, pen and fingers into taps, drags, pans and zooms.

/** @typedef {import("./server.js").Point} Point */

const STILL = 8; // pixels that a tap may slip
const DOUBLE_MILLISECONDS = 500;

/**
 * A press that closely follows another at the same spot was aimed at the same thing. If something
 * else lies there by now, it does not get the press.
 */
export function guardPresses() {
  let aim = { target: /** @type {EventTarget | null} */ (null), at: /** @type {Point} */ ([0, 0]), until: 0 };
  const controlOf = (/** @type {Event} */ { target }) =>
    target instanceof Element ? (target.closest("button, label, summary, select") ?? target) : target;

  /** @param {Event} event */
  function guard(event) {
    if (!(event instanceof MouseEvent) || (event.type === "click" && !event.detail)) return; // a key
    /** @type {Point} */
    const at = [event.clientX, event.clientY];
    const isRepeated = event.timeStamp < aim.until && apart(aim.at, at) < 3 * STILL;
    if (event.type === "pointerdown" && !isRepeated) aim = { target: controlOf(event), at, until: 0 };
    if (event.type === "pointerup") aim.until = event.timeStamp + DOUBLE_MILLISECONDS;
    else if (isRepeated && controlOf(event) !== aim.target) {
      event.preventDefault();
      event.stopPropagation();
    }
  }

  for (const type of ["pointerdown", "pointerup", "mousedown", "click"]) addEventListener(type, guard, { capture: true });
}

/**
 * @param {{canvas: HTMLCanvasElement, pan: (by: Point) => void, zoom: (factor: number, about: Point) => void}} picture
 * @param {{draws: (from: Point) => boolean, tap: (at: Point) => void, hover?: (at: Point) => void,
 *   drag: (line: [Point, Point] | null, isDone: boolean) => void}} on
 */
export function listen(picture, on) {
  const canvas = picture.canvas;
  /** @type {Map<number, Point>} */
  const down = new Map();
  /** @type {Point} */
  let start = [0, 0];
  let state = "tap"; // or draw, or pan

  const place = (/** @type {MouseEvent} */ event) => {
    const { left, top } = canvas.getBoundingClientRect();
    return /** @type {Point} */ ([event.clientX - left, event.clientY - top]);
  };

  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    down.set(event.pointerId, (start = place(event)));
    state = down.size > 1 || event.button ? "pan" : "tap";
    on.drag(null, false);
  });

  canvas.addEventListener("pointermove", (event) => {
    const [was, now] = [down.get(event.pointerId), place(event)];
    on.hover?.(now);
    if (!was || (state === "tap" && apart(start, now) < STILL)) return;
    if (state === "tap") state = on.draws(start) ? "draw" : "pan";
    down.set(event.pointerId, now);
    if (state === "draw") return on.drag([start, now], false);
    const other = [...down].find(([id]) => id !== event.pointerId)?.[1];
    if (!other) return picture.pan([now[0] - was[0], now[1] - was[1]]);
    picture.pan([(now[0] - was[0]) / 2, (now[1] - was[1]) / 2]);
    const middle = /** @type {Point} */ ([(now[0] + other[0]) / 2, (now[1] + other[1]) / 2]);
    picture.zoom((apart(now, other) + 1) / (apart(was, other) + 1), middle);
  });

  canvas.addEventListener("pointerup", (event) => {
    if (!down.delete(event.pointerId)) return;
    if (state === "tap") on.tap(place(event));
    if (state === "draw") on.drag([start, place(event)], true);
  });

  canvas.addEventListener("pointercancel", (event) => {
    down.delete(event.pointerId);
    on.drag(null, false);
  });

  // Or a click would follow a tap, and the tap after a flick would only stop it.
  canvas.addEventListener("touchstart", (event) => event.preventDefault(), { passive: false });
  canvas.addEventListener("contextmenu", (event) => event.preventDefault());
  canvas.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
      picture.zoom(Math.exp(-pixels / (event.ctrlKey ? 100 : 500)), place(event));
    },
    { passive: false },
  );
}

/**
 * @param {Point} one
 * @param {Point} other
 */
function apart(one, other) {
  return Math.hypot(one[0] - other[0], one[1] - other[1]);
}
