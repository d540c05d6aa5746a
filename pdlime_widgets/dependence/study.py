"""A model, its table and the rows to average: what every curve and surface is worked out from."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import numpy as np

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.notices import Notice
from pdlime_widgets.core.options import check_optional_count, check_sample_weight
from pdlime_widgets.core.parallel import check_n_jobs
from pdlime_widgets.core.positions import warn_if_reordered
from pdlime_widgets.core.progress import Progress
from pdlime_widgets.core.subject import Subject
from pdlime_widgets.core.table import Table, sample_rows
from pdlime_widgets.dependence import diagnostics
from pdlime_widgets.dependence.distribution import Distribution
from pdlime_widgets.dependence.following import follow
from pdlime_widgets.dependence.predictor import Predictor, Setting
from pdlime_widgets.dependence.sweep import Sweep, sweeping
from pdlime_widgets.trees import Route


@dataclass(frozen=True, eq=False)
class Study:
    """Features are column positions here. Vary it with `dataclasses.replace`.

    Attributes
    ----------
    rows : ndarray of int
        The rows of X to average.
    weights : ndarray of shape (rows of X,), or None
    sampling : tuple of Notice
        Says so if the rows are a sample.
    """

    subject: Subject
    route: Route
    rows: np.ndarray
    weights: np.ndarray | None
    sampling: tuple[Notice, ...]
    target: Any
    n_jobs: int | None
    progress: Progress

    @classmethod
    def of(
        cls,
        subject: Subject,
        route: Route,
        *,
        sample_weight: Any,
        max_rows: int | None,
        target: Any,
        n_jobs: int | None,
        progress: Progress,
    ) -> "Study":
        """Check the user's options, and choose the rows."""
        subject.model.outputs.position(target)
        n_rows, max_rows = subject.table.n_rows, check_optional_count("max_rows", max_rows)
        weights = None
        candidates: int | np.ndarray = n_rows
        if sample_weight is not None:
            weights = _in_rows(check_sample_weight(sample_weight, n_rows))
            warn_if_reordered("sample_weight", sample_weight, subject.table.container.native)
            if max_rows is not None and max_rows < n_rows:
                candidates = np.flatnonzero(weights)
        rows = sample_rows(candidates, max_rows, subject.seed)
        sampling = tuple(diagnostics.sampled_rows(len(rows), n_rows))
        return cls(subject, route, rows, weights, sampling, target, check_n_jobs(n_jobs), progress)

    @property
    def table(self) -> Table:
        return self.subject.table

    @property
    def row_weights(self) -> np.ndarray:
        return np.ones(len(self.rows)) if self.weights is None else self.weights[self.rows]

    def unit(self) -> float:
        """Return the weight that counts as one row: in a sample, a heavy row is still one."""
        if not self.sampling:
            return 1.0
        weights = self.row_weights
        return float(weights @ weights / weights.sum())

    def distribution(self, j: int) -> Distribution:
        return Distribution(self.table.column(j), self.weights)

    def predictor(self, *, moving: bool = False) -> Predictor:
        """Return the model as it is now. Features that are ``moving`` along rule out the trees."""
        if moving:
            self.route.decline("move_with gives each row values of its own")
        model, ensemble = self.subject.model, None if moving else self.route.ensemble()
        output = model.outputs.position(self.target)
        return Predictor(model, ensemble, self.table, output, self.subject.batch_rows)

    def sweeping(self, *, moving: bool = False) -> AbstractContextManager[Sweep]:
        predictor = self.predictor(moving=moving)
        return sweeping(predictor, self.rows, self.row_weights, self.n_jobs, self.progress)

    def movers(self, j: int, move_with: Any) -> list[int]:
        """Return the columns that a user's ``move_with`` names for column j."""
        if move_with is None:
            return []
        if isinstance(move_with, str) and move_with == "auto":
            return self.subject.relations.partners(j)
        movers = self.table.positions(move_with)
        if j in movers:
            raise InputError(f"{self.table.names[j]} cannot move with itself. List other features.")
        return movers

    def setting(self, values: Mapping[int, np.ndarray], movers: Sequence[int]) -> Setting:
        """Return the setting in which the movers follow the first of the fixed columns."""
        if not movers:
            return Setting(values)
        table, leader, seed = self.table, next(iter(values)), self.subject.seed
        places = table.column(leader).to_axis(values[leader])
        return Setting(values, [follow(table, leader, places, j, seed) for j in movers])


def _in_rows(weights: np.ndarray) -> np.ndarray:
    """Scale weights that are not counts to sum to Kish's effective number of rows."""
    if (weights == np.rint(weights)).all():
        return weights
    weights = weights / weights.max()
    return weights * weights.sum() / (weights @ weights)
