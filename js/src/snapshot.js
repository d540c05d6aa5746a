// Keeps the widget's picture in a saved notebook up to date. The kernel redraws that picture when
// the user pauses, which may be just after a save.

/** @import { Conversation } from "./kernel.js" */

/** A save is repeated if the picture that it missed comes within this many milliseconds. */
const LATE_MS = 30000;
const RETRY_MS = 200;

/**
 * Write each new picture into the notebook's outputs, and save again if a save has just missed it.
 * JupyterLab updates an output itself only if it saw the cell run, and so not after a reload.
 *
 * @param {any} model
 * @param {Conversation} conversation
 * @returns {() => void} A function that removes the listeners.
 */
export function keepPicture(model, conversation) {
  const { kernel } = conversation;
  const context = model.widget_manager?.context;
  if (!kernel || !context?.model.cells) return () => {};
  const name = `pdlime-snapshot-${model.get("_comm_id")}`;
  /** When a save last began while the picture was out of date. */
  let earlySaveTime = -Infinity;
  let isSaving = false;
  let needsSave = false;

  const onSaveState = (/** @type {unknown} */ _, /** @type {string} */ state) => {
    isSaving = state === "started";
    if (!isSaving) return;
    needsSave = false;
    earlySaveTime =
      conversation.inFlight || conversation.status.wants ? performance.now() : -Infinity;
  };
  // Wait for a running save, or each would mistake the other for an outside change to the file.
  const saveAgain = () => {
    if (needsSave && isSaving) setTimeout(saveAgain, RETRY_MS);
    else if (needsSave) context.save();
  };
  const onMessage = (/** @type {unknown} */ _, /** @type {any} */ { header, content }) => {
    if (header.msg_type !== "update_display_data" || content.transient.display_id !== name) return;
    for (const { outputs } of context.model.cells) {
      for (let i = 0; i < outputs?.length; i++) {
        const old = `${outputs.get(i).data["text/html"]}`;
        if (!old.includes(name) || old === content.data["text/html"]) continue;
        outputs.set(i, { output_type: "display_data", data: content.data, metadata: {} });
      }
    }
    needsSave = performance.now() - earlySaveTime < LATE_MS;
    setTimeout(saveAgain, RETRY_MS);
  };
  kernel.iopubMessage.connect(onMessage);
  context.saveState.connect(onSaveState);
  return () => {
    kernel.iopubMessage.disconnect(onMessage);
    context.saveState.disconnect(onSaveState);
  };
}
