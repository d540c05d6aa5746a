// A list of features, pairs or rows, each with a small chart. A click opens one.

import { color, strip, svg } from "../charts/svg.js";
import { h, memo, shortened, shortenedEach } from "../dom.js";

/** @typedef {{name: string, opens: unknown, selected: boolean, hint?: string}} Entry */

/** @type {(entry: Entry, action: string, host: Host) => object} */
const entryAttributes = ({ opens, selected, hint }, action, host) => ({
  type: "button",
  "aria-pressed": `${selected}`,
  title: hint,
  disabled: opens == null,
  onclick: () => host.send(action, opens),
});

/** @type {Drawer<{items: (Entry & {chart: Chart})[], subject: string}>} */
export function thumbnails({ items, subject }, host) {
  const thumbnail = (/** @type {typeof items[0]} */ item) =>
    h(
      "button",
      { ...entryAttributes(item, "feature", host), class: "pdlime-thumbnail" },
      memo([JSON.stringify([item.name, item.chart.marks])], () => [
        svg(item.chart.marks),
        h("span", {}, shortened(item.name, 31)),
      ]),
    );
  const attributes = { class: "pdlime-thumbnails pdlime-scroll", "data-subject": subject };
  return h("div", attributes, items.map(thumbnail));
}

/**
 * Each entry has a bar from each chart.
 * @type {Drawer<{action: string, charts: Chart[], items: (Entry & {numbers: string[]})[],
 *   subject: string, tones?: string[]}>}
 */
export function ranking({ action, charts, items, subject, tones }, host) {
  const style = `--n:${charts.length}`;
  const entries = items.map((item, row) => {
    const bars = charts.map((chart, k) => h("div", {}, item.numbers[k], strip(chart, row)));
    const name = h("span", {}, shortenedEach(item.name, 44));
    return h("button", { ...entryAttributes(item, action, host), style }, name, bars);
  });
  const key = (/** @type {number} */ k) => tones && `--tone:${color(tones[k])}`;
  const titles = charts.map(({ x }, k) => h("div", { style: key(k) }, shortened(x.title, 48)));
  const kind = `pdlime-ranking pdlime-scroll${tones && host.live ? " pdlime-stacked" : ""}`;
  const attributes = { class: kind, "data-subject": subject };
  return h("div", attributes, h("div", { class: "pdlime-muted", style }, titles), entries);
}
