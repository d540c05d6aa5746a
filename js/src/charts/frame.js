// What surrounds a chart's marks, whichever renderer draws them: ticks, titles, key and cursor.
// It is HTML, so that long names wrap and nothing is taken for markup or maths.

import { Component, createElement } from "preact";

import { div, h, prose, shortened } from "../dom.js";
import { gestures } from "./gestures.js";
import { color, percent, svg, UNITS } from "./svg.js";

/** @import { Axis } from "./svg.js" */

const MAX_Y_LABELS = 18;

/** @param {Pick<Chart, "keys">} chart */
export function legendEntries({ keys }) {
  const entry = (/** @type {string[]} */ [shape, tone, label]) =>
    h("span", {}, h("i", { "data-shape": shape, style: `color:${color(tone)}` }), prose(label));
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
    h("b", {}, ramp ? shortened(y.title, 44) : prose(y.title)),
    ramp && h("span", {}, `${ramp.label}: ${ramp.ends[0]} `, h("i", { style }), ramp.ends[1]),
    legendEntries(chart),
    mouse.box && h("em", {}, "drag a box to select"),
  );
}

/**
 * @param {Axis} axis
 * @param {Gestures} mouse A click on a name counts as one far to the left of its row.
 */
function yTicks({ ticks, levels }, { click }) {
  const clicks = (/** @type {number} */ position) =>
    levels && click
      ? { "data-clickable": true, onclick: () => click([-1, 1 - position / UNITS], [UNITS, UNITS]) }
      : {};
  const every = Math.ceil(ticks.length / MAX_Y_LABELS);
  const shown = ticks.filter((_, i) => i % every === 0);
  const tick = (/** @type {[number, string]} */ [position, text]) =>
    h(
      "span",
      { style: `top:${percent(position)}`, title: text, ...clicks(position) },
      shortened(text, 30),
    );
  return div("pdlime-y-ticks", shown.map(tick));
}

/** @param {Axis} axis */
function xTicks({ ticks, levels }) {
  if (!levels) {
    const tick = (/** @type {[number, string]} */ [position, text]) =>
      h("span", { style: `left:${percent(position)}` }, text);
    return div("pdlime-x-ticks", ticks.map(tick));
  }
  const longest = Math.max(0, ...ticks.map(([, text]) => text.length));
  const upright = ticks.length > 6 && ticks.length * (longest + 1) > 60;
  const names = ticks.map(([, text]) =>
    h("span", { title: text }, shortened(text, upright ? 10 : 36)),
  );
  const many = { style: `--n:${ticks.length}`, "data-many": ticks.length > 40 };
  return h("div", { class: `pdlime-levels${upright ? " pdlime-upright" : ""}`, ...many }, names);
}

/** @param {Chart} chart */
function labels(chart) {
  const label = (/** @type {Chart["labels"][number]} */ [x, y, text, side, tone]) => {
    const style = `--x:${percent(x)};left:var(--x);top:${percent(y)};--tone:${color(tone)}`;
    return h("span", { "data-side": side, style }, text);
  };
  return div("pdlime-labels", chart.labels.map(label));
}

/**
 * The slot in which `figures.js` puts bqplot's view, and the SVG marks until that view has drawn.
 *
 * @extends {Component<{chart: Chart}, {isDrawn?: boolean}>}
 */
class Marks extends Component {
  render() {
    const { figure, marks } = this.props.chart;
    const ondrawn = () => this.setState({ isDrawn: true });
    const slot = figure ? h("div", { class: "pdlime-figure", "data-id": figure, ondrawn }) : null;
    return [slot, svg(this.state.isDrawn ? [] : marks)];
  }
}

/**
 * Describe a whole chart: its marks with their frame.
 *
 * @param {Chart} chart
 * @param {{mouse?: Gestures, cursor?: Chart["cursor"], below?: Child | Child[]}} [options]
 *   `below` goes under the x-axis, and is as wide as the marks.
 */
export function frame(chart, { mouse = {}, cursor = chart.cursor, below } = {}) {
  const [x, y] = cursor ?? [];
  const rule = (/** @type {[number, string]} */ [position]) =>
    h("i", { style: `top:${percent(position)}` });
  const marker = { class: "pdlime-cursor", hidden: x == null, style: `left:${percent(x ?? 0)}` };
  const plot = h(
    "div",
    { class: "pdlime-plot", role: "img", "aria-label": chart.summary, ...gestures(mouse) },
    div("pdlime-grid", chart.y.levels ? [] : chart.y.ticks.map(rule)),
    createElement(Marks, { key: chart.figure, chart }),
    labels(chart),
    h("div", marker, h("i", { hidden: y == null, style: `top:${percent(y ?? 0)}` })),
    div("pdlime-box"),
  );
  const axes = [
    yTicks(chart.y, mouse),
    plot,
    xTicks(chart.x),
    div("pdlime-x-title", shortened(chart.x.title, chart.ramp ? 36 : 100)),
  ];
  const kind = `pdlime-chart${chart.ramp ? " pdlime-heat" : ""}${chart.ratio ? " pdlime-square" : ""}`;
  const shape = { class: kind, style: chart.ratio && `--ratio:${chart.ratio}` };
  return h("div", shape, legend(chart, mouse), axes, below);
}
