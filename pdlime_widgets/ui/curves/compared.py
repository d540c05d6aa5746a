"""The curve pane for several models: each model's curve for one feature, on one chart."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from pdlime_widgets.analyses.comparison.compared_models import ComparedModels
from pdlime_widgets.analyses.comparison.differences import curve_sets, ranked
from pdlime_widgets.analyses.dependence.overview import quick_rows
from pdlime_widgets.analyses.diagnostics.observed import Scored, observed, why_no_outcomes
from pdlime_widgets.charts import groups, page
from pdlime_widgets.charts.dependence import x_coordinate
from pdlime_widgets.charts.description import SERIES, Chart, Mark
from pdlime_widgets.core.formatting import count_of, join_words
from pdlime_widgets.core.options import check_flag
from pdlime_widgets.core.progress import Progress, finish
from pdlime_widgets.data.table import Feature, Table
from pdlime_widgets.results import sentences
from pdlime_widgets.results.curve_set import CurveSet
from pdlime_widgets.results.observed import Observed
from pdlime_widgets.ui import blocks, controls
from pdlime_widgets.ui.blocks import Block, Mode, Pane, Sentence, Toolbar
from pdlime_widgets.ui.controls import Control
from pdlime_widgets.ui.curves.pane import (
    averages_at_stops,
    feature_menu,
    is_short,
    slider,
    slider_actions,
    with_cursor,
)
from pdlime_widgets.ui.curves.state import CurveState, typical_value
from pdlime_widgets.ui.notices import notice_details, notices_without_advice
from pdlime_widgets.ui.view import Actions, Changes, flag_actions

# To rank more features than this quickly, their curves get a coarser grid.
_MANY_FEATURES = 100
_COARSE_GRID = 20


@dataclass(frozen=True, eq=False)
class ComparedCurves(CurveState):
    """Several models' curves for one feature."""

    compared: ComparedModels
    target: Any
    features: tuple[Feature, ...] = ()
    values: tuple[Any, ...] = ()
    observed: bool = False
    version: int | None = None
    differences: Any = None  # The features, ranked by how much the models' curves differ.
    curves: Any = None
    curve: Any = None
    at_value: Any = None  # The curves at the slider's value alone.
    scored: Sequence[Scored] = ()  # Each model's predictions for the real rows, once `observed`.
    outcomes: Sequence[Observed] = ()

    @classmethod
    def first(cls, compared: ComparedModels, **traits: Any) -> Self:
        """Return the opening state. By default its feature is the one that differs most."""
        given = {name: value for name, value in traits.items() if value is not None}
        return cls(compared, compared.first.target).changed(given, compared.first.progress)

    @property
    def table(self) -> Table:
        return self.compared.table

    @property
    def output(self) -> int:
        """The target's position among the first model's outputs."""
        return self.compared.outputs.position(self.target)

    @property
    def model_targets(self) -> list[Any]:
        return [model.for_output(self.output).target for model in self.compared.models]

    @property
    def thumbnail_result(self) -> CurveSet:
        return self.curves

    @property
    def importance(self) -> float:
        by_key = dict(zip(self.differences.feature, self.differences.difference, strict=True))
        return by_key.get(self.feature.key, -np.inf)

    def averaged_over(self, rows: np.ndarray, progress: Progress) -> CurveSet:
        return self.curves_on(None, quiet=True, rows=rows, progress=progress)

    def leading_features(self, most: int, progress: Progress) -> list[Feature]:
        features = map(self.table.feature, self.differences.feature[:most])
        return list(dict.fromkeys([*features, self.feature]))

    def describe_method(self, results: Mapping[Feature, Any]) -> str:
        phrases = []
        for model in self.compared.models:
            curves = (
                result.curves[model.name] for f, result in results.items() if model.model_feature(f)
            )
            if methods := dict.fromkeys(curve.method for curve in curves):
                phrases.append(f"{join_words(methods)} for {model.title}")
        n_rows = len(self.compared.first.rows)
        return f"Partial dependence over {n_rows:,} rows; method: {'; '.join(phrases)}."

    def as_traits(self) -> dict[str, Any]:
        return {
            "target": self.target,
            "feature": self.feature.key,
            "value": self.values[0],
            "observed": self.observed,
            "curves": self.curves,
            "differences": self.differences,
        }

    def changed(self, changes: Changes, progress: Progress) -> Self:
        if self.version == self.compared.version and changes.keys().isdisjoint(self.as_traits()):
            return self
        table, outputs = self.table, self.compared.outputs
        state = replace(
            self,
            target=outputs.target(outputs.position(changes.get("target", self.target))),
            features=(table.feature(changes["feature"]),)
            if "feature" in changes
            else self.features,
            observed=check_flag("observed", changes.get("observed", self.observed)),
            version=self.compared.version,
        )
        needs_ranking = (state.output, state.version) != (self.output, self.version)
        if needs_ranking:
            state = replace(state, differences=state.ranked_differences(progress), scored=())
        if not state.features:
            state = replace(state, features=(table.feature(state.differences.feature[0]),))
        is_new_feature = state.features != self.features
        if needs_ranking or is_new_feature:
            curves = state.curves_on(None, progress=progress)
            first_curve = next(iter(curves.curves.values()))
            state = replace(state, curves=curves, curve=first_curve, outcomes=())
        if needs_ranking or is_new_feature or "value" in changes:
            value = typical_value(state.curve.axis) if is_new_feature else self.values[0]
            value = table.checked(state.feature.key, changes.get("value", value))
            state = replace(state, values=(value,), at_value=state.curves_on([value], quiet=True))
        return state.with_outcomes() if state.observed and not state.outcomes else state

    def curves_on(self, grid: Any, **options: Any) -> CurveSet:
        """Return the models' curves for the feature. A grid of None is the usual one."""
        return curve_sets(self.compared, self.output, {self.feature: grid}, **options)[0]

    def ranked_differences(self, progress: Progress) -> pd.DataFrame:
        """Rank the features by how much their curves differ on a small sample of the rows."""
        compared = self.compared
        rows = min((quick_rows(model.context) for model in compared.models), key=len)
        grid = None if len(compared.features) <= _MANY_FEATURES else _COARSE_GRID
        grids = dict.fromkeys(compared.features, grid)
        frame = ranked(
            curve_sets(compared, self.output, grids, quiet=True, rows=rows, progress=progress)
        )
        frame.attrs["note"] = f"From {len(rows):,} rows."
        return frame

    def with_outcomes(self) -> Self:
        contexts = [model.for_output(self.output) for model in self.compared.models]
        scored = self.scored or [finish(Scored.of(context, "Observed")) for context in contexts]
        column = self.table.column_of(self.feature)
        outcomes = [
            observed(contexts[0], column, curve, predictions)
            for predictions, curve in zip(scored, self.curves.curves.values(), strict=True)
        ]
        return replace(self, scored=scored, outcomes=outcomes)


def actions(state: ComparedCurves) -> Actions:
    return {**slider_actions(state), **flag_actions("observed")}


def pane(state: ComparedCurves, selection_curves: CurveSet | None, *items: Control | None) -> Pane:
    checkbox = controls.checkbox("observed", "Observed", state.observed)
    has_outcomes = not why_no_outcomes(state.compared.first.data)
    more = [feature_menu(state), *[checkbox] * has_outcomes]
    method = state.describe_method({state.feature: state.curves})
    body: Block
    if state.observed:
        text = "Each line is a model's mean prediction for the real rows, unchanged."
        modes, summary = [Mode.ended_by("observed", "Observed", text)], _describe_misses(state)
        body = blocks.Plot(replace(_observed_chart(state), summary=summary))
    else:
        modes, summary = [], sentences.curves_sentence(state.curves, named=is_short(state.feature))
        body = _curves_block(state, selection_curves)
    if without_it := [m.title for m in state.compared.models if not m.model_feature(state.feature)]:
        summary += f" It is no input of {join_words(without_it)}."
    details = [method, *(mode.text for mode in modes), *notice_details(state.curves.notices)]
    return [
        Toolbar.of(*items, title=state.feature.name, more=more),
        Sentence(summary),
        body,
        blocks.Modes(modes),
        blocks.Details(details, beside=True),
        notices_without_advice(state.curves.notices),
    ]


def _describe_misses(state: ComparedCurves) -> str:
    counts = join_words(
        f"{np.count_nonzero(outcomes.misses)} for {model.title}"
        for model, outcomes in zip(state.compared.models, state.outcomes, strict=True)
    )
    bins = count_of(int(np.count_nonzero(~state.outcomes[0].small)), "bin")
    return f"Of {bins} with enough rows, the prediction is outside the 95% interval in {counts}."


def _observed_chart(state: ComparedCurves) -> Chart:
    first = state.outcomes[0]
    marks: list[Mark] = []
    for model, outcomes, tone in zip(state.compared.models, state.outcomes, SERIES, strict=False):
        marks = groups.predicted_marks(outcomes, tone, model.title) + marks
    marks += groups.observed_marks(first)
    return groups.marks_chart(first.curve, marks, first.quantity, first.scale)


def _curves_block(state: ComparedCurves, selection_curves: CurveSet | None) -> blocks.Dependence:
    """Return the curves, with a readout of the gap between the highest and the lowest."""
    curves, first, units = state.curves, state.curve, sentences.units_of(state.curves)
    marks = groups.series_marks(curves)
    if selection_curves is not None:
        titles = {name: f"{title}, selection" for name, title in curves.titles.items()}
        marks = groups.series_marks(replace(selection_curves, titles=titles), dashed=True) + marks
    chart = replace(groups.marks_chart(first, marks), summary=curves.summary)

    def reading(averages: Any) -> blocks.Reading:
        pairs = zip(curves.titles.values(), averages, strict=True)
        facts = "; ".join(f"{title} {units.value(average)}" for title, average in pairs)
        return units.amount(np.ptp(averages)), f"{facts}.", ""

    by_stop = np.transpose([averages_at_stops(curve) for curve in curves.curves.values()])
    encoded = float(state.table.column_of(state.feature).encode([state.values[0]])[0])
    return blocks.Dependence(
        with_cursor(chart, x_coordinate(first, encoded), np.nan),
        sliders=[slider(state, 0, chart)],
        heights=page.down(chart, np.full(len(by_stop), np.nan)),
        readings=list(map(reading, by_stop)),
        reading=reading([curve.average[0] for curve in state.at_value.curves.values()]),
        meaning=("between the models if every row had", ""),
        shows_facts=True,
    )
