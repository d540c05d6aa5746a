"""The Explorer's one state: a curve, a row with its edits, and a selection."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pdlime_widgets.analyses.dependence import partial_dependence
from pdlime_widgets.analyses.dependence.point import place_in
from pdlime_widgets.analyses.diagnostics.subgroup import Contrast, contrasts
from pdlime_widgets.charts.dependence import OwnLine
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.options import check_choice, check_count, check_position, check_text
from pdlime_widgets.core.progress import Progress
from pdlime_widgets.data.features import Feature
from pdlime_widgets.data.positions import read_chosen
from pdlime_widgets.data.table import Table, sample_rows
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.ui.dependence_state import ROWS, PDState
from pdlime_widgets.ui.explorer.counterfactuals import CounterfactualState
from pdlime_widgets.ui.lime_state import LimeState
from pdlime_widgets.ui.listing import Listing
from pdlime_widgets.ui.view import Changes

OVERVIEWS = {
    "curves": "Curves",
    "findings": "Findings",
    "importance": "Importance",
    "pairs": "Pairs",
    "typical": "Typical",
}
LOWER_TABS = {"rows": "Rows", "map": "Map", "beeswarm": "Beeswarm", "spots": "Weak spots"}
SETTINGS = {"overview": "curves", "find": "", "overview_page": 0, "below": "rows", "find_field": ""}


@dataclass(frozen=True, eq=False)
class ExplorerState:
    pd: PDState
    original: LimeState  # The row as it is in X.
    lime: LimeState  # The row as edited. With no edits it is the same object.
    listing: Listing
    flips: CounterfactualState
    edits: Mapping[Feature, Any] = field(default_factory=dict)
    typed: Sequence[Feature] = ()  # Those that the user set, oldest first. Other edits followed.
    selection: Sequence[int] = field(default_factory=list)
    apart: Sequence[Contrast] = ()  # What sets the selection apart.
    group: Curve | None = None  # The selection's own curve.
    own: OwnLine | None = None
    overview: str = "curves"
    find: str = ""
    overview_page: int = 0
    below: str = "rows"
    find_field: str = ""

    @property
    def table(self) -> Table:
        return self.pd.table

    def value(self, feature: Feature) -> Any:
        """Return the row's value, as edited."""
        if feature in self.edits:
            return self.edits[feature]
        column = self.table.column_of(feature)
        if self.edits and self.table.derived:  # It may follow an edited column.
            return column.check(self.lime.item.container.cell(0, feature.position), strict=False)
        return column.value(self.original.instance)

    def changed(self, changes: Changes, progress: Progress) -> "ExplorerState":
        state = self._with_settings(changes)
        if "selection" in changes:
            table, seed = self.table, self.pd.context.data.seed
            given = [] if changes["selection"] is None else changes["selection"]
            selection = read_chosen("selection", given, table.n_rows, table.container.native)
            apart = contrasts(table, np.array(selection), seed) if selection else []
            state = replace(state, selection=selection, apart=apart)
        state = replace(state, pd=self.pd.changed(changes, progress))
        state = state.explained({**changes, "target": state.pd.target}, progress)
        pd, lime = state.pd, state.lime
        if pd.curve is not self.pd.curve or lime.result is not self.lime.result or not self.own:
            label = f"edited {lime.name}" if state.edits else lime.name
            own = own_lines(pd, [lime.item], [lime.result.prediction], label)[0]
            state = replace(state, own=own)
        if pd.curve is not self.pd.curve or state.selection is not self.selection:
            state = replace(state, group=state.group_curve(progress))
        listing = self.listing.changed(changes, lime.output, lime.position, state.selection)
        flips = self.flips.changed(changes, state.original, progress)
        return replace(state, listing=listing, flips=flips)

    def _with_settings(self, changes: Changes) -> "ExplorerState":
        asked = {name: changes.get(name, getattr(self, name)) for name in SETTINGS}
        turned = "overview" in changes or "find" in changes
        page = changes.get("overview_page", 0 if turned else self.overview_page)
        return replace(
            self,
            overview=check_choice("overview", asked["overview"], list(OVERVIEWS)),
            below=check_choice("below", asked["below"], list(LOWER_TABS)),
            find=check_text("find", asked["find"]),
            find_field=check_text("find_field", asked["find_field"]),
            overview_page=check_count("overview_page", page, least=0),
        )

    def explained(self, changes: Changes, progress: Progress) -> "ExplorerState":
        table, before = self.table, self.original
        instance = check_position(changes.get("instance", before.instance), table.n_rows)
        edits = self.edits if instance == before.instance else {}
        edits = checked_edits(table, instance, changes["edits"]) if "edits" in changes else edits
        typed = self.typed if edits is self.edits else changes.get("typed", tuple(edits))
        lime = original = before.changed({**changes, "instance": instance}, progress)
        if edits and edits is self.edits and original is before:
            lime = self.lime
        elif edits:
            row = table.edited(instance, {f.position: value for f, value in edits.items()})
            lime = original.changed({"item": row}, progress)
        return replace(
            self, original=original, lime=lime, edits=edits, typed=typed if edits else ()
        )

    def group_curve(self, progress: Progress) -> Curve | None:
        pd, rows = self.pd, np.array(self.selection, dtype=int)
        if pd.context.weights is not None:
            rows = rows[pd.context.weights[rows] > 0]
        if not len(rows):
            return None
        rows = sample_rows(rows, ROWS, pd.context.data.seed)
        context = replace(pd.context, target=pd.target, rows=rows, progress=progress)
        return partial_dependence.curve(
            context, pd.feature, grid=pd.curve.grid, ice=True, movers=pd.movers
        )


def own_lines(
    pd: PDState, rows: Sequence[int | Table], predictions: Sequence[float], label: str
) -> list[OwnLine]:
    """Return the lines of rows of X, and of edited ones."""
    j = pd.feature.position

    def place(row: int | Table) -> float:
        return (
            place_in(pd.table, row, j) if isinstance(row, Table) else pd.table.column(j).axis[row]
        )

    found = zip(pd.evaluator.lines(rows), map(place, rows), predictions, strict=True)
    return [OwnLine(label, *parts) for parts in found]


def checked_edits(table: Table, row: int, edits: Any) -> dict[Feature, Any]:
    if edits is not None and not isinstance(edits, Mapping):
        raise InputError("edits must map each feature to its new value, such as {'age': 40}.")
    checked: dict[Feature, Any] = {}
    for key, value in (edits or {}).items():
        feature = table.feature(key)
        before = checked.get(feature, table.column_of(feature).value(row))
        checked[feature] = table.checked(key, value, before)
    return checked
