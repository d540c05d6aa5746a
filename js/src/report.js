// The entry point of an exported page. It has no kernel, so the reader's choices pick among blocks
// that Python prepared.

import { keepNamesWhole } from "./dom.js";
import { handout } from "./handout.js";
import { screen } from "./screen.js";

/**
 * The data of an exported widget, as `report/contents.py` writes it.
 *
 * @typedef {object} Report
 * @property {string[]} order The panes' names. Each pane is a section of the document.
 * @property {Panes} panes The panes that no choice changes.
 * @property {{blocks: Block[], own: number}[]} features Each one's main pane, and where the
 *   selected instance's marks start in its chart.
 * @property {number} feature The feature that is open at first.
 * @property {{panes: Panes, label: string, marks?: object[][]}[]} instances Each one's panes, and
 *   for each feature the fields of the chart's marks that differ when this instance is selected.
 * @property {number} instance The instance that is selected at first.
 */

/**
 * Show an exported widget in `root`.
 *
 * @param {HTMLElement} root
 * @param {Report} report
 */
function widget(root, report) {
  let { feature, instance } = report;
  /** @type {Map<string | number, Action>} Where the sliders of each feature or pane were left. */
  const points = new Map();

  /** @param {Chart} chart It gets the selected instance's ICE line in place of the first one's. */
  function withSelectedLine(chart) {
    const first = report.instances[report.instance];
    const selected = report.instances[instance];
    const changes = selected?.marks?.[feature];
    const start = report.features[feature].own;
    if (!changes?.length) return chart;
    const marks = chart.marks?.map((mark, i) => ({ ...mark, ...changes[i - start] }));
    const keys = chart.keys.map((key) =>
      key[2] === first.label ? [key[0], key[1], selected.label] : key,
    );
    return { ...chart, marks, keys };
  }

  /** @type {(block: Block | null, pane: string) => Block | null} Mark the reader's choices. */
  function withChoices(block, pane) {
    if (block?.kind === "instances") return { ...block, selected: instance };
    if (block?.kind === "dependence" && pane === "main") {
      return { ...block, chart: withSelectedLine(block.chart) };
    }
    if (block?.kind !== "thumbnails" && block?.kind !== "ranking") return block;
    const open = block.action === "instance" ? instance : feature;
    const marked = (/** @type {any} */ item) => ({ ...item, selected: item.opens === open });
    return { ...block, items: block.items.map(marked) };
  }

  function draw() {
    const main = report.features.length ? { main: report.features[feature].blocks } : {};
    /** @type {Panes} */
    const panes = Object.assign({}, report.panes, main, report.instances[instance]?.panes);
    const chosen = (/** @type {string} */ name) => panes[name].map((b) => withChoices(b, name));
    show(Object.fromEntries(report.order.map((name) => [name, chosen(name)])));
  }

  /** A click may change a section that is out of sight. */
  function bringIntoView(/** @type {string} */ pane) {
    const section = root.querySelector(`[data-pane="${pane}"]`);
    requestAnimationFrame(() => section?.scrollIntoView({ block: "nearest" }));
  }

  const backend = {
    live: false,
    unanswered: () =>
      [...points].flatMap(([key, point]) =>
        point.pane === "main" && key !== feature ? [] : point,
      ),
    act(/** @type {Action} */ action) {
      const { pane, name, value } = action;
      if (name === "point") points.set(pane === "main" ? feature : pane, action);
      if (["feature", "open", "pair"].includes(name)) {
        feature = value;
        if (pane !== "main") bringIntoView("main");
      }
      if (name === "instance" || name === "listed") {
        instance = value;
        if (pane !== "rows") bringIntoView("side");
      }
    },
  };
  const show = screen(root, "document", backend, draw);
  draw();
}

keepNamesWhole();

// Each interactive section holds its data, and a static copy for readers who run no scripts.
for (const script of document.querySelectorAll("section > script")) {
  const data = JSON.parse(script.textContent ?? "");
  const root = document.createElement("div");
  script.before(root);
  (data.pages ? handout : widget)(root, data);
  script.parentElement?.querySelector(".pdlime-still")?.remove();
}
