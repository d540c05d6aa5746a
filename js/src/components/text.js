import { h } from "../dom.js";
import { besideWeights, partAttributes } from "./ablation.js";

/**
 * @import { Send } from "../dom.js"
 * @import { Ablation } from "./ablation.js"
 * @typedef {string | [string, number, number | null]} Piece A gap, or a word, its part and its rank.
 */

/**
 * A field for the user's own text. What is typed belongs to the page, so a redraw leaves it alone.
 *
 * @param {Piece[]} pieces
 * @param {boolean} trace
 * @param {Send} send
 */
function composer(pieces, trace, send) {
  const field = (/** @type {any} */ event) =>
    event.currentTarget.closest(".pdlime-composer").querySelector("textarea");
  const explain = (/** @type {Event} */ event) => send("own", field(event).value);
  const copy = (/** @type {Event} */ event) => {
    const words = pieces.map((piece) => (typeof piece === "string" ? piece : piece[0]));
    const tokens = pieces.filter((piece) => typeof piece !== "string").map(([token]) => token);
    const spaced = trace && tokens.some((token) => token.includes(" "));
    field(event).value = spaced ? tokens.join("\n") : words.join("");
    field(event).focus();
  };
  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    // Enter also confirms a Japanese or Chinese word that is being composed.
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    if (!event.shiftKey) return explain(event);
    // JupyterLab cancels a line break typed anywhere in a cell, so it is inserted from here.
    const { selectionStart, selectionEnd } = field(event);
    field(event).setRangeText("\n", selectionStart, selectionEnd, "end");
  };
  const label = trace ? "Your own tokens, with spaces between them" : "Your own text";
  return h(
    "div",
    { class: "pdlime-composer" },
    h("textarea", { rows: 2, dir: "auto", "aria-label": label, placeholder: label, onkeydown }),
    h(
      "div",
      { class: "pdlime-controls" },
      h("button", { type: "button", onclick: explain }, "Explain"),
      h("button", { type: "button", onclick: copy }, "Edit the text above"),
    ),
  );
}

/**
 * A text with its weighted words highlighted, beside the bars.
 *
 * @param {Ablation & {pieces: Piece[], trace: boolean}} block
 * @param {Send} send
 */
export function text(block, send) {
  const { pieces, marks, trace, removed } = block;
  const start = pieces.findIndex((piece) => typeof piece !== "string");
  const kind = `pdlime-text${trace ? " pdlime-trace" : ""}`;
  const page = h("div", { class: kind, dir: "auto", tabindex: removed ? null : 0 });
  // One at a time: a long text has more pieces than a call can take arguments.
  pieces.forEach((piece, at) => {
    if (typeof piece === "string") return page.append(piece);
    const [word, part, rank] = piece;
    const attributes = partAttributes(block, { part, rank, first: at === start }, send);
    page.append(h("span", { ...attributes, title: rank != null && marks[rank].title }, word));
  });
  return besideWeights(block, page, removed && composer(pieces, trace, send), send);
}
