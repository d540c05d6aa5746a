// Buttons, menus, sliders and text fields. Each sends one action to the backend.

import { Component, createElement } from "preact";

import { button, consume, div, h, memo, prose, shortened, shortenedEach } from "../dom.js";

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
 * @property {boolean} [waits] Whether a slider sends its value only when it is let go.
 */

const SEARCH_PAUSE_MS = 200;
const LONGEST_CHOICE = 30;
const LONGEST_TITLE = 64;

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

/**
 * Draw a control with no visible label. A menu shows its `face`, or else the chosen option.
 *
 * @type {(control: Control, host: Host, face?: Child) => Tag}
 */
export function input(control, host, face) {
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
    return h(
      "span",
      { key: id, ...common, class: "pdlime-tabs", role: "group", title: hint },
      tabs,
    );
  }
  if (type === "select") {
    const onchange = (/** @type {any} */ event) => send(Number(event.target.value));
    const choices = memo([JSON.stringify(options)], () =>
      options.map((text, i) => h("option", { value: i }, text)),
    );
    // A select cuts a long option short. So it is invisible, and lies over text that can wrap.
    const text = h(
      "span",
      { "aria-hidden": "true" },
      shortened(options[value] ?? "", LONGEST_CHOICE),
    );
    const menu = field("select", { ...common, value, title: options[value], onchange }, choices);
    return h("span", { class: "pdlime-select" }, face ?? text, menu);
  }
  if (type === "checkbox") {
    const onchange = (/** @type {any} */ event) => send(event.target.checked);
    return field("input", { ...common, type, checked: value, onchange });
  }
  if (type === "range") {
    const move = (/** @type {any} */ event) => send(Number(event.target.value));
    const handler = { [control.waits ? "onchange" : "oninput"]: move };
    return field("input", { ...common, type, max, value, "aria-valuetext": hint, ...handler });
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
    style: `--letters:${value.length}`,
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
  if (control.type === "checkbox") {
    return h("label", { title: control.hint }, element, h("span", {}, prose(control.label)));
  }
  if (["button", "tabs", "search"].includes(control.type)) return element;
  return h("label", {}, h("span", { class: "pdlime-muted" }, prose(control.label)), element);
}

/**
 * A button that opens a panel over the pane. Escape closes it, and so does a click elsewhere.
 *
 * @param {{id: string, text: string, label?: string}} opener
 * @param {() => (Child | Child[])[]} content
 * @param {Host} host
 */
export function popup({ id, text, label }, content, host) {
  const isOpen = host.isOpen(id);
  const close = () => host.isOpen(id) && host.toggle(id);
  const closeAndReturn = (/** @type {any} */ { currentTarget }) => {
    currentTarget.firstChild.focus();
    close();
  };
  const toggle = (/** @type {any} */ { currentTarget }) => {
    currentTarget.focus(); // Safari gives a clicked button no focus to lose.
    host.toggle(id);
  };
  const handlers = isOpen && {
    onkeydown: (/** @type {any} */ event) => {
      delete event.currentTarget.dataset.byMouse;
      if (event.key !== "Escape") return;
      consume(event);
      closeAndReturn(event);
    },
    onfocusout: (/** @type {any} */ { currentTarget, relatedTarget }) =>
      void (currentTarget.contains(relatedTarget) || queueMicrotask(close)),
    onpointerdown: (/** @type {any} */ { currentTarget }) =>
      (currentTarget.dataset.byMouse = "yes"),
    // A choice closes the menu, which would hide its result. The keys pass through several choices.
    onchange: (/** @type {any} */ event) => {
      const isChoice = event.target.matches("select, [type=checkbox]");
      if (isChoice && event.currentTarget.dataset.byMouse) closeAndReturn(event);
    },
    onclick: (/** @type {any} */ event) =>
      void (event.target.matches(".pdlime-popup button") && closeAndReturn(event)),
  };
  const state = { "aria-expanded": `${isOpen}`, "aria-label": label, title: label };
  const panel = isOpen && h("div", { class: "pdlime-popup", tabindex: -1 }, ...content());
  return h("div", { class: `pdlime-${id}`, ...handlers }, button(text, toggle, state), panel);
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
 * A title, a row of controls, and a menu of the rarer ones.
 * @type {Drawer<{title: string, items: Control[], more: Control[], note: string, about?: string[],
 *   title_menu?: Control, under_title?: Control, menuLabel?: string}>}
 */
export function controls(block, host) {
  const { title, items, more, note, about = [], title_menu, under_title } = block;
  const level = { class: "pdlime-title", role: "heading", "aria-level": 3 };
  const name = h("span", level, shortenedEach(title, LONGEST_TITLE));
  const hover = about.join("\n") || null;
  const remark =
    note && h("span", { class: "pdlime-muted pdlime-note", title: hover }, prose(note));
  const heading = div(
    "pdlime-heading",
    title_menu ? input(title_menu, host, name) : name,
    remark,
    under_title && labeled(under_title, host),
  );
  const entries = () => [
    more.map((item) => labeled(item, host)),
    about.length &&
      div(
        "pdlime-about",
        about.map((line) => h("p", {}, line)),
      ),
  ];
  const opener = { id: "menu", text: "⋯", label: block.menuLabel ?? "Options" };
  return div(
    "pdlime-controls",
    title && heading,
    inRow(items, host),
    !title && remark,
    more.length && popup(opener, entries, host),
  );
}
