import { h } from "../dom.js";
import { disclosure, input } from "./controls.js";

/**
 * @import { Host } from "../screen.js"
 * @import { Control } from "./controls.js"
 */

/**
 * One way in which a subgroup differs from the other rows. A click opens that feature.
 *
 * @param {{name: string, opens: number, text: string}} block
 * @param {Host} host
 */
export function contrast({ name, opens, text }, host) {
  const open = { type: "button", class: "pdlime-link", onclick: () => host.send("open", opens) };
  return h("p", {}, h("button", open, h("b", {}, name)), " ", text);
}

/** @param {{text: string, style: string}} block */
export function sentence({ text, style }) {
  return h("p", { class: `pdlime-${style}`, role: style === "outcome" && "status" }, text);
}

/**
 * Each notice takes one line until it is opened. Paper and reports have room for all of it.
 *
 * @param {{items: {code: string, finding: string, advice: string, actions: Control[]}[]}} block
 * @param {Host} host
 */
export function notices({ items }, host) {
  return h(
    "div",
    { class: "pdlime-notices" },
    items.map(({ code, finding, advice, actions }, i) => {
      const text = `${finding} ${advice}`.trim();
      return h(
        "div",
        { class: "pdlime-notice", "data-code": code, role: "note", title: text },
        host.live ? disclosure(`notice ${i} ${code}`, text, host) : text,
        actions.map((action) => input(action, host)),
      );
    }),
  );
}

/**
 * Each mode that changes the numbers: its name on the button that ends it, and what it does.
 *
 * @param {{items: {name: string, text: string, end: Control | null}[]}} block
 * @param {Host} host
 */
export function modes({ items }, host) {
  return h(
    "div",
    { class: "pdlime-modes" },
    items.map(({ name, text, end }) =>
      h(
        "div",
        { class: "pdlime-mode" },
        end ? input(end, host) : h("b", {}, name),
        h("span", { title: text }, text),
      ),
    ),
  );
}

/**
 * @param {{text: string, share: number | null, button?: Control | null}} block
 * @param {Host} host
 */
export function progress({ text, share, button }, host) {
  return h(
    "div",
    { class: "pdlime-progress pdlime-muted" },
    h("progress", { value: share, "aria-label": text }),
    h("span", { title: text }, text),
    button && input(button, host),
  );
}
