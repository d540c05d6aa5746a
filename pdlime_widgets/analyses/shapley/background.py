"""The background of Shapley values: its rows, their mean prediction, and samples of them."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pdlime_widgets.analyses.lime.tabular.sampler import Sampler, weighted_ranks
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.formatting import count_of
from pdlime_widgets.core.limits import BACKGROUND
from pdlime_widgets.core.options import check_count, is_integer, is_listlike
from pdlime_widgets.core.progress import Progress
from pdlime_widgets.data.rows import read_rows
from pdlime_widgets.data.table import Table, sample_rows
from pdlime_widgets.fastpath.ensemble import Ensemble
from pdlime_widgets.fastpath.shapley import raw_scores
from pdlime_widgets.models.model_data import ModelData


class WeightedRows(NamedTuple):
    """A whole background, which is one replicate; or a sample of it in several replicates.

    Attributes
    ----------
    shares : ndarray of shape (rows,)
        They sum to 1 within each replicate. Row i belongs to replicate i modulo their number.
    replicates : tuple of float
        The share of the background that each replicate stands for.
    """

    rows: Table
    shares: np.ndarray
    replicates: tuple[float, ...] = (1.0,)


class _Predictions(NamedTuple):
    """What one version of the model says of the background, without an offset."""

    version: int
    scores: list[np.ndarray] | None
    """Each member's raw scores, if the model is read."""
    outputs: np.ndarray
    """At the offset of X's first row, if there are offsets."""
    means: dict[float | None, np.ndarray]
    """The mean outputs, by offset."""


class Background:
    """The rows whose values stand in for absent ones: all of X, unless the user gave others."""

    def __init__(self, data: ModelData, given: Any) -> None:
        self._data, self.is_given = data, given is not None
        self._given = None if given is None else _read(data.table, given, data.seed)
        self._predictions: _Predictions | None = None

    def for_data(self, data: ModelData) -> "Background":
        """Return the same rows, for another reading of X's derived columns."""
        other = Background(data, None)
        if self._given is not None:
            rows = self._given.rows.with_derived(data.table.derived)
            vars(other).update(is_given=True, _given=WeightedRows(rows, self._given.shares))
        return other

    @cached_property
    def whole(self) -> WeightedRows:
        return self._given or _all_rows(self._data.table)

    @property
    def rows(self) -> Table:
        return self.whole.rows

    @property
    def description(self) -> str:
        if self.is_given:
            return count_of(self.rows.n_rows, "background row")
        return f"all the data as the background ({count_of(self.rows.n_rows, 'row')})"

    @property
    def holds_predictions(self) -> bool:
        """Whether something is kept that a refit of the model would make untrue."""
        return self._predictions is not None

    def mean_prediction(self, sampler: Sampler, instance: Table, progress: Progress) -> np.ndarray:
        """Return the rows' mean outputs at the instance's offset, which every sample has too."""
        kept, offset = self._predicted(sampler, progress), _offset_of(instance)
        if offset not in kept.means:
            outputs = self._outputs(sampler, kept.scores, instance, progress)
            kept.means[offset] = self.whole.shares @ outputs
        return kept.means[offset]

    def mean_scores(self, sampler: Sampler) -> list[np.ndarray]:
        """Return the mean raw scores of each member of a model that is read."""
        scores = self._predicted(sampler, False).scores
        assert scores is not None
        return [member_scores @ self.whole.shares for member_scores in scores]

    def sample(
        self, sampler: Sampler, size: int, replicates: int, progress: Progress
    ) -> WeightedRows:
        """Return rows stratified by their predictions. ``size`` is a multiple of ``replicates``."""
        outputs, shares = self._predicted(sampler, progress).outputs, self.whole.shares
        rng = sampler.rng(4)
        rows, row_shares = _stratified(outputs, shares, size, rng)
        # Each run of neighboring strata is dealt out to the replicates at random.
        dealt = rng.permuted(np.arange(size).reshape(-1, replicates), axis=1)
        totals = row_shares[dealt].sum(axis=0)
        within = (row_shares[dealt] / totals).ravel()
        return WeightedRows(self.rows.take(rows[dealt].ravel()), within, tuple(totals))

    def _predicted(self, sampler: Sampler, progress: Progress) -> _Predictions:
        ensemble: Ensemble | None = sampler.ensemble()
        kept, version = self._predictions, self._data.refits.anchor()
        if kept is None or kept.version != version or (kept.scores is None) != (ensemble is None):
            scores = None if ensemble is None else raw_scores(ensemble, self.rows)
            first = self._data.table.take([0])
            outputs = self._outputs(sampler, scores, first, progress)
            means = {_offset_of(first): self.whole.shares @ outputs}
            self._predictions = kept = _Predictions(version, scores, outputs, means)
        return kept

    def _outputs(
        self, sampler: Sampler, scores: list[np.ndarray] | None, instance: Table, progress: Progress
    ) -> np.ndarray:
        """Return the outputs for all the rows, at an instance's offset."""
        if scores is not None and (ensemble := sampler.ensemble()) is not None:
            # A link may overwrite the scores.
            return ensemble.outputs([one.copy() for one in scores], instance.offset)

        def build(rows: slice) -> Any:
            return self.rows.batch(np.arange(rows.start, rows.stop))

        return sampler.predict(instance, build, self.rows.n_rows, progress)


def _offset_of(instance: Table) -> float | None:
    return None if instance.offset is None else float(instance.offset[0])


def _read(table: Table, given: Any, seed: int) -> WeightedRows:
    if is_integer(given):
        return _random_rows(table, check_count("background", given), seed)
    if not is_listlike(given) and not hasattr(given, "shape"):
        raise InputError(
            f"background must be a number of X's rows, or a table like X, not {given!r}. "
            "Leave it out to use all of X."
        )
    # Every sample has the instance's offset, so the background needs none.
    unshifted = table.like(table.container.native)
    unshifted.offset = None
    rows = read_rows(unshifted, given, "background", limit=BACKGROUND).rows
    return WeightedRows(rows, np.full(rows.n_rows, 1 / rows.n_rows))


def _all_rows(table: Table) -> WeightedRows:
    """Return the rows that have any weight."""
    weights = np.ones(table.n_rows) if table.weights is None else table.weights
    rows = np.flatnonzero(weights)
    counted = table if len(rows) == table.n_rows else table.take(rows)
    return WeightedRows(counted, weights[rows] / weights[rows].sum())


def _random_rows(table: Table, count: int, seed: int) -> WeightedRows:
    BACKGROUND.check(min(count, table.n_rows))
    shares: np.ndarray
    if table.weights is None:
        rows = sample_rows(table.n_rows, count, seed)
        shares = np.ones(len(rows))
    elif np.count_nonzero(table.weights) <= count:
        return _all_rows(table)
    else:
        chances = table.weights / table.weights.sum()
        drawn = np.random.default_rng(seed).choice(table.n_rows, count, p=chances)
        rows, shares = np.unique(drawn, return_counts=True)
    return WeightedRows(table.take(rows), shares / shares.sum())


def _stratified(
    outputs: np.ndarray, shares: np.ndarray, n_strata: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draw a row from each stratum, and return the rows and the strata's shares.

    The rows are lined up by their predictions, each as long as its share, and the line is cut into
    strata. Those are shorter where predictions are far from the mean: a few extreme rows can hold
    much of the mean, and must not be missed.
    """
    deviations = outputs - shares @ outputs
    typical = shares @ np.abs(deviations)
    deviations /= np.where(typical > 0, typical, 1)
    if outputs.shape[1] <= 2:
        order = np.argsort(deviations[:, -1])
    else:
        order = np.lexsort([deviations.max(axis=1), deviations.argmax(axis=1)])
    # The second term averages 1, so half of the strata follow the shares alone.
    effort = shares * (1 + np.abs(deviations).mean(axis=1))
    effort_ends, share_ends = (np.append(0, np.cumsum(one[order])) for one in (effort, shares))
    cuts = np.linspace(0, effort_ends[-1], n_strata + 1)
    edges = np.interp(cuts, effort_ends, share_ends / share_ends[-1])
    quantiles = rng.uniform(edges[:-1], edges[1:])
    return order[weighted_ranks(shares[order], quantiles)], np.diff(edges)
