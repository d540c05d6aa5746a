// The anywidget adapter.

import { h, OWN_KEYS } from "./dom.js";
import { render } from "./render.js";

/**
 * ipywidgets' sliders have no names, so give them those that a readout carries.
 * They may be drawn a little after it.
 *
 * @param {HTMLElement} element
 * @param {string[][]} names Each slider's feature and value.
 */
function nameSliders(element, names, tries = 50) {
  const handles = element.closest(".pdlime-pane")?.querySelectorAll(".noUi-handle") ?? [];
  if (handles.length < names.length) {
    if (tries) setTimeout(() => nameSliders(element, names, tries - 1), 100);
    return;
  }
  names.forEach(([name, value], i) => {
    handles[i].setAttribute(OWN_KEYS, "");
    handles[i].setAttribute("aria-label", name);
    handles[i].setAttribute("aria-valuetext", value);
  });
}

/** @param {{model: any, el: HTMLElement}} context */
function mount({ model, el }) {
  const root = h("div", { class: "pdlime-panel" });
  const draw = () => {
    /** @type {import("./render.js").Block[]} */
    const blocks = model.get("blocks");
    render(root, blocks, (name, value = null) => model.send({ name, value }));
    const sliders = blocks.find((block) => block.sliders)?.sliders;
    if (sliders) nameSliders(el, sliders);
  };
  el.append(root);
  // While this view is alive, the picture saved for reading without a kernel stays hidden.
  const snapshot = model.get("snapshot");
  if (snapshot) {
    const hidden = `.${snapshot}, .jp-OutputArea-child:has(> * > .${snapshot})`;
    el.append(h("style", {}, `${hidden} { display: none !important }`));
  }
  model.on("change:blocks", draw);
  // After a refused action the controls must go back to the unchanged state.
  model.on("msg:custom", draw);
  draw();
}

export default { render: mount };
