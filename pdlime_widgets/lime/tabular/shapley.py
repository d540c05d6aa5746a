"""Shapley weights for the rows of a table: the background, and the quickest exact way to them."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.limits import BACKGROUND
from pdlime_widgets.core.options import check_count, is_integer, is_listlike
from pdlime_widgets.core.progress import Progress
from pdlime_widgets.core.rows import read_rows
from pdlime_widgets.core.table import Table, sample_rows
from pdlime_widgets.lime.shapley import Score, Values, estimate
from pdlime_widgets.lime.surrogate import Part
from pdlime_widgets.lime.tabular.sampler import Sampler
from pdlime_widgets.results.explanation import Explanation
from pdlime_widgets.routes import Ensemble
from pdlime_widgets.routes.variants import exact_shapley, predict_subsets

_SAMPLES = 16_384
_ENUMERATED = 2**17
"""By default every subset is scored if there are no more: ten features and 100 rows fit."""


class Background(NamedTuple):
    """The rows whose values stand in for absent ones. ``shares`` sum to 1."""

    rows: Table
    shares: np.ndarray


def read_background(table: Table, background: Any, seed: int) -> Background:
    if is_integer(background):
        return _drawn(table, check_count("background", background), seed)
    if not is_listlike(background) and not hasattr(background, "shape"):
        raise InputError(
            f"background must be a number of X's rows, or a table like X, not {background!r}."
        )
    # Every sample has the instance's offset, so the background needs none.
    unshifted = table.like(table.container.native)
    unshifted.offset = None
    rows = read_rows(unshifted, background, "background", limit=BACKGROUND).rows
    return Background(rows, np.full(rows.n_rows, 1 / rows.n_rows))


def _drawn(table: Table, count: int, seed: int) -> Background:
    BACKGROUND.check(min(count, table.n_rows))
    shares: np.ndarray
    if table.weights is None:
        rows = sample_rows(table.n_rows, count, seed)
        shares = np.ones(len(rows))
    elif np.count_nonzero(table.weights) <= count:
        rows = np.flatnonzero(table.weights)
        shares = table.weights[rows]
    else:
        chances = table.weights / table.weights.sum()
        drawn = np.random.default_rng(seed).choice(table.n_rows, count, p=chances)
        rows, shares = np.unique(drawn, return_counts=True)
    return Background(table.take(rows), shares / shares.sum())


@dataclass(frozen=True, eq=False)
class Row:
    """An instance whose parts are the sampler's features."""

    sampler: Sampler
    instance: Table

    def part(self, index: int) -> Part:
        return self.sampler.describe(self.instance, index)

    def explanation(self, chosen: np.ndarray, fields: dict[str, Any]) -> Explanation:
        fields["notices"] += self.sampler.notices_on(chosen, fields["weights"])
        return Explanation(**fields)


class RowShapley:
    def __init__(self, sampler: Sampler, background: Background, n_samples: int | None) -> None:
        self._sampler, self.background, self._n_samples = sampler, background, n_samples

    @property
    def is_exact(self) -> bool:
        """Whether the weights are read from the model, so that many rows cost little more."""
        ensemble = self._sampler.ensemble()
        return ensemble is not None and ensemble.additive

    def values(self, instances: Table, progress: Progress) -> list[Values]:
        route, players = self._sampler.route, self._sampler.part_of_column
        if (ensemble := self._sampler.ensemble()) is not None and ensemble.additive:
            exact = exact_shapley(ensemble, players, instances, self.background, route.compiler)
            if exact is not None:
                noiseless = np.zeros(exact[2].shape[1:])
                return [
                    Values(*row, noiseless, 0, ensemble.method) for row in zip(*exact, strict=True)
                ]
        rows = range(instances.n_rows)
        return [self._estimate(instances.take([row]), ensemble, progress) for row in rows]

    def _estimate(self, instance: Table, ensemble: Ensemble | None, progress: Progress) -> Values:
        differs, shares = self._differs(instance), self.background.shares
        score: Score = partial(self._score, instance, progress)
        if ensemble is not None:
            players = self._sampler.part_of_column
            differs &= np.isin(np.arange(differs.shape[1]), players[list(ensemble.columns)])
            if not instance.inputs.is_sparse:
                score = partial(predict_subsets, ensemble, players, instance, self.background.rows)
        subsets = np.exp2(np.minimum(differs.sum(axis=1), 60))
        whole = subsets.sum() <= (self._n_samples or _ENUMERATED)
        each = int(subsets.max()) if whole else (self._n_samples or _SAMPLES) // len(shares)
        values = estimate(score, differs, shares, each, self._sampler.rng(3))
        is_read = ensemble is not None and not instance.inputs.is_sparse
        return values._replace(method=ensemble.method) if ensemble and is_read else values

    def _score(
        self, instance: Table, progress: Progress, kept: np.ndarray, donors: np.ndarray
    ) -> np.ndarray:
        def build(rows: slice) -> Any:
            columns = kept[rows].take(self._sampler.part_of_column, axis=1)
            return self.background.rows.mix_rows(instance, donors[rows], columns)

        return self._sampler.predict(instance, build, len(kept), progress)

    def _differs(self, instance: Table) -> np.ndarray:
        """Return where each background row is unlike the instance, shape (rows, features)."""
        drawn = self.background.rows
        if drawn.is_sparse:
            own = sp.csr_array(instance.batch(np.zeros(drawn.n_rows)))
            rows, columns = (sp.csr_array(drawn.batch()) != own).nonzero()
        else:
            rows, columns = np.nonzero(self._drawn_cells != _cells(instance))
        differs = np.zeros((drawn.n_rows, len(self._sampler.features)), dtype=bool)
        differs[rows, self._sampler.part_of_column[columns]] = True
        return differs

    @cached_property
    def _drawn_cells(self) -> np.ndarray:
        return _cells(self.background.rows)


def _cells(table: Table) -> np.ndarray:
    """Return the cells as objects that compare. A model may tell None from NaN, so these do."""
    cells = table.container.objects()
    missing = pd.isna(cells)
    cells[missing] = [f"\0{cell}" for cell in cells[missing]]
    return cells
