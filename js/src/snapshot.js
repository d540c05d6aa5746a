// Keeps the picture in a saved notebook up to date, where JupyterLab alone would not.

/** @import { Conversation } from "./kernel.js" */

/** A save is repeated if the picture that it missed comes within this many milliseconds. */
const LATE_MS = 30000;
const RETRY_MS = 200;

/**
 * JupyterLab knows where an update belongs only if it saw the cell run, and so not after a reload.
 *
 * @param {any} model
 * @param {Conversation} talk
 * @returns {() => void} What ends it.
 */
export function keepPicture(model, talk) {
  const [{ kernel }, context] = [talk, model.widget_manager?.context];
  if (!kernel || !context?.model.cells) return () => {};
  const name = `pdlime-snapshot-${model.get("_comm_id")}`;
  let [savedEarly, isSaving, isOwed] = [-Infinity, false, false];

  const saving = (/** @type {unknown} */ _, /** @type {string} */ state) => {
    isSaving = state === "started";
    if (!isSaving) return;
    isOwed = false;
    savedEarly = talk.flying || talk.status.wants ? performance.now() : -Infinity;
  };
  // Two saves at once would each take the other for a change on disk.
  const saveAgain = () => {
    if (isOwed && isSaving) setTimeout(saveAgain, RETRY_MS);
    else if (isOwed) context.save();
  };
  const update = (/** @type {unknown} */ _, /** @type {any} */ { header, content }) => {
    if (header.msg_type !== "update_display_data" || content.transient.display_id !== name) return;
    for (const { outputs } of context.model.cells) {
      for (let i = 0; i < outputs?.length; i++) {
        const old = `${outputs.get(i).data["text/html"]}`;
        if (!old.includes(name) || old === content.data["text/html"]) continue;
        outputs.set(i, { output_type: "display_data", data: content.data, metadata: {} });
      }
    }
    isOwed = performance.now() - savedEarly < LATE_MS;
    setTimeout(saveAgain, RETRY_MS);
  };
  kernel.iopubMessage.connect(update);
  context.saveState.connect(saving);
  return () => {
    kernel.iopubMessage.disconnect(update);
    context.saveState.disconnect(saving);
  };
}
