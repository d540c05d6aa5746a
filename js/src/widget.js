// The anywidget adapter: a screen, the kernel behind it, and the tools that only a live one has.

import { button, create, div, h } from "./dom.js";
import { figures } from "./figures.js";
import { Conversation } from "./kernel.js";
import { shareKeys, usesKey } from "./keys.js";
import { screen } from "./screen.js";
import { keepPicture } from "./snapshot.js";

const PANES = ["head", "list", "progress", "main", "side", "foot", "ahead"];
/** @type {Record<string, string>} These panes are too small for a message. */
const BESIDE = { head: "main", progress: "list" };
const ENDED = "This has lost its kernel. Run the cell again to use it.";

/** @type {(text: string, act: () => unknown, id?: string) => Tag} */
const tool = (text, act, id = text) => button(text, act, { "data-id": id, "data-name": id });

/**
 * A row that was explained ahead of its click shows at once, unless something else is changing too.
 *
 * @type {(panes: Record<string, any>, waiting: Action[]) => Panes}
 */
function foreseen({ ahead, ...panes }, waiting) {
  const isPlain = waiting.every(({ name }) => name === "instance");
  const side = isPlain && ahead?.[waiting.at(-1)?.value];
  return side ? { ...panes, side } : panes;
}

/** @param {{model: any, el: HTMLElement}} context */
function render({ model, el }) {
  el.classList.add("pdlime");
  /** @type {Record<string, any>} */
  const panes = {};
  /** @type {{text: string, copied: boolean} | null} */
  let code = null;
  /** @type {unknown} */
  let dismissed = null;

  const talk = new Conversation(model, draw, async ({ name }, status) => {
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
  if (el.classList.contains("jupyter-widgets-disconnected")) talk.close();
  const show = screen(el, model.get("_grid"), talk, draw);
  const charts = figures(el, model.widget_manager);

  const hideCode = () => ((code = null), draw());
  const codeBox = (/** @type {NonNullable<typeof code>} */ { text, copied }) => {
    const state = copied ? "Copied." : "Select this to copy it.";
    const note = h("p", { role: "status" }, state, " It puts a widget called view in this state.");
    const shown = h("pre", { class: "pdlime-scroll", tabindex: 0 }, text);
    const close = tool("Close", hideCode, "Copy code");
    return h("div", { class: "pdlime-code" }, note, shown, close);
  };
  const tools = () => {
    const ask = () => talk.act({ pane: "head", name: "code", value: null, replaces: false });
    const isFull = el.matches(":fullscreen");
    const resize = () => (isFull ? document.exitFullscreen() : el.requestFullscreen());
    const children = [
      talk.ended ? h("p", { class: "pdlime-ended", role: "alert" }, ENDED) : tool("Copy code", ask),
      tool(isFull ? "Exit full screen" : "Full screen", resize, "size"),
      code && codeBox(code),
    ];
    return { key: JSON.stringify([isFull, code, talk.ended]), children };
  };

  /** Errors and progress go in the pane where the user acted. */
  const status = (/** @type {string} */ pane) => {
    const { flying, status } = talk;
    const here = pane === (BESIDE[talk.pane] ?? talk.pane);
    const error = here && !talk.unanswered().length && status.error !== dismissed && status.error;
    const busy = here && flying?.slow && talk.unanswered().length > 0;
    const text = talk.canStop || !talk.kernel ? "Working…" : "Waiting for the kernel…";
    const dismiss = tool("Dismiss", () => ((dismissed = status.error), draw()));
    const bar = h("progress", { value: status.share, "aria-label": text });
    const stop = talk.canStop && tool("Stop", () => talk.stop());
    const alert = h("div", { class: "pdlime-error", role: "alert" }, error);
    const children = [
      error && div("pdlime-failure", alert, dismiss),
      busy && div("pdlime-progress pdlime-busy", bar, text, stop),
    ];
    return { key: JSON.stringify([error, busy && [text, status.share]]), children };
  };

  function draw() {
    if (talk.unanswered().length) dismissed = null;
    el.classList.toggle("pdlime-frozen", talk.ended);
    show(foreseen(panes, talk.unanswered()), (pane) => (pane === "head" ? tools() : status(pane)));
    charts.update();
  }

  /** @type {Record<string, string>} */
  const texts = {};
  const receive = () => {
    for (const pane of PANES) {
      const text = model.get(`_${pane}`);
      if (text && text !== texts[pane]) panes[pane] = JSON.parse((texts[pane] = text));
    }
    if (model.get("_status").code == null) code = null;
    talk.advance();
    draw();
  };
  // Traits that change together are drawn together, although marimo sets them one by one.
  let isDue = false;
  const soon = () => {
    if (!isDue) queueMicrotask(() => ((isDue = false), receive()));
    isDue = true;
  };
  for (const trait of [...PANES, "status"]) model.on(`change:_${trait}`, soon);
  el.onfullscreenchange = draw;
  el.onkeydown = (event) => {
    if (code && event.key === "Escape") hideCode();
    const { target } = event;
    const isField = target instanceof Element && target.matches("input, select");
    if (talk.ended && isField && event.key !== "Tab" && usesKey(target, event))
      event.preventDefault();
  };
  receive();
  // Lists can scroll to their selected row only once they are in the page.
  const sizes = new ResizeObserver(() => {
    const root = el.getRootNode();
    const isCapped = root instanceof ShadowRoot && root.host.closest(".marimo-cell.interactive");
    el.classList.toggle("pdlime-capped", Boolean(isCapped));
    draw();
  });
  sizes.observe(el);

  // While this view is alive, the picture saved for reading without a kernel stays hidden.
  const picture = `.pdlime-snapshot-${model.get("_comm_id")}`;
  const hidden = `${picture}, :is(.jp-OutputArea-child, .output_area):has(> * > ${picture})`;
  // Notebook 6 may have measured the two together, and put them in a small box that scrolls.
  const unboxed = `.output_scroll:has(${picture}) { height: auto !important }`;
  el.append(create(h("style", {}, `${hidden} { display: none !important } ${unboxed}`)));
  // After a reload, marimo may make the view before its model arrives, and then gives it no styles.
  if (el.getRootNode() instanceof ShadowRoot) el.append(create(h("style", {}, model.get("_css"))));
  const releases = [keepPicture(model, talk), shareKeys(el)];
  return () => {
    for (const release of releases) release();
    talk.close();
    charts.close();
    sizes.disconnect();
  };
}

export default { render };
