// The one drawing function. It knows nothing of Jupyter: `views/` prepares a list of blocks.

import { controls } from "./components/controls.js";
import { axis, legend, readout } from "./components/frame.js";
import { image } from "./components/image.js";
import { instances } from "./components/instances.js";
import { dial, outcome, sheet, still, subtitle } from "./components/lesson.js";
import { error, notices, progress, sentence } from "./components/messages.js";
import { ranking, thumbnails } from "./components/overview.js";
import { curve, surface } from "./components/sketch.js";
import { text } from "./components/text.js";
import { weights } from "./components/weights.js";
import { whatif } from "./components/whatif.js";
import { h, patch } from "./dom.js";

/**
 * @import { Send } from "./dom.js"
 * @typedef {{kind: string, [field: string]: any}} Block
 */

/** @type {Record<string, (block: any, send: Send) => HTMLElement>} */
const COMPONENTS = {
  axis,
  columns,
  controls,
  curve,
  dial,
  error,
  image,
  instances,
  legend,
  notices,
  outcome,
  progress,
  ranking,
  readout,
  sentence,
  sheet,
  still,
  subtitle,
  surface,
  text,
  thumbnails,
  weights,
  whatif,
};

/**
 * @param {Block[]} blocks
 * @param {Send} send
 */
const draw = (blocks, send) => blocks.map((block) => COMPONENTS[block.kind](block, send));

/**
 * Lists of blocks side by side, or one above the other where there is no room.
 *
 * @param {{parts: Block[][]}} block
 * @param {Send} send
 */
function columns({ parts }, send) {
  const column = (/** @type {Block[]} */ blocks) =>
    h("div", { class: "pdlime-panel" }, draw(blocks, send));
  return h("div", { class: "pdlime-columns" }, parts.map(column));
}

/**
 * @param {HTMLElement} element
 * @param {Block[]} blocks
 * @param {Send} send
 */
export function render(element, blocks, send) {
  patch(element, draw(blocks, send));
}
