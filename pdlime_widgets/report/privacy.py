"""Keeps a widget's report from identifying rows that the user did not choose to include.

A report names no level, and shows no subgroup, that only a few rows share, unless those rows are
included. First `Privacy.safe_copy` moves a copy of the view away from anything that would single
rows out. Then `Privacy.panes` draws that view from redacted results.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any, TypeVar

import numpy as np

from pdlime_widgets.analyses.dependence.point import PointEstimate
from pdlime_widgets.analyses.diagnostics.subgroup import Contrast
from pdlime_widgets.charts import html
from pdlime_widgets.charts.dependence import InstanceLine
from pdlime_widgets.charts.description import Chart
from pdlime_widgets.core.formatting import format_value, join_words
from pdlime_widgets.core.options import plain
from pdlime_widgets.data.column import CategoryColumn
from pdlime_widgets.data.conditions import redactions
from pdlime_widgets.data.privacy import FEWEST_SHARED_ROWS, RARE_LEVEL, is_rare, level_rows
from pdlime_widgets.data.table import Feature, Table
from pdlime_widgets.models.instance_set import InstanceSet, Rows
from pdlime_widgets.report.redaction import FEW_ROWS, Pooling, Redactor, reworded, why_withheld
from pdlime_widgets.results.base import Result
from pdlime_widgets.ui.blocks import Dependence, Screen, transformed
from pdlime_widgets.ui.curves.state import VALUE_TRAITS, CurveState, PDState
from pdlime_widgets.ui.explorer.state import ExplorerState
from pdlime_widgets.ui.model_view import Explained, ModelView
from pdlime_widgets.ui.topics import Topic
from pdlime_widgets.ui.weights.state import LimeState

C = TypeVar("C", bound=CurveState)

_MOST_NAMED_IDENTIFIERS = 10
_ALL_RARE = object()


class Privacy:
    """The rules for one report. ``included`` holds the positions of the instances that are in it.

    An identifier is a feature all of whose levels are rare, such as a name or an email address.
    ``left_out`` collects sentences for the footer, on what only the screen showed.
    """

    def __init__(self, instances: InstanceSet, included: Sequence[int]) -> None:
        self._table: Any = instances.table if isinstance(instances, Rows) else None
        self._included = included
        self.redact = Redactor(self._included_levels)
        self.left_out: list[str] = []

    def without_identifiers(self, features: Sequence[Feature]) -> list[Feature]:
        """Return the features that may have a curve, and note the others in `left_out`."""
        names = [feature.name for feature in features if self._is_identifier(feature)]
        if (n_more := len(names) - _MOST_NAMED_IDENTIFIERS) > 0:
            names[_MOST_NAMED_IDENTIFIERS:] = [f"{n_more:,} more"]
        if names:
            listed = join_words(names)
            self.left_out.append(f"It has no curve for {listed}, as {FEW_ROWS} share each level.")
        return [feature for feature in features if not self._is_identifier(feature)]

    def safe_copy(self, view: ModelView[Any], features: Sequence[Feature]) -> ModelView[Any]:
        """Return a copy of the view that is on one of the features, and singles out no rows."""
        tab_changes, tab_remarks = view.leave_private_tabs(self._included, bool(features))
        changes, open_features = dict(tab_changes), view.curves.features if view.curves else ()
        if view.selection and self._is_too_small(view.selection):
            changes["selection"] = []
            self.left_out.append(f"The selection is left out, as it has {FEW_ROWS}.")
        self.left_out += tab_remarks
        if any(map(self._is_identifier, open_features[1:])):
            changes["second_feature"] = None
        if features and open_features[0] not in features:
            changes |= {"feature": features[0].key, "second_feature": None}
        view = self._off_rare_levels(view.fork(changes))
        view.complete()
        return view

    def opened_on(self, view: ModelView[Any], feature: Feature) -> ModelView[Any]:
        """Return a safe view, moved to one feature's curve."""
        if view.curves and view.curves.features == (feature,):
            return view
        return self._off_rare_levels(view.fork({"feature": feature.key, "second_feature": None}))

    def panes(
        self, view: ModelView[Any], names: Collection[str], marks: Mapping[str, Any] | None = None
    ) -> Screen:
        """Draw some panes of a safe view. ``marks`` override arguments of the curve's chart."""
        redacted = self._redacted(view, marks or {}, names)
        panes = {
            name: pane for name, pane in redacted.draw(redacted.state).items() if name in names
        }
        return {name: _without_rare_levels(pane, view) for name, pane in panes.items()}

    def explained(self, view: ModelView[Any]) -> Sequence[Explained]:
        """Return a safe view's explanations, without any rare level that an edit has brought."""
        return self._redacted(view, {}, ()).explained

    def topics(self, view: ModelView[Any]) -> list[list[Topic]]:
        """Return the two lists of `ModelView.report_topics` for a safe view."""
        redacted = self._redacted(view, {}, view.screen.keys())
        groups: Any = redacted.report_topics()
        if view.curves and self._is_identifier(view.curves.feature):
            groups = transformed(groups, Dependence, lambda _: None)
        # Some rules are known only now, since the copy has finished jobs of its own.
        return _without_rare_levels(groups, view, redacted)

    def _redacted(
        self, view: ModelView[Any], marks: Mapping[str, Any], stale: Collection[str]
    ) -> ModelView[Any]:
        state = view.state
        if isinstance(state, ExplorerState):
            state = self._explorer_state(state, marks)
        elif isinstance(state, CurveState):
            state = self._curve_state(state, marks)
        return view.redacted(state, self._redact_or_hide, stale)

    def own_line(self, state: CurveState, own: InstanceLine) -> InstanceLine:
        """Return a row's ICE line along the curve's redacted grid."""
        return replace(own, line=self.redact.pooling(state.curve).of_grid(own.line))

    def _included_levels(self, key: Any) -> set[Any]:
        column = self._table.column_of(self._table.feature(key))
        return set(map(column.value, self._included)) if column.kind == "category" else set()

    def _must_hide(self, feature: Feature, value: Any) -> bool:
        column = self._table.column_of(feature)
        return is_rare(column, value) and value not in self._included_levels(feature.key)

    def _is_identifier(self, feature: Feature) -> bool:
        return _commonest_level(self._table, feature) is _ALL_RARE

    def _is_too_small(self, selection: Sequence[int]) -> bool:
        """Return whether the selection's curve averages a few rows that are not all included."""
        rows, weights = np.array(selection, dtype=int), self._table.weights
        averaged = rows if weights is None or not weights[rows].any() else rows[weights[rows] > 0]
        return len(averaged) < FEWEST_SHARED_ROWS and not set(averaged) <= set(self._included)

    def _off_rare_levels(self, view: ModelView[Any]) -> ModelView[Any]:
        """Move any slider that stands on a rare level to the commonest one."""
        if (curves := view.curves) is None:
            return view
        changes = {
            trait: _commonest_level(self._table, feature)
            for trait, feature, value in zip(
                VALUE_TRAITS, curves.features, curves.values, strict=False
            )
            if self._must_hide(feature, value) and not self._is_identifier(feature)
        }
        return view.fork(changes) if changes else view

    def _redact_or_hide(self, result: Any) -> Any:
        return None if why_withheld(result) else self.redact(result)

    def _with_results_redacted(self, state: Any) -> Any:
        """Redact every field of a dataclass that holds a result, or a sequence of results."""
        changes = {}
        for field in fields(state):
            value = getattr(state, field.name)
            if isinstance(value, Result):
                changes[field.name] = self.redact(value)
            elif isinstance(value, list | tuple) and value and isinstance(value[0], Result):
                changes[field.name] = tuple(map(self.redact, value))
        return replace(state, **changes) if changes else state

    def _explorer_state(self, state: ExplorerState, marks: Mapping[str, Any]) -> ExplorerState:
        hidden, search = self._hidden_edits(state), state.counterfactuals
        state = replace(
            state,
            limes=tuple(_with_hidden_values(lime, hidden) for lime in state.limes),
            edits={**state.edits, **dict.fromkeys(hidden, RARE_LEVEL)},
            counterfactuals=search and self._with_results_redacted(search),
            contrasts=self._contrasts(state),
        )
        if self._is_identifier(state.curves.feature):  # Then the report has no curves at all.
            return state
        return replace(
            self._with_results_redacted(state),
            curves=self._curve_state(state.curves, marks),
            own_line=state.own_line and self.own_line(state.curves, state.own_line),
        )

    def _curve_state(self, state: C, marks: Mapping[str, Any]) -> C:
        if self._is_identifier(state.feature):
            return state
        redacted = self._with_results_redacted(state)
        if not isinstance(state, PDState):
            return redacted
        checks = self._with_results_redacted(state.checks)
        if (reversals := checks.reversals) is not None:
            start, end = (
                RARE_LEVEL if self._must_hide(state.feature, value) else value
                for value in (reversals.start, reversals.end)
            )
            checks = replace(checks, reversals=reversals._replace(start=start, end=end))
        estimates = _pooled_estimates(state, self.redact.pooling(state.curve))
        return replace(redacted, checks=checks, estimates=estimates, report_marks=marks)

    def _hidden_edits(self, state: ExplorerState) -> dict[Feature, Any]:
        """Return the rare levels of other rows that the edits have given the row.

        A derived column that follows an edit can take on such a level too.
        """
        values = dict(state.edits)
        for lime in state.limes:
            if isinstance(row := lime.item, Table) and lime.explainer.data.table.derived:
                for j, name in enumerate(row.names):
                    values[self._table.feature(name)] = plain(row.container.cell(0, j))
        return {feature: v for feature, v in values.items() if self._must_hide(feature, v)}

    def _contrasts(self, state: ExplorerState) -> list[Contrast]:
        """Return the contrasts that name no rare level, or none if few rows are not selected."""
        if self._table.n_rows - len(state.selection) < FEWEST_SHARED_ROWS:
            return []
        return [
            c for c in state.contrasts if not is_rare(self._table.column_of(c.feature), c.level)
        ]


def _without_rare_levels(blocks: Any, *views: ModelView[Any]) -> Any:
    """Return the blocks with the views' rules counting their rare levels instead of naming them.

    Marks that show single rows, such as ICE lines, are replaced by their summaries too.
    """
    replacements = redactions([rule for view in views for rule in view.quoted_rules()]).items()

    def reword(data: Any) -> Any:
        if not replacements:
            return data
        return transformed(data, str, lambda text: reworded(text, replacements))

    def safe_chart(chart: Chart) -> Chart:
        chart = html.with_stand_ins(chart)
        return replace(
            chart,
            x=reword(chart.x),
            y=reword(chart.y),
            marks=[replace(mark, label=reword(mark.label)) for mark in chart.marks],
            title=reword(chart.title),
            summary=reword(chart.summary),
            more_keys=[key._replace(label=reword(key.label)) for key in chart.more_keys],
            labels=[label._replace(text=reword(label.text)) for label in chart.labels],
        )

    return transformed(reword(blocks), Chart, safe_chart)


def _with_hidden_values(lime: LimeState, hidden: Mapping[Feature, Any]) -> LimeState:
    """Return the state with none of the hidden values in the labels of its weights."""
    if not hidden:
        return lime
    result, levels = lime.result, {f.name: format_value(value) for f, value in hidden.items()}
    labels, values = list(result.labels), list(result.values)
    for k, feature in enumerate(lime.weighted_features()):
        if names := levels.keys() & {lime.instances.names[j] for j in feature.columns}:
            # A group's value lists those of its columns, and one level may contain another.
            longest_first = sorted((levels[name] for name in names), key=len, reverse=True)
            values[k] = reworded(values[k], ((level, RARE_LEVEL) for level in longest_first))
            labels[k] = f"{result.names[k]} = {values[k]}"
    return replace(lime, result=replace(result, labels=tuple(labels), values=tuple(values)))


def _commonest_level(table: Table, feature: Feature) -> Any:
    """Return the commonest level, `_ALL_RARE` if even that is rare, or None for a number."""
    column = table.column_of(feature)
    if not isinstance(column, CategoryColumn):
        return None
    counts = level_rows(column)
    if len(counts) > 1 and column.levels[-1] is None:  # Many blanks do not make the others common.
        counts = counts[:-1]
    return column.levels[counts.argmax()] if counts.max() >= FEWEST_SHARED_ROWS else _ALL_RARE


def _pooled_estimates(state: PDState, pooling: Pooling) -> tuple[PointEstimate, ...]:
    """Return the readout at each stop of the redacted slider, with one for the pooled levels."""
    if not pooling.hides_levels or not state.estimates:
        return state.estimates
    named = tuple(state.estimates[k] for k in pooling.named)
    if not (rare := [state.estimates[k] for k in pooling.pooled]):
        return named
    by_row, weights = pooling.of_grid(state.curve.ice)[:, -1], state.context.row_weights
    low, high = np.quantile(by_row, [0.1, 0.9], weights=weights, method="inverted_cdf").tolist()
    unlike = np.array([estimate.unlike for estimate in rare], dtype=float)
    pooled = replace(
        rare[0],
        mean=float(pooling.of_grid(state.curve.average)[-1]),
        low=low,
        high=high,
        near=sum(estimate.near for estimate in rare),
        weight=None if rare[0].weight is None else sum(estimate.weight or 0 for estimate in rare),
        unlike=None if rare[0].unlike is None else float(pooling.mean(unlike)),
    )
    return (*named, pooled)
