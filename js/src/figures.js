// Keeps a bqplot view in each chart's slot. The SVG renderer's marks stand in until it has drawn,
// and so for good if bqplot's script does not load.

const MARKS = ".line[d], .object_grp, .heatmapcell, image";

/** @param {any} view ipywidgets 7 has Lumino under its earlier name. */
const luminoOf = (view) => view.luminoWidget ?? view.pWidget;

/**
 * @param {HTMLElement} root
 * @param {any} manager
 */
export function figures(root, manager) {
  /** @type {Map<Element, Promise<any>>} */
  const views = new Map();
  // bqplot waits 300 ms before it follows a new size, in which its marks would miss our ticks.
  const sizes = new ResizeObserver((entries) => {
    for (const { target } of entries) views.get(target)?.then((view) => view?.relayout?.());
  });

  const show = async (/** @type {HTMLElement} */ slot) => {
    const model = await manager.get_model(slot.dataset.id);
    // A widget is drawn before it is put in the page, and a figure needs to know its size.
    while (views.has(slot) && !slot.clientWidth) await new Promise(requestAnimationFrame);
    if (!views.has(slot)) return null;
    const view = await manager.create_view(model);
    takeOverOnceDrawn(slot);
    // Merely appended, a view draws no marks.
    if (slot.isConnected) luminoOf(view).constructor.attach(luminoOf(view), slot);
    sizes.observe(slot);
    return view;
  };
  const keep = (/** @type {Element[]} */ slots) => {
    for (const [slot, view] of views) {
      if (slots.includes(slot)) continue;
      views.delete(slot);
      sizes.unobserve(slot);
      view.then(remove);
    }
    for (const slot of slots.filter((slot) => !views.has(slot))) {
      const view = Promise.resolve(/** @type {any} */ (slot)).then(show);
      views.set(slot, view.catch(console.warn));
    }
  };
  return {
    update: () => keep([...root.querySelectorAll(".pdlime-figure")]),
    close: () => keep([]),
  };
}

/** @param {HTMLElement} slot */
function takeOverOnceDrawn(slot) {
  const changes = new MutationObserver(() => {
    if (!slot.querySelector(`.bqplot :is(${MARKS})`)) return;
    changes.disconnect();
    // The figure's other marks follow its first before the next frame.
    requestAnimationFrame(() => {
      slot.toggleAttribute("data-drawn", true);
      slot.nextElementSibling?.replaceChildren();
    });
  });
  changes.observe(slot, { childList: true, attributeFilter: ["d"], subtree: true });
}

/** @param {any} view */
function remove(view) {
  if (!view) return;
  // Lumino refuses to detach a widget whose slot has already left the page.
  if (!view.el.isConnected) document.body.append(view.el);
  view.remove();
}
