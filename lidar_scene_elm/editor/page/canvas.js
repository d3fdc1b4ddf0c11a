// Lines on a canvas.

/** @typedef {import("./server.js").Point} Point */

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Path2D} path
 * @param {string} strokeStyle
 * @param {number} lineWidth
 */
export function stroke(pen, path, strokeStyle, lineWidth) {
  Object.assign(pen, { strokeStyle, lineWidth }).stroke(path);
}

/**
 * From a point to a line between two others.
 * @param {Point} point
 * @param {Point} start
 * @param {Point} end
 */
export function distance([x, y], [x1, y1], [x2, y2]) {
  const [dx, dy] = [x2 - x1, y2 - y1];
  const along = Math.min(Math.max(((x - x1) * dx + (y - y1) * dy) / (dx * dx + dy * dy), 0), 1);
  return Math.hypot(x - x1 - along * dx, y - y1 - along * dy);
}
