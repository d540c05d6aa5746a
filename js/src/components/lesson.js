// The blocks that only the lessons use.

import { div, h } from "../dom.js";
import { input } from "./controls.js";

/**
 * Sliders, each under its name and value.
 *
 * @param {{items: (Control & {options: string[], hint: string})[]}} block
 *   `options` words each stop, and `hint` the value, which may lie between them.
 * @param {Host} host
 */
export function dials({ items }, host) {
  const dial = (/** @type {typeof items[0]} */ item) => {
    const hint = item.options[host.pending(item.name, item.key)] ?? item.hint;
    const name = h("span", { class: "pdlime-muted" }, item.label);
    const words = h("span", {}, name, " ", h("b", {}, hint));
    return h("label", { class: "pdlime-pd-slider" }, words, input({ ...item, hint }, host));
  };
  return div("pdlime-dials", items.map(dial));
}

/**
 * A small table. In the marked column, each row's old value is struck out beside the new.
 *
 * @param {{title: string, headers: string[], rows: string[][], foot: string[] | null,
 *   marked: number | null, was: string[]}} block
 */
export function sheet({ title, headers, rows, foot, marked, was }) {
  const name = (/** @type {string} */ text, colspan = 1) =>
    h("th", { scope: "row", colspan }, text);
  const row = (/** @type {string[]} */ cells, /** @type {number} */ i) =>
    cells.map((cell, j) => {
      if (j !== marked) return j ? h("td", {}, cell) : name(cell);
      return h("td", { class: "pdlime-overwritten" }, h("del", {}, was[i]), " ", h("b", {}, cell));
    });
  const head = headers.map((text) => h("th", { scope: "col" }, text));
  const body = rows.map((cells, i) => h("tr", {}, row(cells, i)));
  return h(
    "table",
    { class: "pdlime-sheet", "aria-label": title },
    h("thead", {}, h("tr", {}, head)),
    h("tbody", {}, body),
    foot && h("tfoot", {}, h("tr", {}, name(foot[0], headers.length - 1), h("td", {}, foot[1]))),
  );
}
