"""The comparison's one state: every model's curve for a feature, and its weights for a row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pdlime_widgets.analyses.comparison.compared_models import ComparedModels
from pdlime_widgets.analyses.comparison.differences import curve_sets, ranked
from pdlime_widgets.analyses.dependence.overview import quick_rows
from pdlime_widgets.analyses.diagnostics.observed import Scored, observed
from pdlime_widgets.core.options import check_choice, check_flag, check_position, check_text
from pdlime_widgets.core.progress import Progress, finish
from pdlime_widgets.data.features import Feature
from pdlime_widgets.data.positions import read_chosen
from pdlime_widgets.data.table import Table, sample_rows
from pdlime_widgets.results.curve_set import CurveSet
from pdlime_widgets.results.observed import Observed
from pdlime_widgets.ui.dependence_state import ROWS, typical
from pdlime_widgets.ui.explorer.state import checked_edits
from pdlime_widgets.ui.lime_state import LimeState
from pdlime_widgets.ui.listing import Listing
from pdlime_widgets.ui.view import Changes

OVERVIEWS = {"differences": "Differences", "findings": "Findings"}
SETTINGS = {"overview": "differences", "find": "", "observed": False}
_TUNING = ("n_features", "kernel_width", "kernel")
_WIDE = 100


@dataclass(frozen=True, eq=False)
class ComparisonState:
    rivals: ComparedModels
    listing: Listing
    originals: Sequence[LimeState]  # Each model's, of the row as it is in X.
    limes: Sequence[LimeState]  # Of the row as edited.
    output: int
    version: int | None = None
    differences: Any = None
    feature: Any = None
    value: Any = None
    curves: Any = None
    at_value: Any = None  # The curves at the value alone.
    selection: Sequence[int] = field(default_factory=list)
    group: CurveSet | None = None  # The selection's own curves.
    edits: Mapping[Feature, Any] = field(default_factory=dict)
    scored: Sequence[Scored] = ()
    outcomes: Sequence[Observed] = ()
    overview: str = "differences"
    find: str = ""
    observed: bool = False

    @property
    def table(self) -> Table:
        return self.rivals.table

    @property
    def lime(self) -> LimeState:
        return self.limes[0]

    @property
    def target(self) -> Any:
        return self.rivals.outputs.target(self.output)

    def changed(self, changes: Changes, progress: Progress) -> "ComparisonState":
        state = self._with_choices(changes)
        if refitted := (state.output, state.version) != (self.output, self.version):
            state = replace(state, differences=state.ranking(progress), scored=())
        if state.feature is None:
            state = replace(state, feature=self.table.feature(state.differences.feature[0]))
        if redrawn := refitted or state.feature != self.feature:
            state = replace(state, curves=state.curves_at(None, progress=progress), outcomes=())
        axis = next(iter(state.curves.curves.values())).axis
        value = self.value if state.feature == self.feature else typical(axis)
        value = self.table.checked(state.feature.key, changes.get("value", value))
        if redrawn or "value" in changes:
            state = replace(state, value=value, at_value=state.curves_at([value], quiet=True))
        if redrawn or "selection" in changes:
            state = replace(state, group=state.group_curves(progress))
        if state.observed and not state.outcomes:
            state = state.with_outcomes()
        state = state.explained(changes, progress)
        shown = state.output, state.lime.position, state.selection
        return replace(state, listing=self.listing.changed(changes, *shown))

    def _with_choices(self, changes: Changes) -> "ComparisonState":
        table, asked = (
            self.table,
            {name: changes.get(name, getattr(self, name)) for name in SETTINGS},
        )
        selection = self.selection
        if "selection" in changes:
            given = [] if changes["selection"] is None else changes["selection"]
            selection = read_chosen("selection", given, table.n_rows, table.container.native)
        return replace(
            self,
            output=self.rivals.outputs.position(changes.get("target", self.target)),
            version=self.rivals.version,
            feature=table.feature(changes["feature"]) if "feature" in changes else self.feature,
            selection=selection,
            overview=check_choice("overview", asked["overview"], list(OVERVIEWS)),
            find=check_text("find", asked["find"]),
            observed=check_flag("observed", asked["observed"]),
        )

    def ranking(self, progress: Progress) -> Any:
        rivals = self.rivals
        rows = min((quick_rows(model.context) for model in rivals.models), key=len)
        asked = dict.fromkeys(rivals.features, None if len(rivals.features) <= _WIDE else 20)
        frame = ranked(
            curve_sets(rivals, self.output, asked, quiet=True, rows=rows, progress=progress)
        )
        frame.attrs["note"] = f"From {len(rows):,} rows."
        return frame

    def curves_at(self, grid: Any, **options: Any) -> CurveSet:
        return curve_sets(self.rivals, self.output, {self.feature: grid}, **options)[0]

    def group_curves(self, progress: Progress) -> CurveSet | None:
        rows, weights = np.array(self.selection, dtype=int), self.table.weights
        rows = rows if weights is None else rows[weights[rows] > 0]
        rows = sample_rows(rows, ROWS, self.rivals.first.data.seed)
        return self.curves_at(None, quiet=True, rows=rows, progress=progress) if len(rows) else None

    def with_outcomes(self) -> "ComparisonState":
        contexts = [model.for_output(self.output) for model in self.rivals.models]
        scored = self.scored or [finish(Scored.of(context, "Observed")) for context in contexts]
        column, each = (
            self.table.column_of(self.feature),
            zip(scored, self.curves.curves.values(), strict=True),
        )
        outcomes = [observed(contexts[0], column, curve, own) for own, curve in each]
        return replace(self, scored=scored, outcomes=outcomes)

    def explained(self, changes: Changes, progress: Progress) -> "ComparisonState":
        table, before = self.table, self.originals[0].instance
        instance = check_position(changes.get("instance", before), table.n_rows)
        edits = self.edits if instance == before else {}
        edits = checked_edits(table, instance, changes["edits"]) if "edits" in changes else edits
        tuning = {name: changes[name] for name in _TUNING if name in changes}
        originals, limes = [], []
        for model, old, lime in zip(self.rivals.models, self.originals, self.limes, strict=True):
            asked = {"instance": instance, "target": model.for_output(self.output).target}
            originals.append(original := old.changed(asked | tuning, progress))
            own = {found.position: v for f, v in edits.items() if (found := model.own(f))}
            if not own:
                lime = original
            elif edits is not self.edits or original is not old:
                lime = original.changed(
                    {"item": model.context.table.edited(instance, own)}, progress
                )
            limes.append(lime)
        return replace(self, originals=tuple(originals), limes=tuple(limes), edits=edits)
