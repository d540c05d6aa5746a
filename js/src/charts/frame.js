// What surrounds a chart's marks, whichever renderer draws them: ticks, titles, key and cursor.
// It is HTML, so that long names wrap and nothing is taken for markup or maths.

import { breakable, div, h, memo } from "../dom.js";
import { gestures } from "./gestures.js";
import { colour, percent, svg } from "./svg.js";

/** @import { Axis } from "./svg.js" */

const MOST_NAMES_UP = 18;

/** @param {Pick<Chart, "keys">} chart */
export function keyOf({ keys }) {
  const entry = (/** @type {string[]} */ [shape, tone, label]) =>
    h("span", {}, h("i", { "data-shape": shape, style: `color:${colour(tone)}` }), label);
  return keys.map(entry);
}

/**
 * @param {Chart} chart
 * @param {Gestures} mouse
 */
function legend(chart, mouse) {
  const { y, ramp } = chart;
  const style = ramp && `background:linear-gradient(90deg,${ramp.colours})`;
  return div(
    "pdlime-key",
    h("b", {}, y.title),
    ramp && h("span", {}, `${ramp.label}: ${ramp.ends[0]} `, h("i", { style }), ramp.ends[1]),
    keyOf(chart),
    mouse.box && h("em", {}, "drag a box to select"),
  );
}

/** @param {Axis} axis */
function up({ ticks }) {
  const every = Math.ceil(ticks.length / MOST_NAMES_UP);
  const shown = ticks.filter((_, i) => i % every === 0);
  const tick = (/** @type {[number, string]} */ [at, text]) =>
    h("span", { style: `top:${percent(at)}`, title: text }, text);
  return div("pdlime-y-ticks", shown.map(tick));
}

/** @param {Axis} axis */
function across({ ticks, levels }) {
  if (!levels) {
    const tick = (/** @type {[number, string]} */ [at, text]) =>
      h("span", { style: `left:${percent(at)}` }, text);
    return div("pdlime-x-ticks", ticks.map(tick));
  }
  const longest = Math.max(0, ...ticks.map(([, text]) => text.length));
  const upright = ticks.length > 6 && ticks.length * (longest + 1) > 60;
  const names = ticks.map(([, text]) => h("span", { title: text }, breakable(text)));
  const many = { style: `--n:${ticks.length}`, "data-many": ticks.length > 40 };
  return h("div", { class: `pdlime-levels${upright ? " pdlime-upright" : ""}`, ...many }, names);
}

/**
 * The slot that `figures.js` puts bqplot's view in, and our own marks until that has drawn.
 *
 * @param {Chart} chart
 */
function layers({ figure, marks }) {
  const slot = memo(h("div", { class: "pdlime-figure", "data-id": figure }), null, () => []);
  const own = svg(marks);
  const standIn = memo(own, marks, (element) =>
    element.matches("[data-drawn] + *") ? [] : (own.build?.(element) ?? []),
  );
  return [figure && slot, standIn];
}

/**
 * @param {Chart} chart
 * @param {{mouse?: Gestures, cursor?: Chart["cursor"], below?: Child}} [options]
 *   `below` is as wide as the marks.
 */
export function frame(chart, { mouse = {}, cursor = chart.cursor, below } = {}) {
  const [x, y] = cursor ?? [];
  const rule = (/** @type {[number, string]} */ [at]) => h("i", { style: `top:${percent(at)}` });
  const marker = { class: "pdlime-cursor", hidden: x == null, style: `left:${percent(x ?? 0)}` };
  const plot = h(
    "div",
    { class: "pdlime-plot", role: "img", "aria-label": chart.summary, ...gestures(mouse) },
    div("pdlime-grid", chart.y.levels ? [] : chart.y.ticks.map(rule)),
    layers(chart),
    h("div", marker, h("i", { hidden: y == null, style: `top:${percent(y ?? 0)}` })),
    div("pdlime-box"),
  );
  const axes = [up(chart.y), plot, across(chart.x), div("pdlime-x-title", chart.x.title)];
  const kind = `pdlime-chart${chart.ramp ? " pdlime-heat" : ""}${chart.ratio ? " pdlime-square" : ""}`;
  const shape = { class: kind, style: chart.ratio && `--ratio:${chart.ratio}` };
  return h("div", shape, legend(chart, mouse), axes, below);
}
