// The blocks of the Check view. Each export draws the kind of block that has its name.

import { frame } from "../charts/frame.js";
import { strip, UNITS } from "../charts/svg.js";
import { breakable, button, div, h, prose, shortened } from "../dom.js";

/**
 * @typedef {{name: string, opens: any, selected?: boolean, numbers: string[]}} Entry
 * @typedef {object} Matrix
 * @property {string[]} names
 * @property {number[]} positions What a click sends for each class.
 * @property {string[][]} counts The true classes run down, and the decided ones across.
 * @property {number[][]} shares Each count as a share of its true class.
 * @property {string | null} action
 * @typedef {{sentence: string, matrix: Matrix | null, rates: string[][]}} Tally
 * @typedef {{position: number, label: string, probability: number, decided: number,
 *   truth: number | null}} Row
 * @typedef {object} Decisions
 * @property {Chart} chart Each of its marks has a bar from each stop to the next.
 * @property {string[][]} tones Each mark's colour below the threshold, and from it up.
 * @property {number[]} stops The thresholds that the slider stops at. A report has none.
 * @property {Tally[]} tallies The counts at each stop.
 * @property {number} stop The index of the stop that is nearest to the kernel's threshold.
 * @property {Tally} tally The counts at that threshold itself.
 * @property {string[]} headers What the cohorts are of, and the name of each rate.
 * @property {string[]} cohorts
 * @property {string[]} names The two classes.
 * @property {number} target The class that the threshold is for.
 * @property {Row[]} rows
 */

/** @type {(text: string) => Child[]} A narrow column wraps a name after an underscore. */
const wrapping = (text) =>
  prose(text).flatMap((part) => (typeof part === "string" ? breakable(part) : [part]));

/** @type {Drawer<{sections: {heading: string, items: Entry[], note: string}[]}>} */
export function checklist({ sections }, host) {
  const pending = host.pending("check");
  const entry = (/** @type {Entry} */ { name, opens, selected }) =>
    button(h("span", {}, wrapping(name)), () => host.send("check", opens), {
      "aria-pressed": `${pending == null ? selected : pending === opens}`,
    });
  const section = (/** @type {typeof sections[0]} */ { heading, items, note }) =>
    h(
      "div",
      { key: heading, role: "group", "aria-label": heading },
      h("b", {}, heading),
      items.map(entry),
      note && h("p", { class: "pdlime-muted" }, note),
    );
  return div("pdlime-checklist pdlime-scroll", sections.map(section));
}

/** @type {Drawer<{action: string | null, charts: Chart[], items: Entry[], subject: string}>} */
export function bartable({ action, charts, items, subject }, host) {
  const line = (
    /** @type {Entry} */ { name, opens, selected, numbers },
    /** @type {number} */ i,
  ) => {
    const bars = charts.flatMap((chart, k) => [h("b", {}, numbers[k]), div("", strip(chart, i))]);
    const link = action && opens != null && host.live;
    const attributes = link && { type: "button", onclick: () => host.send(action, opens) };
    const look = { "data-marked": selected, ...attributes };
    return h(link ? "button" : "div", look, h("span", {}, shortened(name, 34)), bars);
  };
  const titles = charts.map(({ x }) => h("span", {}, x.title));
  const attributes = { style: `--n:${charts.length}`, "data-subject": subject };
  return h(
    "div",
    { class: "pdlime-bartable pdlime-scroll", ...attributes },
    div("pdlime-muted", h("i"), titles),
    items.map(line),
  );
}

/** @type {Drawer<Matrix>} */
export function matrix({ names, positions, counts, shares, action }, host) {
  const header = (/** @type {string} */ scope, /** @type {string} */ text) =>
    h("th", { scope }, breakable(text));
  /** @type {(i: number, j: number) => Tag} */
  const cell = (i, j) => {
    const select = () => action && host.send(action, [positions[i], positions[j]]);
    const label = `${counts[i][j]} truly ${names[i]}, said to be ${names[j]}`;
    const attributes = { title: `${label}. Show these rows.`, "aria-label": label };
    const isLink = action && counts[i][j] !== "0";
    const look = { style: `--share:${Math.sqrt(shares[i][j])}`, "data-wrong": i !== j };
    return h("td", look, isLink ? button(counts[i][j], select, attributes) : counts[i][j]);
  };
  const rows = names.map((name, i) =>
    h("tr", {}, header("row", `truly ${name}`), ...names.map((_, j) => cell(i, j))),
  );
  const head = h("tr", {}, h("td"), ...names.map((name) => header("col", `says ${name}`)));
  const table = h(
    "table",
    { style: `--n:${names.length}` },
    h("thead", {}, head),
    h("tbody", {}, rows),
  );
  return div("pdlime-matrix pdlime-scroll", table);
}

/**
 * Until the kernel has answered a move of the threshold, all is drawn from the tally at its stop.
 * @type {Drawer<Decisions>}
 */
export function decisions(block, host) {
  const { stops, tallies, tones, headers, cohorts, names, target, rows } = block;
  const moved = stops.indexOf(host.pending("threshold"));
  const [stop, tally] = moved < 0 ? [block.stop, block.tally] : [moved, tallies[moved]];
  const last = stops.length - 1;
  const move = (/** @type {number} */ to) => host.send("threshold", stops[to], undefined, true);

  let { chart } = block;
  if (moved >= 0) {
    const marks = chart.marks.map((mark, k) => ({
      ...mark,
      tones: stops.map((_, i) => tones[k][Number(i >= stop)]),
    }));
    const cursor = [(UNITS * stop) / last, chart.cursor?.[1] ?? null];
    chart = { ...chart, marks, cursor, summary: tally.sentence };
  }
  const slider = h("input", {
    type: "range",
    max: last,
    value: `${stop}`,
    "aria-label": "Threshold",
    "aria-valuetext": tally.sentence,
    oninput: (/** @type {any} */ event) => move(Number(event.target.value)),
  });
  const drag = (/** @type {number[]} */ [right]) => move(Math.round(right * last));
  const controls = last > 0 ? { mouse: { drag }, below: div("pdlime-threshold", slider) } : {};

  const example = (/** @type {Row} */ { position, label, probability, decided, truth }) => {
    const said = moved < 0 ? decided : probability >= stops[stop] ? target : 1 - target;
    const verdict = truth == null ? "" : said === truth ? " ✓" : " ✗";
    const look = { "data-position": position, "data-wrong": truth != null && said !== truth };
    const words = h("span", {}, h("span", {}, label), h("b", {}, `says ${names[said]}${verdict}`));
    return button(words, () => host.send("example", position), look);
  };
  const rates = h(
    "table",
    {},
    h(
      "thead",
      {},
      h(
        "tr",
        {},
        headers.map((text) => h(text ? "th" : "td", {}, prose(text))),
      ),
    ),
    h(
      "tbody",
      {},
      cohorts.map((name, k) =>
        h(
          "tr",
          {},
          h("th", { scope: "row" }, wrapping(name)),
          ...tally.rates[k].map((rate) => h("td", {}, rate)),
        ),
      ),
    ),
  );
  const region = {
    class: "pdlime-rates pdlime-scroll",
    role: "group",
    "aria-label": "Rates",
    tabindex: 0,
  };
  return div(
    "pdlime-decisions",
    h("p", { class: "pdlime-sentence" }, tally.sentence),
    frame(chart, controls),
    rows.length && div("pdlime-examples", rows.map(example)),
    div("pdlime-counts", tally.matrix && matrix(tally.matrix, host), h("div", region, rates)),
  );
}
