"""Lets a test run code in a marimo kernel, which has no call for that."""

import contextlib
import io
import traceback

import anywidget

_SCRIPT = """export default {
  render({ model }) {
    let answer;
    model.on("msg:custom", (reply) => answer(reply));
    window.runInKernel = (code) => new Promise((resolve) => ((answer = resolve), model.send(code)));
  },
};"""


class Console(anywidget.AnyWidget):
    _esm = _SCRIPT

    def __init__(self, names):
        super().__init__()
        self.on_msg(lambda _, code, buffers: self.send(_reply(code, names)))


def _reply(code, names):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        try:
            exec(code, names)
        except Exception:
            return {"error": traceback.format_exc()}
    return {"out": out.getvalue(), "error": None}
