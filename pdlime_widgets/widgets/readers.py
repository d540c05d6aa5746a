"""When marimo should rerun the cells that read a widget.

It does so only when the page sets a trait. So the kernel counts changes, and the page copies each
new count into the trait ``_seen``.
"""

from typing import Literal


class Readers:
    """A cell that sets a trait reads the widget too, and so is rerun with the others.

    What it sets in that rerun is not counted, or it could be rerun for ever.
    """

    def __init__(self) -> None:
        self.changes = 0
        self._stage: Literal["current", "changed by code", "rerunning"] = "current"

    @property
    def are_due(self) -> bool:
        """Whether the page should call back, which reaches the kernel once the cells have run."""
        return self._stage != "current"

    def note_action(self) -> None:
        self.changes += 1
        self._stage = "current"

    def note_assignment(self) -> None:
        if self._stage == "current":
            self._stage = "changed by code"

    def advance(self, seen: int) -> None:
        """Answer the page's call. ``seen`` is the last count that it has copied."""
        if self._stage == "changed by code":
            self.changes += 1
            self._stage = "rerunning"
        elif seen == self.changes:
            self._stage = "current"
