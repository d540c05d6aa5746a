import { h } from "../dom.js";
import { besideWeights, partAttributes } from "./ablation.js";

/**
 * @import { Send } from "../dom.js"
 * @import { Ablation } from "./ablation.js"
 * @typedef {{part: number, rank: number | null, label: string, path: string}} Segment
 */

/**
 * An image under its segments for and against, beside the bars.
 *
 * @param {Ablation & {source: string, small: boolean, size: number[], segments: Segment[]}} block
 * @param {Send} send
 */
export function image(block, send) {
  const { source, small, size, segments, marks, removed } = block;
  const strong = segments.filter(({ rank }) => rank != null && marks[rank].strength > 0.15);
  const outline = (/** @type {Segment} */ { part, rank, label, path }, /** @type {number} */ at) =>
    h("path", {
      ...partAttributes(block, { part, rank, first: at === 0 }, send),
      d: path,
      "aria-label": removed && (rank == null ? label : marks[rank].title),
    });
  const picture = h(
    "div",
    { class: `pdlime-image${small ? " pdlime-small" : ""}`, style: `--ratio:${size[0] / size[1]}` },
    h("img", { src: source, alt: "The image explained" }),
    h(
      "svg",
      { viewBox: `0 0 ${size.join(" ")}`, preserveAspectRatio: "none" },
      // A pale edge keeps a strong tint apart from a picture of the same colour.
      h("path", { class: "pdlime-halo", d: strong.map(({ path }) => path).join("") }),
      segments.map(outline),
      h("path", { class: "pdlime-cursor" }),
    ),
  );
  return besideWeights(block, picture, undefined, send);
}
