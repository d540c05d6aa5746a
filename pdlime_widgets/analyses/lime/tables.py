"""LIME's samples for a row of a table. `surrogate` has the formula and the fit.

There is one `Sampler` for each value of the ``sampling`` option:

==========  ==========================================  ================================
sampling    z′ⱼ = 1 means that column j has             D² counts
==========  ==========================================  ================================
"local"     the row's own value, not one drawn from X   the columns replaced
"bins"      a drawn value in the row's own quartile     the columns in another quartile
"gaussian"  moved up by one standard deviation          the squared moves
==========  ==========================================  ================================

The samples form up to 32 independent blocks, each a Latin hypercube, and the standard errors come
from the scatter between the blocks. Where the model's output is a sum of leaves or terms, the fast
path gives the moments of infinitely many "local" or "bins" samples, and so exact weights.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp
from scipy.special import expit, ndtri

from pdlime_widgets.analyses.attribution.method import Part
from pdlime_widgets.analyses.attribution.table import (
    WIDE,
    Row,
    RowWeights,
    TableMasker,
    TableMethod,
)
from pdlime_widgets.analyses.lime.surrogate import (
    FitOptions,
    LimeMethod,
    Moments,
    Neighborhood,
    Samples,
    kernel,
    usable_width,
)
from pdlime_widgets.core.copying import copy_with
from pdlime_widgets.core.formatting import format_distinct, format_value
from pdlime_widgets.core.limits import ALL_WEIGHTS, BINNED, DESIGN, WEIGHTS
from pdlime_widgets.core.notices import Notice, with_advice
from pdlime_widgets.core.progress import Progress
from pdlime_widgets.data.column import Column
from pdlime_widgets.data.containers import OWN, Fill
from pdlime_widgets.data.table import Table
from pdlime_widgets.fastpath.ensemble import Ensemble
from pdlime_widgets.results.explanation import Explanation

DEFAULT_WIDTH = 0.85
"""At this width, local sampling keeps each part with a probability of about 0.8."""

_BLOCKS = 32
_SAMPLES_FOR_SCORE = 256
"""Exact weights need samples only to measure the surrogate's R²."""

_SCREENED = 128
"""How many parts of a wide table are candidates for a weight, unless twice K is more."""

_CACHED_DONORS = 1_000_000
_SMALLEST_RATE = 1e-8
"""Below this replacement rate, each weight equals its part's effect alone to eight digits."""

_MISSING_BIN, _NO_BIN = 4, -1
_SHARE_OF_UNSEEN_BIN = 0.25
"""A value whose bin holds no row of X is kept as often as a value in a quartile is."""

_NARROWEST_GAUSSIAN = 0.1

_Draw = tuple[np.ndarray, np.ndarray, np.ndarray]
"""The donors, the design and the weights of some samples."""


@dataclass(kw_only=True, eq=False)
class RowNeighborhood(Neighborhood):
    instance: Row
    sampler: "Sampler"
    additivity: np.ndarray | None = None  # Stored by a widget that shows the "additive fit".

    def name_part(self, part: int) -> Part:
        return self.sampler.name_part(self.instance, part)


class TabularLimeMethod(LimeMethod, TableMethod):
    """LIME for the rows of a table. The options are those of `TabularLime`."""

    def __init__(
        self, masker: TableMasker, sampling: str, n_samples: int | None, **fit_options: Any
    ) -> None:
        self.masker, self.sampling = masker, sampling
        self.sampler = SAMPLERS[sampling](masker, n_samples)
        super().__init__(self.sampler.default_width, **fit_options)

    def with_masker(self, masker: TableMasker) -> Self:
        """Return this method for other parts of the same table."""
        sampler = type(self.sampler)(masker, self.sampler.n_samples)
        return copy_with(self, masker=masker, sampler=sampler)

    def with_stream(self, number: int) -> Self:
        """Return this method with other random numbers, which ``number`` selects."""
        return copy_with(self, sampler=copy_with(self.sampler, _stream=(number + 1,), _cache=None))

    def describe(self, noun: str) -> str:
        return f"{self.sampling} sampling"

    @property
    def evidence_depends_on_k(self) -> bool:
        return self.masker.table.n_columns > WIDE

    def examine(self, item: Any, n_features: int | None, progress: Progress) -> RowNeighborhood:
        return self.sampler.neighborhood(self.masker.read(item), self.options, n_features, progress)

    def check_can_weigh_all_parts(self) -> None:
        ALL_WEIGHTS.check(len(self.masker.features))

    def weigh_rows(self, rows: Table, target: Any, *, both_classes: bool) -> list[RowWeights]:
        outputs, by_row = self.masker.model.outputs, []
        part_of_key = {feature.key: part for part, feature in enumerate(self.masker.features)}

        def in_order_of_parts(explanation: Explanation) -> np.ndarray:
            numbers = np.zeros((2, len(part_of_key)))
            parts = [part_of_key[key] for key in explanation.features]
            numbers[:, parts] = explanation.weights, explanation.stderr
            return numbers

        for position in range(rows.n_rows):
            neighborhood = self.examine(rows.take([position]), None, False)
            explanation = neighborhood.explain(None, target)
            output, prediction = neighborhood.output(target), neighborhood.prediction
            (weights, stderr), first_class = in_order_of_parts(explanation), None
            if both_classes and outputs.bounded:
                # Two probabilities add up to 1, so their weights are opposite.
                first_class = np.array([-weights, stderr])
            elif both_classes:
                first_class = in_order_of_parts(neighborhood.explain(None, outputs.labels[0]))
            intercept, method = explanation.intercept, explanation.method
            row = RowWeights(weights, stderr, intercept, output, prediction, method, first_class)
            by_row.append(row._replace(n_samples=explanation.n_samples, explanation=explanation))
        return by_row


def _block_starts(n: int) -> np.ndarray:
    blocks = max(2, min(_BLOCKS, n // 4))
    return np.arange(blocks) * n // blocks


def latin_hypercube(n: int, d: int, rng: np.random.Generator) -> np.ndarray:
    """Return uniform numbers of shape (n, d). In each block, every column covers [0, 1) evenly."""
    blocks = []
    for size in np.diff(_block_starts(n), append=n):
        strata = rng.permuted(np.broadcast_to(np.arange(size)[:, None], (size, d)), axis=0)
        blocks.append((strata + rng.random((size, d))) / size)
    return np.vstack(blocks)


def replacement_rate(width: float) -> float:
    """Return the probability of replacing a part, for samples drawn straight from the kernel.

    Each replacement multiplies the kernel by exp(−1 / σ²), so those are the odds of replacing.
    """
    return max(float(expit(-1 / max(width * width, 1e-300))), _SMALLEST_RATE)


def drawing_rate(rate: float, n_parts: int) -> float:
    """Return the rate at which parts are actually replaced in the samples.

    A narrow kernel's own rate would replace almost nothing, so replacements are then drawn more
    often, and `_importance_weights` makes up for that.
    """
    return max(rate, min(0.1, 1 / max(n_parts, 1)))


def _importance_weights(kept: np.ndarray, rate: float, drawn_at: float) -> np.ndarray:
    """Return the weights that make samples drawn at one rate count as if drawn at ``rate``."""
    n_replaced = (~kept).sum(axis=1)
    odds_ratio = (rate / (1 - rate)) / (drawn_at / (1 - drawn_at))
    return odds_ratio ** (n_replaced - n_replaced.min())


def draw_donors(masker: TableMasker, uniform: np.ndarray, rate: np.ndarray | float) -> np.ndarray:
    """Turn uniform numbers into donors. One below the rate replaces its part and picks the row."""
    return np.where(uniform < rate, masker.donors_at(uniform / rate), OWN)


def with_instance_last(donors: np.ndarray) -> np.ndarray:
    """Append a sample that replaces nothing, so that the same call predicts the instance too."""
    return np.vstack([donors, np.full(donors.shape[1], OWN)])


class Sampler(ABC):
    """One way to draw and score samples around a row. ``n_samples`` is the user's option."""

    default_samples: ClassVar[int] = 2048

    def __init__(self, masker: TableMasker, n_samples: int | None) -> None:
        self.masker, self.n_samples = masker, n_samples
        self.table, self.features = masker.table, masker.features
        self.default_width = DEFAULT_WIDTH
        self._stream: tuple[int, ...] = ()
        self._cache: Any = None

    @abstractmethod
    def neighborhood(
        self, row: Row, options: FitOptions, n_features: int | None, progress: Progress
    ) -> RowNeighborhood: ...

    @property
    def caches_predictions(self) -> bool:
        """Whether it keeps outputs of the model, which a refit would make stale."""
        return False

    def name_part(self, row: Row, part: int) -> Part:
        """Return a part's names, with a label that says what its weight means."""
        return row.part(part)

    def _finish(
        self, row: Row, options: FitOptions, samples: Samples, prediction: np.ndarray, **fields: Any
    ) -> RowNeighborhood:
        fields = {"parts": range(len(self.features)), "sampler": self, "options": options, **fields}
        return RowNeighborhood(instance=row, prediction=prediction, samples=samples, **fields)

    def _rng(self, use: int) -> np.random.Generator:
        return self.masker.rng(use, *self._stream)

    def _sample_count(self, n_fitted: int) -> int:
        n = self.n_samples or max(self.default_samples, 8 * n_fitted)
        DESIGN.check(n * len(self.features))
        return n

    def _exact_ensemble(self) -> Ensemble | None:
        """Return the model on the fast path if that may give exact weights, and else None."""
        if len(self.features) < self.table.n_columns - len(self.table.derived.roots):
            reason = "grouped columns are not independent, which exact weights need"
            self.masker.data.fast_path.decline(reason)
            return None
        ensemble = self.masker.ensemble()
        if ensemble is not None and not ensemble.has_exact_lime:
            self._decline_inexact(ensemble)
            return None
        return ensemble

    def _decline_inexact(self, ensemble: Ensemble) -> None:
        """Raise if the user insisted on the fast path, which has no exact weights here."""
        fast_path = self.masker.data.fast_path
        if ensemble.link.slopes is not None:
            fast_path.decline("the trees test combinations of features, unlike exact weights")
        needed = "exact weights need an output that is a sum of "
        needed += "leaves" if ensemble.method == "trees" else "terms"
        fast_path.decline(f"{needed}, such as response='raw'", plainly=needed)

    def _exact_moments(
        self, ensemble: Ensemble, row: Row, keep: np.ndarray, total_weight: float, bins: Any = None
    ) -> Moments | None:
        """Return the moments of infinitely many samples, or None if the fast path cannot.

        ``keep`` is each part's probability of z′ = 1 under the kernel. ``bins`` holds the bins of
        X and of the row, for "bins" sampling.
        """
        mean_and_effects = ensemble.lime(row.table, keep[self.masker.part_of_column], bins)
        if mean_and_effects is None:
            self._decline_inexact(ensemble)
            return None
        (mean, effects), variances = mean_and_effects, keep * (1 - keep)
        cross = effects[self._first_columns] * variances[:, None]
        return Moments(keep, mean, variances, cross, total_weight)

    def _exact_neighborhood(
        self, ensemble: Ensemble, row: Row, options: FitOptions, moments: Moments, draw: _Draw
    ) -> RowNeighborhood:
        """Return a neighborhood with exact moments. The few samples in ``draw`` only measure R²."""
        donors, design, weights = draw
        by_column = with_instance_last(donors)[:, self.masker.part_of_column]
        outputs = ensemble.predict_mixed(row.table, by_column)
        samples = Samples(design, outputs[:-1], weights)
        return self._finish(
            row, options, samples, outputs[-1], exact_moments=moments, method=ensemble.method
        )

    @cached_property
    def _first_columns(self) -> np.ndarray:
        """Each part's column, or the first column of a group."""
        return np.array([feature.columns[0] for feature in self.features])


class LocalSampler(Sampler):
    """The paper's sampling: each part keeps the row's value, or takes that of a random row of X.

    Samples are drawn straight from the kernel, so they all weigh the same. Weight j tends to
    E[f | z′ⱼ = 1] − E[f | z′ⱼ = 0]. For a linear model, that is the slope times the value's
    distance from the column's mean.

    In a wide table, a first pass of samples screens the parts, and fresh samples fit the most
    promising ones. A small weight among very many can be missed.
    """

    _cache: tuple[int, float, np.ndarray] | None

    def neighborhood(
        self, row: Row, options: FitOptions, n_features: int | None, progress: Progress
    ) -> RowNeighborhood:
        rate, d = replacement_rate(options.kernel_width), len(self.features)
        if (ensemble := self._exact_ensemble()) is not None:
            total_weight = self.n_samples or self.default_samples
            if moments := self._exact_moments(ensemble, row, np.full(d, 1 - rate), total_weight):
                drawn_at = drawing_rate(rate, d)
                donors = self._donors(_SAMPLES_FOR_SCORE, drawn_at)
                kept = donors == OWN
                draw = donors, kept, _importance_weights(kept, rate, drawn_at)
                return self._exact_neighborhood(ensemble, row, options, moments, draw)

        n_fitted = d if n_features is None or d <= WIDE else min(d, max(_SCREENED, 2 * n_features))
        WEIGHTS.check(n_fitted)
        n, drawn_at = self._sample_count(n_fitted), drawing_rate(rate, n_fitted)
        if n_fitted == d:
            parts, donors = list(range(d)), self._donors(n, drawn_at)
            kept = donors == OWN
            outputs = self.masker.predict_mixed(row.table, with_instance_last(donors), progress)
        else:
            parts = self._screen(row.table, rate, n, n_fitted, progress)
            kept, outputs = self._sample_screened(row.table, parts, n, rate, drawn_at, progress)
        weights = _importance_weights(kept, rate, drawn_at)
        kept[:, [self.masker.is_constant(row.table, part) for part in parts]] = True
        samples = Samples(kept, outputs[:-1], weights, _block_starts(n))
        return self._finish(row, options, samples, outputs[-1], parts=parts)

    def _donors(self, n: int, rate: float) -> np.ndarray:
        """Return the donors of n samples. They are the same for every row, and so are cached."""
        cached = self._cache
        if cached is None or cached[:2] != (n, rate):
            uniform = latin_hypercube(n, len(self.features), self._rng(1))
            cached = n, rate, draw_donors(self.masker, uniform, rate)
            self._cache = cached if uniform.size <= _CACHED_DONORS else None
        return cached[2]

    def _screen(self, row: Table, rate: float, n: int, count: int, progress: Progress) -> list[int]:
        """Return the ``count`` parts whose replacement covaries most with any of the outputs."""
        d, rng, rate = len(self.features), self._rng(2), max(rate, 0.05)
        changed_by_batch = []

        def build(span: slice) -> object:
            donors = draw_donors(self.masker, rng.random((span.stop - span.start, d)), rate)
            batch = self.masker.mix(row, donors)
            changed_by_batch.append(self._changed_parts(row, donors, batch))
            return batch

        outputs = self.masker.predict(row, build, n, progress)
        changed = sp.vstack(changed_by_batch)
        covariances = changed.T @ (outputs - outputs.mean(axis=0))
        strength = np.abs(covariances).max(axis=1) / np.sqrt(changed.sum(axis=0) + 1)
        return sorted(np.argsort(-strength, kind="stable")[:count].tolist())

    def _changed_parts(self, row: Table, donors: np.ndarray, batch: object) -> sp.csr_array:
        """Return which parts each sample has changed, shape (samples, parts)."""
        if not self.table.is_sparse:
            return sp.csr_array(donors != OWN)
        # In a sparse matrix most replacements put a zero for a zero, which changes nothing.
        repeated_row = sp.csr_array(row.batch(np.zeros(len(donors), dtype=int)))
        cells = (sp.csr_array(batch) != repeated_row).tocoo()
        parts = self.masker.part_of_column[cells.col]
        return sp.csr_array((cells.data, (cells.row, parts)), donors.shape)

    def _sample_screened(
        self, row: Table, parts: list[int], n: int, rate: float, drawn_at: float, progress: Progress
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return z′ for the parts that passed screening, and the outputs, with the row's own last.

        The other parts get no weight, but are still replaced at the kernel's ``rate``, so that the
        neighborhood remains the one in the formula.
        """
        d, rng = len(self.features), self._rng(1)
        balanced = latin_hypercube(n, len(parts), rng)
        rates = np.where(np.isin(np.arange(d), parts), drawn_at, rate)

        def build(span: slice) -> object:
            uniform, for_parts = rng.random((span.stop - span.start, d)), balanced[span]
            uniform[: len(for_parts), parts] = for_parts
            uniform[len(for_parts) :] = 1.0  # The extra sample replaces nothing.
            return self.masker.mix(row, draw_donors(self.masker, uniform, rates))

        return balanced >= drawn_at, self.masker.predict(row, build, n + 1, progress)


class BinsSampler(Sampler):
    """The ``lime`` package's sampling: every value is drawn from X, whatever the row is.

    z′ says whether a drawn value falls in the row's bin: its quartile, or its category. The
    samples do not depend on the row, so their predictions are cached for the next one.
    """

    default_samples = 5000
    _cache: tuple[int, np.ndarray, np.ndarray] | None

    def __init__(self, masker: TableMasker, n_samples: int | None) -> None:
        super().__init__(masker, n_samples)
        self.default_width = float(np.sqrt(2) * 0.75 * np.sqrt(len(self.features)))

    @property
    def caches_predictions(self) -> bool:
        return self._cache is not None

    def neighborhood(
        self, row: Row, options: FitOptions, n_features: int | None, progress: Progress
    ) -> RowNeighborhood:
        d, width = len(self.features), options.kernel_width
        row_bins = np.array([self._bin_of_row(row.table, j) for j in range(self.table.n_columns)])
        shares = np.array([share[b] for share, b in zip(self._bin_shares, row_bins, strict=True)])
        row_bins[shares == 0] = _NO_BIN
        is_derived = np.isin(np.arange(len(row_bins)), list(self.table.derived.roots))
        unseen = np.isin(np.arange(d), self.masker.part_of_column[(shares == 0) & ~is_derived])

        if (ensemble := self._exact_ensemble()) is not None:
            shares = np.where(unseen, _SHARE_OF_UNSEEN_BIN, shares[self._first_columns])
            rate = replacement_rate(width)
            # The kernel is a product with one factor for each part, and this is the factor's mean.
            mean_kernel = shares + (1 - shares) * rate / (1 - rate)
            total_weight = max((self.n_samples or self.default_samples) * mean_kernel.prod(), 1.0)
            keep, bins = shares / mean_kernel, (self._bins_of_table, row_bins)
            if moments := self._exact_moments(ensemble, row, keep, total_weight, bins):
                donors = self._donors(_SAMPLES_FOR_SCORE, unseen)
                kept = self._in_same_bin(donors, row_bins)
                draw = donors, kept, _kernel_weights((~kept).sum(axis=1), width)[0]
                return self._exact_neighborhood(ensemble, row, options, moments, draw)

        WEIGHTS.check(d)
        n = self._sample_count(d)
        donors, outputs = self._scored_donors(row.table, n, unseen, progress)
        kept = self._in_same_bin(donors, row_bins)
        squared_distances = (~kept).sum(axis=1)
        weights, notices = _kernel_weights(squared_distances, width)
        if not notices:  # A ridge penalty is measured against the true π, which is 1 at the row.
            weights = weights * np.exp(-min(squared_distances.min() / width**2, 30))
        samples = Samples(kept, outputs, weights, _block_starts(n))
        return self._finish(
            row, options, samples, self.masker.data.predict(row.table)[0], notices=notices
        )

    def name_part(self, row: Row, part: int) -> Part:
        names, (j, *others) = row.part(part), self.features[part].columns
        edges, row_bin = self._edges[j], self._bin_of_row(row.table, j)
        if others or edges is None or not len(edges) or row_bin == _MISSING_BIN:
            return names
        shown_edges = format_distinct(self.table.column(j).decode(edges))
        if row_bin == 0:
            label = f"{names.name} ≤ {shown_edges[0]}"
        elif row_bin == len(edges):
            label = f"{names.name} > {shown_edges[-1]}"
        else:
            label = f"{shown_edges[row_bin - 1]} < {names.name} ≤ {shown_edges[row_bin]}"
        return names._replace(label=label)

    @cached_property
    def _edges(self) -> list[np.ndarray | None]:
        table = self.table
        BINNED.check(table.n_rows * table.n_columns)
        return [_quartiles(table.column(j), table.weights) for j in range(table.n_columns)]

    @cached_property
    def _bins_of_table(self) -> np.ndarray:
        columns = enumerate(self._edges)
        return np.column_stack([_bins(self.table.column(j).encoded, edges) for j, edges in columns])

    @cached_property
    def _bin_shares(self) -> list[np.ndarray]:
        """For each column, the share of X in each bin. A last share of 0 is that of _NO_BIN."""
        weights = self.table.weights
        counts = (np.bincount(bins, weights, _MISSING_BIN + 1) for bins in self._bins_of_table.T)
        return [np.append(count, 0) / count.sum() for count in counts]

    def _bin_of_row(self, row: Table, j: int) -> int:
        return int(_bins(np.array([self.masker.encoded_value(row, j)]), self._edges[j])[0])

    def _donors(self, n: int, unseen: np.ndarray) -> np.ndarray:
        """Return n samples' donors. No row of X is in the bin of a part that is ``unseen``."""
        donors = self.masker.donors_at(latin_hypercube(n, len(unseen), self._rng(0)))
        if unseen.any():
            donors[unseen & (self._rng(1).random(donors.shape) < _SHARE_OF_UNSEEN_BIN)] = OWN
        return donors

    def _in_same_bin(self, donors: np.ndarray, row_bins: np.ndarray) -> np.ndarray:
        """Return z′. A group of columns is in the row's bin only if each of its columns is."""
        by_column = donors[:, self.masker.part_of_column]
        donor_bins = self._bins_of_table[by_column, np.arange(len(row_bins))]
        same = (by_column == OWN) | (donor_bins == row_bins)
        return np.column_stack([same[:, list(f.columns)].all(axis=1) for f in self.features])

    def _scored_donors(
        self, row: Table, n: int, unseen: np.ndarray, progress: Progress
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return n samples' donors and outputs, from the cache if they take nothing of the row."""
        cached, refits, offset = self._cache, self.masker.data.refits, self.table.offset
        is_shared = not unseen.any() and (offset is None or not np.ptp(offset))
        if is_shared and cached is not None and (cached[0], len(cached[1])) == (refits.version, n):
            return cached[1], cached[2]
        donors = self._donors(n, unseen)
        outputs = self.masker.predict_mixed(row, donors, progress)
        if is_shared:
            self._cache = refits.anchor(), donors, outputs
        return donors, outputs


def _kernel_weights(
    squared_distances: np.ndarray, width: float
) -> tuple[np.ndarray, tuple[Notice, ...]]:
    usable, notices = usable_width(squared_distances, width)
    return kernel(squared_distances, usable), notices


def _quartiles(column: Column, weights: np.ndarray | None) -> np.ndarray | None:
    """Return the distinct quartiles of a column's encoded values, or None for a category."""
    if column.kind == "category":
        return None
    counted = np.isfinite(column.encoded) & (True if weights is None else weights > 0)
    values, quarters = column.encoded[counted], np.array([0.25, 0.5, 0.75])
    if weights is None or not len(values):
        return np.unique(np.quantile(values, quarters)) if len(values) else values
    # Interpolate between two values as np.quantile would, had each row been repeated by its weight.
    order = np.argsort(values)
    ends = np.cumsum(weights[counted][order])
    fraction, rank = np.modf(quarters * max(ends[-1] - 1, 0))
    low, high = (
        values[order].take(np.searchsorted(ends, rank + k, "right"), mode="clip") for k in (0, 1)
    )
    return np.unique(low + fraction * (high - low))


def _bins(encoded: np.ndarray, edges: np.ndarray | None) -> np.ndarray:
    """Return the bin of each encoded value. With no edges, each category is its own bin."""
    if edges is None:
        return np.nan_to_num(encoded, nan=_NO_BIN).astype(np.int32)
    quartile = np.searchsorted(edges, encoded)
    return np.where(np.isnan(encoded), _MISSING_BIN, quartile).astype(np.int8)


class GaussianSampler(Sampler):
    """Measures slopes near the row, by adding Gaussian noise to its numbers.

    A number's weight is the slope times the column's standard deviation, so that weights can be
    compared. Categories and groups are kept or replaced, as in `LocalSampler`.
    """

    def neighborhood(
        self, row: Row, options: FitOptions, n_features: int | None, progress: Progress
    ) -> RowNeighborhood:
        masker, data, d = self.masker, self.masker.data, len(self.features)
        data.fast_path.decline("Gaussian sampling has no exact form")
        WEIGHTS.check(d)
        n, (width, notices) = self._sample_count(d), _usable_gaussian_width(options.kernel_width)
        stds = np.array([self._std(row.table, part) for part in range(d)])
        has_slope = stds > 0
        uniform = latin_hypercube(n, d, self._rng(0))
        rate = replacement_rate(width)
        drawn_at = drawing_rate(rate, int((~has_slope).sum()))
        donors = draw_donors(masker, np.where(has_slope, 1.0, uniform), drawn_at)
        weights = _importance_weights(donors == OWN, rate, drawn_at)

        # A unit Gaussian times the kernel is a Gaussian of this scale. Drawing straight from that
        # one gives every sample the same weight.
        noise_scale = width / np.sqrt(width**2 + 2)
        design, noisy_columns = (donors == OWN).astype(float), {}
        for part, feature in enumerate(self.features):
            j = feature.columns[0]
            if has_slope[part]:
                column, center = self.table.column(j), masker.encoded_value(row.table, j)
                noisy = _add_noise(column, center, stds[part] * noise_scale, uniform[:, part])
                design[:, part] = (noisy - center) / stds[part]
                noisy_columns[j] = column.decode(noisy)
            elif masker.is_constant(row.table, part):
                design[:, part] = 1.0

        def build(span: slice) -> object:
            mixed = self.table.like(masker.mix(row.table, donors[span]))
            return mixed.batch(fills={j: Fill(values[span]) for j, values in noisy_columns.items()})

        ensemble = data.fast_path.ensemble()
        prediction = (data if ensemble is None else ensemble).predict(row.table)[0]
        outputs = masker.predict(row.table, build, n, progress, ensemble)
        samples = Samples(design, outputs, weights, _block_starts(n))
        at_instance = (~has_slope).astype(float)
        return self._finish(
            row, options, samples, prediction, instance_design=at_instance, notices=notices
        )

    def name_part(self, row: Row, part: int) -> Part:
        names, std = row.part(part), self._std(row.table, part)
        if not std:
            return names
        is_number = self.table.column(self.features[part].columns[0]).kind == "number"
        unit = format_value(std if is_number else np.timedelta64(round(std), "s"), 3)
        return names._replace(
            label=f"a rise of {unit} in {names.name}", value=f"{names.value} (per +{unit})"
        )

    def _std(self, row: Table, part: int) -> float:
        """Return the part's standard deviation in X, or 0 if it has no slope to measure."""
        j, *others = self.features[part].columns
        column, weights = self.table.column(j), self.table.weights
        if others or column.kind == "category":
            return 0.0
        if not np.isfinite(self.masker.encoded_value(row, j)):
            return 0.0
        counted = np.isfinite(column.encoded) & (True if weights is None else weights > 0)
        if not counted.any() or not np.ptp(values := column.encoded[counted]):
            return 0.0
        variance = np.cov(values, ddof=0, aweights=None if weights is None else weights[counted])
        return float(variance**0.5)


def _add_noise(column: Column, center: float, scale: float, uniform: np.ndarray) -> np.ndarray:
    """Return encoded values around ``center``, within the column's range and whole if it is."""
    # Noise much finer than the step of a whole number would round away to nothing.
    noisy = column.snap(center + max(scale, 0.6 * column.step) * ndtri(uniform))
    lowest, highest = np.nanmin(column.encoded), np.nanmax(column.encoded)
    return noisy.clip(min(lowest, center), max(highest, center))


def _usable_gaussian_width(width: float) -> tuple[float, tuple[Notice, ...]]:
    if width >= _NARROWEST_GAUSSIAN:
        return width, ()
    finding = (
        f"This looks further afield than was asked. A width of {width:.3g} makes every sample all "
        f"but a copy of the row, so {_NARROWEST_GAUSSIAN} was used instead"
    )
    return _NARROWEST_GAUSSIAN, (with_advice("few_samples", finding, "raise kernel_width"),)


SAMPLERS: dict[str, type[Sampler]] = {
    "local": LocalSampler,
    "bins": BinsSampler,
    "gaussian": GaussianSampler,
}
