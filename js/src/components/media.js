// A text or an image whose words or segments the user can remove. Pointing at one of these parts
// highlights its bar in the weights, and the other way round.

import { color, outline, percent, svg, UNITS } from "../charts/svg.js";
import { button, consume, div, h, reveal } from "../dom.js";
import { usesKey } from "../keys.js";
import { input } from "./controls.js";

/**
 * @typedef {object} Parts
 * @property {{tone: string | null, opacity: number, title: string}[]} tints For each weight.
 * @property {number[]} removed
 * @typedef {string | [string, number, number | null]} Piece
 *   Plain text, or a word with the index of its part and the rank of its weight.
 */

/** @type {Record<string, number>} */
const HORIZONTAL_STEPS = { ArrowRight: 1, ArrowLeft: -1 };
/** @type {Record<string, number>} */
const VERTICAL_STEPS = { ArrowDown: 1, ArrowUp: -1 };

/**
 * Highlight a part everywhere it is drawn, or clear the highlight when the pointer or focus leaves.
 *
 * @param {any} event
 */
function highlight({ type, currentTarget }) {
  const { rank, part } = currentTarget.closest("[data-rank], [data-part]").dataset;
  const root = currentTarget.closest(".pdlime");
  for (const old of root.querySelectorAll(".pdlime-lit")) old.classList.remove("pdlime-lit");
  const same = rank == null ? `[data-part="${part}"]` : `[data-rank="${rank}"]`;
  const lit = type === "mouseout" || type === "blur" ? [] : root.querySelectorAll(same);
  for (const element of lit) element.classList.add("pdlime-lit");
  const page = root.querySelector(".pdlime-text");
  if (page?.contains(lit[0]) && currentTarget.closest("tr")) reveal(page, lit[0]);
}

export const HIGHLIGHT_HANDLERS = {
  onmouseover: highlight,
  onmouseout: highlight,
  onfocus: highlight,
  onblur: highlight,
};

/**
 * Return the nearest part whose middle is below this one, or above it.
 *
 * @param {HTMLElement} part
 * @param {HTMLElement[]} all
 * @param {number} down 1 or -1.
 */
function nextInColumn(part, all, down) {
  const origin = part.getBoundingClientRect();
  const distances = all.map((other) => {
    const { x, y, width, height } = other.getBoundingClientRect();
    const along = down * (y + height / 2 - origin.y - origin.height / 2);
    const across = x + width / 2 - origin.x - origin.width / 2;
    return along > origin.height / 2 ? Math.hypot(along, across) : Infinity;
  });
  const least = Math.min(...distances);
  return least < Infinity ? all[distances.indexOf(least)] : null;
}

/**
 * The parts are one tab stop, and the arrow keys move among them.
 *
 * @param {any} event
 */
function onkeydown(event) {
  const { key, currentTarget } = event;
  if (!usesKey(currentTarget, event)) return;
  const all = [...currentTarget.parentNode.querySelectorAll("[role=button]")];
  if (key === "Enter" || key === " ") currentTarget.dispatchEvent(new MouseEvent("click"));
  else if (key in HORIZONTAL_STEPS)
    all[all.indexOf(currentTarget) + HORIZONTAL_STEPS[key]]?.focus();
  else if (key in VERTICAL_STEPS) nextInColumn(currentTarget, all, VERTICAL_STEPS[key])?.focus();
  else return;
  consume(event);
}

/**
 * Return the attributes of a word or a segment.
 *
 * @param {Parts} block
 * @param {{part: number, rank: number | null, first: boolean}} place
 * @param {Host} host
 */
function partAttributes({ tints, removed }, { part, rank, first }, host) {
  const { tone, opacity } = (rank != null && tints[rank]) || {};
  return {
    class: `pdlime-part${tone ? ` pdlime-${tone}` : ""}`,
    "data-removed": removed.includes(part),
    style: tone && `--tone:${color(tone)};--opacity:${opacity}`,
    "data-part": part,
    "data-rank": rank,
    ...HIGHLIGHT_HANDLERS,
    ...(host.live && {
      role: "button",
      tabindex: first ? 0 : -1,
      "aria-pressed": `${removed.includes(part)}`,
      onclick: () => host.send("open", part),
      onkeydown,
    }),
  };
}

/**
 * What the model predicts without the removed parts.
 * @type {Drawer<{text: string, value: string | null}>}
 */
export function removal({ text, value }, host) {
  return div(
    `pdlime-removal${value ? "" : " pdlime-muted"}`,
    h("p", { role: "status" }, text, value && [" ", h("b", {}, value), "."]),
    value && host.live && input({ type: "button", name: "restore", label: "Restore all" }, host),
  );
}

/**
 * @type {Drawer<Parts & {chart: Chart,
 *   segments: {part: number, rank: number | null, label: string, x: any[], y: any[]}[]}>}
 */
export function image(block, host) {
  const { chart, segments, tints } = block;
  const target = (/** @type {typeof segments[0]} */ segment, /** @type {number} */ index) =>
    h("path", {
      ...partAttributes(block, { ...segment, first: index === 0 }, host),
      d: outline(segment),
      "aria-label": host.live && (segment.rank == null ? segment.label : tints[segment.rank].title),
    });
  const stretched = { viewBox: `0 0 ${UNITS} ${UNITS}`, preserveAspectRatio: "none" };
  const number = (/** @type {Chart["labels"][number]} */ [x, y, text]) =>
    h("span", { style: `left:${percent(x)};top:${percent(y)}` }, text);
  const numbers = h(
    "div",
    { class: "pdlime-segment-numbers", "aria-hidden": "true" },
    chart.labels.map(number),
  );
  const layers = [svg(chart.marks), numbers, h("svg", stretched, segments.map(target))];
  const shape = { class: "pdlime-image", style: `--ratio:${chart.ratio}` };
  return div("pdlime-stage", h("div", shape, layers));
}

/** @type {Drawer<Parts & {pieces: Piece[], trace: boolean}>} */
export function text(block, host) {
  const { pieces, tints, trace } = block;
  const start = pieces.findIndex((piece) => typeof piece !== "string");
  const drawn = pieces.map((piece, index) => {
    if (typeof piece === "string") return piece;
    const [word, part, rank] = piece;
    const attributes = partAttributes(block, { part, rank, first: index === start }, host);
    return h("span", { ...attributes, title: rank != null && tints[rank].title }, word);
  });
  const kind = `pdlime-text pdlime-scroll${trace ? " pdlime-trace" : ""}`;
  const page = h("div", { class: kind, dir: "auto", tabindex: !host.live && 0 }, drawn);
  return div("pdlime-document", page, host.live && composer(pieces, trace, host));
}

/**
 * A field for the user's own text. What is typed belongs to the page, so a redraw leaves it alone.
 *
 * @param {Piece[]} pieces
 * @param {boolean} trace
 * @param {Host} host
 */
function composer(pieces, trace, host) {
  const field = (/** @type {any} */ event) =>
    event.currentTarget.closest(".pdlime-composer").querySelector("textarea");
  const explain = (/** @type {Event} */ event) => host.send("own", field(event).value);
  const copy = (/** @type {Event} */ event) => {
    const words = pieces.map((piece) => (typeof piece === "string" ? piece : piece[0]));
    const tokens = pieces.filter((piece) => typeof piece !== "string").map(([token]) => token);
    const spaced = trace && tokens.some((token) => token.includes(" "));
    field(event).value = spaced ? tokens.join("\n") : words.join("");
    field(event).focus();
  };
  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    // Enter also confirms a Japanese or Chinese word that is being composed.
    if (event.key !== "Enter" || event.isComposing || !usesKey(field(event), event)) return;
    event.preventDefault();
    if (!event.shiftKey) return explain(event);
    // JupyterLab cancels a line break typed anywhere in a cell, so it is inserted from here.
    const { selectionStart, selectionEnd } = field(event);
    field(event).setRangeText("\n", selectionStart, selectionEnd, "end");
  };
  const label = trace ? "Your own tokens, with spaces between them" : "Your own text";
  const attributes = { rows: 2, dir: "auto", "aria-label": label, placeholder: label, onkeydown };
  const buttons = [
    button("Explain", explain),
    button(`Edit the ${trace ? "tokens" : "text"} above`, copy),
  ];
  return div("pdlime-composer", h("textarea", attributes), buttons);
}
