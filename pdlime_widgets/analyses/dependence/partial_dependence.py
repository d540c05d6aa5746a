"""Partial dependence (PD): the average prediction when a feature is fixed in every row.

For a value v and row weights wᵢ, it is the weighted mean of the rows' ICE lines (Friedman, 2001):

    PD(v) = Σᵢ wᵢ f(v, the other values of row i) / Σᵢ wᵢ

`curve_steps` chooses the grid, intervenes on the rows, averages their lines and builds the `Curve`.
`surface` does the same for two features. The lines themselves are computed in `ice.py`.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pdlime_widgets.analyses.dependence import notices
from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.dependence.grids import (
    POINTS,
    Distribution,
    left_out_levels,
    make_grid,
)
from pdlime_widgets.analyses.dependence.ice import AveragedLines, Intervention, Predictor
from pdlime_widgets.analyses.dependence.stability import with_stability_notice
from pdlime_widgets.core.limits import ICE, SURFACE, slices
from pdlime_widgets.core.notices import Notice
from pdlime_widgets.core.options import is_integer, is_listlike, plain
from pdlime_widgets.core.progress import Steps, finish, track
from pdlime_widgets.data.table import Feature, evenly_spaced
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.grid_axis import GridAxis
from pdlime_widgets.results.surface import Surface

_SURFACE_POINTS = 30
_SUMMARIZED_LEVELS = 12
_MANY_FEATURES = 500
"""Beyond this many, reading the columns for their grids is slow enough for a progress bar."""

_BLOCK_CELLS = 2_000_000
"""The most rows × points of ICE lines to hold at once, unless the user asked to keep them."""


def curve(
    context: PDContext,
    feature: Feature,
    *,
    grid: Any = None,
    ice: bool = False,
    movers: Sequence[Feature] = (),
) -> Curve:
    """Return the partial dependence on one feature."""
    return finish(curve_steps(context, {feature: grid}, ice=ice, movers=movers))[0]


def curves(
    context: PDContext, grids: Mapping[Feature, Any], *, ice: bool = False, quiet: bool = False
) -> list[Curve]:
    """Return the partial dependence on each of several features, computed in one pass."""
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
    """Compute a curve for each feature of ``grids``, which holds what `make_grid` takes.

    ``ice`` keeps the rows' lines, and the ``movers`` move along with the fixed feature. ``quiet``
    skips the notices about each feature, which take time. With ``every_output``, each feature in
    turn gets a curve for every output of the model.
    """
    n_outputs = len(context.data.model.outputs) if every_output else 1
    progress = len(grids) > _MANY_FEATURES and context.progress
    options = track(grids.items(), len(grids), "Grids", progress)
    chosen = [_choose_grid(context, feature, grid) for feature, grid in options]
    if ice:
        ICE.check(n_outputs * len(context.rows) * sum(len(grid.values) for grid in chosen))
    with context.runner(every_output=every_output) as runner:
        interventions = [context.intervention({g.feature: g.points}, movers) for g in chosen]
        averages = yield from runner.steps(interventions, ice=ice)
    unit = context.unit()

    def to_curve(
        grid: _Grid, intervention: Intervention, averaged: AveragedLines, predictor: Predictor
    ) -> Curve:
        mean, size = averaged.moments.mean, len(grid.values)
        doubts = [] if quiet else _curve_notices(context, grid, movers, intervention, mean)
        result = Curve(
            feature=grid.feature.key,
            grid=grid.values,
            average=mean[:size],
            stderr=averaged.moments.standard_error(unit)[:size],
            ice=None if averaged.ice is None else averaged.ice[:, :size],
            missing=float(mean[size]) if grid.axis.missing and len(mean) > size else None,
            members=None if averaged.members is None else averaged.members[:, :size],
            axis=grid.axis,
            moved=tuple(mover.name for mover in movers),
            derived=context.derived_names(grid.feature, intervention),
            **context.result_fields(predictor, mean, doubts),
        )
        return with_stability_notice(result)

    results = zip(chosen, interventions, averages, strict=True)
    if not every_output:
        return [to_curve(*result, runner.predictor) for result in results]
    predictors = [replace(runner.predictor, output=k) for k in range(n_outputs)]
    return [
        to_curve(grid, intervention, averaged.of_output(k, n_outputs), predictor)
        for grid, intervention, averaged in results
        for k, predictor in enumerate(predictors)
    ]


class _Grid(NamedTuple):
    """One feature's grid: the ``values`` that the curve shows, and the ``points`` to predict.

    The points may add a missing value to those, or a sample of the levels that the grid leaves out.
    In that case ``truncated`` is the feature's distribution, for a notice.
    """

    feature: Feature
    values: np.ndarray
    points: np.ndarray
    axis: GridAxis
    truncated: Distribution | None


def _choose_grid(context: PDContext, feature: Feature, grid: Any) -> _Grid:
    distribution = context.distribution(feature)
    column, values = distribution.column, make_grid(distribution, grid)
    points, truncated = values, None
    if distribution.missing:
        points = column.array([*map(plain, values), None])
    elif column.kind == "category" and not is_listlike(grid):
        left_out = left_out_levels(distribution, values)
        if len(left_out):
            sample = distribution.values[evenly_spaced(left_out, _SUMMARIZED_LEVELS)]
            points, truncated = np.concatenate([values, column.decode(sample)]), distribution
    return _Grid(feature, values, points, distribution.grid_axis(values), truncated)


def _curve_notices(
    context: PDContext,
    grid: _Grid,
    movers: Sequence[Feature],
    intervention: Intervention,
    mean: np.ndarray,
) -> list[Notice]:
    doubts = notices.changed_alone(context, grid.feature, movers) + notices.sparse(grid.axis)
    if grid.truncated is not None:
        doubts += notices.hidden_levels(grid.truncated, grid.values, mean[len(grid.values) :])
    if movers:
        doubts += notices.still_unrealistic(context, grid.feature, grid.axis, movers, intervention)
    return doubts


def at(context: PDContext, feature: Feature, value: Any) -> float:
    """Return the partial dependence at exactly one value."""
    column = context.table.column_of(feature)
    intervention = context.intervention({feature: column.array([column.check(value)])})
    with context.runner() as runner:
        return float(runner.average(intervention).moments.mean[0])


def surface(context: PDContext, a: Feature, b: Feature, grids: Mapping[Feature, Any]) -> Surface:
    """Return the partial dependence on two features, at every pair of their grid values."""
    distributions = {feature: context.distribution(feature) for feature in (a, b)}
    values = {
        f: make_grid(d, grids.get(f), POINTS if d.column.kind == "category" else _SURFACE_POINTS)
        for f, d in distributions.items()
    }
    SURFACE.check(len(values[a]) * len(values[b]))
    axes = distributions[a].grid_axis(values[a]), distributions[b].grid_axis(values[b])
    empty = notices.empty_cells([d.column for d in distributions.values()], axes, context.weights)
    with context.runner() as runner:
        average = runner.surface(a.position, values[a], b.position, values[b])
    doubts = notices.changed_alone(context, a, [b], in_surface=True)
    doubts += notices.changed_alone(context, b, [a], in_surface=True)
    doubts += notices.empty_surface(empty)
    for feature in (a, b):
        if feature not in grids:
            doubts += notices.hidden_levels(distributions[feature], values[feature])
    return Surface(
        features=(a.key, b.key),
        grids=(values[a], values[b]),
        average=average,
        axes=axes,
        empty=empty,
        **context.result_fields(runner.predictor, average, doubts),
    )


def curve_for_lines(
    context: PDContext,
    feature: Feature,
    grid: Any = None,
    movers: Sequence[Feature] = (),
    *,
    ice: bool = False,
) -> Curve:
    """Return a curve to pass to `line_blocks`.

    It keeps its ICE lines if they are small enough, so that they need not be computed twice, or if
    ``ice`` asks for them.
    """
    grid = list(grid) if is_listlike(grid) and not hasattr(grid, "__len__") else grid
    points = len(grid) if is_listlike(grid) else grid if is_integer(grid) else POINTS
    fits = len(context.rows) * points <= _BLOCK_CELLS
    return curve(context, feature, grid=grid, ice=ice or fits, movers=movers)


def line_blocks(
    context: PDContext, feature: Feature, curve: Curve, movers: Sequence[Feature]
) -> Iterator[tuple[slice, np.ndarray]]:
    """Yield the ICE lines behind a curve as `lines_at` does, from the curve if it kept them."""
    if curve.ice is not None:
        yield slice(None), curve.ice
    else:
        yield from lines_at(context, feature, curve.grid, movers)


def lines_at(
    context: PDContext, feature: Feature, points: np.ndarray, movers: Sequence[Feature]
) -> Iterator[tuple[slice, np.ndarray]]:
    """Yield slices of the context's rows with their ICE lines, in blocks of bounded memory."""
    intervention = context.intervention({feature: points}, movers)
    with replace(context, progress=False).runner() as runner:
        for part in slices(len(context.rows), max(1, _BLOCK_CELLS // len(points))):
            block = runner.subset(np.arange(part.start, part.stop))
            yield part, np.asarray(block.average(intervention, ice=True).ice)
