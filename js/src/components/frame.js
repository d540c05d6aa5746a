// What surrounds a chart. It is HTML, so that long names wrap instead of being clipped.

import { breakable, h } from "../dom.js";
import { labelled } from "./controls.js";
import { keyOf } from "./weights.js";

/** @param {{title: string, key: string[][], ramp?: string[]}} block */
export function legend({ title, key, ramp }) {
  return h(
    "div",
    { class: "pdlime-legend" },
    h("span", { class: "pdlime-axis-title" }, title),
    ramp && h("span", { class: "pdlime-key" }, ramp[0], h("i", { class: "pdlime-ramp" }), ramp[1]),
    keyOf(key),
  );
}

/** @param {{title: string, levels: string[], upright: boolean, margins: number[]}} block */
export function axis({ title, levels, upright, margins: [left, right] }) {
  const many = levels.length > 40 ? " pdlime-many" : "";
  return h(
    "div",
    { class: "pdlime-axis", style: `margin:0 ${right}px 0 ${left}px` },
    h(
      "div",
      {
        class: `pdlime-levels${upright ? " pdlime-upright" : ""}${many}`,
        style: `--n:${levels.length}`,
      },
      levels.map((level) => h("span", {}, breakable(level))),
    ),
    h("div", { class: "pdlime-axis-title" }, title),
  );
}

/**
 * @param {{value: string, meaning: string, facts: string[], doubts: string[],
 *   fields?: import("./controls.js").Control[]}} block
 * @param {import("../dom.js").Send} send
 */
export function readout({ value, meaning, facts, doubts, fields = [] }, send) {
  const doubt = (/** @type {string} */ text) => h("span", { class: "pdlime-doubt" }, `${text} `);
  return h(
    "div",
    { class: "pdlime-reading" },
    h(
      "div",
      { class: "pdlime-pd-readout", role: "status" },
      h("div", {}, h("b", {}, value), " ", meaning),
      h(
        "div",
        { class: "pdlime-muted" },
        facts.map((fact) => `${fact} `),
        doubts.map(doubt),
      ),
    ),
    h(
      "div",
      { class: "pdlime-controls" },
      fields.map((field) => labelled(field, send)),
    ),
  );
}
