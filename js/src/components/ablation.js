// What texts and images share: parts that can be taken away, each linked to its bar.

import { h } from "../dom.js";
import { input } from "./controls.js";
import { weights } from "./weights.js";

/**
 * @import { Send } from "../dom.js"
 * @typedef {{direction: "raises" | "lowers" | null, strength: number, title: string}} Mark
 * @typedef {object} Ablation
 * @property {Mark[]} marks One for each weight, largest first.
 * @property {Parameters<typeof weights>[0]} weights
 * @property {number[]} [removed] The parts taken away. Absent where there is no model to ask.
 * @property {{text: string, value: string | null}} [status]
 */

/** @type {Record<string, number>} */
const STEPS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };

/**
 * Light up a part wherever it is drawn, or else nothing.
 *
 * @param {any} event
 */
function link({ type, currentTarget }) {
  const { rank, part } = currentTarget.closest("[data-rank], [data-part]").dataset;
  const root = currentTarget.closest(".pdlime-ablation");
  for (const old of root.querySelectorAll(".pdlime-lit")) old.classList.remove("pdlime-lit");
  const same = rank == null ? `[data-part="${part}"]` : `[data-rank="${rank}"]`;
  const lit = type === "mouseout" || type === "blur" ? [] : root.querySelectorAll(same);
  for (const element of lit) element.classList.add("pdlime-lit");
  // A segment's own outline is partly under its neighbours', so it is drawn again on top.
  root.querySelector(".pdlime-cursor")?.setAttribute("d", lit[0]?.getAttribute("d") ?? "");
  // From a bar, bring its word into view in a long text, but leave the notebook where it is.
  const page = root.querySelector(".pdlime-text");
  if (page && lit[0] && currentTarget.closest("tr")) {
    page.scrollTop = lit[0].offsetTop - page.clientHeight / 2;
  }
}

const LINKS = { onmouseover: link, onmouseout: link, onfocus: link, onblur: link };

/**
 * The parts are one tab stop, and the arrow keys move among them.
 *
 * @param {any} event
 */
function onkeydown(event) {
  const { key, currentTarget } = event;
  if (key === "Enter" || key === " ") currentTarget.dispatchEvent(new MouseEvent("click"));
  else if (key in STEPS) {
    const all = [...currentTarget.parentNode.querySelectorAll("[role=button]")];
    all[all.indexOf(currentTarget) + STEPS[key]]?.focus();
  } else return;
  // JupyterLab would take these keys for its own commands.
  event.preventDefault();
  event.stopPropagation();
}

/**
 * Return the attributes of a word or a segment.
 *
 * @param {Ablation} block
 * @param {{part: number, rank: number | null, first: boolean}} place
 * @param {Send} send
 */
export function partAttributes({ marks, removed }, { part, rank, first }, send) {
  const mark = rank == null ? null : marks[rank];
  return {
    class: `pdlime-part${mark?.direction ? ` pdlime-${mark.direction}` : ""}`,
    style: mark && `--strength:${mark.strength}`,
    "data-part": part,
    "data-rank": rank,
    ...LINKS,
    ...(removed && {
      role: "button",
      tabindex: first ? 0 : -1,
      "aria-pressed": `${removed.includes(part)}`,
      onclick: () => send("open", part),
      onkeydown,
    }),
  };
}

/**
 * The instance beside its bars.
 *
 * @param {Ablation} block
 * @param {HTMLElement} instance
 * @param {HTMLElement | undefined} below
 * @param {Send} send
 */
export function besideWeights(block, instance, below, send) {
  const { status, removed } = block;
  const bars = weights(block.weights, send);
  bars.querySelectorAll("[data-rank]").forEach((row, rank) => {
    const name = row.querySelector("button");
    Object.assign(row, LINKS);
    if (!name) return;
    Object.assign(name, { onfocus: link, onblur: link });
    name.setAttribute("aria-pressed", `${removed?.includes(block.weights.rows[rank].opens ?? -1)}`);
  });
  const said =
    status &&
    h(
      "div",
      { class: `pdlime-removal${status.value ? "" : " pdlime-muted"}` },
      h("p", { role: "status" }, status.text, status.value && [" ", h("b", {}, status.value), "."]),
      status.value && input({ type: "button", name: "restore", label: "Restore all" }, send),
    );
  return h(
    "div",
    { class: "pdlime-ablation", "data-lm-suppress-shortcuts": true },
    h("div", { class: "pdlime-panel" }, instance, said, below),
    bars,
  );
}
