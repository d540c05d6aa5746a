// The blocks that make a report's panes into the sections of a document.

import { h } from "../dom.js";

/** @param {{text: string, level: number}} block */
export function heading({ text, level }) {
  return h(`h${level}`, {}, text);
}

/** @param {{lines: string[]}} block */
export function footnote({ lines }) {
  return h("p", { class: "pdlime-footnote" }, lines.join(" "));
}
