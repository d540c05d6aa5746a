"""A picture of a widget's last state, which a saved notebook shows without a kernel."""

import threading
import time
import uuid
from collections.abc import Callable
from typing import Any

from IPython import get_ipython
from IPython.display import display, update_display

_DEBOUNCE_SECONDS = 0.7


class Snapshot:
    """A second output after the widget's own. The live widget hides it by its class."""

    def __init__(self, draw: Callable[[], str]) -> None:
        self.name = f"pdlime-snapshot-{uuid.uuid4().hex[:12]}"
        self._draw: Callable[[], str] | None = draw
        self._shell: Any = None
        self._lock = threading.RLock()
        self._due: float | None = None
        self._timer: threading.Timer | None = None

    def display(self) -> None:
        with self._lock:
            display(self._bundle(), raw=True, display_id=self.name)
            if self._shell is None and (shell := get_ipython()) is not None:
                # A notebook run by a script ends with its last cell, and waits for no timer.
                shell.events.register("post_run_cell", self.flush)
                self._shell = shell

    def touch(self) -> None:
        """Note a change. The picture follows once changes have paused."""
        if self._shell is not None:
            self._due = time.monotonic() + _DEBOUNCE_SECONDS
            if self._timer is None:
                self._wait(_DEBOUNCE_SECONDS)

    def flush(self, result: object = None) -> None:
        with self._lock:
            if self._due is not None and self._draw is not None:
                self._due = None
                update_display(self._bundle(), raw=True, display_id=self.name)

    def close(self) -> None:
        self.flush()
        with self._lock:
            shell, timer, self._shell, self._draw = self._shell, self._timer, None, None
        if timer is not None:
            timer.cancel()
            timer.join()
        if shell is not None:
            shell.events.unregister("post_run_cell", self.flush)

    def _wait(self, seconds: float) -> None:
        self._timer = threading.Timer(seconds, self._ring)
        self._timer.daemon = True
        self._timer.start()

    def _ring(self) -> None:
        self._timer, due = None, self._due
        if due is not None and due > time.monotonic():
            self._wait(due - time.monotonic())
        else:
            self.flush()

    def _bundle(self) -> dict[str, str]:
        picture = self._draw() if self._draw else ""
        return {"text/html": f'<div class="pdlime-snapshot {self.name}">{picture}</div>'}
