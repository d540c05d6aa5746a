// A screen: named panes of blocks on one grid. It knows nothing of Jupyter.

import { render } from "preact";

import { draw } from "./blocks.js";
import { followSelection } from "./components/instances.js";
import { followEdits } from "./components/weights.js";

/**
 * @typedef {{pane: string, name: string, value: any, key?: number, replaces: boolean}} Action
 *   With `replaces`, it takes the place of a waiting action of the same name, as a slider's does.
 * @typedef {object} Backend What answers the user: a kernel, or a report's prepared blocks.
 * @property {boolean} live Whether there is a kernel.
 * @property {(action: Action) => void} act
 * @property {() => Action[]} unanswered Oldest first.
 * @typedef {object} Host What a block can ask of its pane.
 * @property {boolean} live
 * @property {(name: string, value?: any, key?: number, replaces?: boolean) => void} send
 * @property {(name: string, key?: number) => any} pending The last value sent, until it is answered.
 * @property {(id: string) => boolean} isOpen Whether a fold-out, such as the options, is open.
 * @property {(id: string) => void} toggle
 * @typedef {Record<string, (Block | null)[]>} Panes
 * @typedef {(pane: string) => {key: string, children: Child[]}} Extras
 *   What the backend adds to a pane. It is drawn again when the key changes.
 */

/** @type {Record<string, string>} */
const NAMES = {
  list: "Overview",
  main: "Main view",
  side: "Explanation",
  foot: "Instances",
  rows: "Rows",
};

/** @type {WeakSet<Element>} The scrolled lists. Reading `scrollTop` would force a layout. */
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
  const built = new Map();
  return (panes, extras = () => ({ key: "", children: [] })) => {
    for (const [name, blocks] of Object.entries(panes)) {
      if (!built.has(name)) built.set(name, pane(grid, name, backend, redraw));
      built.get(name)?.(blocks, extras(name));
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
  const attributes = { "data-pane": name, role: "group", "aria-label": NAMES[name] };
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
  let drawn = [];
  return (/** @type {Panes[string]} */ blocks, /** @type {ReturnType<Extras>} */ extras) => {
    const wanted = [blocks, JSON.stringify([unanswered(), [...open], extras.key])];
    if (wanted.every((part, i) => part === drawn[i])) return;
    drawn = wanted;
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
 * focus goes to the control with the same id or action, or else to the pane. A list that now has
 * another subject scrolls back to its top.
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
    pane.querySelector(`[data-id="${id}"]`) ?? pane.querySelector(`[data-name="${name}"]`);
  (successor ?? pane).focus({ preventScroll: true });
}
