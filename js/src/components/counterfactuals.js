// The list of counterfactuals for one row. A click applies one of them as what-if edits.

import { div, h, prose } from "../dom.js";

/**
 * @typedef {object} Answer
 * @property {string} text
 * @property {string} prediction
 * @property {string} doubt Empty unless the changed row is unlike any real one.
 * @property {boolean} applied
 * @property {Control} [apply] A report has none.
 */

/** @type {Drawer<{text: string, items: Answer[], quantity: string, note: string}>} */
export function counterfactuals({ text, items, quantity, note }, host) {
  const answer = (/** @type {Answer} */ { text, prediction, doubt, applied, apply }) => {
    const parts = [
      h("span", {}, prose(text), doubt && " ", doubt && h("em", {}, doubt)),
      h("b", { title: `The model's ${quantity} after this change` }, prediction),
    ];
    if (!apply) return div("pdlime-change", parts);
    const onclick = () => host.send(apply.name, apply.value);
    const state = { type: "button", class: "pdlime-change", "aria-pressed": `${applied}` };
    return h("button", { ...state, onclick }, parts);
  };
  return div(
    "pdlime-changes",
    h("p", { role: "status" }, text),
    items.map(answer),
    h("p", { class: "pdlime-muted" }, note),
  );
}
