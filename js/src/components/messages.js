// Sentences, notices, active modes and progress bars.

import { button, div, h } from "../dom.js";
import { disclosure, input } from "./controls.js";

/**
 * One way in which a subgroup differs from the other rows. A click opens that feature.
 * @type {Drawer<{name: string, opens: number, text: string}>}
 */
export function contrast({ name, opens, text }, host) {
  const label = h("b", {}, name);
  if (opens == null) return h("p", {}, h("span", {}, label), " ", text);
  const link = button(label, () => host.send("open", opens), { class: "pdlime-link" });
  return h("p", {}, link, " ", text);
}

/** @type {Drawer<{lines: string[]}>} The panel opens over the pane, so it takes no height. */
export function details({ lines }, host) {
  const paragraphs = lines.map((line) => h("p", {}, line));
  const panel = host.isOpen("details") && div("pdlime-popup", paragraphs);
  return div("pdlime-details", disclosure("details", "Details", host), panel);
}

/** @param {{text: string, style: string}} block */
export function sentence({ text, style }) {
  return h("p", { class: `pdlime-${style}`, role: style === "outcome" && "status" }, text);
}

/**
 * Each notice takes one line until it is opened. Paper and reports have room for all of it.
 * @type {Drawer<{items: {code: string, finding: string, advice: string, actions: Control[]}[]}>}
 */
export function notices({ items }, host) {
  const lines = items.map(({ code, finding, advice, actions }, i) => {
    const text = `${finding} ${advice}`.trim();
    const attributes = { class: "pdlime-notice", "data-code": code, role: "note", title: text };
    const words = host.live ? disclosure(`notice ${i} ${code}`, text, host) : text;
    return h("div", attributes, words, ...actions.map((action) => input(action, host)));
  });
  return div("pdlime-notices", lines);
}

/**
 * A line for each active mode that changes the numbers: a button that ends it, and what it does.
 * @type {Drawer<{items: {name: string, text: string, end: Control | null,
 *   action?: Control}[]}>}
 */
export function modes({ items }, host) {
  const lines = items.map(({ name, text, end, action }) =>
    div(
      "pdlime-mode",
      end ? input(end, host) : name && h("b", {}, name),
      h("span", { title: text }, text),
      action && div("pdlime-action", input(action, host)),
    ),
  );
  return div("pdlime-modes", lines);
}

/** @type {Drawer<{text: string, share: number | null, button?: Control | null}>} */
export function progress({ text, share, button }, host) {
  const bar = h("progress", { value: share, "aria-label": text });
  const words = h("span", { title: text }, text);
  return div("pdlime-progress pdlime-muted", bar, words, button && input(button, host));
}
