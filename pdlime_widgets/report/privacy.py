"""What a widget's report may show: no level or subgroup of a few rows, but the chosen instances'.

`Privacy.opened` moves a copy of the view off whatever would single rows out. `Privacy.panes` then
draws that view from redacted results.
"""

import copy
from collections.abc import Collection, Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np

from pdlime_widgets.analyses.dependence.point import PointEstimate
from pdlime_widgets.analyses.diagnostics.conditions import Rule, redactions
from pdlime_widgets.analyses.diagnostics.subgroup import Contrast
from pdlime_widgets.charts.dependence import OwnLine
from pdlime_widgets.core.formatting import format_value, join_words
from pdlime_widgets.core.options import plain
from pdlime_widgets.data.column import CategoryColumn
from pdlime_widgets.data.features import Feature
from pdlime_widgets.data.privacy import FEWEST_SHARED_ROWS, RARE_LEVEL, is_rare, level_rows
from pdlime_widgets.data.table import Table
from pdlime_widgets.models.instance_set import Rows
from pdlime_widgets.report.redaction import FEW_ROWS, Pooling, Redactor, reworded
from pdlime_widgets.report.static import with_stand_ins
from pdlime_widgets.results.base import Result
from pdlime_widgets.ui.blocks import Pane, Screen
from pdlime_widgets.ui.comparison.state import ComparisonState
from pdlime_widgets.ui.comparison.view import ComparisonView
from pdlime_widgets.ui.dependence_state import VALUES, PDState
from pdlime_widgets.ui.explorer import overview
from pdlime_widgets.ui.explorer.state import ExplorerState
from pdlime_widgets.ui.explorer.view import ExplorerView
from pdlime_widgets.ui.lime_state import LimeState
from pdlime_widgets.ui.view import View

_NAMED_IDENTIFIERS = 10
_NO_LEVEL = object()


class Privacy:
    """``chosen`` holds the positions of the instances that the user has put in the report.

    Attributes
    ----------
    left_out : list of str
        Sentences for the foot of the page, on what the screen showed and the page does not.
    """

    def __init__(self, view: View[Any], chosen: Sequence[int]) -> None:
        self._table: Any = view.instances.table if isinstance(view.instances, Rows) else None
        self._chosen = chosen
        self.redact = Redactor(self._own_levels)
        self.left_out: list[str] = []

    def with_curves(self, features: Sequence[Feature]) -> list[Feature]:
        """Return the features that may have a curve, and note the identifiers among them."""
        names = [feature.name for feature in features if self._is_identifier(feature)]
        if names:
            more = len(names) - _NAMED_IDENTIFIERS
            listed = join_words([*names[:_NAMED_IDENTIFIERS], *[f"{more:,} more"] * (more > 0)])
            self.left_out.append(f"It has no curve for {listed}, as {FEW_ROWS} share each level.")
        return [feature for feature in features if not self._is_identifier(feature)]

    def opened(self, view: View[Any], features: Sequence[Feature]) -> View[Any]:
        """Return a copy of the view on one of the ``features``, singling out no other rows."""
        state, changes = view.state, dict[str, Any]()
        if isinstance(state, ExplorerState | ComparisonState) and self._is_small(state.selection):
            changes["selection"] = []
            self.left_out.append(f"The selection is left out, as it has {FEW_ROWS}.")
        if isinstance(view, ExplorerView) and state.overview == "typical":
            measures = view.extras.measures.value
            if measures is None or not set(measures[0].pick.positions) <= set(self._chosen):
                changes["overview"] = "curves"
                self.left_out.append("The typical rows are left out, as they were not all chosen.")
        if any(map(self._is_identifier, _features(state)[1:])):
            changes["second_feature"] = None
        if not features and getattr(state, "below", None) == "map":
            changes["below"] = "rows"
        if features and _features(state)[0] not in features:
            changes |= {"feature": features[0].key, "second_feature": None}
        view = self._at_named_values(view.fork(changes))
        view.complete()
        return view

    def on_feature(self, view: View[Any], feature: Feature) -> View[Any]:
        """Return the view on one feature's curve."""
        if _features(view.state) == (feature,):
            return view
        return self._at_named_values(view.fork({"feature": feature.key, "second_feature": None}))

    def own_line(self, state: PDState, own: OwnLine) -> OwnLine:
        """Return a row's line along the pooled curve."""
        return replace(own, line=self.redact.pooling(state.curve).of_grid(own.line))

    def _at_named_values(self, view: View[Any]) -> View[Any]:
        state = view.state
        if not (features := _features(state)):
            return view
        values = [state.value] if isinstance(state, ComparisonState) else pd_of(state).values
        changes = {
            name: _commonest_level(self._table, feature)
            for name, feature, value in zip(VALUES, features, values, strict=False)
            if self._hides(feature, value) and not self._is_identifier(feature)
        }
        return view.fork(changes) if changes else view

    def panes(self, view: View[Any], names: Collection[str], **added: Any) -> Screen:
        """Draw some panes as a page may show them. ``added`` is what the curve's chart gains."""
        state = self._state(view.state, added)
        panes = dict(view.redrawn(state, names))
        if "list" in panes and isinstance(view, ExplorerView) and state.overview == "curves":
            panes["list"] = self._thumbnails(view, state)
        rules = _rules(view)
        return {name: with_stand_ins(without_rare_levels(p, rules)) for name, p in panes.items()}

    def _own_levels(self, key: Any) -> set[Any]:
        column = self._table.column_of(self._table.feature(key))
        return set(map(column.value, self._chosen)) if column.kind == "category" else set()

    def _hides(self, feature: Feature, value: Any) -> bool:
        column = self._table.column_of(feature)
        return is_rare(column, value) and value not in self._own_levels(feature.key)

    def _is_identifier(self, feature: Feature) -> bool:
        return _commonest_level(self._table, feature) is _NO_LEVEL

    def _is_small(self, selection: Sequence[int]) -> bool:
        rows, weights = np.array(selection, dtype=int), self._table.weights
        averaged = rows if weights is None or not weights[rows].any() else rows[weights[rows] > 0]
        return len(averaged) < FEWEST_SHARED_ROWS and not set(averaged) <= set(self._chosen)

    def _state(self, state: Any, added: dict[str, Any]) -> Any:
        if isinstance(state, ExplorerState):
            hidden = self._hidden_edits([state.lime], state.edits)
            state = replace(
                state,
                lime=_explained(state.lime, hidden),
                edits={**state.edits, **dict.fromkeys(hidden, RARE_LEVEL)},
                flips=self._results(state.flips),
                apart=self._contrasts(state),
            )
        elif isinstance(state, ComparisonState):
            hidden = self._hidden_edits(state.limes, state.edits)
            state = replace(
                state,
                limes=tuple(_explained(lime, hidden) for lime in state.limes),
                edits={**state.edits, **dict.fromkeys(hidden, RARE_LEVEL)},
            )
        features = _features(state)
        if not features or self._is_identifier(features[0]):  # The page has no curve to draw.
            return state
        if isinstance(state, PDState):
            return self._dependence(state, added)
        if isinstance(state, ExplorerState) and state.own is not None:
            own = self.own_line(state.pd, state.own)
            state = replace(state, pd=self._dependence(state.pd, added), own=own)
        return self._results(state)

    def _results(self, state: Any) -> Any:
        """Redact every field of a state that holds a result, or a sequence of results."""
        changes = {}
        for name, value in ((one.name, getattr(state, one.name)) for one in fields(state)):
            if isinstance(value, Result):
                changes[name] = self.redact(value)
            elif isinstance(value, list | tuple) and value and isinstance(value[0], Result):
                changes[name] = tuple(map(self.redact, value))
        return replace(state, **changes)

    def _dependence(self, state: PDState, added: dict[str, Any]) -> PDState:
        checks = self._results(state.checks)
        if (found := checks.reversed) is not None:
            start, end = (
                RARE_LEVEL if self._hides(state.feature, value) else value
                for value in (found.start, found.end)
            )
            checks = replace(checks, reversed=found._replace(start=start, end=end))
        stops = _pooled_stops(state, self.redact.pooling(state.curve))
        return replace(self._results(state), checks=checks, stops=stops, added=added)

    def _hidden_edits(self, limes: Sequence[Any], edits: Any) -> dict[Feature, Any]:
        """Return the other rows' rare levels that edits have given a row, or that follow them."""
        values = dict(edits)
        for row in (lime.item for lime in limes if edits and lime.instances.table.derived):
            if isinstance(row, Table):
                for j, name in enumerate(row.names):
                    values[self._table.feature(name)] = plain(row.container.cell(0, j))
        return {feature: value for feature, value in values.items() if self._hides(feature, value)}

    def _contrasts(self, state: ExplorerState) -> list[Contrast]:
        """A contrast describes the other rows too, and may name one level of the selected ones."""
        if self._table.n_rows - len(state.selection) < FEWEST_SHARED_ROWS:
            return []

        def names_rare_level(contrast: Contrast) -> bool:
            column = self._table.column_of(contrast.feature)
            if not isinstance(column, CategoryColumn):
                return False
            rare = np.flatnonzero(level_rows(column) < FEWEST_SHARED_ROWS)
            return any(f" {format_value(column.levels[k])} " in contrast.words for k in rare)

        return [contrast for contrast in state.apart if not names_rare_level(contrast)]

    def _thumbnails(self, view: ExplorerView, state: ExplorerState) -> Pane:
        job = copy.copy(view.extras.curves)
        job.value = {
            feature: (self.redact(curve), importance)
            for feature, (curve, importance) in job.value.items()
            if not self._is_identifier(feature)
        }
        return overview.pane(state, view.extras._replace(curves=job))


def _explained(lime: LimeState, hidden: dict[Feature, Any]) -> LimeState:
    """Return the state with no hidden value in the labels of its weights."""
    if not hidden:
        return lime
    result, words = lime.result, {f.name: format_value(value) for f, value in hidden.items()}
    labels, values = list(result.labels), list(result.values)
    for k, feature in enumerate(lime.weighted_features()):
        if names := words.keys() & {lime.instances.names[j] for j in feature.columns}:
            longest_first = sorted((words[name] for name in names), key=len, reverse=True)
            values[k] = reworded(values[k], ((level, RARE_LEVEL) for level in longest_first))
            labels[k] = f"{result.names[k]} = {values[k]}"
    return replace(lime, result=replace(result, labels=tuple(labels), values=tuple(values)))


def _commonest_level(table: Table, feature: Feature) -> Any:
    """Return None for a number, and `_NO_LEVEL` if even the commonest level is rare."""
    column = table.column_of(feature)
    if not isinstance(column, CategoryColumn):
        return None
    rows = level_rows(column)
    if len(rows) > 1 and column.levels[-1] is None:  # Blanks make no column less of an identifier.
        rows = rows[:-1]
    return column.levels[rows.argmax()] if rows.max() >= FEWEST_SHARED_ROWS else _NO_LEVEL


def _features(state: Any) -> tuple[Feature, ...]:
    """Return the feature, or the pair, whose curve a state shows."""
    if isinstance(state, ComparisonState):
        return (state.feature,)
    return dependence.features if (dependence := pd_of(state)) else ()


def pd_of(state: Any) -> Any:
    """Return the part of a state that is about one model's curve, or None."""
    return state if isinstance(state, PDState) else getattr(state, "pd", None)


def _pooled_stops(state: PDState, pooling: Pooling) -> tuple[PointEstimate, ...]:
    """Return the slider's readings, with one for all the pooled levels."""
    if not pooling.hides_levels or not state.stops:
        return state.stops
    named = tuple(state.stops[k] for k in pooling.named)
    if not (rare := [state.stops[k] for k in pooling.pooled]):
        return named
    lines, weights = pooling.of_grid(state.curve.ice)[:, -1], state.context.row_weights
    low, high = np.quantile(lines, [0.1, 0.9], weights=weights, method="inverted_cdf").tolist()
    unlike = np.array([stop.unlike for stop in rare], dtype=float)
    pool = replace(
        rare[0],
        mean=float(pooling.of_grid(state.curve.average)[-1]),
        low=low,
        high=high,
        near=sum(stop.near for stop in rare),
        weight=None if rare[0].weight is None else sum(stop.weight or 0 for stop in rare),
        unlike=None if rare[0].unlike is None else float(pooling.mean(unlike)),
    )
    return (*named, pool)


def _rules(view: View[Any]) -> list[Rule]:
    """Return the rules that the view's sentences may quote."""
    dependence, findings = pd_of(view.state), []
    offered = dependence.checks.offer.rules if dependence else ()
    if isinstance(view, ExplorerView):
        findings = [*view.extras.audit.spots, *(view.extras.audit.findings.value or ())]
    elif isinstance(view, ComparisonView):
        findings = view.search(view.state).value or []
    return [*offered, *(rule for finding in findings for rule in finding.rules)]


def without_rare_levels(pane: Pane, rules: Sequence[Rule]) -> Pane:
    """Return the blocks, with the rare levels counted and not named wherever they quote a rule."""
    replacements = redactions(rules).items()

    def redacted(data: Any) -> Any:
        if isinstance(data, dict):
            return {name: redacted(part) for name, part in data.items()}
        if isinstance(data, list | tuple):
            return list(map(redacted, data))
        return reworded(data, replacements) if isinstance(data, str) else data

    return redacted(pane) if replacements else pane
