// The blocks that only the lessons use.

import { button, div, h } from "../dom.js";
import { input } from "./controls.js";

const PANELS = [1, 2, 3];

/**
 * Show one of the panels that share a place.
 *
 * @type {(panel: number, host: Host) => void}
 */
function bringToFront(panel, host) {
  for (const k of PANELS)
    if (host.isOpen(`panel ${k}`) !== (k === panel)) host.toggle(`panel ${k}`);
}

/**
 * Return the tabs for the panels after the first, which always shows, and the panel in front.
 *
 * @param {string[]} tabs
 * @param {Host} host
 */
export function panelTabs(tabs, host) {
  const front = PANELS.find((k) => k <= tabs.length && host.isOpen(`panel ${k}`)) ?? 1;
  const tab = (/** @type {string} */ text, /** @type {number} */ i) =>
    button(text, () => bringToFront(i + 1, host), { "aria-pressed": `${i + 1 === front}` });
  const named = { class: "pdlime-tabs pdlime-turns", role: "group", "aria-label": "Panel" };
  return { front, strip: h("span", named, tabs.map(tab)) };
}

/**
 * Sliders, each under its name and value.
 *
 * @param {{items: (Control & {options: string[], hint: string, shows: number | null})[]}} block
 *   `options` labels each stop, and `hint` the value, which may lie between them. Moving one
 *   brings the panel that it `shows` to the front.
 * @param {Host} host
 */
export function dials({ items }, host) {
  const slider = (/** @type {typeof items[0]} */ item) => {
    const hint = item.options[host.pending(item.name, item.key)] ?? item.hint;
    const name = h("span", { class: "pdlime-muted" }, item.label);
    const words = h("span", {}, name, " ", h("b", {}, hint));
    const oninput = () => void (item.shows && bringToFront(item.shows, host));
    return h(
      "label",
      { class: "pdlime-pd-slider", oninput },
      words,
      input({ ...item, hint }, host),
    );
  };
  return div("pdlime-dials", items.map(slider));
}

/**
 * A small table. The `marked` column shows each old value, from `was`, struck out beside the new.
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
