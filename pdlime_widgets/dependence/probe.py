"""Reads a curve or a surface at any point, and follows single rows along it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from pdlime_widgets.core.containers import OWN
from pdlime_widgets.core.table import Table, sample_rows
from pdlime_widgets.dependence.diagnostics import Realism
from pdlime_widgets.dependence.following import follow
from pdlime_widgets.dependence.predictor import Predictor, Setting
from pdlime_widgets.dependence.study import Study
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.reading import Reading

_JUDGED_ROWS = 1_000
_JUDGED_PARTNERS = 4
_RECHECKED_ROWS = 4


class Probe:
    """One or two fixed columns. Points on ``curve``'s grid are read from its ICE lines."""

    def __init__(
        self, study: Study, columns: Sequence[int], movers: Sequence[int], curve: Curve
    ) -> None:
        self._study, self._table = study, study.table
        self._columns, self._movers, self._curve = list(columns), movers, curve
        self._spreads = [study.distribution(j) for j in columns]
        self._setting = study.setting({columns[0]: curve.grid}, movers)
        self._grid = self._table.column(columns[0]).to_axis(curve.grid)
        self._weights = None if study.weights is None else study.row_weights
        self._judged = study.rows[sample_rows(len(study.rows), _JUDGED_ROWS, 0)]

    def read(self, values: Sequence[Any]) -> Reading:
        """Return the reading at checked values, one for each fixed column."""
        fixed = dict(zip(self._columns, values, strict=True))
        places = {j: self._table.column(j).to_axis([value]) for j, value in fixed.items()}
        found = np.flatnonzero(self._grid == places[self._columns[0]])
        if len(found) and len(fixed) == 1 and self._curve.ice is not None:
            setting, point = self._setting, found[0]
            mean, predictions = self._curve.average[point], self._curve.ice[:, point]
        else:
            arrays = {j: self._table.column(j).array([value]) for j, value in fixed.items()}
            setting, point = self._study.setting(arrays, self._movers), 0
            with self._study.sweeping(moving=bool(self._movers)) as sweep:
                tally, lines = sweep.run([setting], ice=True)[0]
            mean, predictions = tally.mean[0], np.ravel(np.asarray(lines))
        low, high = np.quantile(
            predictions, [0.1, 0.9], weights=self._weights, method="inverted_cdf"
        )
        return Reading(
            mean=float(mean),
            low=float(low),
            high=float(high),
            near=self._near(list(places.values())),
            unlike=self._unlike(places, setting, point),
        )

    def is_current(self) -> bool:
        """Whether the model still gives the curve's first lines, or has been refitted."""
        known = np.asarray(self._curve.ice)[:_RECHECKED_ROWS]
        lines = self._predictor().lines(self._study.rows[:_RECHECKED_ROWS], [self._setting])[0]
        return bool(np.allclose(lines, known, rtol=1e-6, atol=1e-9 * self._curve._scale))

    def lines(self, rows: Sequence[int | Table]) -> list[np.ndarray]:
        """Return the ICE lines of rows of X, and of made-up rows."""
        real = np.array([row for row in rows if not isinstance(row, Table)], dtype=int)
        found = iter(self._predictor().lines(real, [self._setting])[0] if len(real) else [])
        return [self._made_up_line(row) if isinstance(row, Table) else next(found) for row in rows]

    def _made_up_line(self, row: Table) -> np.ndarray:
        predictor = self._predictor()
        if not self._movers:
            return replace(predictor, table=row).lines(np.array([0]), [self._setting])[0][0]
        # Features that move along are fitted on real rows, so the made-up one joins some.
        rows = np.append(self._study.rows, OWN)
        donors = np.broadcast_to(rows[:, None], (len(rows), self._table.n_columns))
        joined = self._table.like(self._table.mix(row, donors))
        leader, seed = self._columns[0], self._study.subject.seed
        places = joined.column(leader).to_axis(self._curve.grid)
        known = np.nan_to_num(places) if self._curve._support.kind == "category" else places
        followers = [follow(joined, leader, known, j, seed) for j in self._movers]
        setting = Setting(self._setting.values, followers)
        return replace(predictor, table=joined).lines(np.array([len(rows) - 1]), [setting])[0][0]

    def _predictor(self) -> Predictor:
        return self._study.predictor(moving=bool(self._movers))

    def _near(self, places: list[np.ndarray]) -> float:
        if len(places) == 1:
            return float(self._spreads[0].near(places[0])[0])
        near = np.logical_and.reduce(
            [
                np.isclose(spread.column.axis, place, 1e-12, spread.reach, equal_nan=True)
                for spread, place in zip(self._spreads, places, strict=True)
            ]
        )
        weights = self._study.weights
        return float(near.sum() if weights is None else weights[near].sum())

    @cached_property
    def _realisms(self) -> list[Realism]:
        """One for each fixed column: among more columns, even real rows lie far apart."""
        relations = self._study.subject.relations
        return [
            Realism(self._table, [j, *partners], self._judged)
            for j in self._columns
            if (partners := relations.partners(j)[:_JUDGED_PARTNERS])
        ]

    def _unlike(self, places: dict[int, np.ndarray], setting: Setting, point: int) -> float | None:
        if not self._realisms:
            return None
        rows, points = self._judged, np.full(len(self._judged), point)
        made_up = {j: np.repeat(place, len(rows)) for j, place in places.items()}
        moved = {follower.j: follower.places(rows, points) for follower in setting.followers}
        unlike = [realism.unlike(made_up | moved) for realism in self._realisms]
        return float(np.any(unlike, axis=0).mean())
