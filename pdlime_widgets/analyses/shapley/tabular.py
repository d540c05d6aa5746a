"""Shapley values for the rows of a table. `lime.shapley` has the formula and the estimators.

They are found in one of two ways:

- `_FromStructure`: where the output is a sum of leaves and terms, they are read from the model.
- `_FromSubsets`: any other model scores subsets of the instance's features.

Either way uses every background row if it can afford to, and always those that the user gave.
Otherwise it uses a stratified sample of X. The weights still start from the mean prediction of all
of X, and their standard errors cover the sampling.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pdlime_widgets.analyses.lime.surrogate import Part
from pdlime_widgets.analyses.lime.tabular.sampler import Sampler
from pdlime_widgets.analyses.shapley.background import Background
from pdlime_widgets.analyses.shapley.estimators import (
    Score,
    Values,
    estimate,
    estimate_from_sample,
    pool_replicates,
)
from pdlime_widgets.core.progress import Progress
from pdlime_widgets.data.table import Table
from pdlime_widgets.fastpath.ensemble import Ensemble
from pdlime_widgets.fastpath.shapley import AdditiveShapley, predict_subsets
from pdlime_widgets.fastpath.trees.shapley import REPLICATES, TooManyPlayers
from pdlime_widgets.results.explanation import Explanation

_TREE_ROWS, _TREE_SAMPLE = 5_000, 2_048
"""Trees use all the rows of X up to the first number, and a sample of the second size of more."""

_MOST_INSTANCES, _MOST_VALUES = 1_024, 4_000_000
"""How many instances are read from the model together, and how many numbers they may make."""

_FEWEST_SAMPLES, _SAMPLES, _ENUMERATED = 4_096, 16_384, 2**17
"""Synthetic rows for one instance: the least budget, the budget to sample, and to enumerate."""

_FEW_ROWS = 100
"""So few rows of X are all used. More of them get the budget that enumerating these would."""

_SUBSET_REPLICATES = 20


@dataclass(frozen=True, eq=False)
class Row:
    """An instance whose parts are the sampler's features."""

    sampler: Sampler
    instance: Table

    def part(self, index: int) -> Part:
        return self.sampler.describe(self.instance, index)

    def explanation(self, chosen: np.ndarray, fields: dict[str, Any]) -> Explanation:
        fields["notices"] += tuple(self.sampler.data.mismatches.notices_on_rows(self.instance))
        fields["notices"] += self.sampler.notices_on(chosen, fields["weights"])
        return Explanation(**fields)


class RowShapley:
    """Chooses the way to the values, and keeps it until the model is refitted."""

    def __init__(self, sampler: Sampler, background: Background, n_samples: int | None) -> None:
        self._sampler, self.background, self._n_samples = sampler, background, n_samples
        self._way: _FromStructure | _FromSubsets | None = None

    def __getstate__(self) -> dict[str, Any]:
        # A worker reads the model again, and gets the background's predictions with the background.
        return {**self.__dict__, "_way": None}

    @property
    def at_once(self) -> int:
        """How many instances are best explained together."""
        if (ensemble := self._sampler.ensemble()) is None or not ensemble.additive:
            return 1
        each = self._sampler.table.n_columns * len(self._sampler.data.model.outputs)
        each *= REPLICATES if _samples_for_trees(ensemble, self.background) else 1
        return max(1, min(_MOST_INSTANCES, _MOST_VALUES // each))

    def prepare(self, progress: Progress) -> "_FromStructure | _FromSubsets":
        """Do the work that all instances share, such as predicting X."""
        sampler, way = self._sampler, self._way
        ensemble = sampler.ensemble()
        if (
            way is None
            or way.ensemble is not ensemble
            or way.version != sampler.data.refits.version
        ):
            if ensemble is not None and ensemble.additive:
                way = _FromStructure(sampler, ensemble, self.background)
            else:
                way = _FromSubsets(sampler, self.background, self._n_samples, progress)
            self._way = way
        return way

    def values(self, instances: Table, progress: Progress) -> list[Values]:
        try:
            return self.prepare(progress).values(instances, progress)
        except TooManyPlayers:
            self._way = _FromSubsets(self._sampler, self.background, self._n_samples, progress)
            return self._way.values(instances, progress)


def _samples_for_trees(ensemble: Ensemble, background: Background) -> bool:
    """Whether X is too long to take down the trees. A linear model needs only its terms' means."""
    is_long = not background.is_given and background.rows.n_rows > _TREE_ROWS
    return is_long and ensemble.method == "trees"


class _FromStructure:
    """Values that are read from the trees and terms, with no synthetic rows."""

    def __init__(self, sampler: Sampler, ensemble: Ensemble, background: Background) -> None:
        self.ensemble, self.version = ensemble, sampler.data.refits.version
        self._mean_scores, self._used = background.mean_scores(sampler), background.whole
        if _samples_for_trees(ensemble, background):
            self._used = background.sample(sampler, _TREE_SAMPLE, REPLICATES, False)
        players, compiler = sampler.part_of_column, sampler.fast_path.compiler
        rows, shares, replicates = self._used
        self._exact = AdditiveShapley(ensemble, players, rows, shares, len(replicates), compiler)

    def values(self, instances: Table, progress: Progress) -> list[Values]:
        ensemble, estimates = self.ensemble, self._exact.values(instances)
        means = [np.repeat(mean[:, None], instances.n_rows, axis=1) for mean in self._mean_scores]
        baselines, predictions = (
            ensemble.outputs(means, instances.offset),
            ensemble.predict(instances),
        )
        if len(replicates := self._used.replicates) == 1:
            weights, stderr, n_samples = estimates[0], np.zeros(estimates.shape[1:]), 0
        else:
            weights, stderr = pool_replicates(estimates, replicates, baselines, predictions)
            n_samples = self._used.rows.n_rows
        by_instance = zip(baselines, predictions, weights, stderr, strict=True)
        return [Values(*numbers, n_samples, ensemble.method) for numbers in by_instance]


class _FromSubsets:
    """Values from synthetic rows, which mix the instance's features with a background row's."""

    def __init__(
        self, sampler: Sampler, background: Background, n_samples: int | None, progress: Progress
    ) -> None:
        self._sampler, self._background, self._used = sampler, background, background.whole
        self.ensemble = ensemble = sampler.ensemble()
        players = sampler.part_of_column
        read = players if ensemble is None else players[list(ensemble.columns)]
        self._can_matter = np.isin(np.arange(len(sampler.features)), read)

        self._enumerated, self._budget = n_samples or _ENUMERATED, n_samples or _SAMPLES
        if not background.is_given and (n_rows := background.rows.n_rows) > _FEW_ROWS:
            m = self._players_in_a_game()
            subsets = 2 ** min(m, 60)
            if n_samples is None:
                self._enumerated = min(_ENUMERATED, max(_FEWEST_SAMPLES, _FEW_ROWS * subsets))
                self._budget = min(_SAMPLES, self._enumerated)
            # An order and its reverse make 2m rows. Using all of X takes two such pairs a row.
            if n_rows * min(subsets, 4 * m) > self._budget:
                size = _FEW_ROWS * max(2, self._budget // (2 * m * _FEW_ROWS))
                self._used = background.sample(sampler, size, _SUBSET_REPLICATES, progress)
        self.version = sampler.data.refits.version

    def _players_in_a_game(self) -> int:
        """Return about how many features differ between two rows of X, at most."""
        m, rows = int(self._can_matter.sum()), self._background.rows
        if rows.is_sparse:
            # Two typical rows differ in twice their stored cells, and the instance may have more.
            m = min(m, ceil(3 * rows.container.native.nnz / rows.n_rows))
        return max(m, 1)

    def values(self, instances: Table, progress: Progress) -> list[Values]:
        return [self._estimate(instances.take([i]), progress) for i in range(instances.n_rows)]

    def _estimate(self, instance: Table, progress: Progress) -> Values:
        sampler, (rows, shares, replicates) = self._sampler, self._used
        ensemble = None if instance.inputs.is_sparse else self.ensemble
        score: Score = partial(self._call_model, instance, progress)
        if ensemble is not None:
            score = partial(predict_subsets, ensemble, sampler.part_of_column, instance, rows)
        differs, each = self._differs(instance) & self._can_matter, self._budget // rows.n_rows
        if len(replicates) > 1:
            baseline = self._background.mean_prediction(sampler, instance, progress)
            values = estimate_from_sample(
                score, differs, shares, replicates, baseline, each, sampler.rng(3)
            )
        else:
            subsets = np.exp2(np.minimum(differs.sum(axis=1), 60))
            each = int(subsets.max()) if subsets.sum() <= self._enumerated else each
            values = estimate(score, differs, shares, each, sampler.rng(3))
        return values if ensemble is None else values._replace(method=ensemble.method)

    def _call_model(
        self, instance: Table, progress: Progress, kept: np.ndarray, donors: np.ndarray
    ) -> np.ndarray:
        def build(rows: slice) -> Any:
            columns = kept[rows].take(self._sampler.part_of_column, axis=1)
            return self._used.rows.mix_rows(instance, donors[rows], columns)

        return self._sampler.predict(instance, build, len(kept), progress)

    def _differs(self, instance: Table) -> np.ndarray:
        """Return where each background row is unlike the instance, shape (rows, features)."""
        drawn = self._used.rows
        if drawn.is_sparse:
            own = sp.csr_array(instance.batch(np.zeros(drawn.n_rows)))
            rows, columns = (sp.csr_array(drawn.batch()) != own).nonzero()
        else:
            rows, columns = np.nonzero(self._background_cells != _cells(instance))
        differs = np.zeros((drawn.n_rows, len(self._sampler.features)), dtype=bool)
        differs[rows, self._sampler.part_of_column[columns]] = True
        return differs

    @cached_property
    def _background_cells(self) -> np.ndarray:
        return _cells(self._used.rows)


def _cells(table: Table) -> np.ndarray:
    """Return the cells as objects that compare. A model may tell None from NaN, so these do."""
    cells = table.container.objects()
    missing = pd.isna(cells)
    cells[missing] = [f"\0{cell}" for cell in cells[missing]]
    return cells
