import { breakable, h } from "../dom.js";
import { input } from "./controls.js";

/**
 * @import { Send } from "../dom.js"
 * @import { Control } from "./controls.js"
 */

/**
 * A field for each of the instance's values. `was` is the original of an edited one.
 *
 * @param {{rows: {name: string, controls: Control[], was: string | null}[]}} block
 * @param {Send} send
 */
export function whatif({ rows }, send) {
  return h(
    "div",
    { class: "pdlime-whatif" },
    rows.map(({ name, controls, was }) =>
      h(
        "div",
        { class: was != null && "pdlime-edited" },
        h(
          "span",
          {},
          breakable(name),
          was != null && h("span", { class: "pdlime-muted" }, ` was ${was}`),
        ),
        controls.map((control) => input(control, send)),
      ),
    ),
  );
}
