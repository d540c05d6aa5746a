import { h } from "../dom.js";

export function image() {
  return h("div");
}
