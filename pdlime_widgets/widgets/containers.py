"""Leaves the picture of a widget that is displayed inside a VBox, a Tab or another Box.

IPython displays only the outer box, so the widget's own ``_ipython_display_`` is never called.
"""

from collections.abc import Iterator
from typing import Any

import ipywidgets
from IPython import get_ipython

from pdlime_widgets.widgets.link import PageConnection


def watch_containers(widget: Any) -> None:
    if hasattr(widget, "on_displayed"):  # In ipywidgets 7, a box tells its children.
        widget.on_displayed(_display_picture)
    elif (shell := get_ipython()) is not None:
        shell.display_formatter.mimebundle_formatter.for_type(ipywidgets.Box, _with_pictures)


def _with_pictures(box: ipywidgets.Box) -> Any:
    for widget in _descendants(box):
        if isinstance(getattr(widget, "link", None), PageConnection):
            _display_picture(widget)
    return box._repr_mimebundle_()


def _descendants(box: ipywidgets.Box) -> Iterator[ipywidgets.Widget]:
    for child in box.children:
        yield child
        if isinstance(child, ipywidgets.Box):
            yield from _descendants(child)


def _display_picture(widget: Any) -> None:
    if widget.comm is not None:  # A closed widget has no screen.
        widget.link.snapshot.display()
