// A list of features, pairs or rows, each with a small chart. A click opens one.

import { strip, svg } from "../charts/svg.js";
import { breakable, h, memo } from "../dom.js";

/**
 * @import { Host } from "../screen.js"
 * @import { Chart } from "../charts/svg.js"
 * @typedef {{name: string, opens: unknown, selected: boolean, hint?: string}} Entry
 */

/**
 * @param {Entry} entry
 * @param {string} action
 * @param {Host} host
 */
const button = ({ opens, selected, hint }, action, host) => ({
  type: "button",
  "aria-pressed": `${selected}`,
  title: hint,
  onclick: () => host.send(action, opens),
});

/**
 * @param {{items: (Entry & {chart: Chart})[], subject: string}} block
 * @param {Host} host
 */
export function thumbnails({ items, subject }, host) {
  const thumbnail = (/** @type {typeof items[0]} */ item) =>
    memo(
      h("button", { ...button(item, "feature", host), class: "pdlime-thumbnail" }),
      JSON.stringify([item.name, item.chart.marks]),
      () => [svg(item.chart.marks ?? []), h("span", {}, breakable(item.name))],
    );
  const attributes = { class: "pdlime-thumbnails pdlime-scroll", "data-subject": subject };
  return h("div", attributes, items.map(thumbnail));
}

/**
 * Each entry has a bar from each chart.
 *
 * @param {{action: string, charts: Chart[], items: (Entry & {numbers: string[]})[],
 *   subject: string}} block
 * @param {Host} host
 */
export function ranking({ action, charts, items, subject }, host) {
  const style = `--n:${charts.length}`;
  const entry = (/** @type {typeof items[0]} */ item, /** @type {number} */ row) =>
    h(
      "button",
      { ...button(item, action, host), style },
      h("span", {}, breakable(item.name)),
      charts.map((chart, k) => h("div", {}, item.numbers[k], strip(chart, row))),
    );
  const titles = charts.map(({ x }) => h("div", {}, x.title));
  return h(
    "div",
    { class: "pdlime-ranking pdlime-scroll", "data-subject": subject },
    h("div", { class: "pdlime-muted", style }, titles),
    items.map(entry),
  );
}
