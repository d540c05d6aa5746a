// A screen: named panes of blocks on one grid. It knows nothing of Jupyter.

import { draw } from "./blocks.js";
import { followSelection } from "./components/instances.js";
import { followEdits } from "./components/weights.js";
import { create, h, patch } from "./dom.js";

/**
 * @typedef {{pane: string, name: string, value: any, key?: number, replaces: boolean}} Action
 *   One that `replaces` makes an earlier one like it needless, as on a slider.
 * @typedef {object} Backend What answers the user: a kernel, or a report's prepared blocks.
 * @property {boolean} live
 * @property {(action: Action) => void} act
 * @property {() => Action[]} unanswered Oldest first.
 * @typedef {object} Host What a block can ask of its pane.
 * @property {boolean} live
 * @property {(name: string, value?: any, key?: number, replaces?: boolean) => void} send
 * @property {(name: string, key?: number) => any} pending The last value sent, until it is answered.
 * @property {(id: string) => boolean} isOpen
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

/** @type {WeakSet<Element>} To read a list's place while drawing would force a layout. */
const scrolled = new WeakSet();

/** @param {any} event */
const noteScroll = ({ target }) =>
  target.scrollTop ? scrolled.add(target) : scrolled.delete(target);

/**
 * @param {HTMLElement} root
 * @param {string} layout
 * @param {Backend} backend
 * @param {() => void} redraw
 * @returns {(panes: Panes, extras?: Extras) => void}
 */
export function screen(root, layout, backend, redraw) {
  const grid = root.appendChild(
    create(h("div", { class: "pdlime-screen", "data-layout": layout, "data-live": backend.live })),
  );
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
 * @param {HTMLElement} grid
 * @param {string} name
 * @param {Backend} backend
 * @param {() => void} redraw
 */
function pane(grid, name, backend, redraw) {
  const attributes = { "data-pane": name, role: "group", "aria-label": NAMES[name], tabindex: -1 };
  const element = grid.appendChild(create(h("div", { class: "pdlime-pane", ...attributes })));
  element.addEventListener("scroll", noteScroll, { capture: true, passive: true });
  const open = new Set();
  const unanswered = () => backend.unanswered().filter((action) => action.pane === name);
  /** @type {Host} */
  const host = {
    live: backend.live,
    send(action, value = null, key, replaces = false) {
      backend.act({ pane: name, name: action, value, key, replaces });
      redraw();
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
    keepingPlace(element, () => patch(element, [...draw(blocks, host), ...extras.children]));
    followSelection(element, host);
    followEdits(element);
  };
}

/**
 * If the focused control goes, as a button does once it has done its work, focus what undoes it,
 * or else the pane. A list that now shows something else goes back to its top.
 *
 * @param {HTMLElement} pane
 * @param {() => void} change
 */
function keepingPlace(pane, change) {
  /** @type {HTMLElement | null} */
  const focused = pane.querySelector(":focus");
  const lists = [...pane.querySelectorAll("[data-subject]")].filter((list) => scrolled.has(list));
  const subjects = lists.map((list) => list.getAttribute("data-subject"));
  change();
  lists.forEach((list, i) => {
    if (list.getAttribute("data-subject") !== subjects[i]) list.scrollTop = 0;
  });
  if (!focused || focused.isConnected) return;
  const { id, name } = focused.dataset;
  /** @type {HTMLElement | null} */
  const heir =
    pane.querySelector(`[data-id="${id}"]`) ?? pane.querySelector(`[data-name="${name}"]`);
  (heir ?? pane).focus({ preventScroll: true });
}
