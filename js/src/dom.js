/**
 * Builds elements, and updates a page in place so that focus and scrolling survive.
 *
 * @typedef {(name: string, value?: unknown) => void} Send Tells the host what the user did.
 * @typedef {Node | string | false | null | undefined} Child
 */

const SVG_TAGS = new Set(["svg", "g", "path", "rect"]);
const FOCUSABLE = "button, input, select, summary, textarea, [tabindex]";
export const OWN_KEYS = "data-lm-suppress-shortcuts";
const EVENTS = ["click", "change", "input", "keydown", "mouseover", "mouseout", "focus", "blur"];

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
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value !== false && value != null)
      element.setAttribute(name, value === true ? "" : value);
  }
  // Jupyter takes the arrow keys and Enter for its own commands, unless the focused element objects.
  if (element.matches(FOCUSABLE)) element.setAttribute(OWN_KEYS, "");
  element.append(...children.flat().filter(Boolean));
  return element;
}

/**
 * Make `parent`'s children the same as `fresh`, keeping the nodes that can be kept.
 *
 * @param {Node} parent
 * @param {Node[]} fresh
 */
export function patch(parent, fresh) {
  fresh.forEach((node, i) => {
    const old = parent.childNodes[i];
    if (!old) parent.appendChild(node);
    else if (old.nodeName !== node.nodeName) old.replaceWith(node);
    else if (old instanceof Element) update(old, node);
    else if (old.nodeValue !== node.nodeValue) old.nodeValue = node.nodeValue;
  });
  while (parent.childNodes.length > fresh.length) parent.lastChild?.remove();
}

/**
 * @param {any} old
 * @param {any} fresh
 */
function update(old, fresh) {
  const { value, checked } = fresh;
  // An update about something else must not wipe what the user is typing or dragging.
  const editing =
    old === document.activeElement &&
    (old.type === "search" || (old.dataset.editing && old.defaultValue === fresh.defaultValue));
  for (const name of old.getAttributeNames()) {
    const isUsers = name === "open" || (editing && name === "data-editing");
    if (!isUsers && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  for (const event of EVENTS) old[`on${event}`] = fresh[`on${event}`];
  patch(old, [...fresh.childNodes]);
  if (!old.matches("input, select") || editing) return;
  if (old.value !== value) old.value = value;
  if (old.checked !== checked) old.checked = checked;
}

/**
 * @param {number} share From 0 to 1.
 * @returns {string}
 */
export function percent(share) {
  return `${(100 * share).toFixed(2)}%`;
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
