// One page of the table of instances. It is a single tab stop. The arrow keys move through its
// rows, and on into the next page.

import { button, consume, div, h, memo, reveal, shortened } from "../dom.js";
import { usesKey } from "../keys.js";
import { input } from "./controls.js";

/**
 * @typedef {string | {image: string}} Cell
 * @typedef {{position: number, cells: Cell[], mistake: boolean}} Row
 * @typedef {{title: string, numeric: boolean, fixed: boolean, sort?: string}} Header
 * @typedef {object} Instances
 * @property {string} noun
 * @property {Header[]} headers
 * @property {Row[]} rows
 * @property {number | null} selected The position of the selected instance in the data.
 * @property {number} first How many listed instances come before this page.
 * @property {number} total
 * @property {Control[]} pager The buttons for the previous and the next page, if any.
 * @property {string} empty What to say if there are no rows.
 */

/** @type {WeakMap<Element, number>} The row that the keys have reached, maybe on another page. */
const reached = new WeakMap();
/** @type {WeakMap<Element, string | undefined>} The row that each table last scrolled to. */
const revealed = new WeakMap();

/** @type {(box: Element, row: Element | null) => void} */
const scrollToRow = (box, row) =>
  void (row && reveal(box, row, box.querySelector("thead")?.offsetHeight));

/** A table that changes size keeps its selected row in view. */
const sizes = new ResizeObserver((entries) => {
  for (const { target } of entries)
    scrollToRow(target, target.querySelector("[aria-selected=true]"));
});

/** @type {Drawer<Instances>} */
export function instances({ noun, headers, rows, selected, first, total, empty, pager }, host) {
  const listed = host.pending("listed");
  const chosen =
    listed == null ? (host.pending("instance") ?? selected) : rows[listed - first]?.position;
  const tabStop = rows.some(({ position }) => position === chosen) ? chosen : rows[0]?.position;

  const onkeydown = (/** @type {any} */ event) => {
    const box = event.currentTarget.closest(".pdlime-instances");
    const from = reached.get(box) ?? Number(event.currentTarget.dataset.listed);
    /** @type {Record<string, number>} */
    const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10, Enter: 0, " ": 0 };
    Object.assign(steps, { Home: -total, End: total });
    if (noun === "image") Object.assign(steps, { ArrowRight: 1, ArrowLeft: -1 });
    if (!(event.key in steps) || !usesKey(event.currentTarget, event)) return;
    consume(event);
    const to = Math.min(Math.max(from + steps[event.key], 0), total - 1);
    reached.set(box, to);
    host.send("listed", to, undefined, true);
  };
  const align = (/** @type {number} */ j) => headers[j].numeric && "pdlime-number";
  const header = (/** @type {Header} */ { title, sort, fixed }, /** @type {number} */ j) => {
    const sortButton = button(h("span", {}, shortened(title, 48)), () => host.send("sort", j), {
      class: "pdlime-link",
    });
    return h(
      "th",
      { scope: "col", class: align(j), "aria-sort": sort },
      fixed ? title : sortButton,
    );
  };
  const cell = (/** @type {Cell} */ content, /** @type {number} */ j) => {
    const shown =
      typeof content === "string" ? content : h("img", { src: content.image, alt: "thumbnail" });
    return h("td", { class: align(j) }, shown);
  };
  const row = (/** @type {Row} */ { position, cells, mistake }, /** @type {number} */ i) =>
    h(
      "tr",
      {
        class: `pdlime-instance${mistake ? " pdlime-mistake" : ""}`,
        "data-position": position,
        "data-listed": first + i,
        "aria-selected": `${position === chosen}`,
        tabindex: position === tabStop ? 0 : -1,
        onclick: () => position === chosen || host.send("instance", position, undefined, true),
        onkeydown,
      },
      memo([JSON.stringify(cells)], () => cells.map(cell)),
    );
  const subject = `${first} ${total} ${JSON.stringify(headers.map(({ sort }) => sort))}`;
  const head = memo([JSON.stringify(headers)], () =>
    h("thead", {}, h("tr", {}, headers.map(header))),
  );
  const turn = (/** @type {Control | undefined} */ control, /** @type {string} */ label) =>
    host.live &&
    control &&
    !control.disabled &&
    div("pdlime-pager", input({ ...control, label }, host));
  return h(
    "div",
    { class: `pdlime-instances pdlime-scroll pdlime-${noun}s`, "data-subject": subject },
    turn(pager[0], `Earlier ${noun}s`),
    h("table", { role: "grid", "aria-label": "Instances" }, head, h("tbody", {}, rows.map(row))),
    turn(pager[1], `More ${noun}s`),
    !rows.length && h("p", { class: "pdlime-muted" }, empty),
  );
}

/**
 * After drawing: focus the row that the keys have reached, and scroll to a newly selected one.
 *
 * @param {HTMLElement} pane
 * @param {Host} host
 */
export function followSelection(pane, host) {
  /** @type {HTMLElement | null} */
  const box = pane.querySelector(".pdlime-instances");
  if (!box) return;
  /** @type {HTMLElement | null} */
  const reachedRow = box.querySelector(`[data-listed="${reached.get(box)}"]`);
  reachedRow?.focus({ preventScroll: true });
  if (reachedRow || host.pending("listed") == null) reached.delete(box);
  /** @type {HTMLElement | null} */
  const row = reachedRow ?? box.querySelector("[aria-selected=true]");
  const rowId = `${box.dataset.subject} ${row?.dataset.position}`;
  if (revealed.get(box) === rowId) return;
  // In the next frame, so that drawing does not wait for a layout of its own.
  requestAnimationFrame(() => {
    if (!box.clientHeight || revealed.get(box) === rowId) return;
    // The button for earlier rows waits above the table, out of sight.
    box.scrollTop = Math.max(box.scrollTop, box.querySelector("table")?.offsetTop ?? 0);
    // On opening, a row that is out of sight goes to the top, so that no row above it is cut.
    if (row && !revealed.has(box) && row.offsetTop + row.offsetHeight > box.clientHeight)
      box.scrollTop = box.scrollHeight;
    scrollToRow(box, row);
    sizes.observe(box);
    revealed.set(box, rowId);
  });
}
