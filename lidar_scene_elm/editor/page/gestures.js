// Turns mouse, pen and fingers into taps, drags, pans and zooms.

/** @typedef {import("./server.js").Point} Point */

const STILL = 8; // pixels that a tap may slip
const ECHO_MILLISECONDS = 600;

/**
 * @param {import("./picture.js").Picture} picture
 * @param {{draws: () => boolean, tap: (at: Point) => void, hover: (at: Point) => void,
 *   drag: (line: [Point, Point] | null, isDone: boolean) => void}} on
 */
export function listen(picture, on) {
  const canvas = picture.canvas;
  /** @type {Map<number, Point>} */
  const down = new Map();
  /** @type {Point} */
  let start = [0, 0];
  let state = "tap"; // or draw, or pan
  let tappedAt = -Infinity;

  const place = (/** @type {MouseEvent} */ event) =>
    /** @type {Point} */ ([event.clientX, event.clientY]);

  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    down.set(event.pointerId, (start = place(event)));
    state = down.size > 1 || event.button ? "pan" : "tap";
    on.drag(null, false);
  });

  canvas.addEventListener("pointermove", (event) => {
    const [was, now] = [down.get(event.pointerId), place(event)];
    on.hover(now);
    if (!was || (state === "tap" && apart(start, now) < STILL)) return;
    if (state === "tap") state = on.draws() ? "draw" : "pan";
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
    tappedAt = event.timeStamp;
    if (state === "tap") on.tap(place(event));
    if (state === "draw") on.drag([start, place(event)], true);
  });

  canvas.addEventListener("pointercancel", (event) => {
    down.delete(event.pointerId);
    on.drag(null, false);
  });

  // A browser follows a tap with a click, on whatever lies there by then. And a tap may be doubled.
  canvas.addEventListener("touchend", (event) => event.preventDefault());
  for (const type of ["mousedown", "click"]) {
    const swallow = (/** @type {Event} */ event) => {
      const isEcho = event.timeStamp - tappedAt < ECHO_MILLISECONDS && event.target !== canvas;
      if (!isEcho || apart(start, place(/** @type {MouseEvent} */ (event))) > 3 * STILL) return;
      event.preventDefault();
      event.stopPropagation();
    };
    addEventListener(type, swallow, { capture: true });
  }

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
