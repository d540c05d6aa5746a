// The blocks of the Cohorts view. Each export draws the kind of block that has its name.

import { color, strip } from "../charts/svg.js";
import { breakable, div, h } from "../dom.js";

/** @param {string} [tone] A cohort's color in the charts. */
const swatch = (tone) =>
  h("i", { class: "pdlime-swatch", style: tone && `background:${color(tone)}` });

/**
 * The metrics of each cohort. A cell has a number and its interval.
 * @type {Drawer<{headers: string[][],
 *   rows: {name: string, cells: string[][], remark: string, tone?: string}[]}>}
 */
export function cohorts({ headers, rows }) {
  const header = (/** @type {string[]} */ [text, title]) => h("th", { scope: "col", title }, text);
  const cell = (/** @type {string[]} */ [number, interval]) =>
    h("td", {}, number, interval && " ", interval && h("small", {}, interval));
  const row = (/** @type {typeof rows[0]} */ { name, cells, remark, tone }) =>
    h(
      "tr",
      { "data-small": Boolean(remark) },
      h("th", { scope: "row" }, swatch(tone), breakable(name), remark && h("small", {}, remark)),
      cells.map(cell),
    );
  const head = h("thead", {}, h("tr", {}, header(["Cohort"]), headers.map(header)));
  const region = { class: "pdlime-cohorts", role: "group", "aria-label": "Cohorts", tabindex: 0 };
  return h("div", region, h("table", {}, head, h("tbody", {}, rows.map(row))));
}

/**
 * A waterfall from one cohort's mean to the other's. A click on a feature opens its curve.
 * @type {Drawer<{chart: Chart,
 *   rows: {name: string, number: string, opens?: number, selected: boolean, tone?: string}[]}>}
 */
export function gap({ chart, rows }, host) {
  const pending = host.pending("gap_feature");
  const row = (/** @type {typeof rows[0]} */ item, /** @type {number} */ position) => {
    const { name, number, opens, selected, tone } = item;
    const cells = [
      h("span", { title: name }, tone && swatch(tone), breakable(name)),
      strip(chart, position),
      h("b", {}, number),
    ];
    if (opens == null) return h("div", { "data-mean": Boolean(tone) }, cells);
    const pressed = `${pending == null ? selected : pending === opens}`;
    const onclick = () => host.send("gap_feature", opens);
    return h("button", { type: "button", "aria-pressed": pressed, onclick }, cells);
  };
  return div("pdlime-gap", rows.map(row));
}
