// Sentences, notices, active modes and progress bars.

import { cloneElement, Component, createElement } from "preact";

import { button, div, h, prose, shortened } from "../dom.js";
import { input, popup } from "./controls.js";

/**
 * One way in which a subgroup differs from the other rows. A click opens that feature.
 * @type {Drawer<{name: string, opens: number, text: string}>}
 */
export function contrast({ name, opens, text }, host) {
  const label = h("b", {}, shortened(name, 32));
  if (opens == null) return h("p", {}, h("span", {}, label), " ", text);
  const link = button(label, () => host.send("open", opens), { class: "pdlime-link" });
  return h("p", {}, link, " ", text);
}

/** @type {Drawer<{lines: string[], beside: boolean}>} */
export function details({ lines, beside }, host) {
  const content = () => lines.map((line) => h("p", {}, line));
  const opener = popup({ id: "details", text: "Details" }, content, host);
  return cloneElement(opener, { "data-beside": beside ? "" : undefined });
}

/** @param {{text: string, style: string, emphasis?: string}} block */
export function sentence({ text, style, emphasis }) {
  const at = emphasis ? text.indexOf(` ${emphasis}`) + 1 : 0;
  const rest = text.slice(at + (emphasis?.length ?? 0));
  const words = at
    ? [...prose(text.slice(0, at)), h("b", {}, emphasis), ...prose(rest)]
    : prose(text);
  return h("p", { class: `pdlime-${style}`, role: style === "outcome" && "status" }, words);
}

/** @typedef {{code: string, finding: string, advice: string, actions: Control[]}} Notice */

/**
 * A live screen shows one notice at a time, with its first remedy. A report shows them all.
 *
 * @extends {Component<{items: Notice[], host: Host}, {code?: string, turn?: number}>}
 */
class Notices extends Component {
  render() {
    const { items, host } = this.props;
    // A new first notice comes to the front.
    const first = items[0]?.code;
    const turn = (this.state.code === first ? (this.state.turn ?? 0) : 0) % items.length;
    const next = () => this.setState({ code: first, turn: turn + 1 });
    const label = { class: "pdlime-link", "aria-label": "Next notice", "data-id": "next notice" };
    const pager =
      host.live && items.length > 1 && button(`${turn + 1}/${items.length} ›`, next, label);
    const notice = (/** @type {Notice} */ { code, finding, advice, actions }) =>
      h(
        "div",
        { class: "pdlime-notice", "data-code": code, role: "note" },
        h("span", {}, prose(`${finding} ${advice}`.trim())),
        actions[0] && input(actions[0], host),
        pager,
      );
    const shown = host.live ? items.slice(turn, turn + 1) : items;
    return h("div", { class: "pdlime-notices", "data-id": "notices" }, shown.map(notice));
  }
}

/** @type {Drawer<{items: Notice[]}>} */
export const notices = ({ items }, host) => createElement(Notices, { items, host });

/**
 * A chip for each mode that changes the numbers, which a click ends. A report has their texts.
 * @type {Drawer<{items: {name: string, text: string, end: Control | null,
 *   action?: Control}[]}>}
 */
export function modes({ items }, host) {
  const chips = items.map(({ name, text, end, action }) => {
    if (!end && !action)
      return h("p", { class: "pdlime-mode" }, name && h("b", {}, name), " ", text);
    const chip = end && cloneElement(input(end, host), { title: undefined });
    const offer = action && h("span", { class: "pdlime-action" }, input(action, host));
    return h("div", { class: "pdlime-mode", title: text }, chip, offer);
  });
  return div("pdlime-modes", chips);
}

/** @type {Drawer<{text: string, share: number | null, button?: Control | null}>} */
export function progress({ text, share, button }, host) {
  const bar = h("progress", { value: share, "aria-label": text });
  const words = h("span", {}, text);
  return div("pdlime-progress pdlime-muted", bar, words, button && input(button, host));
}
