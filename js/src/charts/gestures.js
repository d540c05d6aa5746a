// Clicks and drags on a chart. They are caught over the marks, so any renderer gets them.

/**
 * What to call for each gesture. A point's x and y run from 0 to 1, from the left and the bottom.
 *
 * @typedef {object} Gestures
 * @property {(point: number[], pixels: number[]) => void} [click]
 * @property {(from: number[], to: number[]) => void} [box] A drag that has ended.
 * @property {(point: number[]) => void} [drag] Each point of a drag.
 */

const MIN_DRAG_PIXELS = 4;

/** @type {WeakMap<Element, {from: number[], moved: boolean}>} The press in progress on a plot. */
const pressed = new WeakMap();

/** @param {any} event */
function pointOf({ currentTarget, clientX, clientY }) {
  const { left, bottom, width, height } = currentTarget.getBoundingClientRect();
  const shares = [(clientX - left) / width, (bottom - clientY) / height];
  return { point: shares.map((s) => Math.min(Math.max(s, 0), 1)), pixels: [width, height] };
}

/**
 * Draw the selection box. It shows only during the drag, so it never outlives its selection.
 *
 * @param {HTMLElement} plot
 * @param {number[][]} corners Two, or none to hide it.
 */
function showBox(plot, ...corners) {
  const [xs, ys] = [0, 1].map((k) => corners.map((corner) => 100 * corner[k]));
  const sides = [100 - Math.max(...ys), 100 - Math.max(...xs), Math.min(...ys), Math.min(...xs)];
  const style = corners.length ? `display:block;inset:${sides.join("% ")}%` : "";
  plot.querySelector(".pdlime-box")?.setAttribute("style", style);
}

/**
 * Return the event handlers for a chart's plot area.
 *
 * @param {Gestures} gestures
 */
export function gestures({ click, box, drag }) {
  if (!click && !box && !drag) return {};
  const end = (/** @type {any} */ { currentTarget }) => {
    pressed.delete(currentTarget);
    showBox(currentTarget);
  };
  return {
    "data-mouse": box ? "box" : "point",
    onpointerdown: (/** @type {any} */ event) => {
      if (event.button) return;
      event.currentTarget.setPointerCapture(event.pointerId);
      pressed.set(event.currentTarget, { from: pointOf(event).point, moved: false });
    },
    onpointermove: (/** @type {any} */ event) => {
      const press = pressed.get(event.currentTarget);
      if (!press) return;
      const { point, pixels } = pointOf(event);
      const distance = Math.hypot(...point.map((at, k) => (at - press.from[k]) * pixels[k]));
      press.moved ||= distance > MIN_DRAG_PIXELS;
      if (press.moved && box) showBox(event.currentTarget, press.from, point);
      else if (press.moved) drag?.(point);
    },
    onpointerup: (/** @type {any} */ event) => {
      const press = pressed.get(event.currentTarget);
      const { point, pixels } = pointOf(event);
      end(event);
      if (press?.moved) box?.(press.from, point);
      else if (press) (click ?? drag)?.(point, pixels);
    },
    onpointercancel: end,
  };
}
