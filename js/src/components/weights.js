// An explanation as a table: each part's name, its value or the field that edits it, and its bar.

import { legendEntries } from "../charts/frame.js";
import { strip } from "../charts/svg.js";
import { button, div, h, reveal, shortened } from "../dom.js";
import { input } from "./controls.js";
import { HIGHLIGHT_HANDLERS } from "./media.js";

const LONGEST_NAME = 44;
const UNLISTED = "not among the largest weights";

/**
 * @typedef {object} Row
 * @property {string} name
 * @property {string} [value] The instance's value, as text.
 * @property {number} [rank] Its row in the chart, if it has a weight.
 * @property {string} [weight]
 * @property {string} [label]
 * @property {number | null} [opens] What a click on the name sends with "open".
 * @property {boolean} [removed]
 * @property {Control} [field] The what-if field, shown in place of the value.
 * @property {Control} [slider]
 * @property {Control | null} [lock] The checkbox that keeps counterfactuals from changing it.
 * @property {string} [note] The range of values that the weight describes, if it is a range.
 * @property {string} [was] The value before it was edited.
 * @property {boolean} [member] Whether it belongs to the group above it.
 */

/**
 * @param {{figures: string[][], chart: Chart, rows: Row[], note: string, linked: boolean,
 *   subject: string}} block The rows scroll back to the top when the `subject` changes.
 * @param {Host} host
 */
export function weights({ figures, chart, rows, note, linked, subject }, host) {
  const invites = rows.some((part) => part.field) && !rows.some((part) => part.was || part.lock);
  const row = (/** @type {Row} */ part) => {
    const { name, rank, opens, field, slider, removed, lock } = part;
    const handlers = linked ? HIGHLIGHT_HANDLERS : {};
    const link = { class: "pdlime-link", "aria-pressed": removed?.toString(), ...handlers };
    const words = h("span", {}, shortened(name, LONGEST_NAME));
    const open = () => host.send("open", opens);
    const named =
      opens == null ? h("span", { "data-removed": removed }, words) : button(words, open, link);
    const range = part.note && h("span", { class: "pdlime-muted" }, ` ${part.note}`);
    const scope = rank != null && "row";
    const was = part.was && h("span", { class: "pdlime-was" }, "was ", shortened(part.was, 16));
    const value = div(
      "pdlime-fields",
      was,
      field ? input(field, host) : h("span", {}, shortened(part.value ?? "", LONGEST_NAME)),
      // A row with no weight moves up at its first edit, so its slider waits for the release.
      slider && div("pdlime-slider", input({ ...slider, waits: rank == null && !was }, host)),
      lock && h("span", { class: "pdlime-lock", title: lock.label }, input(lock, host)),
    );
    const kind = `${was ? "pdlime-edited" : ""} ${part.member ? "pdlime-member" : ""}`;
    const isUnlisted = rank == null && was && !part.member;
    return h(
      "tr",
      {
        key: linked ? null : `${name} ${part.member}`,
        class: kind,
        "data-rank": rank,
        title: part.label,
        ...handlers,
      },
      h(scope ? "th" : "td", { scope }, named, range),
      h("td", { class: "pdlime-value" }, value),
      h(
        "td",
        { class: "pdlime-track" },
        rank != null && strip(chart, rank),
        isUnlisted && UNLISTED,
      ),
      h("td", { class: rank != null && "pdlime-number" }, part.weight),
    );
  };
  const figure = (/** @type {string[]} */ [value, label, hint]) =>
    h("div", { title: hint }, h("b", {}, value), " ", h("span", { class: "pdlime-muted" }, label));
  const invitation = h("span", { class: "pdlime-invitation" }, "Change a value to ask “what if?”");
  const table = h("table", { "aria-label": "Weights" }, h("tbody", {}, rows.map(row)));
  return div(
    "pdlime-weights",
    div("pdlime-figures", figures.map(figure)),
    h("div", { class: "pdlime-scroll", tabindex: 0, "data-subject": subject }, table),
    div("pdlime-key", legendEntries(chart), note && h("span", {}, note), invites && invitation),
  );
}

/** @type {WeakMap<Element, string>} Each table's edited rows at its last redraw. */
const followed = new WeakMap();

/**
 * After drawing, scroll to newly edited rows, or to the focused field if an error has covered it.
 *
 * @param {HTMLElement} pane
 */
export function followEdits(pane) {
  const box = pane.querySelector(".pdlime-weights > .pdlime-scroll");
  if (!box) return;
  const edited = [...box.querySelectorAll(".pdlime-edited")];
  const names = edited.map((row) => row.firstChild?.textContent);
  const state = JSON.stringify([names, Boolean(pane.querySelector(".pdlime-failure"))]);
  const before = followed.get(box) ?? state;
  followed.set(box, state);
  if (before === state) return;
  requestAnimationFrame(() => {
    const inUse = box.querySelector("tr:focus-within");
    for (const row of inUse ? [inUse] : edited.reverse()) reveal(box, row);
  });
}
