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

/** @type {WeakMap<EventTarget, number>} */
const timers = new WeakMap();

/** @type {Component<Control>} */
export function input(control, host) {
  const { type, name, label, options = [], key, max, hint, disabled } = control;
  const say = (/** @type {unknown} */ said) => host.send(name, said, key, type === "range");
  const id = { "data-name": name, "data-id": `${type} ${name} ${key}` };
  if (type === "button") {
    // A disabled button would drop the focus, so it only says that it is disabled.
    const state = { "aria-disabled": disabled && "true", "aria-label": hint, title: hint };
    return button(label, () => disabled || say(control.value), { ...id, ...state });
  }
  // What the user chose stays on show until the answer comes.
  const value = host.pending(name, key) ?? control.value;
  const common = { ...id, "aria-label": label, disabled };
  if (type === "tabs") {
    const tabs = options.map((text, i) =>
      button(text, () => say(i), { "aria-pressed": `${i === value}` }),
    );
    return h("span", { ...common, class: "pdlime-tabs", role: "group" }, tabs);
  }
  if (type === "select") {
    const onchange = (/** @type {any} */ event) => say(Number(event.target.value));
    const choices = () => options.map((text, i) => h("option", { value: i }, text));
    const field = h("select", { ...common, value, title: options[value], onchange });
    return memo(field, JSON.stringify(options), choices);
  }
  if (type === "checkbox") {
    const onchange = (/** @type {any} */ event) => say(event.target.checked);
    return h("input", { ...common, type, checked: value, onchange });
  }
  if (type === "range") {
    const oninput = (/** @type {any} */ event) => say(Number(event.target.value));
    return h("input", { ...common, type, max, value, "aria-valuetext": hint, oninput });
  }
  if (type === "search") {
    const oninput = (/** @type {any} */ { target }) => {
      clearTimeout(timers.get(target));
      const timer = setTimeout(() => say(target.value), SEARCH_PAUSE_MS);
      timers.set(target, timer);
    };
    return h("input", { ...common, type, value, placeholder: hint, oninput });
  }
  const commit = (/** @type {any} */ { target }) => {
    if (!target.dataset.typed) return;
    delete target.dataset.typed;
    say(target.value);
  };
  return h("input", {
    ...common,
    type,
    value,
    title: value,
    class: value.length > 7 && "pdlime-long",
    oninput: (/** @type {any} */ { target }) => (target.dataset.typed = "yes"),
    // JupyterLab cancels what Enter does in a cell, including the change event.
    onkeydown: (/** @type {KeyboardEvent} */ event) =>
      void (event.key === "Enter" && !event.isComposing && commit(event)),
    onblur: commit,
  });
}

/** @type {Component<Control>} */
export function labelled(control, host) {
  const field = input(control, host);
  if (control.type === "checkbox") return h("label", {}, field, control.label);
  if (["button", "tabs", "search"].includes(control.type)) return field;
  return h("label", {}, h("span", {}, control.label), field);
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
 * Neighbouring buttons for one action, as a pager's are, wrap together.
 * @type {(field: Tag, i: number, all: Tag[]) => Child}
 */
function withItsPair(field, i, all) {
  const id = field.name === "button" && field.attributes["data-id"];
  const pairs = (/** @type {Tag | undefined} */ other) => id && other?.attributes["data-id"] === id;
  if (pairs(all[i - 1])) return null;
  return pairs(all[i + 1]) ? h("span", { class: "pdlime-pair" }, field, all[i + 1]) : field;
}

/**
 * A row of controls, with the advanced ones folded away.
 * @type {Component<{title: string, items: Control[], more: Control[], note: string}>}
 */
export function controls({ title, items, more, note }, host) {
  const fields = (/** @type {Control[]} */ list) => list.map((item) => labelled(item, host));
  const row = div(
    "pdlime-controls",
    title && h("span", { class: "pdlime-title", role: "heading", "aria-level": 3, title }, title),
    fields(items).map(withItsPair),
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
  return h(
    "div",
    { onkeydown },
    row,
    isOpen && div("pdlime-controls pdlime-options", fields(more)),
  );
}
