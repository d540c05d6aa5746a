/**
 * Builds elements, and updates a page in place so that focus and scrolling survive.
 *
 * @typedef {Node | string | false | null | undefined | 0} Child
 */

const SVG_TAGS = new Set(["svg", "g", "path", "circle", "image", "rect"]);
const FOCUSABLE = "button, input, select, textarea, [tabindex]";

/** @type {WeakMap<Node, string[]>} The handlers that `h` has set. */
const handlers = new WeakMap();
/** @type {WeakMap<Node, {key: unknown, build: () => Child[]}>} */
const memos = new WeakMap();

/**
 * Strings become text nodes. Attributes that are false or absent are left out.
 *
 * @param {string} tag
 * @param {Record<string, unknown>} attributes
 * @param {...(Child | Child[])} children
 * @returns {HTMLElement}
 */
export function h(tag, attributes = {}, ...children) {
  /** @type {any} */
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  const events = [];
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value == null) continue;
    if (name.startsWith("on")) {
      element[name] = value;
      events.push(name);
    } else element.setAttribute(name, value === true ? "" : value);
  }
  handlers.set(element, events);
  // Jupyter takes the arrow keys and Enter for its own commands, unless the focused element objects.
  if (element.matches(FOCUSABLE)) element.setAttribute("data-lm-suppress-shortcuts", "");
  // One at a time: a long text has more pieces than a call can take arguments.
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

/** @type {(classes: string, ...children: (Child | Child[])[]) => HTMLElement} */
export const div = (classes, ...children) => h("div", { class: classes }, ...children);

/** @type {(label: Child, onclick: (event: any) => unknown, attributes?: object) => HTMLElement} */
export const button = (label, onclick, attributes) =>
  h("button", { type: "button", onclick, ...attributes }, label);

/**
 * Leave an element's children to `patch`, which builds them only when the key is a new one.
 *
 * @param {HTMLElement} element
 * @param {unknown} key
 * @param {() => Child[]} build
 */
export function memo(element, key, build) {
  memos.set(element, { key, build });
  return element;
}

/**
 * Make `parent`'s children the same as `children`, keeping the nodes that can be kept.
 * An absent child still holds its place, so that those after it are not built again.
 *
 * @param {Node} parent
 * @param {Child[]} children
 */
export function patch(parent, children) {
  children.forEach((child, i) => {
    const fresh = child instanceof Node ? child : new Text(child || "");
    const old = parent.childNodes[i];
    if (!old) fill(parent.appendChild(fresh));
    else if (identity(old) !== identity(fresh)) {
      old.replaceWith(fresh);
      fill(fresh);
    } else if (old instanceof Element) update(old, fresh);
    else if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
  });
  while (parent.childNodes.length > children.length) parent.lastChild?.remove();
}

/** @param {any} node A control or a block is never turned into another. */
const identity = (node) => `${node.nodeName} ${node.dataset?.id}`;

/** @param {Node} node */
function fill(node) {
  const wanted = memos.get(node);
  if (wanted) patch(node, wanted.build());
  else node.childNodes.forEach(fill);
}

/**
 * @param {any} old
 * @param {any} fresh
 */
function update(old, fresh) {
  const { value, checked } = fresh;
  // An update about something else must not wipe what the user is typing.
  const typing = old.matches(":focus") && (old.type === "search" || old.dataset.typed);
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && !(typing && name === "data-typed")) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const events = handlers.get(fresh) ?? [];
  for (const event of [...(handlers.get(old) ?? []), ...events]) old[event] = fresh[event];
  handlers.set(old, events);

  const [had, wanted] = [memos.get(old), memos.get(fresh)];
  if (wanted) memos.set(old, wanted);
  else memos.delete(old);
  if (!wanted) patch(old, [...fresh.childNodes]);
  else if (had?.key !== wanted.key) patch(old, wanted.build());

  if (!old.matches("input, select") || typing) return;
  if (old.value !== value) old.value = value;
  if (old.checked !== checked) old.checked = checked;
}

/**
 * A long name, ready to wrap after an underscore rather than inside a word.
 *
 * @param {string} name
 * @returns {Child[]}
 */
export function breakable(name) {
  return name.split(/(?<=_)/).flatMap((part, i) => [i > 0 && h("wbr"), part]);
}

/**
 * Scroll a box just enough to show an element in it, and leave the notebook where it is.
 *
 * @param {Element} box
 * @param {Element} element
 * @param {number} covered The height of a heading that stays at the top of the box.
 */
export function reveal(box, element, covered = 0) {
  const [outer, inner] = [box.getBoundingClientRect(), element.getBoundingClientRect()];
  const above = inner.top - outer.top - covered - box.clientTop;
  const below = inner.bottom - outer.top - box.clientHeight - box.clientTop;
  box.scrollTop += above < 0 ? above : Math.max(below, 0);
}

/** @param {Event} event Keep a key from the notebook, which has commands of its own. */
export function consume(event) {
  event.preventDefault();
  event.stopPropagation();
}
