// Draws the blocks that `ui/blocks.py` makes. Every label in them is already worked out.

import { frame } from "./charts/frame.js";
import { controls } from "./components/controls.js";
import { dependence } from "./components/dependence.js";
import { instances } from "./components/instances.js";
import { dials, sheet } from "./components/lesson.js";
import { image, removal, text } from "./components/media.js";
import { contrast, modes, notices, progress, sentence } from "./components/messages.js";
import { ranking, thumbnails } from "./components/overview.js";
import { weights } from "./components/weights.js";
import { h, memo } from "./dom.js";

/**
 * @import { Host } from "./screen.js"
 * @typedef {{kind: string, [field: string]: any}} Block
 */

/** @type {Record<string, (block: any, host: Host) => HTMLElement>} */
const COMPONENTS = {
  chart,
  columns,
  contrast,
  controls,
  dependence,
  dials,
  image,
  instances,
  modes,
  notices,
  progress,
  ranking,
  removal,
  sentence,
  sheet,
  text,
  thumbnails,
  weights,
};

/**
 * @param {(Block | null)[]} blocks
 * @param {Host} host
 */
export function draw(blocks, host) {
  return blocks.map((block) => {
    if (!block) return null;
    const element = COMPONENTS[block.kind](block, host);
    element.dataset.id = block.kind;
    return element;
  });
}

/**
 * A chart, with the actions that the mouse sends from it.
 *
 * @param {{chart: import("./charts/svg.js").Chart, click?: string, box?: string, drag?: string}} block
 * @param {Host} host
 */
function chart({ chart, click, box, drag }, host) {
  /** @type {import("./charts/gestures.js").Gestures} */
  const mouse = {};
  if (click) mouse.click = (point, pixels) => host.send(click, [point, pixels]);
  if (box) mouse.box = (...corners) => host.send(box, corners);
  if (drag) mouse.drag = (point) => host.send(drag, point, undefined, true);
  return frame(chart, { mouse });
}

/**
 * Lists of blocks side by side.
 *
 * @param {{parts: (Block | null)[][]}} block
 * @param {Host} host
 */
function columns({ parts }, host) {
  const column = (/** @type {(Block | null)[]} */ blocks) =>
    memo(h("div", { class: "pdlime-column" }), {}, () => draw(blocks, host));
  return h("div", { class: "pdlime-columns", "data-count": parts.length }, parts.map(column));
}
