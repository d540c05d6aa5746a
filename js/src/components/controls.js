// Buttons, menus, sliders and text fields. Each sends one action to the backend.

import { Component, createElement } from "preact";

import { button, consume, div, h, memo } from "../dom.js";

/**
 * @typedef {object} Control
 * @property {"select" | "text" | "search" | "range" | "checkbox" | "button" | "tabs"} type
 * @property {string} name The action that it sends.
 * @property {string} label
 * @property {any} [value] For a select or tabs, the chosen option's position.
 * @property {string[]} [options]
 * @property {number} [key] If present, the action's value is `[key, value]`.
 * @property {number} [max]
 * @property {string} [hint] A field's placeholder, a slider's value in words, a button's name.
 * @property {boolean} [disabled]
 */

const SEARCH_PAUSE_MS = 200;

/** @type {WeakMap<EventTarget, number>} For each search field, the timer that sends its text. */
const timers = new WeakMap();

/**
 * An input or a select that does not disturb the user while they are in it.
 *
 * @extends {Component<{tag: string, attributes: Record<string, any>, options?: Tag}>}
 */
class Field extends Component {
  /** Raising this makes Preact replace the element. */
  generation = 0;

  render() {
    const { tag, attributes, options } = this.props;
    const element = /** @type {HTMLInputElement | undefined} */ (this.base);
    const root = /** @type {Document | undefined} */ (element?.getRootNode());
    const focused = root?.activeElement === element ? element : undefined;
    // Preact reuses an element for another control. The focused one must not change under the user.
    const isReplaced = focused && focused.dataset.id !== attributes["data-id"];
    if (isReplaced) this.generation += 1;
    // An update about something else must not wipe what the user is typing.
    const isTyping = focused && !isReplaced && (focused.type === "search" || focused.dataset.typed);
    const state =
      attributes.type === "checkbox"
        ? { checked: Boolean(attributes.checked) }
        : { value: isTyping ? focused.value : `${attributes.value ?? ""}` };
    const key = `${attributes.type} ${this.generation}`;
    return createElement(tag, { ...attributes, ...state, key }, options);
  }
}

/** @type {(tag: string, attributes: object, options?: Tag) => Tag} */
const field = (tag, attributes, options) => createElement(Field, { tag, attributes, options });

/** @type {Drawer<Control>} Draw a control with no visible label. */
export function input(control, host) {
  const { type, name, label, options = [], key, max, hint, disabled } = control;
  const send = (/** @type {unknown} */ value) => host.send(name, value, key, type === "range");
  const id = `${type} ${name} ${key}`;
  const names = { "data-name": name, "data-id": id };
  if (type === "button") {
    // A disabled button would drop the focus, so it only says that it is disabled.
    const state = { "aria-disabled": disabled && "true", "aria-label": hint, title: hint };
    return button(label, () => disabled || send(control.value), { key: id, ...names, ...state });
  }
  // Show what the user chose until the kernel's answer comes.
  const value = host.pending(name, key) ?? control.value;
  const common = { ...names, "aria-label": label, disabled };
  if (type === "tabs") {
    const tabs = options.map((text, i) =>
      button(text, () => send(i), { "aria-pressed": `${i === value}` }),
    );
    return h("span", { key: id, ...common, class: "pdlime-tabs", role: "group" }, tabs);
  }
  if (type === "select") {
    const onchange = (/** @type {any} */ event) => send(Number(event.target.value));
    const choices = memo([JSON.stringify(options)], () =>
      options.map((text, i) => h("option", { value: i }, text)),
    );
    return field("select", { ...common, value, title: options[value], onchange }, choices);
  }
  if (type === "checkbox") {
    const onchange = (/** @type {any} */ event) => send(event.target.checked);
    return field("input", { ...common, type, checked: value, onchange });
  }
  if (type === "range") {
    const oninput = (/** @type {any} */ event) => send(Number(event.target.value));
    return field("input", { ...common, type, max, value, "aria-valuetext": hint, oninput });
  }
  if (type === "search") {
    const oninput = (/** @type {any} */ { target }) => {
      clearTimeout(timers.get(target));
      const timer = setTimeout(() => send(target.value), SEARCH_PAUSE_MS);
      timers.set(target, timer);
    };
    return field("input", { ...common, type, value, placeholder: hint, oninput });
  }
  // A text field sends what was typed on Enter, or on losing the focus.
  const commit = (/** @type {any} */ { target }) => {
    if (!target.dataset.typed) return;
    delete target.dataset.typed;
    send(target.value);
  };
  return field("input", {
    ...common,
    type,
    value,
    title: value,
    class: value.length > 7 ? "pdlime-long" : null,
    oninput: (/** @type {any} */ { target }) => (target.dataset.typed = "yes"),
    // JupyterLab cancels what Enter does in a cell, including the change event.
    onkeydown: (/** @type {KeyboardEvent} */ event) =>
      void (event.key === "Enter" && !event.isComposing && commit(event)),
    onblur: commit,
  });
}

/** @type {Drawer<Control>} Draw a control with its label, unless it labels itself. */
export function labeled(control, host) {
  const element = input(control, host);
  if (control.type === "checkbox") return h("label", {}, element, control.label);
  if (["button", "tabs", "search"].includes(control.type)) return element;
  return h("label", {}, h("span", {}, control.label), element);
}

/**
 * A button that opens or closes something on the page, with no need of the kernel.
 *
 * @param {string} id
 * @param {string} text
 * @param {Host} host
 */
export function disclosure(id, text, host) {
  const state = { class: "pdlime-disclosure", "aria-expanded": `${host.isOpen(id)}` };
  return button(text, () => host.toggle(id), state);
}

/**
 * Draw controls in a row. Two adjacent buttons for one action, as in a pager, wrap together.
 * @type {(items: Control[], host: Host) => Child[]}
 */
function inRow(items, host) {
  /** @type {(a?: Control, b?: Control) => boolean} */
  const isPair = (a, b) =>
    a?.type === "button" && b?.type === "button" && a.name === b.name && a.key === b.key;
  return items.map((item, i) => {
    if (isPair(items[i - 1], item)) return null;
    if (!isPair(item, items[i + 1])) return labeled(item, host);
    return h("span", { class: "pdlime-pair" }, input(item, host), input(items[i + 1], host));
  });
}

/**
 * A row of controls, with the advanced ones folded away.
 * @type {Drawer<{title: string, items: Control[], more: Control[], note: string}>}
 */
export function controls({ title, items, more, note }, host) {
  const row = div(
    "pdlime-controls",
    title && h("span", { class: "pdlime-title", role: "heading", "aria-level": 3, title }, title),
    inRow(items, host),
    note && h("span", { class: "pdlime-muted pdlime-note", title: note }, note),
    more.length && disclosure("options", "Options", host),
  );
  const isOpen = more.length && host.isOpen("options");
  const onkeydown = (/** @type {any} */ event) => {
    if (!isOpen || event.key !== "Escape") return;
    consume(event);
    event.currentTarget.querySelector(".pdlime-disclosure").focus();
    host.toggle("options");
  };
  const options = isOpen && more.map((item) => labeled(item, host));
  return h("div", { onkeydown }, row, options && div("pdlime-controls pdlime-options", options));
}
