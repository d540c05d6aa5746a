// The few blocks that only the lessons use.

import { h } from "../dom.js";

/** @param {{text: string}} block */
export function outcome({ text }) {
  return h("p", { class: "pdlime-outcome", role: "status" }, text);
}

/** @param {{text: string}} block */
export function subtitle({ text }) {
  return h("p", { class: "pdlime-subtitle" }, text);
}

/** @param {{sliders: string[][]}} block The name and value of the slider below. */
export function dial({ sliders: [[name, value]] }) {
  return h("p", { class: "pdlime-dial" }, h("span", {}, name), " ", h("b", {}, value));
}

/** @param {{source: string, label: string}} block */
export function still({ source, label }) {
  return h("img", { class: "pdlime-still", src: source, alt: label });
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
