"""A model, its table and the rows to average: what every curve and surface is worked out from."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pdlime_widgets.analyses.dependence import notices as diagnostics
from pdlime_widgets.analyses.dependence.conditional_shift import calendar_of, follow
from pdlime_widgets.analyses.dependence.distribution import Distribution
from pdlime_widgets.analyses.dependence.ice import ICERunner, Intervention, Predictor, running
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.notices import Notice
from pdlime_widgets.core.options import check_optional_count
from pdlime_widgets.core.parallel import check_n_jobs
from pdlime_widgets.core.progress import Progress
from pdlime_widgets.data.derived.columns import DerivedColumns
from pdlime_widgets.data.features import Feature
from pdlime_widgets.data.table import Table, sample_rows
from pdlime_widgets.models.fast_path import FastPath
from pdlime_widgets.models.model_data import ModelData

_STEP_ROWS = 4_000
_STEP_TREE_CELLS = 20_000
"""Tens of milliseconds each. Any shorter, and a Pipeline's cost for each call would dominate."""


@dataclass(frozen=True, eq=False)
class PDContext:
    """Vary it with `dataclasses.replace`.

    Attributes
    ----------
    rows : ndarray of int
        The rows of X to average.
    sampling : tuple of Notice
        Says so if the rows are a sample.
    stepwise : bool
        Whether to work in short tasks, at some cost in total time.
    """

    data: ModelData
    fast_path: FastPath
    rows: np.ndarray
    sampling: tuple[Notice, ...]
    target: Any
    n_jobs: int | None
    progress: Progress
    stepwise: bool = False

    @classmethod
    def of(
        cls,
        data: ModelData,
        fast_path: FastPath,
        *,
        max_rows: int | None,
        n_jobs: int | None,
        progress: Progress,
    ) -> "PDContext":
        """Check the user's options, and choose the rows."""
        n_rows, max_rows = data.table.n_rows, check_optional_count("max_rows", max_rows)
        candidates: int | np.ndarray = n_rows
        if data.table.weights is not None and max_rows is not None and max_rows < n_rows:
            candidates = np.flatnonzero(data.table.weights)
        rows = sample_rows(candidates, max_rows, data.seed)
        sampling = tuple(diagnostics.sampled_rows(len(rows), n_rows))
        return cls(
            data, fast_path, rows, sampling, data.model.target, check_n_jobs(n_jobs), progress
        )

    @property
    def table(self) -> Table:
        return self.data.table

    @property
    def weights(self) -> np.ndarray | None:
        """One for each row of X, scaled to count rows."""
        return self.table.weights

    @property
    def row_weights(self) -> np.ndarray:
        return np.ones(len(self.rows)) if self.weights is None else self.weights[self.rows]

    def unit(self) -> float:
        """Return the weight that counts as one row: in a sample, a heavy row is still one."""
        if not self.sampling:
            return 1.0
        weights = self.row_weights
        return float(weights @ weights / weights.sum())

    def with_derived(self, derived: DerivedColumns) -> "PDContext":
        """Return the context in which these columns follow their sources."""
        data = self.data.with_derived(derived)
        return replace(self, data=data, fast_path=data.fast_path)

    def in_steps(self) -> "PDContext":
        """Return the context for work between the user's actions: here, quietly, in short tasks."""
        return replace(self, n_jobs=1, progress=False, stepwise=True)

    def distribution(self, feature: Feature) -> Distribution:
        return Distribution(self.table.column_of(feature), self.weights)

    def movers(self, feature: Feature, move_with: Any) -> list[Feature]:
        """Return the features that a user's ``move_with`` names for this one."""
        if move_with is None:
            return []
        derived = self.table.derived
        if isinstance(move_with, str) and move_with == "auto":
            partners = self.data.partners(feature)
            moved = [one.position for one in (feature, *partners)]
            tied = calendar_of(self.table, moved, self.data.seed)
            tied += self.data.rules.bound_to([*moved, *tied])
            return partners + [self.table.feature_at(j) for j in tied if j not in derived]
        movers = list(map(self.table.feature_at, self.table.positions(move_with)))
        if feature in movers and self.table.one_hot(feature.position) is None:
            raise InputError(f"{feature.name} cannot move with itself. List other features.")
        # Its dummies move with it as it is, and so do the columns that are derived from it.
        following = [feature.position, *derived.followers(feature.columns)]
        return [mover for mover in movers if mover.position not in following]

    def intervention(
        self, values: Mapping[Feature, np.ndarray], movers: Sequence[Feature] = ()
    ) -> Intervention:
        """Return what to write into X to fix these features. The movers follow the first."""
        columns = {feature.position: points for feature, points in values.items()}
        if not movers:
            return Intervention.of(self.table, columns)
        table, leader, seed = self.table, next(iter(values)), self.data.seed
        places = table.column_of(leader).to_axis(values[leader])
        moved = [mover.position for mover in movers]
        rules = self.data.rules.touching(moved)
        followers = follow(table, leader.position, places, moved, seed, rules)
        return Intervention.of(table, columns, followers)

    def predictor(self, *, moving: bool = False) -> Predictor:
        model, ensemble = self.data.model, self.fast_path.ensemble()
        size = min(self.data.batch_rows, _STEP_ROWS) if self.stepwise else self.data.batch_rows
        return Predictor(model, ensemble, self.table, model.outputs.position(self.target), size)

    def running(
        self, *, moving: bool = False, sample: Table | None = None, every_output: bool = False
    ) -> AbstractContextManager[ICERunner]:
        """Open a runner over the rows, or else over a ``sample`` whose rows weigh the same."""
        predictor, rows, weights = self.predictor(moving=moving), self.rows, self.row_weights
        if every_output:
            predictor = replace(predictor, output=None)
        if sample is not None:
            # A sample's tasks are short as they are, and cutting them would change the rounding.
            predictor = replace(predictor, table=sample, batch_rows=self.data.batch_rows)
            rows, weights = np.arange(sample.n_rows), np.ones(sample.n_rows)
        points = max(1, _STEP_TREE_CELLS // len(rows)) if self.stepwise else None
        return running(predictor, rows, weights, self.n_jobs, self.progress, points)
