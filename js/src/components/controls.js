import { h } from "../dom.js";

/**
 * @import { Send } from "../dom.js"
 * @typedef {object} Control
 * @property {"select" | "text" | "search" | "range" | "checkbox" | "button" | "tabs"} type
 * @property {string} name The action that it sends.
 * @property {string} label
 * @property {any} [value] For a select or tabs, the chosen option's position.
 * @property {string[]} [options]
 * @property {number} [key] If present, the action's value is `[key, value]`.
 * @property {number} [max]
 * @property {string} [hint]
 * @property {boolean} [disabled]
 */

/** @type {WeakMap<EventTarget, number>} */
const timers = new WeakMap();

/**
 * @param {Control} control
 * @param {Send} send
 * @returns {HTMLElement}
 */
export function input({ type, name, label, value, options = [], key, max, hint, disabled }, send) {
  const say = (/** @type {unknown} */ said) => send(name, key == null ? said : [key, said]);
  const common = { "aria-label": label, "data-name": name, disabled };
  if (type === "button") {
    return h("button", { type, "data-name": name, disabled, onclick: () => say(value) }, label);
  }
  if (type === "tabs") {
    const tab = (/** @type {string} */ text, /** @type {number} */ i) =>
      h(
        "button",
        { type: "button", "aria-pressed": `${i === value}`, onclick: () => say(i) },
        text,
      );
    return h("span", { ...common, class: "pdlime-tabs", role: "group" }, options.map(tab));
  }
  if (type === "select") {
    const onchange = (/** @type {any} */ event) => say(Number(event.target.value));
    const choices = options.map((text, i) =>
      h("option", { value: i, selected: i === value }, text),
    );
    return h("select", { ...common, title: options[value], onchange }, choices);
  }
  if (type === "checkbox") {
    const onchange = (/** @type {any} */ event) => say(event.target.checked);
    return h("input", { ...common, type, checked: value, onchange });
  }
  const oninput = (/** @type {any} */ { target }) => {
    target.dataset.editing = "yes";
    if (type !== "search") return;
    clearTimeout(timers.get(target));
    timers.set(
      target,
      setTimeout(() => say(target.value), 200),
    );
  };
  const commit = (/** @type {any} */ { target }) => {
    if (!target.dataset.editing) return;
    delete target.dataset.editing;
    if (type !== "search") say(type === "range" ? Number(target.value) : target.value);
  };
  // JupyterLab cancels what Enter does in a cell, including the change event.
  const onkeydown = (/** @type {KeyboardEvent} */ event) =>
    void (event.key === "Enter" && !event.isComposing && commit(event));
  const events = { oninput, onkeydown, onchange: commit, onblur: commit };
  const spoken = type === "range" ? { max, "aria-valuetext": hint } : { placeholder: hint };
  const room = { class: type === "text" && value.length > 11 && "pdlime-long" };
  return h("input", { ...common, ...spoken, ...events, ...room, type, value });
}

/**
 * @param {Control} control
 * @param {Send} send
 */
export function labelled(control, send) {
  const field = input(control, send);
  if (control.type === "checkbox")
    return h("label", { class: "pdlime-check" }, field, control.label);
  if (["button", "tabs", "search"].includes(control.type)) return field;
  return h("label", { class: `pdlime-${control.type}-field` }, h("span", {}, control.label), field);
}

/**
 * A row of controls, with the advanced ones folded away.
 *
 * @param {{title?: string, items: Control[], more?: Control[], note?: string}} block
 * @param {Send} send
 */
export function controls({ title, items, more = [], note }, send) {
  const fields = (/** @type {Control[]} */ list) => list.map((item) => labelled(item, send));
  return h(
    "div",
    { class: "pdlime-controls" },
    title && h("span", { class: "pdlime-title", role: "heading", "aria-level": 3 }, title),
    fields(items),
    note && h("span", { class: "pdlime-muted" }, note),
    more.length > 0 &&
      h(
        "details",
        {},
        h("summary", {}, "Options"),
        h("div", { class: "pdlime-controls" }, fields(more)),
      ),
  );
}
