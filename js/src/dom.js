/**
 * Describes elements, and updates a page in place so that focus and scrolling survive.
 *
 * @typedef {object} Tag An element as it should be.
 * @property {string} name
 * @property {Record<string, any>} attributes
 * @property {Child[]} children
 * @property {unknown} [key] See `memo`.
 * @property {(element: Element) => Child[]} [build]
 * @typedef {Tag | string | false | null | undefined | 0} Child
 */

const SVG_TAGS = new Set(["svg", "g", "path", "circle", "image", "rect"]);

/** @type {WeakMap<Node, Tag>} What each element was last made to be. */
const drawn = new WeakMap();

/**
 * Strings become text nodes. Attributes that are false or absent are left out.
 *
 * @type {(name: string, attributes?: object, ...children: (Child | Child[])[]) => Tag}
 */
export const h = (name, attributes = {}, ...all) => ({ name, attributes, children: all.flat() });

/** @type {(classes: string, ...children: (Child | Child[])[]) => Tag} */
export const div = (classes, ...children) => h("div", { class: classes }, ...children);

/** @type {(label: Child, onclick: (event: any) => unknown, attributes?: object) => Tag} */
export const button = (label, onclick, attributes) =>
  h("button", { type: "button", onclick, ...attributes }, label);

/**
 * Give an element children that are built only when the key is a new one.
 *
 * @type {(tag: Tag, key: unknown, build: Tag["build"]) => Tag}
 */
export const memo = (tag, key, build) => ({ ...tag, key, build });

/**
 * Make `parent`'s children the same as `children`, keeping the nodes that can be kept.
 * An absent child still holds its place, so that those after it are not built again.
 *
 * @param {Node} parent
 * @param {Child[]} children
 */
export function patch(parent, children) {
  let old = parent.firstChild;
  for (const child of children) {
    const next = old?.nextSibling ?? null;
    const tag = child && typeof child === "object" ? child : null;
    const text = typeof child === "string" ? child : "";
    if (!old) parent.appendChild(tag ? create(tag) : new Text(text));
    else if (!canBecome(old, tag)) old.replaceWith(tag ? create(tag) : text);
    else if (tag) update(old, tag);
    else if (old.nodeValue !== text) old.nodeValue = text;
    old = next;
  }
  while (parent.childNodes.length > children.length) parent.lastChild?.remove();
}

/**
 * A block, a button or the focused field is never turned into another.
 *
 * @param {any} node
 * @param {Tag | null} tag
 */
function canBecome(node, tag) {
  const was = drawn.get(node);
  if (!was || !tag) return !was && !tag;
  const isSpare =
    ["input", "select"].includes(tag.name) && node !== node.getRootNode().activeElement;
  const same = (/** @type {string} */ name) => was.attributes[name] === tag.attributes[name];
  return was.name === tag.name && same("type") && (isSpare || same("data-id"));
}

/**
 * @param {Tag} tag
 * @returns {HTMLElement}
 */
export function create(tag) {
  const space = `http://www.w3.org/${SVG_TAGS.has(tag.name) ? "2000/svg" : "1999/xhtml"}`;
  const element = /** @type {HTMLElement} */ (document.createElementNS(space, tag.name));
  update(element, tag);
  return element;
}

/**
 * @param {any} element
 * @param {Tag} tag
 */
function update(element, tag) {
  const [was, { attributes }] = [drawn.get(element), tag];
  drawn.set(element, tag);
  for (const name in { ...was?.attributes, ...attributes }) {
    const value = attributes[name];
    if (value === was?.attributes[name]) continue;
    if (name.startsWith("on")) element[name] = value ?? null;
    else if (value === false || value == null) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : value);
  }
  if (!tag.build) patch(element, tag.children);
  else if (!was?.build || was.key !== tag.key) patch(element, tag.build(element));

  if (tag.name !== "input" && tag.name !== "select") return;
  // An update about something else must not wipe what the user is typing.
  if (element.matches(":focus") && (element.type === "search" || element.dataset.typed)) return;
  if (element.type === "checkbox") element.checked = Boolean(attributes.checked);
  else if (element.value !== `${attributes.value}`) element.value = attributes.value;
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
