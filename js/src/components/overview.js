import { breakable, h, percent } from "../dom.js";
import { sketchOf } from "./sketch.js";

/**
 * @import { Send } from "../dom.js"
 * @import { Sketch } from "./sketch.js"
 * @typedef {{name: string, opens: unknown, selected: boolean}} Entry
 */

/**
 * Small curves on one y-axis. A click opens one.
 *
 * @param {{items: (Entry & {sketch: Sketch, importance: string})[]}} block
 * @param {Send} send
 */
export function thumbnails({ items }, send) {
  return h(
    "div",
    { class: "pdlime-thumbnails" },
    items.map(({ name, opens, selected, sketch, importance }) =>
      h(
        "button",
        {
          type: "button",
          class: "pdlime-thumbnail",
          "aria-pressed": `${selected}`,
          title: `importance ${importance}`,
          onclick: () => send("feature", opens),
        },
        sketchOf(sketch),
        h("span", {}, breakable(name)),
      ),
    ),
  );
}

/**
 * Named rows with a bar in each column. A click on a name sends `action`.
 *
 * @param {{action: string, headers: string[], rows: (Entry & {cells: [number, string][]})[]}} block
 * @param {Send} send
 */
export function ranking({ action, headers, rows }, send) {
  const cell = (/** @type {[number, string]} */ [share, text]) =>
    h(
      "td",
      {},
      h(
        "div",
        {},
        h("span", {}, text),
        h("span", {}, h("i", { style: `width:${percent(share)}` })),
      ),
    );
  const row = (/** @type {typeof rows[0]} */ { name, opens, selected, cells }) => {
    const onclick = () => send(action, opens);
    const button = { type: "button", class: "pdlime-link", "aria-pressed": `${selected}`, onclick };
    return h(
      "tr",
      {},
      h("th", { scope: "row" }, h("button", button, breakable(name))),
      cells.map(cell),
    );
  };
  return h(
    "table",
    { class: "pdlime-ranking" },
    h(
      "thead",
      {},
      h(
        "tr",
        {},
        headers.map((title) => h("th", { scope: "col" }, title)),
      ),
    ),
    h("tbody", {}, rows.map(row)),
  );
}
