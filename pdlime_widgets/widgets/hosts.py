"""What differs between the programs that show a notebook, such as Jupyter and marimo."""

import sys
from typing import Literal

from IPython import get_ipython

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.options import check_choice


def in_marimo() -> bool:
    return "marimo" in sys.modules and sys.modules["marimo"].running_in_notebook()


def in_jupyter() -> bool:
    return hasattr(get_ipython(), "kernel")


def uses_bqplot(renderer: str) -> bool:
    """Check the ``renderer`` option, and return whether it means bqplot in this host."""
    check_choice("renderer", renderer, ["auto", "bqplot", "svg"])
    if renderer == "bqplot" and in_marimo():
        raise InputError('marimo cannot show bqplot. Leave renderer out, or pass renderer="svg".')
    return renderer != "svg" and not in_marimo()


class MarimoReruns:
    """Makes marimo rerun the cells that read a widget whenever one of its traits changes.

    marimo reruns them only when the page sets a trait. So the kernel counts the changes, and the
    page copies each new count into the trait ``_seen``.

    A cell that assigns to a trait also reads the widget, so it is rerun with the others. What it
    assigns during that rerun is not counted, because the cell would otherwise run for ever.
    """

    def __init__(self) -> None:
        self.changes = 0
        self._stage: Literal["up to date", "changed by code", "rerunning"] = "up to date"

    @property
    def is_pending(self) -> bool:
        """Whether the page should call back. Its call arrives once the running cells have ended."""
        return self._stage != "up to date"

    def record_user_action(self) -> None:
        self.changes += 1
        self._stage = "up to date"

    def record_assignment(self) -> None:
        if self._stage == "up to date":
            self._stage = "changed by code"

    def advance(self, seen: int) -> None:
        """Handle the page's callback. ``seen`` is the last count that the page has copied."""
        if self._stage == "changed by code":
            self.changes += 1
            self._stage = "rerunning"
        elif seen == self.changes:
            self._stage = "up to date"
