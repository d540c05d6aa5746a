// Puts a bqplot view in each chart's slot. The chart shows its SVG marks until bqplot has drawn,
// so it still works if bqplot's script never loads.

const MARKS = ".line[d], .object_grp, .heatmapcell, image";

/** @param {any} view Its Lumino widget is called `pWidget` in ipywidgets 7. */
const luminoOf = (view) => view.luminoWidget ?? view.pWidget;

/**
 * Return `update`, to call after each redraw, and `close`, which removes every view.
 *
 * @param {HTMLElement} root
 * @param {any} manager The host's widget manager.
 */
export function figures(root, manager) {
  /** @type {Map<Element, Promise<any>>} */
  const views = new Map();
  // bqplot waits 300 ms before it follows a new size, and meanwhile its marks miss our ticks.
  const sizes = new ResizeObserver((entries) => {
    for (const { target } of entries) views.get(target)?.then((view) => view?.relayout?.());
  });

  const show = async (/** @type {HTMLElement} */ slot) => {
    const model = await manager.get_model(slot.dataset.id);
    // A widget is drawn before it is put in the page, and a figure needs to know its size.
    while (views.has(slot) && !slot.clientWidth) await new Promise(requestAnimationFrame);
    if (!views.has(slot)) return null;
    const view = await manager.create_view(model);
    announceOnceDrawn(slot);
    // A view draws no marks if it is only appended: Lumino must attach it.
    if (slot.isConnected) luminoOf(view).constructor.attach(luminoOf(view), slot);
    sizes.observe(slot);
    return view;
  };
  const syncViews = (/** @type {Element[]} */ slots) => {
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
    update: () => syncViews([...root.querySelectorAll(".pdlime-figure")]),
    close: () => syncViews([]),
  };
}

/** @param {HTMLElement} slot It gets a "drawn" event when bqplot's marks appear in it. */
function announceOnceDrawn(slot) {
  const changes = new MutationObserver(() => {
    if (!slot.querySelector(`.bqplot :is(${MARKS})`)) return;
    changes.disconnect();
    // The figure's other marks follow its first before the next frame.
    requestAnimationFrame(() => {
      slot.toggleAttribute("data-drawn", true);
      slot.dispatchEvent(new Event("drawn"));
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
