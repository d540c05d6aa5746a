import { breakable, h, percent } from "../dom.js";

/**
 * @import { Send } from "../dom.js"
 * @typedef {object} Weight
 * @property {string} name
 * @property {string} value The instance's own value.
 * @property {string} label
 * @property {string} weight
 * @property {"raises" | "lowers"} direction
 * @property {boolean} clear Whether it can be told from zero.
 * @property {[number, number]} bar Its ends, from 0 to 1.
 * @property {[number, number] | null} interval
 * @property {number | null} opens What a click on the name sends with "open".
 */

/** @param {[number, number]} ends */
const span = ([from, to]) => `left:${percent(from)};width:${percent(to - from)}`;

/**
 * LIME's signed bars, under the model's prediction and the surrogate's.
 *
 * @param {{figures: string[][], rows: Weight[], zero: number, key: string[][]}} block
 * @param {Send} send
 */
export function weights({ figures, rows, zero, key }, send) {
  const row = (/** @type {Weight} */ part, /** @type {number} */ rank) => {
    const open = { type: "button", class: "pdlime-link", onclick: () => send("open", part.opens) };
    const tone = `pdlime-${part.direction}${part.clear ? "" : " pdlime-unclear"}`;
    return h(
      "tr",
      { class: tone, "data-rank": rank, title: part.label },
      h(
        "th",
        { scope: "row" },
        h(
          part.opens == null ? "span" : "button",
          part.opens == null ? {} : open,
          breakable(part.name),
        ),
      ),
      h("td", { class: "pdlime-value" }, h("span", {}, breakable(part.value))),
      h(
        "td",
        { class: "pdlime-track" },
        h("i", { class: "pdlime-zero", style: `left:${percent(zero)}` }),
        h("i", { class: "pdlime-bar", style: span(part.bar) }),
        part.interval && h("i", { class: "pdlime-interval", style: span(part.interval) }),
      ),
      h("td", { class: "pdlime-number" }, part.weight),
    );
  };
  const figure = (/** @type {string[]} */ [value, label, hint]) =>
    h("div", { title: hint }, h("b", {}, value), " ", h("span", { class: "pdlime-muted" }, label));
  return h(
    "div",
    { class: "pdlime-weights" },
    h("div", { class: "pdlime-figures" }, figures.map(figure)),
    h("table", { "aria-label": "Weights" }, h("tbody", {}, rows.map(row))),
    keyOf(key),
  );
}

/** @param {string[][]} entries Each a mark's class and its meaning. */
export function keyOf(entries) {
  const entry = (/** @type {string[]} */ [mark, meaning]) =>
    h("span", {}, mark && h("i", { class: `pdlime-mark-${mark}` }), meaning);
  return h("div", { class: "pdlime-key" }, entries.map(entry));
}
