// A lesson with no kernel: each control leads to a page that is already worked out.

import { screen } from "./screen.js";

/**
 * See `report/handout.py`.
 *
 * @typedef {object} Handout
 * @property {string} layout
 * @property {unknown[]} pages
 * @property {unknown[]} shared What `{$: k}` stands for, anywhere in a page.
 * @typedef {object} Page
 * @property {Panes} panes
 * @property {Record<string, number[]>} leads For each control, the page for each of its values.
 * @property {[string, number[]][]} drag The sliders that a drag moves, and where their stops are.
 */

/**
 * @param {HTMLElement} root
 * @param {Handout} data
 */
export function handout(root, { layout, pages, shared }) {
  /** @type {(data: any) => any} */
  function whole(data) {
    if (Array.isArray(data)) return data.map(whole);
    if (data === null || typeof data !== "object") return data;
    if ("$" in data) return whole(shared[data.$]);
    return Object.fromEntries(Object.entries(data).map(([name, part]) => [name, whole(part)]));
  }
  /** @type {Page} */
  let page = whole(pages[0]);

  /** @type {(control: string, value: unknown) => void} */
  const follow = (control, value) => void (page = whole(pages[page.leads[control][Number(value)]]));

  const backend = {
    live: false,
    unanswered: () => [],
    act(/** @type {Action} */ { name, value, key }) {
      if (name !== "drag") return follow(key == null ? name : `${name} ${key}`, value);
      page.drag.forEach(([dial, stops], k) => {
        const distances = stops.map((stop) => Math.abs(stop - value[k]));
        follow(dial, distances.indexOf(Math.min(...distances)));
      });
    },
  };
  const draw = () => show(page.panes);
  const show = screen(root, layout, backend, draw);
  draw();
}
