"""Shapley values for the rows of a table. `values` has the formula and the estimators.

There are two algorithms, and `TabularShapleyMethod` chooses between them:

- `_FromStructure` reads the values from the model's trees or terms. It needs an output that is a
  sum of those: a forest, a linear or boosted regressor, or a classifier's raw score.
- `_FromSubsets` works for any model. It predicts synthetic rows that keep subsets of the features.

Each uses all the background rows if it can afford to, and always all of those that the user gave.
Otherwise it uses a stratified sample of X. The weights then still add up from the mean prediction
of all of X, and their standard errors cover the sampling.
"""

from collections.abc import Iterable
from functools import cached_property, partial
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pdlime_widgets.analyses.attribution.method import Evidence
from pdlime_widgets.analyses.attribution.table import Row, RowWeights, TableMasker, TableMethod
from pdlime_widgets.analyses.shapley.background import Background
from pdlime_widgets.analyses.shapley.values import (
    PredictSubsets,
    ShapleyEvidence,
    ShapleyValues,
    estimate,
    estimate_from_sample,
    pool_replicates,
)
from pdlime_widgets.core.notices import Notice
from pdlime_widgets.core.progress import Progress
from pdlime_widgets.data.instances import read_rows
from pdlime_widgets.data.table import Table
from pdlime_widgets.fastpath.ensemble import Ensemble
from pdlime_widgets.fastpath.shapley import AdditiveShapley, SubsetPredictor
from pdlime_widgets.fastpath.trees.shapley import REPLICATES, TooManyPlayers

_MOST_TREE_ROWS, _TREE_SAMPLE = 5_000, 2_048
"""Trees use all the rows of X up to the first number. Of more, they sample the second number."""

_MOST_INSTANCES_AT_ONCE, _MOST_VALUES_AT_ONCE = 1_024, 4_000_000

_EXACT_BUDGET = 2**17
"""The most synthetic rows for exact values of one instance: 10 features and 100 background rows."""

_SAMPLING_BUDGET, _SMALLEST_BUDGET = 16_384, 4_096
"""The synthetic rows for sampled values of one instance: usually, and with very few features."""

_FEW_ROWS = 100
"""An X of up to this many rows is never sampled. A longer one gets the budget that these need."""

_SUBSET_REPLICATES = 20


class TabularShapleyMethod(TableMethod):
    """Shapley values for the rows of a table. The user's ``n_samples`` replaces the budgets."""

    kernel = "shapley"

    def __init__(
        self,
        masker: TableMasker,
        background: Background,
        n_samples: int | None,
        notices: tuple[Notice, ...] = (),
    ) -> None:
        self.masker, self.background = masker, background
        self.n_samples, self.notices = n_samples, notices
        self._algorithm: _FromStructure | _FromSubsets | None = None

    def __getstate__(self) -> dict[str, Any]:
        # A worker reads the model again. The background's predictions travel with the background.
        return {**self.__dict__, "_algorithm": None}

    def describe(self, noun: str) -> str:
        return self.background.description

    @property
    def instances_at_once(self) -> int:
        if (ensemble := self.masker.ensemble()) is None or not ensemble.additive:
            return 1
        values_each = self.masker.table.n_columns * len(self.masker.model.outputs)
        values_each *= REPLICATES if _is_too_long_for_trees(self.background, ensemble) else 1
        return max(1, min(_MOST_INSTANCES_AT_ONCE, _MOST_VALUES_AT_ONCE // values_each))

    def prepare(self, progress: Progress) -> None:
        self._current_algorithm(progress)

    def values(self, rows: Table, progress: Progress) -> list[ShapleyValues]:
        try:
            return self._current_algorithm(progress).values(rows, progress)
        except TooManyPlayers:
            self._algorithm = _FromSubsets(self.masker, self.background, self.n_samples, progress)
            return self._algorithm.values(rows, progress)

    def examine(self, item: Any, n_features: int | None, progress: Progress) -> ShapleyEvidence:
        row = self.masker.read(item)
        return self._evidence(row, self.values(row.table, progress)[0])

    def examine_each(
        self, items: list[Any], n_features: int | None, progress: Progress
    ) -> Iterable[Evidence]:
        if self.instances_at_once == 1:
            return super().examine_each(items, n_features, progress)
        rows = read_rows(self.masker.table, items).rows
        return (
            self._evidence(Row(self.masker, rows.take([position])), values)
            for position, values in enumerate(self.values(rows, False))
        )

    def weigh_rows(self, rows: Table, target: Any, *, both_classes: bool) -> list[RowWeights]:
        by_row, outputs = self.values(rows, False), self.masker.model.outputs
        explained = [outputs.position(target)] * len(by_row)
        if outputs.follows(target):
            predictions = np.array([values.prediction for values in by_row])
            explained = self.masker.data.decide(rows, None, predictions).tolist()
        weighed = []
        for values, output in zip(by_row, explained, strict=True):
            baseline, prediction, weights, stderr, n_samples, method = values
            first_class = np.array([weights[:, 0], stderr[:, 0]]) if both_classes else None
            numbers = weights[:, output], stderr[:, output], baseline[output]
            weighed.append(RowWeights(*numbers, output, prediction, method, first_class, n_samples))
        return weighed

    def _evidence(self, row: Row, values: ShapleyValues) -> ShapleyEvidence:
        return ShapleyEvidence(
            instance=row, prediction=values.prediction, values=values, notices=self.notices
        )

    def _current_algorithm(self, progress: Progress) -> "_FromStructure | _FromSubsets":
        """Return the algorithm that suits the model. It is kept until the model is refitted."""
        masker, algorithm = self.masker, self._algorithm
        ensemble = masker.ensemble()
        if (
            algorithm is None
            or algorithm.ensemble is not ensemble
            or algorithm.model_version != masker.data.refits.version
        ):
            if ensemble is not None and ensemble.additive:
                algorithm = _FromStructure(masker, ensemble, self.background)
            else:
                algorithm = _FromSubsets(masker, self.background, self.n_samples, progress)
            self._algorithm = algorithm
        return algorithm


def _is_too_long_for_trees(background: Background, ensemble: Ensemble) -> bool:
    """Whether trees need a sample of X. A linear model uses only means, and never does."""
    is_long = not background.is_given and background.rows.n_rows > _MOST_TREE_ROWS
    return is_long and ensemble.method == "trees"


class _FromStructure:
    """Reads the values from the trees and terms, with no synthetic rows."""

    def __init__(self, masker: TableMasker, ensemble: Ensemble, background: Background) -> None:
        self.ensemble, self.model_version = ensemble, masker.data.refits.version
        self._mean_scores, self._used = background.mean_scores(), background.all_rows
        if _is_too_long_for_trees(background, ensemble):
            self._used = background.sample(_TREE_SAMPLE, REPLICATES, False)
        rows, shares, replicate_shares = self._used
        compiler = masker.data.fast_path.compiler
        self._exact = AdditiveShapley(
            ensemble, masker.part_of_column, rows, shares, len(replicate_shares), compiler
        )

    def values(self, rows: Table, progress: Progress) -> list[ShapleyValues]:
        ensemble, estimates = self.ensemble, self._exact.values(rows)
        # Each row has its own baseline, because it may have its own offset.
        mean_scores = [np.repeat(mean[:, None], rows.n_rows, axis=1) for mean in self._mean_scores]
        baselines, predictions = ensemble.outputs(mean_scores, rows.offset), ensemble.predict(rows)
        if len(replicate_shares := self._used.replicate_shares) == 1:
            weights, stderr, n_samples = estimates[0], np.zeros(estimates.shape[1:]), 0
        else:
            weights, stderr = pool_replicates(estimates, replicate_shares, baselines, predictions)
            n_samples = self._used.rows.n_rows
        by_row = zip(baselines, predictions, weights, stderr, strict=True)
        return [ShapleyValues(*arrays, n_samples, ensemble.method) for arrays in by_row]


class _FromSubsets:
    """Predicts synthetic rows, each of which mixes the instance with one background row."""

    def __init__(
        self, masker: TableMasker, background: Background, n_samples: int | None, progress: Progress
    ) -> None:
        self._masker, self._background, self._used = masker, background, background.all_rows
        self.ensemble = ensemble = masker.ensemble()
        parts = masker.part_of_column
        parts_in_model = parts if ensemble is None else parts[list(ensemble.columns)]
        self._can_matter = np.isin(np.arange(len(masker.features)), parts_in_model)

        self._exact_budget = n_samples or _EXACT_BUDGET
        self._sampling_budget = n_samples or _SAMPLING_BUDGET
        if not background.is_given and (n_rows := background.rows.n_rows) > _FEW_ROWS:
            m = self._most_differing_parts()
            n_subsets = 2 ** min(m, 60)
            if n_samples is None:
                needed = max(_SMALLEST_BUDGET, _FEW_ROWS * n_subsets)
                self._exact_budget = min(_EXACT_BUDGET, needed)
                self._sampling_budget = min(_SAMPLING_BUDGET, needed)
            # An order and its reverse take 2m synthetic rows, and all of X needs two orders a row.
            if n_rows * min(n_subsets, 4 * m) > self._sampling_budget:
                size = _FEW_ROWS * max(2, self._sampling_budget // (2 * m * _FEW_ROWS))
                self._used = background.sample(size, _SUBSET_REPLICATES, progress)
        self.model_version = masker.data.refits.version

    def _most_differing_parts(self) -> int:
        """Estimate the largest number of parts in which a background row and an instance differ."""
        m, rows = int(self._can_matter.sum()), self._background.rows
        if rows.is_sparse:
            # Two typical rows differ in twice their stored cells, and the instance may have more.
            m = min(m, ceil(3 * rows.container.native.nnz / rows.n_rows))
        return max(m, 1)

    def values(self, rows: Table, progress: Progress) -> list[ShapleyValues]:
        each_row = [rows.take([i]) for i in range(rows.n_rows)]
        ensemble = None if rows.inputs.is_sparse else self.ensemble
        predictors: list[PredictSubsets]
        if ensemble is None:
            predictors = [partial(self._call_model, row, progress) for row in each_row]
        else:
            predictors = self._fast_predictor.of_instances(rows)
        method = "model" if ensemble is None else ensemble.method
        return [
            self._values_of_row(row, predict, progress)._replace(method=method)
            for row, predict in zip(each_row, predictors, strict=True)
        ]

    @cached_property
    def _fast_predictor(self) -> SubsetPredictor:
        assert self.ensemble is not None
        parts, compiler = self._masker.part_of_column, self._masker.data.fast_path.compiler
        return SubsetPredictor(self.ensemble, parts, self._used.rows, compiler)

    def _values_of_row(
        self, row: Table, predict: PredictSubsets, progress: Progress
    ) -> ShapleyValues:
        masker, (background_rows, shares, replicate_shares) = self._masker, self._used
        differs = self._differing_parts(row) & self._can_matter
        budget, rng = self._sampling_budget // background_rows.n_rows, masker.rng(3)
        if len(replicate_shares) > 1:
            baseline = self._background.mean_prediction(row, progress)
            return estimate_from_sample(
                predict, differs, shares, replicate_shares, baseline, budget, rng
            )
        n_subsets = np.exp2(np.minimum(differs.sum(axis=1), 60))
        budget = int(n_subsets.max()) if n_subsets.sum() <= self._exact_budget else budget
        return estimate(predict, differs, shares, budget, rng)

    def _call_model(
        self, row: Table, progress: Progress, kept: np.ndarray, donors: np.ndarray
    ) -> np.ndarray:
        def build(span: slice) -> Any:
            kept_columns = kept[span].take(self._masker.part_of_column, axis=1)
            return self._used.rows.mix_rows(row, donors[span], kept_columns)

        return self._masker.predict(row, build, len(kept), progress)

    def _differing_parts(self, row: Table) -> np.ndarray:
        """Return where each background row differs from this row, shape (rows, parts)."""
        background = self._used.rows
        if background.is_sparse:
            repeated_row = sp.csr_array(row.batch(np.zeros(background.n_rows)))
            rows, columns = (sp.csr_array(background.batch()) != repeated_row).nonzero()
        else:
            rows, columns = np.nonzero(self._background_cells != _comparable_cells(row))
        differs = np.zeros((background.n_rows, len(self._masker.features)), dtype=bool)
        differs[rows, self._masker.part_of_column[columns]] = True
        return differs

    @cached_property
    def _background_cells(self) -> np.ndarray:
        return _comparable_cells(self._used.rows)


def _comparable_cells(table: Table) -> np.ndarray:
    """Return the cells as objects to compare with ``!=``.

    NaN becomes equal to NaN. It stays different from None, which a model may treat differently.
    """
    cells = table.container.objects()
    missing = pd.isna(cells)
    cells[missing] = [f"\0{cell}" for cell in cells[missing]]
    return cells
