"""A linear model on the fast path.

A feature's *term* is the sum of coefficient × value over the columns that the Pipeline makes from
that feature. A raw score is the intercept plus one term for each feature, so changing a feature
means replacing its term.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from pdlime_widgets.core.limits import slices
from pdlime_widgets.data.table import Table
from pdlime_widgets.fastpath import links
from pdlime_widgets.fastpath.descriptions import InputConverter, LinearModel
from pdlime_widgets.fastpath.encoder import Encoder, ErrorContext, dense, lineage, scaled
from pdlime_widgets.fastpath.member import Bins, Encoded, Member, not_finite_error
from pdlime_widgets.fastpath.passes import Pass
from pdlime_widgets.fastpath.pipeline import OTHER
from pdlime_widgets.fastpath.trees.sizes import BLOCK, NUMBERS

_DOMINANT_TERM = 1e4
"""Subtracting a term this many times larger than the others would lose the others' digits."""

_SATURATION = 32.0
"""Beyond this score, the logistic function is within 1e-14 of 0 or 1."""

_MAX_EXPONENT = 600
"""Above this, a product of exponentials is close to overflowing."""

_MAX_WAVES, _MAX_SERIES_WORK = 4_000, 30_000_000
"""Limits on the series' waves, and on waves × cells of X. Sampling is faster above."""

_Basis = Callable[[Any], Iterable[Any]]
"""Takes an array of terms, and gives one or more functions of them, each of the same shape."""


class TermEncoder(Encoder):
    """Encodes rows as terms. The term of column j in score k is at ``j * n_scores + k``.

    The terms of a sparse X stay sparse.
    """

    def __init__(
        self, steps: Sequence[Any], model: LinearModel, table: Table, errors: ErrorContext
    ) -> None:
        n_scores, n_inputs = model.coefficients.shape
        n_terms = table.n_columns * n_scores
        self._lineage, self._coefficients = lineage(steps, table, n_inputs), model.coefficients
        terms = (self._lineage["source"] * n_scores + np.arange(n_scores)[:, None]).ravel()
        cells = model.coefficients.ravel(), (terms, np.tile(np.arange(n_inputs), n_scores))
        self._inputs_to_terms = sp.csr_array(cells, shape=(n_terms, n_inputs), dtype=float)
        self._predict, self._stays_sparse = model.predict, table.is_sparse
        width = max(n_terms, n_inputs)
        if table.is_sparse and not steps:
            width = n_scores * int(table.container.row_bytes / 8)
        super().__init__(steps, table, errors, np.arange(n_terms) // n_scores, width)

    def encode_transformed(self, data: Any) -> Any:
        if sp.issparse(data):
            terms = (sp.csr_array(data) @ self._inputs_to_terms.T).T
        else:
            terms = self._inputs_to_terms @ InputConverter().numbers(data, np.arange(data.shape[1]))
        terms = terms if self._stays_sparse else dense(terms)
        if not np.isfinite(terms.data if sp.issparse(terms) else terms).all():
            self._predict(data)  # If the model refuses such input, its own error says more.
            raise not_finite_error()
        return terms

    def cache_x(self, numbers: np.ndarray, data: Any) -> None:
        super().cache_x(numbers, data)
        if getattr(data, "dtype", float) not in (float, object):
            self._lineage["kind"] = OTHER  # The formulas hold only in float64.

    def _apply_formulas(self, j: int, x: np.ndarray) -> np.ndarray | None:
        inputs = np.flatnonzero(self._lineage["source"] == j)
        if (numbers := scaled(self._lineage[inputs], x)) is None:
            return None
        return np.einsum("ki,ij->kj", self._coefficients[:, inputs], numbers)

    def agree(self, a: np.ndarray, b: np.ndarray) -> bool:
        """Allow for rounding, since a feature's columns may be summed in another order."""
        return bool((np.abs(a - b) <= 1e-13 * np.abs(b).max(axis=1, keepdims=True)).all())


class Linear(Member):
    """A member whose scores are sums of terms."""

    block = 4 * BLOCK

    def __init__(
        self, steps: Sequence[Any], model: LinearModel, table: Table, errors: ErrorContext
    ) -> None:
        self.encoder = TermEncoder(steps, model, table, errors)
        self.base = np.zeros(len(model.coefficients)) + model.intercepts
        self.tolerance = 2e-5 if model.coefficients.dtype == np.float32 else 1e-9
        self._table = table
        self._cached_sums: dict[object, tuple[np.ndarray | None, np.ndarray, np.ndarray]] = {}
        self._term_extremes: np.ndarray | None = None

    def scores(self, numbers: Any, *, skip_compiling: bool = False) -> np.ndarray:
        if sp.issparse(numbers):
            cells, n_rows = numbers.tocoo(), numbers.shape[1]
            positions = cells.row % self.n_scores * n_rows + cells.col
            sums = np.bincount(positions, cells.data, self.n_scores * n_rows).reshape(-1, n_rows)
        else:
            sums = numbers.reshape(-1, self.n_scores, numbers.shape[1]).sum(axis=0)
        return sums + self.base[:, None]

    def sweep(
        self, one_pass: Pass, points: Sequence[Sequence[Encoded]], scores: Sequence[int]
    ) -> Callable[[Any], np.ndarray]:
        grid_terms = np.zeros((self.n_scores, one_pass.n_cells))
        for cells, axes in zip(one_pass.cells, points, strict=True):
            down, across = (sum(axis.values(), np.zeros((self.n_scores, 1))) for axis in axes)
            grid_terms[:, cells] = (down[:, :, None] + across[:, None]).reshape(self.n_scores, -1)
        varied = [[], *([*slot.down, *slot.across] for slot in one_pass.slots)]
        sizes = [1, *(cells.stop - cells.start for cells in one_pass.cells)]

        def score_block(block: Any) -> np.ndarray:
            result = self._scores_without(block, varied)[scores].repeat(sizes, axis=1)
            result += grid_terms[scores, :, None]
            return result

        return score_block

    def follow(
        self, block: Any, shared: Encoded, by_row: Encoded, scores: Sequence[int]
    ) -> np.ndarray:
        unchanged = self._scores_without(block, [[*shared, *by_row]])
        on_grid = unchanged + np.sum([*shared.values()], axis=0)[..., None]
        return (on_grid + np.sum([*by_row.values()], axis=0).transpose(0, 2, 1))[scores]

    def _scores_without(self, block: Any, feature_sets: Sequence[Sequence[int]]) -> np.ndarray:
        """Return the scores without the terms of each set of features: (scores, sets, rows)."""
        n_rows, n_sets = block.shape[1], len(feature_sets)
        features = np.array([j for features in feature_sets for j in features], dtype=int)
        positions = (features[:, None] * self.n_scores + np.arange(self.n_scores)).ravel()
        terms = dense(block[positions]).reshape(len(features), self.n_scores, n_rows)
        which_set = np.repeat(np.arange(n_sets), list(map(len, feature_sets)))
        rank_in_set = np.arange(len(features)) - which_set.searchsorted(which_set)
        removed = np.zeros((n_sets, self.n_scores, n_rows))
        for rank in range(max(map(len, feature_sets))):
            removed[which_set[rank_in_set == rank]] += terms[rank_in_set == rank]
        rest = self.scores(block) - removed
        typical = np.abs(rest).mean(axis=2) + np.abs(self.base)
        dominates = (np.abs(removed).max(axis=2) > _DOMINANT_TERM * typical).any(axis=1)
        for i in np.flatnonzero(dominates).tolist():  # There, sum the other terms afresh.
            rest[i] = self.scores(block * ~np.isin(self.encoder.sources, feature_sets[i])[:, None])
        return rest.transpose(1, 0, 2)

    def effects(
        self, instance: Table, keep: np.ndarray, bins: Bins | None
    ) -> tuple[np.ndarray, np.ndarray]:
        kept, replaced = self._means("terms", lambda terms: [terms], instance, bins)
        mean = keep @ kept + (1 - keep) @ replaced
        return mean + self.base, (kept - replaced).T

    def effects_after_link(
        self,
        function: links.InverseLink,
        offset: float,
        instance: Table,
        keep: np.ndarray,
        bins: Bins | None,
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """Return LIME's mean and effects after a log or logit link, or None if there is no formula.

        The shapes are (1,) and (columns of X, 1).

        The features are independent, so for any complex z, the mean of exp(z × score) is the
        product of the means of exp(z × term). That covers the log link. The logistic function is a
        sum of such waves: σ(s) = 1/2 + ∫ sin(ts) / sinh(πt) dt, over t > 0. The trapezoid rule
        gives that integral to 1e-13, if the waves' period exceeds every |s| by `_SATURATION`.
        """
        has_formula = function in (links.exp, links.logistic)
        if self.n_scores > 1 or self._table.is_sparse or not has_formula:
            return None
        base, instance_terms = self.base[0] + offset, self._instance_terms(instance)
        if self._term_extremes is None:
            ends = [(terms.min(axis=1), terms.max(axis=1)) for _, terms in self._chunks_of_x()]
            self._term_extremes = np.reshape(ends, (-1, len(instance_terms))).T
        extremes = np.hstack([self._term_extremes, instance_terms])
        score_range = base + np.array([extremes.min(axis=1), extremes.max(axis=1)]).sum(axis=1)
        largest_score = np.abs(score_range).max()
        centers = self._term_extremes.mean(axis=1, keepdims=True)  # These keep exponents small.

        # The function is written as the sum over n ≥ 1 of amplitudes[n - 1] × exp(n × step × s).
        if function is links.exp:
            if not largest_score + np.ptp(extremes, axis=1).sum() < _MAX_EXPONENT:
                return None
            step, amplitudes = complex(1), np.ones(1, dtype=complex)
        else:
            period = 2.0 ** np.ceil(np.log2(largest_score + _SATURATION))
            step, n_waves = 2j * np.pi / period, int(_SATURATION * period / (2 * np.pi**2))
            work = n_waves * self._table.n_rows * len(instance_terms)
            if work > _MAX_SERIES_WORK or n_waves > _MAX_WAVES:
                return None
            amplitudes = -step / np.sinh(np.pi * step.imag * np.arange(1, n_waves + 1))

        def waves(terms: np.ndarray) -> Iterator[np.ndarray]:
            wave = first_wave = np.exp(step * (terms - centers))
            for _ in amplitudes:
                yield wave
                wave = wave * first_wave

        kept, replaced = self._means(step, waves, instance, bins)
        means = keep[:, None] * kept + (1 - keep[:, None]) * replaced
        # The products of the means over the features before each feature, and over those after it.
        ones = np.ones((1, len(amplitudes)))
        before = np.cumprod(np.vstack([ones, means]), axis=0)
        after = np.cumprod(np.vstack([ones, means[:0:-1]]), axis=0)[::-1]
        multiples = np.arange(1, len(amplitudes) + 1)
        factors = amplitudes * np.exp(step * multiples * (base + centers.sum()))
        mean = (before[-1:] @ factors).real
        effects = ((before[:-1] * after * (kept - replaced)) @ factors).real[:, None]
        if function is links.logistic:  # The trapezoid's point at t = 0 is linear in the score.
            mean_score, score_effects = self.effects(instance, keep, bins)
            mean = mean + 0.5 + (mean_score + offset) / period
            effects = effects + score_effects.T / period
            effects[np.ptp(extremes, axis=1) == 0] = 0
        return mean, effects

    def _instance_terms(self, instance: Table) -> np.ndarray:
        return dense(self._fold_derived(self.encoder.encode_table(instance)))

    def _chunks_of_x(self) -> Iterator[tuple[int, Any]]:
        chunks = self.encoder.chunks(self._table, drawn=True)
        return ((start, self._fold_derived(terms)) for start, terms in chunks)

    def _fold_derived(self, terms: Any) -> Any:
        """Add each derived column's terms to its source's, as LIME replaces the two together."""
        table, n_scores, n_terms = self._table, self.n_scores, terms.shape[0]
        if not table.derived:
            return terms
        owners = table.derived.owners(table.n_columns)
        targets = (owners[:, None] * n_scores + np.arange(n_scores)).ravel()
        cells = np.ones(n_terms), (targets, np.arange(n_terms))
        return sp.csr_array(cells, (n_terms, n_terms)) @ terms

    def _means(
        self, cache_key: object, basis: _Basis, instance: Table, bins: Bins | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the means of the basis functions where LIME keeps a feature, and where not.

        Both have shape (columns of X, scores × functions).
        """
        row_bins, instance_bins = bins or (None, None)
        if cache_key not in self._cached_sums or self._cached_sums[cache_key][0] is not row_bins:
            self._cached_sums[cache_key] = row_bins, *self._sums_by_bin(basis, row_bins)
        _, starts, sums = self._cached_sums[cache_key]
        at_instance = basis(self._instance_terms(instance))
        kept = np.hstack([values.reshape(self._table.n_columns, -1) for values in at_instance])
        others = np.add.reduceat(sums, starts[:-1])
        if instance_bins is not None:
            has_bin = instance_bins >= 0
            inside = sums[starts[:-1] + np.maximum(instance_bins, 0)] * has_bin[:, None]
            kept = np.divide(inside[:, 1:], inside[:, :1], out=kept, where=inside[:, :1] != 0)
            others = others - inside
        replaced = np.divide(others[:, 1:], others[:, :1], kept.copy(), where=others[:, :1] != 0)
        # A constant's mean may be off in its last digit, which must not pass for an effect.
        return kept, np.where(np.abs(kept - replaced) <= 1e-14 * np.abs(kept), kept, replaced)

    def _sums_by_bin(
        self, basis: _Basis, row_bins: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Sum the basis functions over the rows of X in each bin of each feature.

        Returns where each feature's bins start, and a matrix with a row for each bin: its total
        weight, then its weighted sums. Without ``row_bins``, each feature has one bin.
        """
        table, d = self._table, self._table.n_columns
        all_weights = np.ones(table.n_rows) if table.weights is None else table.weights
        n_bins = np.ones(d, dtype=int) if row_bins is None else row_bins.max(axis=0).astype(int) + 1
        starts, sums = np.append(0, np.cumsum(n_bins)), 0.0
        for start, terms in self._chunks_of_x():
            weights = all_weights[start : start + terms.shape[1]]
            if row_bins is None:
                parts = [(values @ weights).reshape(d, -1) for values in basis(terms)]
                sums = sums + np.hstack([np.full((d, 1), weights.sum()), *parts])
                continue
            for rows in slices(len(weights), max(1, NUMBERS // d // self.n_scores)):
                bins, n = row_bins[start:][rows].T + starts[:-1, None], len(weights[rows])
                cells = np.tile(weights[rows], d), bins.ravel(), np.arange(d * n + 1)
                membership = sp.csc_array(cells, shape=(starts[-1], d * n))
                parts = [
                    membership @ values.reshape(d, -1, n).transpose(0, 2, 1).reshape(d * n, -1)
                    for values in basis(dense(terms[:, rows]))
                ]
                sums = sums + np.hstack([membership.sum(axis=1)[:, None], *parts])
        return starts, np.asarray(sums)
