// The entry point of a live widget, which anywidget loads. It joins a screen to the kernel, and
// adds the commands, errors and progress bars that only a live screen has.

import { button, div, h } from "./dom.js";
import { figures } from "./figures.js";
import { Conversation } from "./kernel.js";
import { shareKeys, usesKey } from "./keys.js";
import { screen } from "./screen.js";
import { keepPicture } from "./snapshot.js";

const PANES = ["head", "list", "progress", "main", "side", "foot", "body", "ahead"];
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

/** The notices on an edit come first, as the user has just made it. */
const URGENT = ["out_of_range", "unusual"];

/** @type {<A extends unknown[], R>(compute: (...inputs: A) => R) => (...inputs: A) => R} */
function keepingLastResult(compute) {
  /** @type {any} */
  let last;
  return (...inputs) => {
    if (
      !last?.inputs.every(
        (/** @type {unknown} */ old, /** @type {number} */ i) => old === inputs[i],
      )
    )
      last = { inputs, result: compute(...inputs) };
    return last.result;
  };
}

/**
 * Return a function that moves the curve's notices to the end of the row's pane. The screen then
 * has one place for them, and they take no height from the curve.
 *
 * @returns {(panes: Panes) => Panes}
 */
function gatheringNotices() {
  const isNotices = (/** @type {Block | null} */ block) => block?.kind === "notices";
  const without = keepingLastResult((/** @type {Panes[string]} */ pane) =>
    pane.filter((block) => !isNotices(block)),
  );
  const joined = keepingLastResult(
    (/** @type {Panes[string]} */ side, /** @type {string} */ others) => {
      const all = [...JSON.parse(others), ...(side.find(isNotices)?.items ?? [])];
      const rank = (/** @type {any} */ { code }) => [...URGENT, code].indexOf(code);
      const items = all
        .filter((item, i) => all.findIndex(({ finding }) => finding === item.finding) === i)
        .sort((a, b) => rank(a) - rank(b));
      return [...side.filter((block) => !isNotices(block)), { kind: "notices", items }];
    },
  );
  return (panes) => {
    if (!panes.side?.length) return panes;
    const ofCurve = JSON.stringify(panes.main.find(isNotices)?.items ?? []);
    return { ...panes, main: without(panes.main), side: joined(panes.side, ofCurve) };
  };
}

/** @type {(head: Panes[string], isFull: boolean) => Panes[string]} Add the widget's own commands. */
function withCommands([toolbar, ...rest], isFull) {
  const command = (/** @type {string} */ name, /** @type {string} */ label) => ({
    type: "button",
    name,
    label,
  });
  const more = [
    command("code", "Copy code"),
    command("size", isFull ? "Exit full screen" : "Full screen"),
  ];
  return [
    { kind: "controls", ...toolbar, more: [...more, ...(toolbar?.more ?? [])], menuLabel: "More" },
    ...rest,
  ];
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
  // If the browser refuses full screen, the menu goes on offering it.
  const resize = () =>
    el.matches(":fullscreen") ? document.exitFullscreen() : el.requestFullscreen().catch(draw);
  const backend = {
    live: true,
    unanswered: () => conversation.unanswered(),
    act: (/** @type {Action} */ action) =>
      void (action.name === "size" ? resize() : conversation.act(action)),
  };
  const show = screen(el, model.get("_grid"), backend, draw);
  const [head, withOneNotice] = [keepingLastResult(withCommands), gatheringNotices()];
  const charts = figures(el, model.widget_manager);

  const hideCode = () => {
    code = null;
    draw();
  };
  const codeBox = (/** @type {NonNullable<typeof code>} */ { text, copied }) => {
    const state = copied ? "Copied." : "Select this to copy it.";
    const note = h("p", { role: "status" }, state, " It puts a widget called view in this state.");
    const shown = h("pre", { class: "pdlime-scroll", tabindex: 0 }, text);
    const close = tool("Close", hideCode);
    return h("div", { class: "pdlime-code" }, note, shown, close);
  };
  /** Return what hangs from the header: the code, or the news that the kernel has gone. */
  const overlays = () => {
    const ended = conversation.ended && h("p", { class: "pdlime-ended", role: "alert" }, ENDED);
    return {
      key: JSON.stringify([code, conversation.ended]),
      children: [ended, code && codeBox(code)],
    };
  };

  /** Return a pane's error and progress bar. They show in the pane where the user last acted. */
  const messages = (/** @type {string} */ pane) => {
    const { inFlight, status } = conversation;
    const isRoomy = ["main", "side", "foot"].includes(conversation.pane);
    const here = pane === (panes.body?.length ? "body" : isRoomy ? conversation.pane : "main");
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
    const shown = withOneNotice(withPrefetched(panes, conversation.unanswered()));
    shown.head = head(shown.head, el.matches(":fullscreen"));
    show(shown, (pane) => (pane === "head" ? overlays() : messages(pane)));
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
