"""Partial dependence: choose a grid, fix the feature at each value in every row, predict, average.

`curve_steps` holds those four steps. `ice.py` does the predicting and averaging in pieces.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pdlime_widgets.analyses.dependence import notices as diagnostics
from pdlime_widgets.analyses.dependence.ale import accumulated_local_effects, ale_grid
from pdlime_widgets.analyses.dependence.conditional_shift import moved_places
from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.dependence.distribution import Distribution
from pdlime_widgets.analyses.dependence.grids import POINTS, left_out_levels, make_grid
from pdlime_widgets.analyses.dependence.ice import Averaged, Intervention, Predictor
from pdlime_widgets.analyses.dependence.realism import Realism, judged_rows
from pdlime_widgets.core.formatting import probability_scale
from pdlime_widgets.core.limits import ICE, SURFACE
from pdlime_widgets.core.notices import Notice
from pdlime_widgets.core.options import is_listlike, plain
from pdlime_widgets.core.progress import Steps, finish, track
from pdlime_widgets.data.features import Feature
from pdlime_widgets.data.table import evenly_spaced
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.grid_axis import GridAxis
from pdlime_widgets.results.surface import Surface

_SURFACE_POINTS = 30
_MANY = 500
_SUMMARISED_LEVELS = 12


def curve(
    context: PDContext,
    feature: Feature,
    *,
    grid: Any = None,
    ice: bool = False,
    movers: Sequence[Feature] = (),
) -> Curve:
    return finish(curve_steps(context, {feature: grid}, ice=ice, movers=movers))[0]


def curves(
    context: PDContext, grids: Mapping[Feature, Any], *, ice: bool = False, quiet: bool = False
) -> list[Curve]:
    return finish(curve_steps(context, grids, ice=ice, quiet=quiet))


def curve_steps(
    context: PDContext,
    grids: Mapping[Feature, Any],
    *,
    ice: bool = False,
    movers: Sequence[Feature] = (),
    quiet: bool = False,
    every_output: bool = False,
) -> Steps[list[Curve]]:
    """``grids`` maps features to what `make_grid` takes. ``quiet`` skips each one's own notices.

    With ``every_output``, each feature in turn gets a curve for each of the model's outputs.
    """
    width = len(context.data.model.outputs) if every_output else 1
    # 1. The grids. Reading thousands of columns is slow work in itself.
    asked = track(grids.items(), len(grids), "Grids", len(grids) > _MANY and context.progress)
    chosen = [_choose_grid(context, feature, grid) for feature, grid in asked]
    if ice:
        ICE.check(width * len(context.rows) * sum(len(grid.values) for grid in chosen))
    with context.running(moving=bool(movers), every_output=every_output) as runner:
        # 2. Intervene: every row gets each value in turn.
        interventions = [context.intervention({g.feature: g.points}, movers) for g in chosen]
        # 3 and 4. Predict each row's line, and average the lines.
        averages = yield from runner.steps(interventions, ice=ice)
    unit = context.unit()

    def as_curve(grid: _Grid, intervention: Intervention, averaged: Averaged, k: int) -> Curve:
        predictor = runner.predictor
        if every_output:
            predictor, averaged = replace(predictor, output=k), averaged.of_output(k, width)
        (weight, mean, squares), size = averaged.moments, len(grid.values)
        notices = [] if quiet else _changing_it(context, grid.feature, movers) + grid.notices(mean)
        if movers and not quiet:
            notices += _moving_it(context, grid, movers, intervention)
        return Curve(
            feature=grid.feature.key,
            grid=grid.values,
            average=mean[:size],
            stderr=np.sqrt(squares[:size] / weight / max(weight / unit - 1, 1)),
            ice=None if averaged.ice is None else averaged.ice[:, :size],
            missing=float(mean[size]) if grid.axis.missing and len(mean) > size else None,
            axis=grid.axis,
            moved=tuple(mover.name for mover in movers),
            derived=_derived_names(context, grid.feature, intervention),
            **_common_fields(context, predictor, mean, notices),
        )

    features = zip(chosen, interventions, averages, strict=True)
    return [as_curve(*one, k) for one in features for k in range(width)]


def at(context: PDContext, feature: Feature, value: Any) -> float:
    """Return the partial dependence at exactly one value."""
    column = context.table.column_of(feature)
    intervention = context.intervention({feature: column.array([column.check(value)])})
    with context.running() as runner:
        return float(runner.run([intervention])[0].moments.mean[0])


def ale(context: PDContext, feature: Feature) -> Curve:
    spread, predictor = context.distribution(feature), context.predictor()
    grid = ale_grid(spread)
    effect, stderr = accumulated_local_effects(context, predictor, feature, grid)
    axis = spread.grid_axis(grid)
    notices = diagnostics.sparse(axis) + diagnostics.hidden_levels(spread, grid)
    notices += context.data.notices_on([feature.columns])
    return Curve(
        feature=feature.key,
        grid=grid,
        average=effect,
        stderr=stderr,
        ice=None,
        missing=None,
        axis=axis,
        accumulated=True,
        derived=_derived_names(context, feature, context.intervention({feature: grid})),
        **_common_fields(context, predictor, effect, notices),
    )


def surface(context: PDContext, a: Feature, b: Feature, grids: Mapping[Feature, Any]) -> Surface:
    spreads = {feature: context.distribution(feature) for feature in (a, b)}
    values = {
        f: make_grid(s, grids.get(f), POINTS if s.column.kind == "category" else _SURFACE_POINTS)
        for f, s in spreads.items()
    }
    SURFACE.check(len(values[a]) * len(values[b]))
    axes = spreads[a].grid_axis(values[a]), spreads[b].grid_axis(values[b])
    empty = diagnostics.empty_cells([s.column for s in spreads.values()], axes, context.weights)
    with context.running() as runner:
        average = runner.surface(a.position, values[a], b.position, values[b])
    notices = _changing_it(context, a, [b], paired=True)
    notices += _changing_it(context, b, [a], paired=True)
    notices += diagnostics.empty_surface(empty)
    for feature in (a, b):
        if feature not in grids:
            notices += diagnostics.hidden_levels(spreads[feature], values[feature])
    return Surface(
        features=(a.key, b.key),
        grids=(values[a], values[b]),
        average=average,
        axes=axes,
        empty=empty,
        **_common_fields(context, runner.predictor, average, notices),
    )


class _Grid(NamedTuple):
    """``points`` is ``values``, then a missing value if a number has some, or a few more levels."""

    feature: Feature
    values: np.ndarray
    points: np.ndarray
    axis: GridAxis
    hidden: Distribution | None
    """The feature's distribution, if the grid leaves out levels."""

    def notices(self, means: np.ndarray) -> list[Notice]:
        found = diagnostics.sparse(self.axis)
        if self.hidden is not None:
            found += diagnostics.hidden_levels(self.hidden, self.values, means[len(self.values) :])
        return found


def _choose_grid(context: PDContext, feature: Feature, asked: Any) -> _Grid:
    distribution = context.distribution(feature)
    column, values = distribution.column, make_grid(distribution, asked)
    points, hidden = values, None
    if distribution.missing:
        points = column.array([*map(plain, values), None])
    elif column.kind == "category" and not is_listlike(asked):
        rest = left_out_levels(distribution, values)
        if len(rest):
            few = evenly_spaced(rest, _SUMMARISED_LEVELS)
            points = np.concatenate([values, column.from_axis(distribution.places[few])])
            hidden = distribution
    return _Grid(feature, values, points, distribution.grid_axis(values), hidden)


def _derived_names(
    context: PDContext, feature: Feature, intervention: Intervention
) -> tuple[str, ...]:
    following = {*intervention.values, *intervention.derived} - {feature.position}
    return tuple(context.table.names[j] for j in sorted(following))


def _changing_it(
    context: PDContext, feature: Feature, excepted: Sequence[Feature], *, paired: bool = False
) -> list[Notice]:
    partners = [other.name for other in context.data.partners(feature) if other not in excepted]
    moved = [j for one in (feature, *([] if paired else excepted)) for j in one.columns]
    doubts = context.data.notices_on([moved])
    if any(notice.code == "derived" for notice in doubts):
        # Its partners are mostly those columns, for which ALE would be no remedy.
        partners = []
    return doubts + diagnostics.correlated(feature.name, partners, paired=paired)


def _moving_it(
    context: PDContext, grid: _Grid, movers: Sequence[Feature], intervention: Intervention
) -> list[Notice]:
    """Say where moving the partners has left the rows unrealistic, by the readout's own shares."""
    data, axis, j = context.data, grid.axis, grid.feature.position
    tied = {*data.relations.partners(j), *data.rules.bound_to([j])}
    if not len(axis.order) or tied.isdisjoint(mover.position for mover in movers):
        return []
    realism, rows = Realism(data), judged_rows(context.rows)
    moved = moved_places(intervention.followers, rows, axis.order)
    alone, together = (realism.shares(rows, {j: axis.places}, others) for others in ({}, moved))
    names = [mover.name for mover in movers]
    return diagnostics.still_unreal(context.table.column(j), axis, names, alone, together)


def _common_fields(
    context: PDContext, predictor: Predictor, average: np.ndarray, notices: list[Notice]
) -> dict[str, Any]:
    outputs = predictor.model.outputs
    assert predictor.output is not None
    largest = float(np.abs(average).max())
    size = max(float(np.ptp(average)), largest / 10)
    return {
        "target": outputs.target(predictor.output),
        "method": predictor.method,
        "notices": (*dict.fromkeys(notices), *context.data.notices, *context.sampling),
        "quantity": outputs.quantity(predictor.output),
        "scale": probability_scale(largest) if outputs.bounded else size,
    }
