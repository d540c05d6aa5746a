// The entry point of a live widget, which anywidget loads. It joins a screen to the kernel, and
// adds the buttons, errors and progress bars that only a live screen has.

import { button, div, h } from "./dom.js";
import { figures } from "./figures.js";
import { Conversation } from "./kernel.js";
import { shareKeys, usesKey } from "./keys.js";
import { screen } from "./screen.js";
import { keepPicture } from "./snapshot.js";

const PANES = ["head", "list", "progress", "main", "side", "foot", "body", "ahead"];
/** @type {Record<string, string>} Small panes show their errors and progress in these others. */
const MESSAGE_PANES = { head: "main", progress: "list" };
const ENDED = "This has lost its kernel. Run the cell again to use it.";

/** @type {(text: string, act: () => unknown, id?: string) => Tag} One of the widget's own buttons. */
const tool = (text, act, id = text) =>
  button(text, act, { key: id, "data-id": id, "data-name": id });

/**
 * Show the explanation of a clicked row at once if the kernel sent it in advance, in `ahead`.
 * It would be out of date if any other kind of action is waiting.
 *
 * @type {(panes: Record<string, any>, waiting: Action[]) => Panes}
 */
function withPrefetched({ ahead, ...panes }, waiting) {
  const onlyRowClicks = waiting.every(({ name }) => name === "instance");
  const side = onlyRowClicks && ahead?.[waiting.at(-1)?.value];
  return side ? { ...panes, side } : panes;
}

/** @type {(root: HTMLElement, css: string) => void} */
function addStyle(root, css) {
  root.appendChild(document.createElement("style")).textContent = css;
}

/**
 * While this view is in the page, hide the picture that is saved for reading without a kernel.
 *
 * @type {(root: HTMLElement, commId: string) => void}
 */
function hideSavedPicture(root, commId) {
  const picture = `.pdlime-snapshot-${commId}`;
  const hidden = `${picture}, :is(.jp-OutputArea-child, .output_area):has(> * > ${picture})`;
  // Notebook 6 may have measured the two together, and put them in a small box that scrolls.
  const unboxed = `.output_scroll:has(${picture}) { height: auto !important }`;
  addStyle(root, `${hidden} { display: none !important } ${unboxed}`);
}

/** @param {{model: any, el: HTMLElement}} context */
function render({ model, el }) {
  el.classList.add("pdlime");
  /** @type {Record<string, any>} */
  const panes = {};
  /** @type {{text: string, copied: boolean} | null} What "Copy code" has put on show. */
  let code = null;
  /** @type {unknown} */
  let dismissedError = null;

  const conversation = new Conversation(model, draw, async ({ name }, status) => {
    code = null;
    if (name !== "code" || status.code == null) return;
    const shown = { text: status.code, copied: false };
    code = shown;
    try {
      await navigator.clipboard.writeText(shown.text);
      shown.copied = true;
    } catch {
      // A page that is not served securely has no clipboard. The code is still shown.
    }
    draw();
  });
  // ipywidgets marks a view that it has restored from a saved notebook, with no kernel behind it.
  if (el.classList.contains("jupyter-widgets-disconnected")) conversation.close();
  const show = screen(el, model.get("_grid"), conversation, draw);
  const charts = figures(el, model.widget_manager);

  const hideCode = () => {
    code = null;
    draw();
  };
  const codeBox = (/** @type {NonNullable<typeof code>} */ { text, copied }) => {
    const state = copied ? "Copied." : "Select this to copy it.";
    const note = h("p", { role: "status" }, state, " It puts a widget called view in this state.");
    const shown = h("pre", { class: "pdlime-scroll", tabindex: 0 }, text);
    const close = tool("Close", hideCode, "Copy code");
    return h("div", { class: "pdlime-code" }, note, shown, close);
  };
  /** Return the buttons at the end of the header. */
  const tools = () => {
    const ask = () =>
      conversation.act({ pane: "head", name: "code", value: null, replaces: false });
    const isFull = el.matches(":fullscreen");
    const resize = () => (isFull ? document.exitFullscreen() : el.requestFullscreen());
    const children = [
      conversation.ended
        ? h("p", { class: "pdlime-ended", role: "alert" }, ENDED)
        : tool("Copy code", ask),
      tool(isFull ? "Exit full screen" : "Full screen", resize, "size"),
      code && codeBox(code),
    ];
    return { key: JSON.stringify([isFull, code, conversation.ended]), children };
  };

  /** Return a pane's error and progress bar. They show in the pane where the user last acted. */
  const messages = (/** @type {string} */ pane) => {
    const { inFlight, status } = conversation;
    const acted = MESSAGE_PANES[conversation.pane] ?? conversation.pane;
    const here = pane === (panes.body?.length ? "body" : acted === "body" ? "main" : acted);
    const error =
      here && !conversation.unanswered().length && status.error !== dismissedError && status.error;
    const busy = here && inFlight?.slow && conversation.unanswered().length > 0;
    const text =
      conversation.canStop || !conversation.kernel ? "Working…" : "Waiting for the kernel…";
    const dismiss = tool("Dismiss", () => {
      dismissedError = status.error;
      draw();
    });
    const bar = h("progress", { value: status.share, "aria-label": text });
    const stop = conversation.canStop && tool("Stop", () => conversation.stop());
    const alert = h("div", { class: "pdlime-error", role: "alert" }, error);
    const children = [
      error && div("pdlime-failure", alert, dismiss),
      busy && div("pdlime-progress pdlime-busy", bar, text, stop),
    ];
    return { key: JSON.stringify([error, busy && [text, status.share]]), children };
  };

  function draw() {
    if (conversation.unanswered().length) dismissedError = null;
    el.classList.toggle("pdlime-frozen", conversation.ended);
    show(withPrefetched(panes, conversation.unanswered()), (pane) =>
      pane === "head" ? tools() : messages(pane),
    );
    charts.update();
  }

  /** @type {Record<string, string>} The JSON that each pane was last parsed from. */
  const texts = {};
  let isScheduled = false;
  const receive = () => {
    isScheduled = false;
    for (const pane of PANES) {
      const text = model.get(`_${pane}`);
      if (!text || text === texts[pane]) continue;
      texts[pane] = text;
      panes[pane] = JSON.parse(text);
    }
    if (model.get("_status").code == null) code = null;
    conversation.advance();
    draw();
  };
  // Traits that change together are drawn together, although marimo sets them one by one.
  const scheduleReceive = () => {
    if (!isScheduled) queueMicrotask(receive);
    isScheduled = true;
  };
  for (const trait of [...PANES, "status"]) model.on(`change:_${trait}`, scheduleReceive);
  el.onfullscreenchange = draw;
  el.onkeydown = (event) => {
    if (code && event.key === "Escape") hideCode();
    // With no kernel, a field must not seem to accept input.
    const { target } = event;
    const isField = target instanceof Element && target.matches("input, select");
    if (conversation.ended && isField && event.key !== "Tab" && usesKey(target, event))
      event.preventDefault();
  };
  receive();
  // Lists can scroll to their selected row only once they are in the page.
  const sizes = new ResizeObserver(() => {
    // marimo's editor limits the height of an output.
    const root = el.getRootNode();
    const isCapped = root instanceof ShadowRoot && root.host.closest(".marimo-cell.interactive");
    el.classList.toggle("pdlime-capped", Boolean(isCapped));
    draw();
  });
  sizes.observe(el);

  hideSavedPicture(el, model.get("_comm_id"));
  // After a reload, marimo may make the view before its model arrives, and then gives it no styles.
  if (el.getRootNode() instanceof ShadowRoot) addStyle(el, model.get("_css"));
  const cleanups = [keepPicture(model, conversation), shareKeys(el)];
  return () => {
    for (const cleanup of cleanups) cleanup();
    conversation.close();
    charts.close();
    sizes.disconnect();
  };
}

export default { render };
