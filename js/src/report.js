// The adapter for the offline report: the reader's choices pick among prepared blocks.

import { screen } from "./screen.js";

/**
 * See `Report` in `report/page.py`.
 *
 * @typedef {object} Report
 * @property {string} layout
 * @property {Panes} panes What never changes.
 * @property {{blocks: Block[], own: number}[]} features Each one's main pane, and where the
 *   selected instance's marks start in its chart.
 * @property {number} feature The one open at first.
 * @property {{panes: Panes, marks: object[][]}[]} instances What each shows; and for each
 *   feature, how its marks differ from those of the chart.
 * @property {number} instance
 */

/** @type {Report} */
const report = JSON.parse(document.getElementById("data")?.textContent ?? "");
let { feature, instance } = report;
/** @type {Record<number, Action>} Where each feature's sliders have been left. */
const points = {};

/** @param {Block} block */
function chosen(block) {
  if (block?.kind === "instances") return { ...block, selected: instance };
  if (block?.kind === "thumbnails") {
    const marked = (/** @type {any} */ item) => ({ ...item, selected: item.opens === feature });
    return { ...block, items: block.items.map(marked) };
  }
  if (block?.kind !== "dependence") return block;
  const { own } = report.features[feature];
  const changes = report.instances[instance]?.marks?.[feature];
  const marks = block.chart.marks.map((/** @type {object} */ mark, /** @type {number} */ i) => ({
    ...mark,
    ...changes?.[i - own],
  }));
  return { ...block, chart: { ...block.chart, marks } };
}

function draw() {
  const main = report.features.length ? { main: report.features[feature].blocks } : {};
  const panes = Object.entries({ ...report.panes, ...main, ...report.instances[instance]?.panes });
  show(Object.fromEntries(panes.map(([name, blocks]) => [name, blocks.map(chosen)])));
}

const backend = {
  live: false,
  unanswered: () => (points[feature] ? [points[feature]] : []),
  act(/** @type {Action} */ action) {
    const { name, value } = action;
    if (name === "feature" || name === "open") feature = value;
    if (name === "point") points[feature] = action;
    if (name === "instance" || name === "listed") instance = value;
  },
};
const page = /** @type {HTMLElement} */ (document.querySelector("main"));
const show = screen(page, report.layout, backend, draw);
draw();
