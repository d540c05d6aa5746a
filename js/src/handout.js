// A lesson with no kernel: each control leads to a page that Python computed in advance.

import { screen } from "./screen.js";

/**
 * The data of an exported lesson, as `report/handout.py` writes it.
 *
 * @typedef {object} Handout
 * @property {string} layout
 * @property {unknown[]} pages
 * @property {unknown[]} shared Parts that several pages have. A page refers to one as `{$: index}`.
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
  /** @type {(data: any) => any} Replace each reference to a shared part with that part. */
  function expand(data) {
    if (Array.isArray(data)) return data.map(expand);
    if (data === null || typeof data !== "object") return data;
    if ("$" in data) return expand(shared[data.$]);
    return Object.fromEntries(Object.entries(data).map(([name, part]) => [name, expand(part)]));
  }
  /** @type {Page} */
  let page = expand(pages[0]);

  /** @type {(control: string, value: unknown) => void} */
  const follow = (control, value) =>
    void (page = expand(pages[page.leads[control][Number(value)]]));

  const backend = {
    live: false,
    unanswered: () => [],
    act(/** @type {Action} */ { name, value, key }) {
      if (name !== "drag") return follow(key == null ? name : `${name} ${key}`, value);
      page.drag.forEach(([slider, stops], k) => {
        const distances = stops.map((stop) => Math.abs(stop - value[k]));
        follow(slider, distances.indexOf(Math.min(...distances)));
      });
    },
  };
  const draw = () => show(page.panes);
  const show = screen(root, layout, backend, draw);
  draw();
}
