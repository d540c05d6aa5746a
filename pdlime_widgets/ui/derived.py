"""A view of a table says which columns follow which, and has a checkbox that turns that off."""

from abc import abstractmethod
from typing import Any, Self, TypeVar

from pdlime_widgets.core.options import check_flag
from pdlime_widgets.data.derived.sentences import who_follows
from pdlime_widgets.data.table import Table
from pdlime_widgets.ui import blocks
from pdlime_widgets.ui.blocks import Pane
from pdlime_widgets.ui.code import assignments
from pdlime_widgets.ui.parsing import as_flag
from pdlime_widgets.ui.view import Actions, Changes, View

S = TypeVar("S")

SETTINGS = {"derived": True}
ACTIONS: Actions = {"derived": lambda sent: {"derived": as_flag(sent)}}


class TabularView(View[S]):
    """Every result depends on the derived columns, so the checkbox moves to another view."""

    _switched_off: Self | None = None
    """While no column follows, the view as it was when they did."""

    @abstractmethod
    def without_derived(self) -> Self:
        """Return a new view of the same model and data, in which no column follows another."""

    @property
    def _table(self) -> Table:
        return (self._switched_off or self).instances.table

    @property
    def derived_values(self) -> dict[str, Any]:
        return {"derived": self._switched_off is None}

    def with_derived_switch(self, head: Pane) -> Pane:
        """Add the checkbox, and a line on what follows what, to the controls of a header."""
        (controls,), table = head, self._table
        if not table.derived or controls is None:
            return head
        is_on = self._switched_off is None
        checkbox = blocks.control("checkbox", "derived", "Derived columns", is_on)
        said = who_follows(table) if is_on else "Every column moves alone."
        note = f"{controls['note']}\n{said}"
        return [controls | {"items": (*controls["items"], checkbox), "note": note}]

    def change(self, changes: Changes, *, recheck: bool = True) -> None:
        changes = self.every_setting(changes["settings"]) if "settings" in changes else changes
        is_on = self._switched_off is None
        follow = check_flag("derived", changes.get("derived", is_on))
        if follow == is_on or not self._table.derived:
            super().change(changes, recheck=recheck)
            return
        following = (self._switched_off or self).fork({})
        other = following if follow else following.without_derived()
        other.progress = self.progress
        for name, value in self.code_values().items():
            if name == "settings":
                value = {key: one for key, one in value.items() if key != "derived"}
            View.change(other, {name: value})
        vars(other)["_switched_off"] = None if follow else following
        View.change(other, changes)
        vars(self).update(vars(other))

    def to_code(self, name: str) -> str:
        # Edits mean something else once no column follows, so that has to be set before them.
        first = assignments(name, {"settings": {"derived": False}}) if self._switched_off else ""
        return first + super().to_code(name)
