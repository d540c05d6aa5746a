import { h } from "../dom.js";

/**
 * @import { Send } from "../dom.js"
 * @typedef {string | {image: string}} Cell
 * @typedef {{position: number, cells: Cell[], selected: boolean, mistake: boolean}} Row
 * @typedef {{title: string, numeric: boolean, sort?: "ascending" | "descending", fixed?: boolean}} Header
 */

/** @param {any} event */
function onkeydown(event) {
  const row = event.currentTarget;
  /** @type {Record<string, any>} */
  const moves = { ArrowDown: row.nextSibling, ArrowUp: row.previousSibling, Enter: row, " ": row };
  if (!(event.key in moves)) return;
  event.preventDefault();
  event.stopPropagation();
  moves[event.key]?.focus();
  moves[event.key]?.click();
}

/**
 * One page of instances, one of which is selected.
 *
 * @param {{noun: string, headers: Header[], rows: Row[], empty: string}} block
 * @param {Send} send
 */
export function instances({ noun, headers, rows, empty }, send) {
  const align = (/** @type {number} */ j) => headers[j].numeric && "pdlime-number";
  const header = (/** @type {Header} */ { title, sort, fixed }, /** @type {number} */ j) => {
    const button = { type: "button", class: "pdlime-link", onclick: () => send("sort", j) };
    const attributes = { scope: "col", class: align(j), "aria-sort": sort };
    return h("th", attributes, fixed ? title : h("button", button, title));
  };
  const cell = (/** @type {Cell} */ held, /** @type {number} */ j) =>
    h(
      "td",
      { class: align(j) },
      typeof held === "string" ? held : h("img", { src: held.image, alt: "thumbnail" }),
    );
  const row = (/** @type {Row} */ { position, cells, selected, mistake }) =>
    h(
      "tr",
      {
        class: `pdlime-instance${mistake ? " pdlime-mistake" : ""}`,
        "data-position": position,
        "aria-selected": `${selected}`,
        tabindex: 0,
        onclick: () => send("instance", position),
        onkeydown,
      },
      cells.map(cell),
    );
  return h(
    "div",
    { class: `pdlime-instances pdlime-${noun}s` },
    h(
      "table",
      { role: "grid", "aria-label": "Instances" },
      h("thead", {}, h("tr", {}, headers.map(header))),
      h("tbody", {}, rows.map(row)),
    ),
    !rows.length && h("p", { class: "pdlime-muted" }, empty),
  );
}
