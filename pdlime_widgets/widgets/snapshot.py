"""The static picture of a widget that a saved notebook shows when there is no kernel."""

from collections.abc import Callable, Iterator
from typing import Any

import ipywidgets
from IPython import get_ipython
from IPython.display import display, update_display

from pdlime_widgets.core.progress import finish
from pdlime_widgets.report.picture import Picture
from pdlime_widgets.ui.blocks import Screen


class Snapshot:
    """A picture of a widget's screen, displayed as a second output below the widget.

    While the widget is live, its script hides the picture, which it finds by its CSS class.
    """

    def __init__(self, comm_id: str, current_screen: Callable[[], Screen]) -> None:
        self._display_id = f"pdlime-snapshot-{comm_id}"
        self._current_screen = current_screen
        self._picture = Picture()
        self._shell: Any = None
        self._drawn_screen: Screen | None = None

    @property
    def is_stale(self) -> bool:
        """Whether the picture has been displayed, and the screen has changed since."""
        return self._shell is not None and self._drawn_screen != self._current_screen()

    @property
    def misses_user_change(self) -> bool:
        """Whether the picture is stale outside the panes that background work fills in."""
        drawn, screen = self._drawn_screen or {}, self._current_screen()
        panes = screen.keys() - {"head", "list", "progress"}
        return self.is_stale and any(drawn[pane] != screen[pane] for pane in panes)

    def display(self) -> None:
        """Add the picture to the output of the running cell."""
        self._show(display)
        if self._shell is None and (shell := get_ipython()) is not None:
            # A notebook that runs without a browser has no page to ask for updates.
            shell.events.register("post_run_cell", self.update)
            self._shell = shell

    def step(self) -> None:
        """Draw one more chart, or update the picture once all its charts are drawn.

        Drawing one chart at a time keeps the kernel free for the user's next action.
        """
        # If drawing raises, the screen stays marked as drawn, so that it is not tried again.
        previous, self._drawn_screen = self._drawn_screen, self._current_screen()
        is_ready = next(self._picture.steps(self._drawn_screen), None) is None
        self._drawn_screen = previous
        if is_ready:
            self.update()

    def update(self, cell_result: object = None) -> None:
        """Redraw the picture now if it is stale. IPython passes ``cell_result`` to its hooks."""
        if self.is_stale:
            self._show(update_display)

    def close(self) -> None:
        self.update()
        if self._shell is not None:
            self._shell.events.unregister("post_run_cell", self.update)

    def _show(self, show: Callable[..., object]) -> None:
        self._drawn_screen = screen = self._current_screen()
        content = finish(self._picture.steps(screen))
        html = f'<div class="pdlime-snapshot {self._display_id}">{content}</div>'
        show({"text/html": html}, raw=True, display_id=self._display_id)


def display_snapshot_in_boxes(widget: Any) -> None:
    """Have a widget's snapshot displayed even when it sits in a VBox, a Tab or another Box.

    IPython displays only the outer box, and never calls the inner widget's ``_ipython_display_``.
    """
    if hasattr(widget, "on_displayed"):  # In ipywidgets 7, a box tells its children.
        widget.on_displayed(_display_snapshot_of)
    elif (shell := get_ipython()) is not None:
        shell.display_formatter.mimebundle_formatter.for_type(ipywidgets.Box, _format_box)


def _format_box(box: ipywidgets.Box) -> Any:
    for widget in _descendants(box):
        _display_snapshot_of(widget)
    return box._repr_mimebundle_()


def _descendants(box: ipywidgets.Box) -> Iterator[ipywidgets.Widget]:
    for child in box.children:
        yield child
        if isinstance(child, ipywidgets.Box):
            yield from _descendants(child)


def _display_snapshot_of(widget: Any) -> None:
    """Display the snapshot of one of our widgets. A closed one, or any other widget, has none."""
    if widget.comm is None:
        return
    snapshot = getattr(getattr(widget, "link", None), "snapshot", None)
    if isinstance(snapshot, Snapshot):
        snapshot.display()
