// Draws the blocks that `ui/blocks.py` makes. Python has already formatted every label in them.

import { cloneElement } from "preact";

import { frame } from "./charts/frame.js";
import * as check from "./components/check.js";
import * as cohorts from "./components/cohorts.js";
import { controls } from "./components/controls.js";
import { counterfactuals } from "./components/counterfactuals.js";
import { dependence } from "./components/dependence.js";
import { footnote, heading } from "./components/document.js";
import { instances } from "./components/instances.js";
import { dials, panelTabs, sheet } from "./components/lesson.js";
import { image, removal, text } from "./components/media.js";
import * as messages from "./components/messages.js";
import * as overview from "./components/overview.js";
import { weights } from "./components/weights.js";
import { div, h } from "./dom.js";

/** @typedef {{kind: string, [field: string]: any}} Block */

/** @type {Record<string, Drawer<any>>} The function that draws each kind of block. */
const DRAWERS = {
  chart,
  columns,
  controls,
  counterfactuals,
  dependence,
  dials,
  footnote,
  heading,
  image,
  instances,
  removal,
  sheet,
  text,
  weights,
  ...check,
  ...cohorts,
  ...messages,
  ...overview,
};

/**
 * Describe a list of blocks. A block keeps its elements while its position and kind stay the same.
 *
 * @param {(Block | null)[]} blocks
 * @param {Host} host
 */
export function draw(blocks, host) {
  return blocks.map((block, position) => {
    if (!block) return null;
    const identity = { key: `${position} ${block.kind}`, "data-id": block.kind };
    return cloneElement(DRAWERS[block.kind](block, host), identity);
  });
}

/**
 * A chart, with the actions that the mouse sends from it.
 * @type {Drawer<{chart: Chart, click?: string, box?: string, drag?: string}>}
 */
function chart({ chart, click, box, drag }, host) {
  /** @type {Gestures} */
  const mouse = {};
  if (click) mouse.click = (point, pixels) => host.send(click, [point, pixels]);
  if (box) mouse.box = (...corners) => host.send(box, corners);
  if (drag) mouse.drag = (point) => host.send(drag, point, undefined, true);
  return frame(chart, { mouse });
}

/**
 * Lists of blocks side by side. Where they do not all fit, `tabs` choose which one shows.
 * @type {Drawer<{parts: (Block | null)[][], tabs?: string[], widths?: number[]}>}
 */
function columns({ parts, tabs, widths }, host) {
  const switcher = tabs && panelTabs(tabs, host);
  const style =
    widths && `grid-template-columns:${widths.map((w) => `minmax(0,${w}fr)`).join(" ")}`;
  return h(
    "div",
    { class: "pdlime-columns", "data-count": parts.length, "data-front": switcher?.front, style },
    parts.map((blocks) => div("pdlime-column", draw(blocks, host))),
    switcher?.strip,
  );
}
