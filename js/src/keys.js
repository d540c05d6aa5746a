// Decides which key presses belong to the focused control. All others are left to the notebook.

const PRESS = ["Enter", " "];
const MOVE = [
  "ArrowUp",
  "ArrowDown",
  "ArrowLeft",
  "ArrowRight",
  "Home",
  "End",
  "PageUp",
  "PageDown",
];
/** With Ctrl or Cmd, these select, copy, undo or delete in a text field. */
const EDIT = ["a", "c", "v", "x", "y", "z", "backspace", "delete"];
const FIELDS = "textarea, select, input:is([type=text], [type=search])";

/**
 * Return whether the control handles this key press itself.
 *
 * @param {Element} control
 * @param {KeyboardEvent} event
 */
export function usesKey(control, { key, ctrlKey, metaKey, altKey, shiftKey }) {
  // AltGr, which types characters, arrives as Ctrl and Alt together.
  const isCommand = metaKey || (ctrlKey && !altKey);
  if (key === "Escape") return true; // It closes the options and the code box.
  if (key === "Enter" && (isCommand || altKey)) return false;
  if (key === "Enter" && shiftKey) return control.matches("textarea");
  if (control.matches(FIELDS))
    return !isCommand || MOVE.includes(key) || EDIT.includes(key.toLowerCase());
  if (isCommand || altKey) return false;
  return PRESS.includes(key) || (MOVE.includes(key) && !control.matches("button, [type=checkbox]"));
}

/**
 * Keep JupyterLab's shortcuts off the keys that a control uses. JupyterLab runs no shortcut at all
 * while the focused element has a certain attribute, so that is set anew before each key press.
 *
 * @param {HTMLElement} root
 * @returns {() => void} A function that removes the listener.
 */
export function shareKeys(root) {
  const decide = (/** @type {KeyboardEvent} */ event) => {
    const { target } = event;
    if (target instanceof Element && root.contains(target))
      target.toggleAttribute("data-lm-suppress-shortcuts", usesKey(target, event));
  };
  window.addEventListener("keydown", decide, true);
  return () => window.removeEventListener("keydown", decide, true);
}
