// The SVG renderer: it draws any chart's marks. `charts/page.py` writes what it reads.

import { h, memo } from "../dom.js";

/**
 * @typedef {object} Mark Coordinates run from 0 to `UNITS`, from the left and from the top.
 * @property {"line" | "area" | "bars" | "dots" | "cells" | "image"} kind
 * @property {string} tone
 * @property {number} opacity
 * @property {any[]} x For bars, the lists of left and of right sides. A null breaks a line.
 * @property {any[]} y
 * @typedef {{title: string, ticks: [number, string][], levels: boolean}} Axis
 * @typedef {object} Chart
 * @property {Axis} x
 * @property {Axis} y
 * @property {string} summary
 * @property {string[][]} keys The legend's entries: a shape, a tone and a label each.
 * @property {[number, number, string, string, string][]} labels Each an x, y, text, side and tone.
 * @property {{label: string, ends: string[], colours: string[]} | null} ramp The color scale.
 * @property {(number | null)[] | null} cursor
 * @property {number | false} ratio Its width over its height, if that is fixed.
 * @property {Mark[]} marks
 * @property {string} [figure] The bqplot figure that draws the marks, where the page can show it.
 */

export const UNITS = 10000;

/** @param {number} coordinate */
export const percent = (coordinate) => `${(100 * coordinate) / UNITS}%`;

/** @param {string} tone */
export const color = (tone) => `var(--pdlime-${tone})`;

/** @param {{x: any[], y: any[]}} points They become an SVG path, which a null breaks. */
export function outline({ x, y }) {
  const known = (/** @type {number} */ i) => x[i] != null && y[i] != null;
  return x.map((at, i) => (known(i) ? `${known(i - 1) ? "L" : "M"}${at} ${y[i]}` : "")).join("");
}

/**
 * @param {number[]} x The left and the right side, in either order.
 * @param {number[]} y
 * @param {string} fill
 */
function rectangle([x0, x1], [y0, y1], fill) {
  const [width, height] = [Math.abs(x1 - x0), Math.abs(y1 - y0)];
  return h("rect", { x: Math.min(x0, x1), y: Math.min(y0, y1), width, height, fill });
}

/** @type {Record<Mark["kind"], (mark: any, isVisible: (y: number) => boolean) => Tag[]>} */
const SHAPES = {
  line: ({ x, y, tone, width, dashed }) => {
    const stroke = { "stroke-width": width, "stroke-dasharray": dashed && "6 5" };
    return [h("path", { d: outline({ x, y }), fill: "none", stroke: color(tone), ...stroke })];
  },
  area: (mark) => [h("path", { d: outline(mark), fill: color(mark.tone) })],
  bars: ({ x: [x0, x1], y: [y0, y1], tone, tones }, isVisible) =>
    [...x0.keys()]
      .filter((i) => isVisible((y0[i] + y1[i]) / 2))
      .map((i) => rectangle([x0[i], x1[i]], [y0[i], y1[i]], color(tones?.[i] ?? tone))),
  cells: ({ x, y, colours }) =>
    colours.flatMap((/** @type {string[]} */ column, /** @type {number} */ i) =>
      column.map((fill, j) => rectangle(x.slice(i, i + 2), y.slice(j, j + 2), fill)),
    ),
  dots: ({ x, y, radii, tone, hollow, opacity, colours }) => {
    const ring = { fill: "none", stroke: color(tone), "stroke-width": 2 };
    const style = (/** @type {number} */ i) =>
      hollow ? ring : { fill: colours?.[i] ?? color(tone) };
    const center = (/** @type {number} */ i) => ({ cx: percent(x[i]), cy: percent(y[i]) });
    return [...x.keys()].map((i) =>
      h("circle", { ...center(i), r: radii[i], opacity, ...style(i) }),
    );
  },
  image: ({ source, muted, small }) => {
    const kind = `${muted ? "pdlime-muted-image" : ""} ${small ? "pdlime-small" : ""}`;
    const stretched = { width: UNITS, height: UNITS, preserveAspectRatio: "none" };
    return [h("image", { href: source, class: kind, ...stretched })];
  },
};

/**
 * Draw the marks, stretched to fill their box. With `rows`, the chart is cut into that many
 * horizontal strips, and only strip `row` from the top is drawn.
 *
 * @param {Mark[]} marks
 */
export function svg(marks, row = 0, rows = 1) {
  const [top, height] = [(row * UNITS) / rows, UNITS / rows];
  const isVisible = (/** @type {number} */ y) => rows === 1 || (y > top && y < top + height);
  const stretched = { viewBox: `0 ${top} ${UNITS} ${height}`, preserveAspectRatio: "none" };
  // Dots stay round, so they are placed by percentages, and only the other marks are stretched.
  const hasDots = marks.some(({ kind }) => kind === "dots");
  const layer = (/** @type {Mark} */ mark) => {
    const [shapes, name] = [SHAPES[mark.kind](mark, isVisible), { "data-mark": mark.kind }];
    if (mark.kind === "dots") return h("g", name, shapes);
    const group = h("g", { ...name, opacity: mark.opacity }, shapes);
    return hasDots ? h("svg", stretched, group) : group;
  };
  const attributes = { class: "pdlime-marks", "aria-hidden": "true" };
  const layers = memo([marks, row, rows], () => marks.map(layer));
  return h("svg", { ...attributes, ...(!hasDots && stretched) }, layers);
}

/**
 * Draw the strip of a chart that belongs to one name on its y-axis, for a row of a table.
 *
 * @param {Chart} chart
 * @param {number} row
 */
export const strip = (chart, row) => svg(chart.marks, row, chart.y.ticks.length);
