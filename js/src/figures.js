// Keeps a bqplot view in each chart's slot. Views are Lumino widgets: merely appended, they draw
// no marks.

/**
 * @param {HTMLElement} root
 * @param {any} manager
 */
export function figures(root, manager) {
  /** @type {Map<Element, Promise<any>>} */
  const views = new Map();
  // bqplot waits 300 ms before it follows a new size, in which its marks would miss our ticks.
  const sizes = new ResizeObserver((entries) => {
    for (const { target } of entries) views.get(target)?.then((view) => view?.relayout());
  });

  const show = async (/** @type {HTMLElement} */ slot) => {
    const model = await manager.get_model(slot.dataset.id);
    // A widget is drawn before it is put in the page, and a figure needs to know its size.
    while (views.has(slot) && !slot.clientWidth) await new Promise(requestAnimationFrame);
    if (!views.has(slot)) return null;
    const view = await manager.create_view(model);
    if (slot.isConnected) view.luminoWidget.constructor.attach(view.luminoWidget, slot);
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
    for (const slot of slots) {
      if (!views.has(slot)) views.set(slot, Promise.resolve(/** @type {any} */ (slot)).then(show));
    }
  };
  return {
    update: () => keep([...root.querySelectorAll(".pdlime-figure")]),
    close: () => keep([]),
  };
}

/** @param {any} view */
function remove(view) {
  if (!view) return;
  // Lumino refuses to detach a widget whose slot has already left the page.
  if (!view.el.isConnected) document.body.append(view.el);
  view.remove();
}
