// The adapter for an offline page: in each section, the reader's choices pick among prepared blocks.

import { handout } from "./handout.js";
import { screen } from "./screen.js";

/**
 * See `part_of` in `report/contents.py`.
 *
 * @typedef {object} Report
 * @property {string} layout
 * @property {Panes} panes What never changes.
 * @property {{blocks: Block[], own: number}[]} features Each one's main pane, and where the
 *   selected instance's marks start in its chart.
 * @property {number} feature The one open at first.
 * @property {{panes: Panes, label: string, marks?: object[][]}[]} instances What each shows; and
 *   for each feature, how its marks differ from those of the chart.
 * @property {number} instance
 */

/**
 * @param {HTMLElement} root
 * @param {Report} report
 */
function widget(root, report) {
  let { feature, instance } = report;
  /** @type {Record<number, Action>} Where each feature's sliders have been left. */
  const points = {};

  /** @param {Chart} chart */
  function withOwnLine(chart) {
    const [first, own] = [report.instances[report.instance], report.instances[instance]];
    const [changes, start] = [own?.marks?.[feature], report.features[feature].own];
    if (!changes?.length) return chart;
    const marks = chart.marks?.map((mark, i) => ({ ...mark, ...changes[i - start] }));
    const keys = chart.keys.map((key) =>
      key[2] === first.label ? [key[0], key[1], own.label] : key,
    );
    return { ...chart, marks, keys };
  }

  /** @type {(block: Block | null) => Block | null} */
  function chosen(block) {
    if (block?.parts) return { ...block, parts: block.parts.map(every) };
    if (block?.kind === "instances") return { ...block, selected: instance };
    if (block?.kind === "dependence") return { ...block, chart: withOwnLine(block.chart) };
    if (block?.kind !== "thumbnails" && block?.kind !== "ranking") return block;
    const open = block.action === "instance" ? instance : feature;
    const marked = (/** @type {any} */ item) => ({ ...item, selected: item.opens === open });
    return { ...block, items: block.items.map(marked) };
  }
  const every = (/** @type {(Block | null)[]} */ blocks) => blocks.map(chosen);

  function draw() {
    const main = report.features.length ? { main: report.features[feature].blocks } : {};
    /** @type {Panes} */
    const panes = Object.assign({}, report.panes, main, report.instances[instance]?.panes);
    const names = ["head", "main", "side", "foot", "rows", "list"].filter((name) => panes[name]);
    show(Object.fromEntries(names.map((name) => [name, every(panes[name])])));
  }

  const backend = {
    live: false,
    unanswered: () => (points[feature] ? [points[feature]] : []),
    act(/** @type {Action} */ action) {
      const { name, value } = action;
      if (["feature", "open", "pair"].includes(name)) feature = value;
      if (name === "point") points[feature] = action;
      if (name === "instance" || name === "listed") instance = value;
    },
  };
  const show = screen(root, report.layout, backend, draw);
  draw();
}

for (const script of document.querySelectorAll("section > script")) {
  const [data, root] = [JSON.parse(script.textContent ?? ""), document.createElement("div")];
  script.before(root);
  (data.pages ? handout : widget)(root, data);
  script.parentElement?.querySelector(".pdlime-still")?.remove();
}
