// A screen is a grid of named panes, and each pane shows a list of blocks that Python described.
// What the user does goes to a backend as an action. The backend is the kernel in a live widget
// (`widget.js`), or data prepared in advance in a saved page (`report.js` and `handout.js`).

import { render } from "preact";

import { draw } from "./blocks.js";
import { followSelection } from "./components/instances.js";
import { followEdits } from "./components/weights.js";

/**
 * @typedef {{pane: string, name: string, value: any, key?: number, replaces: boolean}} Action
 *   With `replaces`, it takes the place of a waiting action of the same name, as a slider's does.
 * @typedef {object} Backend What receives the user's actions.
 * @property {boolean} live Whether there is a kernel.
 * @property {(action: Action) => void} act
 * @property {() => Action[]} unanswered The actions that still await an answer, oldest first.
 * @typedef {object} Host What a block can ask of its pane.
 * @property {boolean} live
 * @property {(name: string, value?: any, key?: number, replaces?: boolean) => void} send
 * @property {(name: string, key?: number) => any} pending
 *   The last value sent with this action, if it has not been answered yet.
 * @property {(id: string) => boolean} isOpen Whether a fold-out, such as the options, is open.
 * @property {(id: string) => void} toggle
 * @typedef {Record<string, (Block | null)[]>} Panes
 * @typedef {(pane: string) => {key: string, children: Child[]}} Extras
 *   Elements that follow a pane's blocks, such as an error. They are redrawn when the key changes.
 */

/** @type {Record<string, string>} What a screen reader calls each pane. */
const PANE_LABELS = {
  list: "Overview",
  main: "Main view",
  side: "Explanation",
  foot: "Instances",
  rows: "Rows",
  body: "View",
};

/** @type {WeakSet<Element>} The scrolled lists, noted as reading `scrollTop` forces a layout. */
const scrolled = new WeakSet();

/** @param {any} event */
const noteScroll = ({ target }) =>
  target.scrollTop ? scrolled.add(target) : scrolled.delete(target);

/** @type {(parent: Element, attributes: Record<string, string | undefined>) => HTMLElement} */
function appendDiv(parent, attributes) {
  const element = parent.appendChild(document.createElement("div"));
  for (const [name, value] of Object.entries(attributes)) {
    if (value != null) element.setAttribute(name, value);
  }
  return element;
}

/**
 * Add a screen to `root`, and return the function that draws panes on it.
 *
 * @param {HTMLElement} root
 * @param {string} layout
 * @param {Backend} backend
 * @param {() => void} redraw
 * @returns {(panes: Panes, extras?: Extras) => void}
 */
export function screen(root, layout, backend, redraw) {
  const grid = appendDiv(root, { class: "pdlime-screen", "data-layout": layout });
  grid.toggleAttribute("data-live", backend.live);
  /** @type {Map<string, ReturnType<typeof pane>>} */
  const drawers = new Map();
  return (panes, extras = () => ({ key: "", children: [] })) => {
    for (const [name, blocks] of Object.entries(panes)) {
      if (!drawers.has(name)) drawers.set(name, pane(grid, name, backend, redraw));
      drawers.get(name)?.(blocks, extras(name));
    }
  };
}

/**
 * Add a pane to the grid, and return the function that draws blocks in it. Each pane is a Preact
 * root of its own, so that a change in one costs nothing in the others.
 *
 * @param {HTMLElement} grid
 * @param {string} name
 * @param {Backend} backend
 * @param {() => void} redraw
 */
function pane(grid, name, backend, redraw) {
  const attributes = { "data-pane": name, role: "group", "aria-label": PANE_LABELS[name] };
  const element = appendDiv(grid, { class: "pdlime-pane", tabindex: "-1", ...attributes });
  element.addEventListener("scroll", noteScroll, { capture: true, passive: true });
  const open = new Set();
  let isDrawing = false;
  const unanswered = () => backend.unanswered().filter((action) => action.pane === name);
  /** @type {Host} */
  const host = {
    live: backend.live,
    send(action, value = null, key, replaces = false) {
      backend.act({ pane: name, name: action, value, key, replaces });
      // A field sends its text on losing the focus, which can happen while Preact removes it.
      if (isDrawing) queueMicrotask(redraw);
      else redraw();
    },
    pending: (action, key) =>
      unanswered().findLast((a) => a.name === action && a.key === key)?.value,
    isOpen: (id) => open.has(id),
    toggle(id) {
      if (!open.delete(id)) open.add(id);
      redraw();
    },
  };
  /** @type {unknown[]} */
  let lastInputs = [];
  return (/** @type {Panes[string]} */ blocks, /** @type {ReturnType<Extras>} */ extras) => {
    const inputs = [blocks, JSON.stringify([unanswered(), [...open], extras.key])];
    if (inputs.every((input, i) => input === lastInputs[i])) return;
    lastInputs = inputs;
    element.hidden = !blocks.length;
    keepingFocusAndScroll(element, () => {
      isDrawing = true;
      try {
        render([draw(blocks, host), extras.children], element);
      } finally {
        isDrawing = false;
      }
    });
    followSelection(element, host);
    followEdits(element);
  };
}

/**
 * Make a change to a pane without losing the user's place. If the focused control disappears, the
 * focus goes to the control with the same id or action, in this pane or another, or else to the pane. A list whose
 * `data-subject` has changed now lists something else, so it scrolls back to its top.
 *
 * @param {HTMLElement} pane
 * @param {() => void} change
 */
function keepingFocusAndScroll(pane, change) {
  /** @type {HTMLElement | null} */
  const focused = pane.querySelector(":focus");
  const lists = [...pane.querySelectorAll("[data-subject]")].filter((list) => scrolled.has(list));
  const subjects = lists.map((list) => list.getAttribute("data-subject"));
  change();
  lists.forEach((list, i) => {
    if (list.getAttribute("data-subject") !== subjects[i]) list.scrollTop = 0;
  });
  if (!focused || focused.matches(":focus")) return;
  if (focused.isConnected) return focused.focus({ preventScroll: true }); // Preact has moved it.
  const { id, name } = focused.dataset;
  /** @type {HTMLElement | null} */
  const successor =
    pane.querySelector(`[data-id="${id}"]`) ??
    pane.querySelector(`[data-name="${name}"]`) ??
    pane.parentElement?.querySelector(`button[data-name="${name}"]`) ??
    null;
  (successor ?? pane).focus({ preventScroll: true });
}
