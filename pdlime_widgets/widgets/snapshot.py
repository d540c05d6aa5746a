"""A picture of a widget's last state, which a saved notebook shows without a kernel."""

from collections.abc import Callable
from typing import Any

from IPython import get_ipython
from IPython.display import display, update_display

from pdlime_widgets.core.progress import finish
from pdlime_widgets.report.picture import Picture
from pdlime_widgets.ui.blocks import Screen


class Snapshot:
    """A second output after the widget's own. The live widget hides it by its class."""

    def __init__(self, comm_id: str, screen: Callable[[], Screen]) -> None:
        self._name, self._screen = f"pdlime-snapshot-{comm_id}", screen
        self._picture = Picture()
        self._shell: Any = None
        self._drawn: Screen | None = None

    @property
    def is_stale(self) -> bool:
        return self._shell is not None and self._drawn != self._screen()

    @property
    def is_behind_user(self) -> bool:
        """Whether it is stale in more than what the slow extras fill in."""
        drawn, screen = self._drawn or {}, self._screen()
        panes = screen.keys() - {"list", "progress"}
        return self.is_stale and any(drawn[pane] != screen[pane] for pane in panes)

    def display(self) -> None:
        self._show(display)
        if self._shell is None and (shell := get_ipython()) is not None:
            # With no page to ask for it, the picture follows each cell's changes.
            shell.events.register("post_run_cell", self.flush)
            self._shell = shell

    def step(self) -> None:
        """Draw one of its charts; or, once all are drawn, show it."""
        drawn, self._drawn = self._drawn, self._screen()  # One that fails is not tried again.
        is_ready = next(self._picture.steps(self._drawn), None) is None
        self._drawn = drawn
        if is_ready:
            self.flush()

    def flush(self, result: object = None) -> None:
        if self.is_stale:
            self._show(update_display)

    def close(self) -> None:
        self.flush()
        if self._shell is not None:
            self._shell.events.unregister("post_run_cell", self.flush)

    def _show(self, show: Callable[..., object]) -> None:
        self._drawn = screen = self._screen()
        content = finish(self._picture.steps(screen))
        picture = f'<div class="pdlime-snapshot {self._name}">{content}</div>'
        show({"text/html": picture}, raw=True, display_id=self._name)
