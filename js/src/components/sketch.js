// Curves and surfaces as SVG, for thumbnails and for pages with no kernel.
// Coordinates run from 0 to 1000 and are stretched to fit.

import { h, percent } from "../dom.js";

/**
 * @typedef {object} Sketch
 * @property {number[]} x
 * @property {number[]} y
 * @property {number[]} edges Of the cells around each x.
 * @property {number[]} heights The histogram.
 * @property {boolean} dots Whether the points are levels, with nothing between them.
 * @typedef {[number, string][]} Ticks
 */

/**
 * @param {number[]} x
 * @param {number[]} y
 */
const line = (x, y) => `M${x.map((at, i) => `${at} ${y[i]}`).join("L")}`;

/**
 * @param {number[]} x
 * @param {number[]} y
 */
const dots = (x, y) => x.map((at, i) => `M${at} ${y[i]}h0.01`).join("");

/**
 * @param {string} name
 * @param {string} d
 */
const path = (name, d) => h("path", { class: `pdlime-${name}`, d });

/**
 * @param {Sketch} sketch
 * @param {HTMLElement[]} [under]
 * @param {HTMLElement[]} [over]
 */
export function sketchOf({ x, y, edges, heights, dots: levels }, under = [], over = []) {
  const bars = heights.map((height, i) => {
    const gap = levels ? (edges[i + 1] - edges[i]) * 0.12 : 0;
    return `M${edges[i] + gap} 1000v${-height}H${edges[i + 1] - gap}V1000z`;
  });
  const average = levels ? path("average pdlime-dots", dots(x, y)) : path("average", line(x, y));
  return canvas([path("histogram", bars.join("")), ...under, average, ...over]);
}

/** @param {HTMLElement[]} marks */
function canvas(marks) {
  return h(
    "svg",
    { viewBox: "0 0 1000 1000", preserveAspectRatio: "none", "aria-hidden": "true" },
    marks,
  );
}

/**
 * @param {HTMLElement} picture
 * @param {{xTicks: Ticks, yTicks: Ticks, margins: number[], label: string, height?: number}} block
 */
function withTicks(picture, { xTicks, yTicks, margins: [left, right], label, height = 260 }) {
  const ticks = (/** @type {Ticks} */ list, /** @type {string} */ side) =>
    list.map(([at, text]) =>
      h("span", { class: `pdlime-tick-${side}`, style: `${side}:${percent(at / 1000)}` }, text),
    );
  const style = `height:${height}px;margin:8px ${right}px ${xTicks.length ? 22 : 4}px ${left}px`;
  return h(
    "div",
    { class: "pdlime-chart", role: "img", "aria-label": label, style },
    picture,
    ticks(xTicks, "left"),
    ticks(yTicks, "top"),
  );
}

/**
 * @param {Parameters<typeof withTicks>[1] & {sketch: Sketch, low: number[], high: number[],
 *   thin: number[][], own?: number[], cursor: number}} block
 */
export function curve(block) {
  const { sketch, low, high, thin, own, cursor, yTicks } = block;
  const { x } = sketch;
  const spread = sketch.dots
    ? path("whiskers", x.map((at, i) => `M${at} ${low[i]}V${high[i]}`).join(""))
    : path("band", line([...x, ...x.toReversed()], [...low, ...high.toReversed()]));
  const under = [
    path("thin", thin.map(([from, to]) => `M${from} 0H${to}V1000H${from}z`).join("")),
    path("grid", yTicks.map(([at]) => `M0 ${at}H1000`).join("")),
    spread,
  ];
  const over = [path("cursor", `M${cursor} 0V1000`)];
  if (own)
    over.push(sketch.dots ? path("own pdlime-dots", dots(x, own)) : path("own", line(x, own)));
  return withTicks(sketchOf(sketch, under, over), block);
}

/**
 * @param {Parameters<typeof withTicks>[1] & {colours: string[][], empty: number[][],
 *   cursor: number[]}} block `colours[i][j]` is the cell i across and j up.
 */
export function surface(block) {
  const { colours, empty, cursor } = block;
  const [width, height] = [1000 / colours.length, 1000 / colours[0].length];
  const centres = (/** @type {number[][]} */ cells) =>
    dots(
      cells.map(([i]) => (i + 0.5) * width),
      cells.map(([, j]) => 1000 - (j + 0.5) * height),
    );
  const cells = colours.flatMap((column, i) =>
    column.map((fill, j) =>
      h("rect", { x: i * width, y: 1000 - (j + 1) * height, width, height, fill }),
    ),
  );
  const marks = [path("empty", centres(empty)), path("spot", centres([cursor]))];
  return withTicks(canvas([h("g", { "shape-rendering": "crispEdges" }, cells), ...marks]), block);
}
