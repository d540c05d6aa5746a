"""The `lime` package's sampling: draw from all of X, and ask "is it in the instance's bin?"."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from pdlime_widgets.analyses.lime.kernel import replacement_rate, usable_kernel
from pdlime_widgets.analyses.lime.samples import Samples
from pdlime_widgets.analyses.lime.surrogate import Part
from pdlime_widgets.analyses.lime.tabular.sampler import (
    SCORING_SAMPLES,
    RowNeighborhood,
    Sampler,
    block_starts,
    latin_hypercube,
)
from pdlime_widgets.core.formatting import format_distinct
from pdlime_widgets.core.limits import BINNED, WEIGHTS
from pdlime_widgets.core.progress import Progress
from pdlime_widgets.data.column import Column
from pdlime_widgets.data.containers import OWN
from pdlime_widgets.data.table import Table

_MISSING_BIN = 4
_NO_BIN = -1
_SHARE_OF_LONE_VALUE = 0.25
"""How often to keep a value whose bin holds no row of X: as often as a quartile's."""


def quartiles(column: Column, weights: np.ndarray | None) -> np.ndarray | None:
    if column.kind == "category":
        return None
    known = np.isfinite(column.axis) & (True if weights is None else weights > 0)
    observed, shares = column.axis[known], np.array([0.25, 0.5, 0.75])
    if weights is None or not len(observed):
        return np.unique(np.quantile(observed, shares)) if len(observed) else observed
    # As if the rows were repeated: between the two that lie around each quartile.
    order = np.argsort(observed)
    ends = np.cumsum(weights[known][order])
    part, whole = np.modf(shares * max(ends[-1] - 1, 0))
    low, high = (
        observed[order].take(np.searchsorted(ends, whole + k, "right"), mode="clip") for k in (0, 1)
    )
    return np.unique(low + part * (high - low))


def bin_of(places: np.ndarray, edges: np.ndarray | None) -> np.ndarray:
    if edges is None:
        return np.nan_to_num(places, nan=_NO_BIN).astype(np.int32)
    return np.where(np.isnan(places), _MISSING_BIN, np.searchsorted(edges, places)).astype(np.int8)


class BinsSampler(Sampler):
    default_samples = 5000
    drawn: tuple[int, np.ndarray, np.ndarray] | None

    @property
    def default_width(self) -> float:
        return float(np.sqrt(2) * 0.75 * np.sqrt(len(self.features)))

    @property
    def holds_predictions(self) -> bool:
        return self.drawn is not None

    @cached_property
    def _edges(self) -> list[np.ndarray | None]:
        table = self.table
        BINNED.check(table.n_rows * table.n_columns)
        return [quartiles(table.column(j), table.weights) for j in range(table.n_columns)]

    @cached_property
    def _row_bins(self) -> np.ndarray:
        edges = enumerate(self._edges)
        return np.column_stack([bin_of(self.table.column(j).axis, cuts) for j, cuts in edges])

    @cached_property
    def _shares(self) -> list[np.ndarray]:
        """For each column, the share of rows in each bin. The last, for _NO_BIN, is 0."""
        counts = (np.bincount(b, self.table.weights, _MISSING_BIN + 1) for b in self._row_bins.T)
        return [np.append(count, 0) / count.sum() for count in counts]

    def neighborhood(
        self, instance: Table, width: float, n: int | None, k: int | None, progress: Progress
    ) -> RowNeighborhood:
        d = len(self.features)
        own = np.array([self._own_bin(instance, j) for j in range(self.table.n_columns)])
        shares = np.array([share[b] for share, b in zip(self._shares, own, strict=True)])
        own[shares == 0] = _NO_BIN
        is_derived = np.isin(np.arange(len(own)), list(self.table.derived.roots))
        lone = np.isin(np.arange(d), self.part_of_column[(shares == 0) & ~is_derived])
        if (ensemble := self.exact_ensemble()) is not None:
            shares = np.where(lone, _SHARE_OF_LONE_VALUE, shares[self.first_columns])
            rate = replacement_rate(width)
            weight_of_bin = shares + (1 - shares) * rate / (1 - rate)
            keep = shares / weight_of_bin
            total = max((n or self.default_samples) * weight_of_bin.prod(), 1.0)
            donors = self._draw(SCORING_SAMPLES, lone)
            kept = self._same_bin(donors, own)
            sample = (donors, kept, usable_kernel((~kept).sum(axis=1), width)[0])
            bins = self._row_bins, own
            if exact := self.exact_neighborhood(ensemble, instance, keep, bins, sample, total):
                return exact

        WEIGHTS.check(d)
        n = self.sample_count(n, d)
        donors, outputs, prediction = self._scored_pool(instance, n, lone, progress)
        kept = self._same_bin(donors, own)
        distances = (~kept).sum(axis=1)
        weights, notices = usable_kernel(distances, width)
        if not notices:  # A ridge penalty is measured against π itself, which is 1 at x.
            weights = weights * np.exp(-min(distances.min() / width**2, 30))
        return RowNeighborhood(
            sampler=self,
            instance=instance,
            parts=range(d),
            samples=Samples(kept, outputs, weights, block_starts(n)),
            prediction=prediction,
            notices=notices,
        )

    def _own_bin(self, instance: Table, j: int) -> int:
        return int(bin_of(np.array([self.own_place(instance, j)]), self._edges[j])[0])

    def _draw(self, n: int, lone: np.ndarray) -> np.ndarray:
        donors = self.donors_at(latin_hypercube(n, len(lone), self.rng(0)))
        if lone.any():
            donors[lone & (self.rng(1).random(donors.shape) < _SHARE_OF_LONE_VALUE)] = OWN
        return donors

    def _same_bin(self, donors: np.ndarray, own: np.ndarray) -> np.ndarray:
        rows = donors[:, self.part_of_column]
        same = (rows == OWN) | (self._row_bins[rows, np.arange(len(own))] == own)
        return np.column_stack([same[:, list(f.columns)].all(axis=1) for f in self.features])

    def _scored_pool(
        self, instance: Table, n: int, lone: np.ndarray, progress: Progress
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return donors, their outputs and the instance's. One pool serves every instance."""
        last, version = self.drawn, self.data.refits.version
        offset = self.table.offset
        shared = not lone.any() and (offset is None or not np.ptp(offset))
        if last is not None and (last[0], len(last[1])) == (version, n) and shared:
            return last[1], last[2], self.data.predict(instance)[0]
        donors = self._draw(n, lone)
        outputs = self.predict_mixed(instance, donors, progress)
        if shared:
            self.drawn = self.data.refits.anchor(), donors, outputs
        return donors, outputs, self.data.predict(instance)[0]

    def describe(self, instance: Table, part: int) -> Part:
        described, (j, *others) = super().describe(instance, part), self.features[part].columns
        edges, own = self._edges[j], self._own_bin(instance, j)
        if others or edges is None or not len(edges) or own == _MISSING_BIN:
            return described
        cuts = format_distinct(self.table.column(j).from_axis(edges))
        if own == 0:
            rule = f"{described.name} ≤ {cuts[0]}"
        elif own == len(edges):
            rule = f"{described.name} > {cuts[-1]}"
        else:
            rule = f"{cuts[own - 1]} < {described.name} ≤ {cuts[own]}"
        return replace(described, label=rule)
