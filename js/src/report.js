// The adapter for the offline report: the reader's choices pick among prepared blocks.

import { render } from "./render.js";

/**
 * @import { Block } from "./render.js"
 * @typedef {object} Chart
 * @property {string} name
 * @property {Block[]} above
 * @property {Block} picture
 * @property {Block[]} below
 * @property {Block} notices
 * @property {{name: string, labels: string[]}[]} axes One for a curve, two for a surface.
 * @property {number[]} start Each slider's first position.
 * @property {string} meaning
 * @property {[string, string[], string[]][]} readings For each point: its number, facts and doubts.
 * @typedef {{blocks: Block[], lines: (number[] | undefined)[]}} Instance
 * @typedef {object} Report
 * @property {Block[]} head
 * @property {Block[]} foot
 * @property {Block | null} thumbnails
 * @property {Chart[]} charts
 * @property {number} chart The one open at first.
 * @property {Block | null} table
 * @property {Instance[]} instances
 * @property {number} instance The one selected at first.
 */

/**
 * @param {Report} report
 * @param {number} chosen
 * @param {number[]} point
 * @param {Instance | undefined} instance
 * @returns {Block[]}
 */
function dependence({ charts }, chosen, point, instance) {
  const { above, picture, below, notices, axes, meaning, readings } = charts[chosen];
  const flat = axes.reduce((sum, { labels }, k) => sum * labels.length + point[k], 0);
  const [value, facts, doubts] = readings[flat];
  const where = axes.map(({ name, labels }, k) => `${name} = ${labels[point[k]]}`).join(" and ");
  const options = charts.map(({ name }) => name);
  const choice = { type: "select", name: "feature", label: "Feature", value: chosen, options };
  const sliders = axes.map(({ name, labels }, key) => {
    const [value, max] = [point[key], labels.length - 1];
    return { type: "range", name: "point", label: name, key, value, max, hint: labels[value] };
  });
  const cursor = axes.length > 1 ? point : picture.sketch.x[point[0]];
  return [
    { kind: "controls", title: "Partial dependence", items: [choice] },
    ...above,
    { ...picture, cursor, own: instance?.lines[chosen] },
    ...below,
    { kind: "controls", items: sliders },
    { kind: "readout", value, meaning: `${meaning} ${where}`, facts, doubts },
    notices,
  ];
}

/**
 * @param {HTMLElement} element
 * @param {Report} report
 */
export default function show(element, report) {
  const { head, foot, thumbnails, charts, table, instances } = report;
  let { chart, instance } = report;
  const points = charts.map(({ start }) => [...start]);

  /** @type {import("./dom.js").Send} */
  const send = (name, /** @type {any} */ value) => {
    if (name === "feature" || name === "open") chart = value;
    if (name === "point") points[chart][value[0]] = value[1];
    if (name === "instance") instance = value;
    draw();
  };
  const draw = () => {
    const marked = (
      /** @type {any[]} */ list,
      /** @type {string} */ key,
      /** @type {number} */ chosen,
    ) => list.map((entry) => ({ ...entry, selected: entry[key] === chosen }));
    const parts = [
      charts.length ? dependence(report, chart, points[chart], instances[instance]) : [],
      instances[instance]?.blocks ?? [],
    ];
    const blocks = [
      ...head,
      ...(thumbnails ? [{ ...thumbnails, items: marked(thumbnails.items, "opens", chart) }] : []),
      { kind: "columns", parts: parts.filter((part) => part.length) },
      ...(table ? [{ ...table, rows: marked(table.rows, "position", instance) }] : []),
      ...foot,
    ];
    render(element, blocks, send);
    for (const slider of element.querySelectorAll("[data-name=point]")) {
      slider.parentElement?.classList.add("pdlime-pd-slider");
    }
  };
  // With no kernel to wait for, a slider can act while it is dragged.
  element.addEventListener("input", ({ target }) => {
    if (target instanceof HTMLInputElement && target.type === "range") {
      target.dispatchEvent(new Event("change"));
    }
  });
  draw();
}
