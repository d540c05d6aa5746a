"""The background of Shapley values: the rows whose values stand in for absent features.

All of it is predicted once for each version of the model. That gives the baseline, and lets a long
background be sampled in strata of its predictions.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pdlime_widgets.analyses.attribution.table import TableMasker, weighted_ranks
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.formatting import count_of
from pdlime_widgets.core.limits import BACKGROUND
from pdlime_widgets.core.options import check_count, is_integer, is_listlike
from pdlime_widgets.core.progress import Progress
from pdlime_widgets.data.instances import read_rows
from pdlime_widgets.data.table import Table, sample_rows


class WeightedRows(NamedTuple):
    """Background rows with their weights.

    A sample of a background is divided into replicates: smaller samples, each of which gives its
    own estimate, so that their scatter gives a standard error. Row i belongs to replicate i modulo
    their number. A complete background is a single replicate.
    """

    rows: Table
    shares: np.ndarray  # The rows' weights, which sum to 1 within each replicate.
    replicate_shares: tuple[float, ...] = (1.0,)  # How much of the background each stands for.


class _Predictions(NamedTuple):
    """What one version of the model predicts for the background."""

    model_version: int
    scores: list[np.ndarray] | None  # On the fast path: each member's raw scores, with no offset.
    outputs: np.ndarray  # At the offset of X's first row, if there are offsets.
    mean_by_offset: dict[float | None, np.ndarray]


class Background:
    """The ``given`` rows, or all of X if there are none, with a cache of their predictions."""

    def __init__(self, masker: TableMasker, given: WeightedRows | None) -> None:
        self._masker, self._given, self.is_given = masker, given, given is not None
        self._predictions: _Predictions | None = None

    def with_masker(self, masker: TableMasker) -> "Background":
        """Return the same rows, for a version of X that has other derived columns."""
        if self._given is None:
            return Background(masker, None)
        rows = self._given.rows.with_derived(masker.table.derived)
        return Background(masker, self._given._replace(rows=rows))

    @cached_property
    def all_rows(self) -> WeightedRows:
        return self._given or _rows_with_weight(self._masker.table)

    @property
    def rows(self) -> Table:
        return self.all_rows.rows

    @property
    def description(self) -> str:
        if self.is_given:
            return count_of(self.rows.n_rows, "background row")
        return f"all the data as the background ({count_of(self.rows.n_rows, 'row')})"

    @property
    def caches_predictions(self) -> bool:
        """Whether it keeps outputs of the model, which a refit would make stale."""
        return self._predictions is not None

    def mean_prediction(self, row: Table, progress: Progress) -> np.ndarray:
        """Return the baseline for a row: the background's mean outputs at that row's offset."""
        cached, offset = self._current_predictions(progress), _offset_of(row)
        if offset not in cached.mean_by_offset:
            outputs = self._outputs_at_offset_of(row, cached.scores, progress)
            cached.mean_by_offset[offset] = self.all_rows.shares @ outputs
        return cached.mean_by_offset[offset]

    def mean_scores(self) -> list[np.ndarray]:
        """Return the mean raw scores of each member of the ensemble. This needs the fast path."""
        scores = self._current_predictions(False).scores
        assert scores is not None
        return [member_scores @ self.all_rows.shares for member_scores in scores]

    def sample(self, size: int, n_replicates: int, progress: Progress) -> WeightedRows:
        """Return a sample, stratified by prediction. ``n_replicates`` must divide its ``size``."""
        outputs, rng = self._current_predictions(progress).outputs, self._masker.rng(4)
        rows, stratum_shares = _stratified_sample(outputs, self.all_rows.shares, size, rng)
        # Each run of neighboring strata is dealt out at random, one to each replicate.
        dealt = rng.permuted(np.arange(size).reshape(-1, n_replicates), axis=1)
        replicate_shares = stratum_shares[dealt].sum(axis=0)
        shares = (stratum_shares[dealt] / replicate_shares).ravel()
        return WeightedRows(self.rows.take(rows[dealt].ravel()), shares, tuple(replicate_shares))

    def _current_predictions(self, progress: Progress) -> _Predictions:
        ensemble = self._masker.ensemble()
        cached, version = self._predictions, self._masker.data.refits.anchor()
        if (
            cached is None
            or cached.model_version != version
            or (cached.scores is None) != (ensemble is None)
        ):
            scores = None if ensemble is None else ensemble.raw_scores(self.rows)
            first_row = self._masker.table.take([0])
            outputs = self._outputs_at_offset_of(first_row, scores, progress)
            means = {_offset_of(first_row): self.all_rows.shares @ outputs}
            self._predictions = cached = _Predictions(version, scores, outputs, means)
        return cached

    def _outputs_at_offset_of(
        self, row: Table, scores: list[np.ndarray] | None, progress: Progress
    ) -> np.ndarray:
        if scores is not None and (ensemble := self._masker.ensemble()) is not None:
            # The link function may overwrite the scores, which are cached.
            return ensemble.outputs([member_scores.copy() for member_scores in scores], row.offset)

        def build(span: slice) -> Any:
            return self.rows.batch(np.arange(span.start, span.stop))

        return self._masker.predict(row, build, self.rows.n_rows, progress)


def _offset_of(row: Table) -> float | None:
    return None if row.offset is None else float(row.offset[0])


def read_background(table: Table, background: Any, seed: int) -> WeightedRows | None:
    """Return the rows that the ``background`` option stands for, or None if it was left out."""
    if background is None:
        return None
    if is_integer(background):
        return _random_rows(table, check_count("background", background), seed)
    if not is_listlike(background) and not hasattr(background, "shape"):
        raise InputError(
            f"background must be a number of X's rows, or a table like X, not {background!r}. "
            "Leave it out to use all of X."
        )
    # Every synthetic row has the instance's offset, so the background needs none of its own.
    without_offset = table.like(table.container.native)
    without_offset.offset = None
    rows = read_rows(without_offset, background, "background", limit=BACKGROUND).rows
    return WeightedRows(rows, np.full(rows.n_rows, 1 / rows.n_rows))


def _rows_with_weight(table: Table) -> WeightedRows:
    """Return all the rows whose sample weight is above zero."""
    weights = np.ones(table.n_rows) if table.weights is None else table.weights
    rows = np.flatnonzero(weights)
    counted = table if len(rows) == table.n_rows else table.take(rows)
    return WeightedRows(counted, weights[rows] / weights[rows].sum())


def _random_rows(table: Table, count: int, seed: int) -> WeightedRows:
    BACKGROUND.check(min(count, table.n_rows))
    times_drawn: np.ndarray
    if table.weights is None:
        rows = sample_rows(table.n_rows, count, seed)
        times_drawn = np.ones(len(rows))
    elif np.count_nonzero(table.weights) <= count:
        return _rows_with_weight(table)
    else:
        chances = table.weights / table.weights.sum()
        drawn = np.random.default_rng(seed).choice(table.n_rows, count, p=chances)
        rows, times_drawn = np.unique(drawn, return_counts=True)
    return WeightedRows(table.take(rows), times_drawn / times_drawn.sum())


def _stratified_sample(
    outputs: np.ndarray, shares: np.ndarray, n_strata: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draw one row from each stratum. Return the rows, and each stratum's share of the background.

    The rows are sorted by their predictions and cut into strata. The strata are smaller where the
    predictions are far from the mean, because a few extreme rows can account for much of the mean
    and must not be missed.
    """
    deviations = outputs - shares @ outputs
    mean_deviation = shares @ np.abs(deviations)
    deviations /= np.where(mean_deviation > 0, mean_deviation, 1)
    if outputs.shape[1] <= 2:
        order = np.argsort(deviations[:, -1])
    else:
        order = np.lexsort([deviations.max(axis=1), deviations.argmax(axis=1)])
    # Both terms average 1, so half of the strata follow the shares and half the deviations.
    density = shares * (1 + np.abs(deviations).mean(axis=1))
    density_ends, share_ends = (np.append(0, np.cumsum(each[order])) for each in (density, shares))
    cuts = np.linspace(0, density_ends[-1], n_strata + 1)
    edges = np.interp(cuts, density_ends, share_ends / share_ends[-1])
    quantiles = rng.uniform(edges[:-1], edges[1:])
    return order[weighted_ranks(shares[order], quantiles)], np.diff(edges)
