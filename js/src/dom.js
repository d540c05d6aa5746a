// Helpers that describe elements to Preact, and two that work on the page itself.

import { Component, createElement } from "preact";

/**
 * @typedef {import("preact").VNode<any>} Tag The description of an element.
 * @typedef {Tag | string | false | null | undefined | 0} Child
 */

/**
 * Describe an element. Attributes that are false or null and children that are falsy are left out,
 * so either can be written as `condition && value`. Strings always become text, never markup.
 *
 * @type {(name: string, attributes?: object, ...children: (Child | Child[])[]) => Tag}
 */
export function h(name, attributes = {}, ...children) {
  /** @type {Record<string, any>} */
  const props = { ...attributes, children: children.flat().map((child) => child || null) };
  // Preact would write a false `data-` attribute as "false", and a null `title` as "".
  for (const key in props) if (props[key] === false || props[key] === null) props[key] = undefined;
  return createElement(name, props);
}

/** @type {(classes: string, ...children: (Child | Child[])[]) => Tag} */
export const div = (classes, ...children) => h("div", { class: classes }, ...children);

/** @type {(label: Child, onclick: (event: any) => unknown, attributes?: object) => Tag} */
export const button = (label, onclick, attributes) =>
  h("button", { type: "button", onclick, ...attributes }, label);

/** @extends {Component<{inputs: unknown[], build: () => Child | Child[]}>} */
class Memo extends Component {
  /** @param {{inputs: unknown[]}} next */
  shouldComponentUpdate(next) {
    return next.inputs.some((input, i) => input !== this.props.inputs[i]);
  }

  render() {
    return this.props.build();
  }
}

/**
 * Describe elements that are costly to build. They are built again only when an input changes.
 *
 * @type {(inputs: unknown[], build: () => Child | Child[]) => Tag}
 */
export const memo = (inputs, build) => createElement(Memo, { inputs, build });

/**
 * Let a long name wrap after an underscore rather than inside a word.
 *
 * @param {string} name
 * @returns {Child[]}
 */
export function breakable(name) {
  return name.split(/(?<=_)/).flatMap((part, i) => (i > 0 ? [h("wbr"), part] : [part]));
}

let namesAreWhole = false;

/** Shorten no name from now on. A report has the room, and on paper there is no hover. */
export const keepNamesWhole = () => void (namesAreWhole = true);

/** @type {(text: string, most: number) => string} Names often differ only in their ends. */
function withoutMiddle(text, most) {
  const letters = [...text];
  if (namesAreWhole || letters.length <= most) return text;
  const kept = Math.floor((most - 1) / 2);
  return `${letters.slice(0, kept).join("")}…${letters.slice(-kept).join("")}`;
}

const LONGEST_WORD = 32;

/** @type {(name: string, most: number) => Child[]} Shorten only a name that is very long. */
export const abridged = (name, most) =>
  shortened(name, name.length > LONGEST_WORD ? most : LONGEST_WORD);

/**
 * Show a name that may wrap. Beyond `most` characters it loses its middle, and is whole on hover.
 *
 * @type {(name: string, most: number) => Child[]}
 */
export function shortened(name, most) {
  const short = withoutMiddle(name, most);
  if (short === name) return breakable(name);
  return [h("span", { class: "pdlime-shortened", title: name }, short)];
}

/** @type {(names: string, most: number) => Child[]} Show one name, or both of a pair, as `a × b`. */
export function shortenedEach(names, most) {
  const each = names.split(" × ");
  const limit = each.length > 1 ? Math.min(most, 25) : most;
  return each.flatMap((name, i) => [i > 0 && " × ", ...abridged(name, limit)]);
}

/** @type {(text: string) => Child[]} Show a sentence, in which only very long names are shortened. */
export const prose = (text) =>
  text
    .split(new RegExp(`(\\S{${LONGEST_WORD + 3},})`))
    .flatMap((part, i) => (i % 2 ? shortened(part, LONGEST_WORD) : [part]));

/**
 * Scroll a box just enough to show an element in it, and leave the notebook where it is. An element
 * that is far down goes to the top.
 *
 * @param {Element} box
 * @param {Element} element
 * @param {number} covered The height of a heading that stays at the top of the box.
 */
export function reveal(box, element, covered = 0) {
  const [outer, inner] = [box.getBoundingClientRect(), element.getBoundingClientRect()];
  const above = inner.top - outer.top - covered - box.clientTop;
  const below = inner.bottom - outer.top - box.clientHeight - box.clientTop;
  box.scrollTop += above < 0 || below > 2 * inner.height ? above : Math.max(below, 0);
}

/**
 * Mark a key press as handled, so that the notebook does not run its own shortcut for it.
 *
 * @param {Event} event
 */
export function consume(event) {
  event.preventDefault();
  event.stopPropagation();
}
