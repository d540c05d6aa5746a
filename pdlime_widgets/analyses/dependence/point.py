"""Reads a curve or a surface at any point, and follows single rows along it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pdlime_widgets.analyses.dependence.conditional_shift import follow, moved_places
from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.dependence.distribution import Distribution
from pdlime_widgets.analyses.dependence.ice import Intervention, Predictor
from pdlime_widgets.analyses.dependence.realism import Realism, judged_rows
from pdlime_widgets.data.features import Feature
from pdlime_widgets.data.table import Table
from pdlime_widgets.results.curve import Curve


@dataclass(frozen=True)
class PointEstimate:
    """Partial dependence at one point, with what is needed to judge it.

    Attributes
    ----------
    low, high : float
        The middle 80% of the rows' own predictions lies between these.
    near : float
        How many real rows lie near the point.
    weight : float or None
        Their total weight, if there are weights.
    unlike : float or None
        The share of the synthetic rows that is unlike any real row. None if the feature has
        neither partners nor rules.
    """

    mean: float
    low: float
    high: float
    near: float
    weight: float | None
    unlike: float | None


class PointEvaluator:
    """One or two fixed features. ``curve`` is the first one's, from this context and these movers.

    Whatever the curve's ICE lines hold is read from them, without a call to the model.
    """

    def __init__(
        self,
        context: PDContext,
        features: Sequence[Feature],
        movers: Sequence[Feature],
        curve: Curve,
    ) -> None:
        self._context, self._table = context, context.table
        self._features, self._movers, self._curve = list(features), movers, curve
        self._spreads = [context.distribution(feature) for feature in features]
        self._weighed = context.data.given_weights
        self._on_grid = context.intervention({features[0]: curve.grid}, movers)
        self._grid = self._table.column_of(features[0]).to_axis(curve.grid)
        self._weights = None if context.weights is None else context.row_weights
        self._realism = Realism(context.data)

    def read(self, values: Sequence[Any]) -> PointEstimate:
        """Return the estimate at checked values, one for each fixed feature."""
        fixed, column_of = dict(zip(self._features, values, strict=True)), self._table.column_of
        places = {feature: column_of(feature).to_axis([value]) for feature, value in fixed.items()}
        found = np.flatnonzero(self._grid == places[self._features[0]])[:1]
        if len(found) and len(fixed) == 1 and self._curve.ice is not None:
            known = self._curve.average, self._curve.ice
            return self._estimates(self._on_grid, *known, found, places)[0]
        arrays = {feature: column_of(feature).array([value]) for feature, value in fixed.items()}
        intervention = self._context.intervention(arrays, self._movers)
        return self._estimates(intervention, *self._run(intervention), np.array([0]), places)[0]

    def read_grid(self) -> list[PointEstimate]:
        """Return the estimate at each of ``curve.axis.values``, fixing the first feature alone."""
        curve, axis = self._curve, self._curve.axis
        if not len(axis.order):
            return []
        known = self._run(self._on_grid) if curve.ice is None else (curve.average, curve.ice)
        return self._estimates(self._on_grid, *known, axis.order, {self._features[0]: axis.places})

    def lines(self, rows: Sequence[int | Table]) -> list[np.ndarray]:
        """Return the ICE lines of rows of X, and of edited rows."""
        real = np.unique(np.array([row for row in rows if not isinstance(row, Table)], dtype=int))
        found: dict[int, np.ndarray] = {}
        if self._curve.ice is not None:
            held = np.flatnonzero(np.isin(self._context.rows, real))
            found.update(zip(self._context.rows[held].tolist(), self._curve.ice[held], strict=True))
        if others := [row for row in real.tolist() if row not in found]:
            lines = self._predictor().lines(np.array(others), [self._on_grid])[0]
            found.update(zip(others, lines, strict=True))
        return [self._edited_line(row) if isinstance(row, Table) else found[row] for row in rows]

    def _run(self, intervention: Intervention) -> tuple[np.ndarray, np.ndarray]:
        with self._context.running(moving=bool(self._movers)) as runner:
            moments, ice = runner.run([intervention], ice=True)[0]
        return moments.mean, np.asarray(ice)

    def _estimates(
        self,
        intervention: Intervention,
        average: np.ndarray,
        ice: np.ndarray,
        points: np.ndarray,
        places: Mapping[Feature, np.ndarray],
    ) -> list[PointEstimate]:
        """Describe some of an intervention's points. ``places`` is where those lie on the axes."""
        low, high = np.quantile(
            ice.T[points], [0.1, 0.9], axis=1, weights=self._weights, method="inverted_cdf"
        )
        at = list(places.values())
        near = self._near(at, None if self._weighed is None else np.sign(self._weighed))
        weight = [None] * len(near) if self._weighed is None else self._near(at, self._weighed)
        numbers = average[points].tolist(), low.tolist(), high.tolist(), near, weight
        return list(map(PointEstimate, *numbers, self._unlike(intervention, points, places)))

    def _edited_line(self, row: Table) -> np.ndarray:
        predictor = self._predictor()
        if not self._movers:
            return replace(predictor, table=row).lines(np.array([0]), [self._on_grid])[0][0]
        leader, data = self._features[0].position, self._context.data
        movers = [mover.position for mover in self._movers]
        followers = follow(
            self._table,
            leader,
            self._grid,
            movers,
            data.seed,
            data.rules.touching(movers),
            start=lambda j: np.array([place_in(self._table, row, j)]),
        )
        moved = Intervention.of(self._table, {leader: self._curve.grid}, followers)
        return replace(predictor, table=row).lines(np.array([0]), [moved])[0][0]

    def _predictor(self) -> Predictor:
        return self._context.predictor(moving=bool(self._movers))

    def _near(self, places: list[np.ndarray], weights: np.ndarray | None) -> list[float]:
        """Weigh the real rows near each place of one feature, or near the one place of two."""
        if len(places) == 1:
            own = self._spreads[0]
            spread = own if weights is None else Distribution(own.column, weights)
            return spread.near(places[0], own.reach).tolist()
        near = np.logical_and.reduce(
            [
                np.isclose(spread.column.axis, place, 1e-12, spread.reach, equal_nan=True)
                for spread, place in zip(self._spreads, places, strict=True)
            ]
        )
        return [float(near.sum() if weights is None else weights[near].sum())]

    def _unlike(
        self, intervention: Intervention, points: np.ndarray, places: Mapping[Feature, np.ndarray]
    ) -> Sequence[float | None]:
        fixed = {feature.position: at for feature, at in places.items()}
        if not any(map(self._realism.is_tied, fixed)):
            return [None] * len(points)
        rows = judged_rows(self._context.rows)
        moved = moved_places(intervention.followers, rows, points)
        return self._realism.shares(rows, fixed, moved).tolist()


def place_in(table: Table, row: Table, j: int) -> float:
    """Return where one row's value lies on the axis of column j of X."""
    column = table.column(j)
    return float(column.to_axis([column.check(row.container.cell(0, j), strict=False)])[0])
