"""Evaluates partial dependence at the slider's value, and gives the ICE lines of single rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.dependence.grids import Distribution
from pdlime_widgets.analyses.dependence.ice import Intervention
from pdlime_widgets.analyses.realism.conditional_shift import follow, moved_values
from pdlime_widgets.analyses.realism.unrealistic_rows import Realism, judged_rows
from pdlime_widgets.data.table import Feature, Table
from pdlime_widgets.results.curve import Curve


@dataclass(frozen=True)
class PointEstimate:
    """Partial dependence at one point, with the figures that say how far to trust it.

    The middle 80% of the rows' predictions lies from ``low`` to ``high``. ``near`` counts the real
    rows near the point, and ``weight`` is their total weight, if there are weights. ``unlike`` is
    the share of synthetic rows that is unrealistic, or None if none could be.
    """

    mean: float
    low: float
    high: float
    near: float
    weight: float | None
    unlike: float | None


class PointEvaluator:
    """Evaluates partial dependence on one or two features at any values.

    ``curve`` must be the first feature's, from the same context and movers. Whatever its ICE lines
    already hold is read from them, without a call to the model.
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
        self._distributions = [context.distribution(feature) for feature in features]
        self._on_grid = context.intervention({features[0]: curve.grid}, movers)
        self._encoded_grid = self._table.column_of(features[0]).encode(curve.grid)
        self._row_weights = None if context.weights is None else context.row_weights
        self._realism = Realism(context.data)

    def read(self, values: Sequence[Any]) -> PointEstimate:
        """Return the estimate at these values, one for each feature. They must be valid."""
        fixed, column_of = dict(zip(self._features, values, strict=True)), self._table.column_of
        encoded = {feature: column_of(feature).encode([value]) for feature, value in fixed.items()}
        curve, point = self._curve, np.flatnonzero(self._encoded_grid == encoded[self._features[0]])
        if len(point) and len(fixed) == 1 and curve.ice is not None:
            return self._estimates(self._on_grid, curve.average, curve.ice, point[:1], encoded)[0]
        arrays = {feature: column_of(feature).array([value]) for feature, value in fixed.items()}
        intervention = self._context.intervention(arrays, self._movers)
        average, ice = self._predict(intervention)
        return self._estimates(intervention, average, ice, np.array([0]), encoded)[0]

    def read_grid(self) -> list[PointEstimate]:
        """Return the estimate at each of ``curve.axis.values``, fixing the first feature alone."""
        curve, axis = self._curve, self._curve.axis
        if not len(axis.order):
            return []
        lines = self._predict(self._on_grid) if curve.ice is None else (curve.average, curve.ice)
        return self._estimates(self._on_grid, *lines, axis.order, {self._features[0]: axis.places})

    def lines(self, rows: Sequence[int | Table]) -> list[np.ndarray]:
        """Return the ICE line of each row, which is a position in X or a table of one row."""
        real = np.unique(np.array([row for row in rows if not isinstance(row, Table)], dtype=int))
        lines: dict[int, np.ndarray] = {}
        if self._curve.ice is not None:
            kept = np.flatnonzero(np.isin(self._context.rows, real))
            lines.update(zip(self._context.rows[kept].tolist(), self._curve.ice[kept], strict=True))
        if others := [row for row in real.tolist() if row not in lines]:
            (computed,) = self._context.predictor().lines(np.array(others), [self._on_grid])
            lines.update(zip(others, computed, strict=True))
        return [
            self._line_of_new_row(row) if isinstance(row, Table) else lines[row] for row in rows
        ]

    def _line_of_new_row(self, row: Table) -> np.ndarray:
        predictor, intervention = replace(self._context.predictor(), table=row), self._on_grid
        if self._movers:
            leader, data = self._features[0].position, self._context.data
            movers = [mover.position for mover in self._movers]
            followers = follow(
                self._table,
                leader,
                self._encoded_grid,
                movers,
                data.seed,
                data.rules.touching(movers),
                start=lambda j: np.array([encoded_value(self._table, row, j)]),
            )
            intervention = Intervention.of(self._table, {leader: self._curve.grid}, followers)
        return predictor.lines(np.array([0]), [intervention])[0][0]

    def _predict(self, intervention: Intervention) -> tuple[np.ndarray, np.ndarray]:
        """Return the average and the ICE lines under an intervention."""
        with self._context.runner() as runner:
            moments, ice, _ = runner.average(intervention, ice=True)
        return moments.mean, np.asarray(ice)

    def _estimates(
        self,
        intervention: Intervention,
        average: np.ndarray,
        ice: np.ndarray,
        points: np.ndarray,
        encoded: Mapping[Feature, np.ndarray],
    ) -> list[PointEstimate]:
        """Describe the intervention at the indices ``points``, whose values are ``encoded``."""
        low, high = np.quantile(
            ice.T[points], [0.1, 0.9], axis=1, weights=self._row_weights, method="inverted_cdf"
        )
        values, weights = list(encoded.values()), self._context.data.given_weights
        near = self._count_near(values, None if weights is None else np.sign(weights))
        weight = [None] * len(near) if weights is None else self._count_near(values, weights)
        unlike = self._unrealistic_shares(intervention, points, encoded)
        means = average[points].tolist()
        return list(map(PointEstimate, means, low.tolist(), high.tolist(), near, weight, unlike))

    def _count_near(self, encoded: list[np.ndarray], weights: np.ndarray | None) -> list[float]:
        """Count the real rows near each value of one feature, or near one point of two features."""
        if len(encoded) == 1:
            first = self._distributions[0]
            weighted = first if weights is None else Distribution(first.column, weights)
            return weighted.count_near(encoded[0], first.radius).tolist()
        near = np.logical_and.reduce(
            [
                np.isclose(each.column.encoded, value, 1e-12, each.radius, equal_nan=True)
                for each, value in zip(self._distributions, encoded, strict=True)
            ]
        )
        return [float(near.sum() if weights is None else weights[near].sum())]

    def _unrealistic_shares(
        self, intervention: Intervention, points: np.ndarray, encoded: Mapping[Feature, np.ndarray]
    ) -> Sequence[float | None]:
        fixed = {feature.position: values for feature, values in encoded.items()}
        if not any(map(self._realism.is_constrained, fixed)):
            return [None] * len(points)
        rows = judged_rows(self._context.rows)
        moved = moved_values(intervention.followers, rows, points)
        return self._realism.shares(rows, fixed, moved).tolist()


def encoded_value(table: Table, row: Table, j: int) -> float:
    """Return a new row's value in column j, encoded as that column of ``table`` encodes it."""
    column = table.column(j)
    return float(column.encode([column.check(row.container.cell(0, j), strict=False)])[0])
