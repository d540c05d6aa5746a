import { h } from "../dom.js";

export function text() {
  return h("div");
}
