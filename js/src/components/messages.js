import { h } from "../dom.js";
import { input } from "./controls.js";

/**
 * @import { Send } from "../dom.js"
 * @import { Control } from "./controls.js"
 */

/** @param {{text: string, muted?: boolean}} block */
export function sentence({ text, muted }) {
  return h("p", { class: muted ? "pdlime-muted" : "pdlime-sentence" }, text);
}

/**
 * @param {{items: {code: string, message: string, actions: Control[]}[]}} block
 * @param {Send} send
 */
export function notices({ items }, send) {
  return h(
    "div",
    { class: "pdlime-notices" },
    items.map(({ code, message, actions }) =>
      h(
        "div",
        { class: "pdlime-notice", "data-code": code, role: "note" },
        h("span", {}, message),
        actions.length > 0 &&
          h(
            "div",
            { class: "pdlime-controls" },
            actions.map((a) => input(a, send)),
          ),
      ),
    ),
  );
}

/** @param {{text: string}} block */
export function error({ text }) {
  return h("div", { class: "pdlime-error", role: "alert" }, text);
}

/**
 * @param {{text: string, share: number, stop?: Control}} block
 * @param {Send} send
 */
export function progress({ text, share, stop }, send) {
  const bar = h("progress", { value: share, "aria-label": text });
  return h("div", { class: "pdlime-progress pdlime-muted" }, bar, text, stop && input(stop, send));
}
