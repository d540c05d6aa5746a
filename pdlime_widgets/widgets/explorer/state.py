"""The Explorer's one state: a curve, an instance with its edits, and a selection."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.options import check_position, is_listlike
from pdlime_widgets.core.positions import is_mask, read_positions, warn_if_reordered
from pdlime_widgets.core.progress import Progress
from pdlime_widgets.core.table import Table, sample_rows
from pdlime_widgets.dependence import partial_dependence
from pdlime_widgets.dependence.subgroup import Contrast, contrasts
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.explanation import Explanation
from pdlime_widgets.views.drawing import Highlight
from pdlime_widgets.widgets.dependence.state import ROWS, PDState
from pdlime_widgets.widgets.lime.grouping import with_grouping
from pdlime_widgets.widgets.lime.state import LimeState


@dataclass(frozen=True, eq=False)
class ExplorerState:
    """
    Attributes
    ----------
    unedited : ndarray of shape (outputs,)
        The prediction for the instance as it is in X.
    apart : list of Contrast
        What sets the selection apart.
    refits : int
        How often the model has been found refitted.
    """

    pd: PDState
    lime: LimeState
    unedited: np.ndarray
    selection: list[int] = field(default_factory=list)
    edits: dict[Any, Any] = field(default_factory=dict)
    apart: list[Contrast] = field(default_factory=list)
    refits: int = 0
    highlight: Highlight = field(default_factory=Highlight)

    @classmethod
    def first(cls, pd: PDState, lime: LimeState) -> "ExplorerState":
        return cls(pd, lime, lime.survey.prediction)._highlighted(None)

    @property
    def table(self) -> Table:
        return self.pd.table

    @property
    def output(self) -> int:
        return self.lime.source.model.outputs.position(self.target)

    @property
    def feature(self) -> Any:
        return self.pd.feature

    @property
    def value(self) -> Any:
        return self.pd.value

    @property
    def target(self) -> Any:
        return self.pd.target

    @property
    def curve(self) -> Curve:
        return self.pd.curve

    @property
    def instance(self) -> int:
        return self.lime.instance

    @property
    def explanation(self) -> Explanation:
        return self.lime.result

    @property
    def prediction(self) -> float:
        return self.explanation.prediction

    def current_value(self, j: int) -> Any:
        """Return the instance's value in column j, as edited."""
        feature = self.table.keys[j]
        return (
            self.edits[feature]
            if feature in self.edits
            else self.table.column(j).value(self.instance)
        )

    def changed(
        self, changes: Mapping[str, Any], progress: Progress, *, recheck: bool
    ) -> "ExplorerState":
        table, state = self.table, self
        if "selection" in changes:
            selection = _checked_selection(changes["selection"], table)
            apart = (
                contrasts(table, np.array(selection), self.lime.source.seed) if selection else []
            )
            state = replace(state, selection=selection, apart=apart)
        known = self.pd.study.data.refits.version
        refitted = recheck and self.pd.study.data.refresh() != known
        pd = self.pd.changed(changes, progress, refitted=refitted)
        for_lime = {**with_grouping(self.lime, changes)}
        if "target" in changes:
            for_lime["target"] = pd.target
        instance = check_position(changes.get("instance", self.instance), table.n_rows)
        if "edits" in changes or instance != self.instance or refitted:
            kept = self.edits if instance == self.instance else {}
            edits = _checked_edits(table, changes.get("edits", kept))
            row = table.edited(instance, edits) if edits else instance
            for_lime |= {"instance": instance, "item": row, "detail": edits or None}
            state = replace(state, edits={table.keys[j]: value for j, value in edits.items()})
        else:
            for_lime.pop("instance", None)
        lime = self.lime.changed(for_lime, progress)
        if lime.survey is not self.lime.survey:
            own = (
                lime.source.predict(np.array([instance]))[0]
                if state.edits
                else lime.survey.prediction
            )
            state = replace(state, unedited=own)
        return replace(state, pd=pd, lime=lime, refits=self.refits + refitted)._highlighted(self)

    def _highlighted(self, old: "ExplorerState | None") -> "ExplorerState":
        pd, new = self.pd, dict[str, Any]()
        fresh = old is None or old.curve is not self.curve
        if fresh or (old and old.lime.survey is not self.lime.survey):
            j = pd.columns[0]
            place = float(self.table.column(j).to_axis([self.current_value(j)])[0])
            new["own"] = pd.probe.lines([self.lime.item])[0]
            new["own_point"] = place, self.prediction
            new["own_name"] = (
                "edited row" if self.edits else self.lime.title.partition(" (position")[0]
            )
        if fresh or (old and old.selection is not self.selection):
            new["group"] = self._group_curve()
        return replace(self, highlight=replace(self.highlight, **new)) if new else self

    def _group_curve(self) -> Curve | None:
        study, j, rows = self.pd.study, self.pd.columns[0], np.array(self.selection, dtype=int)
        if study.weights is not None:
            rows = rows[study.weights[rows] > 0]
        if not len(rows):
            return None
        rows = sample_rows(rows, ROWS, study.data.seed)
        study = replace(study, target=self.target, rows=rows, progress=False)
        movers = study.movers(study.table.feature_at(j), self.pd.move_with)
        return partial_dependence.curve(
            study, study.table.feature_at(j), grid=self.curve.grid, ice=True, movers=movers
        )


def _checked_selection(selection: Any, table: Table) -> list[int]:
    if selection is None:
        return []
    if not is_listlike(selection):
        raise InputError("selection must be a list of positions, or a boolean mask over the rows.")
    selection = selection if hasattr(selection, "__len__") else list(selection)
    if is_mask(selection, table.n_rows):
        warn_if_reordered("selection", selection, table.container.native)
    return read_positions(selection, table.n_rows)


def _checked_edits(table: Table, edits: Any) -> dict[int, Any]:
    if edits is not None and not isinstance(edits, Mapping):
        raise InputError("edits must map each feature to its new value, such as {'age': 40}.")
    columns = {table.position(feature): value for feature, value in (edits or {}).items()}
    return {j: table.column(j).check(value) for j, value in columns.items()}
