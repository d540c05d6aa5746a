"""Runs what the user asks for in the browser, in such a way that they can stop it."""

import threading
from collections.abc import Callable

PATIENCE_SECONDS = 0.4
"""Work that takes longer shows its progress."""


class Foreground:
    """With subshells on, clicks arrive on a thread that the kernel's interrupt never reaches.

    Such work moves to a thread of its own, so that the subshell can still deliver a "stop".
    """

    def __init__(self) -> None:
        self._last: threading.Thread | None = None
        self._stopping = False

    @property
    def can_stop(self) -> bool:
        """Whether the caller is out of the kernel's reach, and so needs `stop`."""
        return threading.current_thread().name == "pdlime action"

    def run(self, work: Callable[[], object]) -> None:
        if threading.current_thread() is threading.main_thread():
            work()
            return
        before = self._last

        def in_turn() -> None:
            if before is not None:
                before.join()
            self._stopping = False
            work()

        self._last = thread = threading.Thread(target=in_turn, name="pdlime action", daemon=True)
        thread.start()
        thread.join(PATIENCE_SECONDS)

    def stop(self) -> None:
        self._stopping = True

    def check(self) -> None:
        """Call between steps."""
        if self._stopping and self.can_stop:
            raise KeyboardInterrupt
