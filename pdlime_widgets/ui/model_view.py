"""The base of every view that shows a user's model, with what a report needs to know about it."""

import copy
from abc import abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self, TypeVar

from pdlime_widgets.core.formatting import join_words
from pdlime_widgets.core.options import check_flag
from pdlime_widgets.data.conditions import Rule
from pdlime_widgets.data.derived.sentences import who_follows
from pdlime_widgets.data.table import Feature, Table
from pdlime_widgets.models.instance_set import InstanceSet, Rows
from pdlime_widgets.ui import controls
from pdlime_widgets.ui.blocks import Pane, Toolbar
from pdlime_widgets.ui.code import assignments
from pdlime_widgets.ui.curves.state import CurveState
from pdlime_widgets.ui.instance_table import InstanceTable
from pdlime_widgets.ui.topics import Topic
from pdlime_widgets.ui.view import Changes, View
from pdlime_widgets.ui.weights.state import LimeState

S = TypeVar("S")

DERIVED_SETTING = {"derived": True}


class Explained(NamedTuple):
    """One model's explanations of the selected instance: as it is in the data, and as edited.

    ``title`` names the model if it is one of several.
    """

    title: str
    original: LimeState
    edited: LimeState


class ModelView(View[S]):
    """A view of one or more models on the user's instances."""

    instances: InstanceSet
    subject: str  # What the view shows, in words that end the title of its report.
    # The panes that show only the selected instance. A report holds them for each instance.
    instance_panes: tuple[str, ...] = ()
    # Returns a result as the reader may see it, or None if it cannot be shown at all. It changes
    # nothing on a live screen.
    redact: Callable[[Any], Any] = staticmethod(lambda result: result)

    @property
    def curves(self) -> CurveState | None:
        """The state of the curve in the main pane, if the view has one."""
        return None

    @property
    def explained(self) -> Sequence[Explained]:
        """Each model's explanations of the selected instance, if the view has any."""
        return ()

    @property
    def selection(self) -> Sequence[int]:
        """The positions of the selected subgroup of rows."""
        return ()

    @property
    def is_edited(self) -> bool:
        """Whether the user has changed the selected instance, or has given one of their own."""
        return False

    def check_for_refit(self) -> None:
        self.instances.refits.refresh()

    def header_pane(self, header: Toolbar, feature: Feature | None = None) -> Pane:
        return [header]

    def new_instance_table(self) -> InstanceTable:
        """Return a table of the instances with no filter, sorting or prediction yet."""
        return InstanceTable(self.instances)

    def importances(self) -> Mapping[Feature, float]:
        """Return every feature's importance if the screen ranks them, so that a report agrees."""
        return {}

    def leave_private_tabs(
        self, included: Collection[int], has_curves: bool
    ) -> tuple[Changes, list[str]]:
        """Return the changes that close what a report may not show, and sentences that say so.

        ``included`` holds the positions of the report's instances.
        """
        return {}, []

    def with_usual_tabs(self) -> Self:
        """Return a view in which nothing has taken the place of the curve."""
        return self

    def report_topics(self) -> tuple[list[Topic], list[Topic]]:
        """Return a report's sections on what else explains the model, and on other questions."""
        return [], []

    def quoted_rules(self) -> list[Rule]:
        """Return the rules that its sentences may quote, whose rare levels a report must hide."""
        return self.curves.quoted_rules() if self.curves else []

    def redacted(self, state: S, redact: Callable[[Any], Any], stale: Collection[str]) -> Self:
        """Return a copy that draws a redacted state, and reuses none of the ``stale`` panes."""
        view = copy.copy(self)
        view.state, view.cache, view.redact = state, self.cache.copy(without=stale), redact
        return view


class TabularView(ModelView[S]):
    """A view of a table, whose header has a checkbox for the derived columns if there are any.

    Every result depends on whether those columns follow their sources. So the checkbox builds
    another view, puts it in the same state, and then takes on all of its attributes.
    """

    instances: Rows

    view_with_derived: Self | None = None
    """While the checkbox is off, the view as it was when the checkbox was on."""

    @abstractmethod
    def without_derived(self) -> Self:
        """Return a new view of the same model and data, in which no column follows another."""

    @property
    def follows_derived(self) -> bool:
        return self.view_with_derived is None

    def header_pane(self, header: Toolbar, feature: Feature | None = None) -> Pane:
        """Return the header, with a checkbox that says which columns follow which.

        It names the follower of ``feature`` if there is one, and all of them on hover.
        """
        table = self._table_with_derived
        if not table.derived:
            return [header]
        roots, everyone = table.derived.roots, who_follows(table)
        j = next((j for j in roots if feature and feature.position in (j, *roots[j])), min(roots))
        label = f"{table.names[j]} follows {join_words(table.names[k] for k in roots[j])}"
        label += f", and {len(roots) - 1:,} more" * (len(roots) > 1)
        checkbox = controls.checkbox("derived", label, self.follows_derived, hint=everyone)
        line = everyone if self.follows_derived else "Every column moves alone."
        return [replace(header, under_title=checkbox, about=[*(header.about or ()), line])]

    def change(self, changes: Changes, *, check_refit: bool = True) -> None:
        changes = self.with_settings_unpacked(changes)
        follows = check_flag("derived", changes.get("derived", self.follows_derived))
        if follows == self.follows_derived or not self._table_with_derived.derived:
            super().change(changes, check_refit=check_refit)
            return
        with_derived = (self.view_with_derived or self).fork({})
        view = with_derived if follows else with_derived.without_derived()
        view.progress = self.progress
        for name, value in self.code_values().items():
            if name == "settings":
                value = {key: setting for key, setting in value.items() if key != "derived"}
            View.change(view, {name: value})
        view.view_with_derived = None if follows else with_derived
        View.change(view, changes)
        vars(self).update(vars(view))

    def code_values(self) -> dict[str, Any]:
        values = super().code_values()
        if self.curves and self.curves.is_untargeted:
            values["target"] = None
        return values

    def to_code(self, name: str) -> str:
        # Edits mean something else once no column follows, so that must be set before them.
        first = "" if self.follows_derived else assignments(name, {"settings": {"derived": False}})
        return first + super().to_code(name)

    @property
    def _table_with_derived(self) -> Table:
        return (self.view_with_derived or self).instances.table
