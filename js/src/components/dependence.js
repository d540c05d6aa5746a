// A curve or a surface with its sliders and readout. A slider stops at the grid points. The
// readout for each stop is already in the page, so dragging never waits for the kernel.

import { frame } from "../charts/frame.js";
import { color, percent, UNITS } from "../charts/svg.js";
import { abridged, button, div, h, prose } from "../dom.js";
import { input } from "./controls.js";

/**
 * @typedef {object} Slider
 * @property {string} name
 * @property {string[]} labels Each stop's value. The last may be the missing value.
 * @property {number[]} places Where each stop is on its axis of the chart.
 * @property {number} stop The index of the stop that is nearest to the current value.
 * @property {string} shown The current value as text. It may lie between stops.
 * @property {Control | null} field
 * @typedef {[string, string, string]} Reading The prediction, details about it, and any warnings.
 * @typedef {object} Dependence
 * @property {Chart} chart
 * @property {Slider[]} sliders One for a curve, two for a surface.
 * @property {number[] | null} heights The curve's y-coordinate at each stop.
 * @property {Reading[]} readings For each stop, or each pair of stops.
 * @property {Reading} reading For the current value.
 * @property {string[]} meaning The readout's words before and after the features' values.
 * @property {(Control & {tone: string})[]} [groups] Buttons that replace entries of the legend.
 * @property {boolean} shows_facts Whether the details are on screen, and not only on hover.
 * @property {boolean} is_introduced Whether the sentence above it names its y-axis.
 * @property {string | null} box The action that a dragged box sends.
 */

/**
 * Return the index of the entry of `places` that is nearest to `place`.
 *
 * @param {number[]} places
 * @param {number} place
 */
function nearest(places, place) {
  const distances = places.map((at) => Math.abs(at - place));
  return distances.indexOf(Math.min(...distances));
}

/** @type {Drawer<Dependence>} */
export function dependence(block, host) {
  const { chart, sliders, heights, readings, meaning, box, groups = [] } = block;
  /** @type {(number | null)[] | undefined} The stop that each slider has been moved to, if any. */
  const moved = host.pending("point");
  const stops = sliders.map(({ stop }, k) => moved?.[k] ?? stop);
  const shown = sliders.map((s, k) => (moved?.[k] == null ? s.shown : s.labels[stops[k]]));
  const readingIndex = sliders.reduce((sum, { labels }, k) => sum * labels.length + stops[k], 0);
  const [value, details, warnings] = moved ? readings[readingIndex] : block.reading;
  const [x, y] = sliders.map(({ places }, k) => places[stops[k]]);

  const move = (/** @type {(number | null)[]} */ to) => host.send("point", to, undefined, true);
  const moveTo = (/** @type {number[]} */ [right, up]) =>
    move(sliders.map(({ places }, k) => nearest(places, UNITS * (k ? 1 - up : right))));
  const mouse = box
    ? { click: moveTo, box: (/** @type {number[][]} */ ...corners) => host.send(box, corners) }
    : { drag: moveTo };

  const slider = (/** @type {Slider} */ { name, places }, /** @type {number} */ k) => {
    // The first slider's values are its stops' positions on the chart, so that its thumb lies under
    // the cursor however uneven the grid. Adding the index keeps the values distinct.
    const values = places.map((place, i) => (k ? i : place * places.length + i));
    const max = values.length - 1;
    const oninput = (/** @type {any} */ { target }) => {
      // An arrow key moves the value by one, which stands for the next stop.
      const step = Number(target.value) - values[stops[k]];
      const isKey = Math.abs(step) === 1 && !target.matches(":active");
      const to = isKey ? stops[k] + step : nearest(values, Number(target.value));
      target.value = values[to];
      move(sliders.map((_, i) => (i === k ? to : (moved?.[i] ?? null))));
    };
    const insets = [places[0], UNITS - places[max]].map((gap) => Math.min(gap, 0.3 * UNITS));
    const level = `padding-inline:${insets.map(percent).join(" ")}`;
    const upright = `--top:${percent(places[max])};--bottom:${percent(UNITS - places[0])}`;
    return h(
      "label",
      { class: "pdlime-pd-slider", style: k ? upright : level },
      h("input", {
        type: "range",
        min: values[0],
        max: values[max],
        value: `${values[stops[k]]}`,
        disabled: !max,
        "aria-label": name,
        "aria-valuetext": shown[k],
        oninput,
      }),
    );
  };
  const field = (/** @type {Slider} */ { field }, /** @type {number} */ k) => {
    if (!field) return shown[k];
    const value = moved?.[k] == null ? field.value : field.options ? stops[k] : shown[k];
    // A screen reader announces the readout's text, which a field's value is no part of.
    return [input({ ...field, value }, host), h("span", { class: "pdlime-unseen" }, shown[k])];
  };
  const where = sliders.flatMap((slider, k) => [
    k > 0 && " and ",
    h("span", { class: "pdlime-where" }, abridged(slider.name, 26), " = ", field(slider, k)),
  ]);
  const readout = h(
    "div",
    { class: "pdlime-pd-readout", role: "status", title: `${details} ${warnings}`.trim() },
    h("b", {}, value),
    ` ${meaning[0]} `,
    where,
    meaning[1],
    host.live
      ? block.shows_facts && div("pdlime-muted", prose(details))
      : div("pdlime-muted", `${details} `, h("strong", {}, warnings)),
  );
  const cursor = moved ? [x, heights ? heights[stops[0]] : y] : chart.cursor;
  // The histogram needs no key on a screen, where Details explains it.
  const isObvious = (/** @type {string[]} */ [shape, tone]) =>
    host.live && shape === "area" && tone === "faint";
  const keys = chart.keys.filter(
    (key) => !isObvious(key) && !groups.some(({ tone }) => tone === key[1]),
  );
  const group = (/** @type {typeof groups[0]} */ { name, label, value, tone }) => {
    const look = { style: `--tone:${color(tone)}`, title: `Select the rows where ${label}` };
    return button(h("span", {}, prose(label)), () => host.send(name, value), look);
  };
  // A warning lies over the chart, which must keep still during a drag.
  const below = [
    div("pdlime-sliders", sliders.map(slider)),
    warnings && h("p", { class: "pdlime-doubt", role: "status" }, warnings),
  ];
  const title = block.is_introduced && host.live ? "" : chart.y.title;
  const drawn = frame({ ...chart, keys, y: { ...chart.y, title } }, { mouse, cursor, below });
  const attributes = { class: "pdlime-dependence", "data-sliders": sliders.length };
  return h("div", attributes, div("pdlime-groups", groups.map(group)), drawn, readout);
}
