// Draws the blocks that `ui/blocks.py` makes. Every label in them is already worked out.

import { frame } from "./charts/frame.js";
import { controls } from "./components/controls.js";
import { counterfactuals } from "./components/counterfactuals.js";
import { dependence } from "./components/dependence.js";
import { instances } from "./components/instances.js";
import { dials, sheet, turns } from "./components/lesson.js";
import { image, removal, text } from "./components/media.js";
import * as messages from "./components/messages.js";
import * as overview from "./components/overview.js";
import { weights } from "./components/weights.js";
import { div, h, memo } from "./dom.js";

/** @typedef {{kind: string, [field: string]: any}} Block */

/** @type {Record<string, Component<any>>} */
const COMPONENTS = { chart, columns, controls, dependence, image, instances, removal, text };
Object.assign(COMPONENTS, { counterfactuals, dials, sheet, weights }, messages, overview);

/**
 * @param {(Block | null)[]} blocks
 * @param {Host} host
 */
export function draw(blocks, host) {
  return blocks.map((block) => {
    const tag = block && COMPONENTS[block.kind](block, host);
    return tag && { ...tag, attributes: { ...tag.attributes, "data-id": block.kind } };
  });
}

/**
 * A chart, with the actions that the mouse sends from it.
 * @type {Component<{chart: Chart, click?: string, box?: string, drag?: string}>}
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
 * Lists of blocks side by side. Where they do not fit, those with `tabs` take turns.
 * @type {Component<{parts: (Block | null)[][], tabs?: string[]}>}
 */
function columns({ parts, tabs }, host) {
  const column = (/** @type {(Block | null)[]} */ blocks) =>
    memo(div("pdlime-column"), {}, () => draw(blocks, host));
  const taking = tabs && turns(tabs, host);
  const attributes = { "data-count": parts.length, "data-front": taking?.front };
  return h(
    "div",
    { class: "pdlime-columns", ...attributes },
    parts.map(column),
    taking ? [taking.strip] : [],
  );
}
