"""A linear model behind column-wise steps. A score is a base plus a *term* for each feature."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from pdlime_widgets.core.limits import slices
from pdlime_widgets.data.table import Table
from pdlime_widgets.fastpath import link_functions as links
from pdlime_widgets.fastpath.descriptions import Dialect, LinearModel
from pdlime_widgets.fastpath.encoder import Encoder, ErrorContext, dense, lineage, scaled
from pdlime_widgets.fastpath.member import Bins, Encoded, Member, not_finite
from pdlime_widgets.fastpath.passes import Pass
from pdlime_widgets.fastpath.pipeline import OTHER
from pdlime_widgets.fastpath.trees.sizes import BLOCK, NUMBERS

_DWARFING = 1e4
"""Taking a term this much larger than the rest from their sum would lose the rest's digits."""

_MARGIN = 32.0
"""The logistic function is within 1e-14 of 0 or 1 from here on."""

_SERIES_CELLS = 30_000_000
"""The most cells of X × waves of the logistic's series. Past that, sampling is much quicker."""


class TermEncoder(Encoder):
    """Gives each feature's term in each score: row ``j × scores + k``. Sparse X stays sparse."""

    def __init__(
        self, steps: Sequence[Any], model: LinearModel, table: Table, errors: ErrorContext
    ) -> None:
        n_scores, n_inputs = model.coefficients.shape
        self._lineage, self._coefficients = lineage(steps, table, n_inputs), model.coefficients
        sources = self._lineage["source"]
        rows = (sources * n_scores + np.arange(n_scores)[:, None]).ravel()
        cells = model.coefficients.ravel(), (rows, np.tile(np.arange(n_inputs), n_scores))
        n_terms = table.n_columns * n_scores
        self._weights = sp.csr_array(cells, shape=(n_terms, n_inputs), dtype=float)
        self._predict, self._stays_sparse = model.predict, table.is_sparse
        width = n_scores * int(table.container.row_bytes / 8)
        width = width if table.is_sparse and not steps else max(n_terms, n_inputs)
        super().__init__(steps, table, errors, np.arange(n_terms) // n_scores, width)

    def read(self, data: Any) -> Any:
        if sp.issparse(data):
            terms = (sp.csr_array(data) @ self._weights.T).T
        else:
            terms = self._weights @ Dialect().numbers(data, np.arange(data.shape[1]))
        terms = terms if self._stays_sparse else dense(terms)
        if not np.isfinite(terms.data if sp.issparse(terms) else terms).all():
            self._predict(data)
            raise not_finite()
        return terms

    def keep(self, numbers: np.ndarray, data: Any) -> None:
        super().keep(numbers, data)
        if getattr(data, "dtype", float) not in (float, object):
            self._lineage["kind"] = OTHER

    def _apply(self, j: int, x: np.ndarray) -> np.ndarray | None:
        inputs = np.flatnonzero(self._lineage["source"] == j)
        numbers = scaled(self._lineage[inputs], x)
        return (
            None
            if numbers is None
            else np.einsum("ki,ij->kj", self._coefficients[:, inputs], numbers)
        )

    def agree(self, a: np.ndarray, b: np.ndarray) -> bool:
        """A feature's columns may be summed in another order."""
        return bool((np.abs(a - b) <= 1e-13 * np.abs(b).max(axis=1, keepdims=True)).all())


class Linear(Member):
    """Sums of terms. ``terms(table)`` gives them."""

    block = 4 * BLOCK

    def __init__(
        self, steps: Sequence[Any], model: LinearModel, table: Table, errors: ErrorContext
    ) -> None:
        self.encoder = TermEncoder(steps, model, table, errors)
        self._table = table
        self.base = np.zeros(len(model.coefficients)) + model.intercepts
        self.tolerance = 2e-5 if model.coefficients.dtype == np.float32 else 1e-9
        self._sums: dict[object, tuple[np.ndarray | None, np.ndarray, np.ndarray]] = {}
        self._extremes: np.ndarray | None = None

    def terms(self, rows: Table) -> np.ndarray:
        """Return a small table's terms, shape (columns of X, scores, rows)."""
        terms = dense(self._by_feature(self.encoder.whole(rows)))
        return terms.reshape(-1, self.n_scores, rows.n_rows)

    def _by_feature(self, terms: Any) -> Any:
        """Move each derived column's terms to its source, with which it is kept or replaced."""
        table, n_scores = self._table, self.n_scores
        if not table.derived:
            return terms
        owners = table.derived.owners(table.n_columns)
        to, every = (owners[:, None] * n_scores + np.arange(n_scores)).ravel(), terms.shape[0]
        return sp.csr_array((np.ones(every), (to, np.arange(every))), (every, every)) @ terms

    def scores(self, numbers: Any, *, briefly: bool = False) -> np.ndarray:
        if sp.issparse(numbers):
            cells, n = numbers.tocoo(), numbers.shape[1]
            places = cells.row % self.n_scores * n + cells.col
            sums = np.bincount(places, cells.data, self.n_scores * n).reshape(-1, n)
        else:
            sums = numbers.reshape(-1, self.n_scores, numbers.shape[1]).sum(axis=0)
        return sums + self.base[:, None]

    def sweep(
        self, one: Pass, points: Sequence[Sequence[Encoded]], scores: Sequence[int]
    ) -> Callable[[Any], np.ndarray]:
        added = np.zeros((self.n_scores, one.n_cells))
        for cells, axes in zip(one.cells, points, strict=True):
            down, across = (sum(axis.values(), np.zeros((self.n_scores, 1))) for axis in axes)
            added[:, cells] = (down[:, :, None] + across[:, None]).reshape(self.n_scores, -1)
        varied = [[], *([*slot.down, *slot.across] for slot in one.slots)]
        sizes = [1, *(cells.stop - cells.start for cells in one.cells)]

        def walk(block: Any) -> np.ndarray:
            raw = self._without(block, varied)[scores].repeat(sizes, axis=1)
            raw += added[scores, :, None]
            return raw

        return walk

    def follow(
        self, block: Any, shared: Encoded, own: Encoded, scores: Sequence[int]
    ) -> np.ndarray:
        raw = (
            self._without(block, [[*shared, *own]]) + np.sum([*shared.values()], axis=0)[..., None]
        )
        return (raw + np.sum([*own.values()], axis=0).transpose(0, 2, 1))[scores]

    def _without(self, block: Any, varied: Sequence[Sequence[int]]) -> np.ndarray:
        """Return the scores less the terms of each set of features: shape (scores, sets, rows)."""
        n, features = block.shape[1], np.array([j for one in varied for j in one], dtype=int)
        rows = (features[:, None] * self.n_scores + np.arange(self.n_scores)).ravel()
        terms = dense(block[rows]).reshape(len(features), self.n_scores, n)
        owner = np.repeat(np.arange(len(varied)), list(map(len, varied)))
        own = np.zeros((len(varied), self.n_scores, n))
        for nth in range(max(map(len, varied))):
            chosen = np.arange(len(owner)) - owner.searchsorted(owner) == nth
            own[owner[chosen]] += terms[chosen]
        rest = self.scores(block) - own
        typical = np.abs(rest).mean(axis=2) + np.abs(self.base)
        for i in np.flatnonzero(
            (np.abs(own).max(axis=2) > _DWARFING * typical).any(axis=1)
        ).tolist():
            rest[i] = self.scores(block * ~np.isin(self.encoder.sources, varied[i])[:, None])
        return rest.transpose(1, 0, 2)

    def effects(
        self, instance: Table, keep: np.ndarray, bins: Bins | None
    ) -> tuple[np.ndarray, np.ndarray]:
        kept, replaced = self._means("terms", _as_they_are, instance, bins)
        mean = keep @ kept + (1 - keep) @ replaced
        return mean + self.base, (kept - replaced).T

    def linked_effects(
        self,
        function: links.Function,
        offset: float,
        instance: Table,
        keep: np.ndarray,
        bins: Bins | None,
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """`effects` after a log or logit link, of shapes (1,) and (columns, 1); or None.

        The mean of exp(z × score) is a product over independent features. The logistic function is
        a sum of those: σ(s) = 1/2 + ∫ sin(ts) / sinh(πt) dt, from 0. The trapezoid rule has this
        to 1e-13 for all s that are within the period of its waves by a margin.
        """
        if (
            self.n_scores > 1
            or self._table.is_sparse
            or function not in (links.exp, links.logistic)
        ):
            return None
        base, own = self.base[0] + offset, self.terms(instance)[:, 0]
        if self._extremes is None:
            ends = [(part.min(axis=1), part.max(axis=1)) for _, part in self._chunks()]
            self._extremes = np.reshape(ends, (-1, len(own))).T
        extremes = np.hstack([self._extremes, own])
        reach = np.abs(base + np.array([extremes.min(axis=1), extremes.max(axis=1)]).sum(1)).max()
        centres = self._extremes.mean(axis=1, keepdims=True)
        if function is links.exp:
            if not reach + np.ptp(extremes, axis=1).sum() < 600:
                return None
            step, factors = complex(1), np.ones(1, dtype=complex)
        else:
            period = 2.0 ** np.ceil(np.log2(reach + _MARGIN))
            step, count = 2j * np.pi / period, int(_MARGIN * period / (2 * np.pi**2))
            if count * self._table.n_rows * len(own) > _SERIES_CELLS or count > 4_000:
                return None
            factors = -step / np.sinh(np.pi * step.imag * np.arange(1, count + 1))

        def powers(terms: np.ndarray) -> Iterator[np.ndarray]:
            power = first = np.exp(step * (terms - centres))
            for _ in factors:
                yield power
                power = power * first

        kept, replaced = self._means(step, powers, instance, bins)
        each, ones = (
            keep[:, None] * kept + (1 - keep[:, None]) * replaced,
            np.ones((1, len(factors))),
        )
        before = np.cumprod(np.vstack([ones, each]), axis=0)
        after = np.cumprod(np.vstack([ones, each[:0:-1]]), axis=0)[::-1]
        factors = factors * np.exp(step * np.arange(1, len(factors) + 1) * (base + centres.sum()))
        mean = (before[-1:] @ factors).real
        effects = ((before[:-1] * after * (kept - replaced)) @ factors).real[:, None]
        if function is links.logistic:  # The trapezoid's first point, at t = 0, is a straight line.
            score, slopes = self.effects(instance, keep, bins)
            mean, effects = mean + 0.5 + (score + offset) / period, effects + slopes.T / period
            effects[~np.ptp(extremes, axis=1).astype(bool)] = 0
        return mean, effects

    def _chunks(self) -> Iterator[tuple[int, Any]]:
        chunks = self.encoder.chunks(self._table, drawn=True)
        return ((at, self._by_feature(terms)) for at, terms in chunks)

    def _means(
        self, key: object, basis: Callable[[Any], Iterator[Any]], instance: Table, bins: Bins | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the means of some functions of the terms, where a feature is kept and replaced.

        Both have shape (columns of X, scores × functions).
        """
        row_bins, own_bins = bins or (None, None)
        d = self._table.n_columns
        if key not in self._sums or self._sums[key][0] is not row_bins:
            self._sums[key] = row_bins, *self._tally(basis, row_bins)
        _, starts, sums = self._sums[key]
        own = dense(self._by_feature(self.encoder.whole(instance)))
        kept = np.hstack([values.reshape(d, -1) for values in basis(own)])
        rest = np.add.reduceat(sums, starts[:-1])
        if own_bins is not None:
            inside = sums[starts[:-1] + np.maximum(own_bins, 0)] * (own_bins >= 0)[:, None]
            kept = np.divide(inside[:, 1:], inside[:, :1], out=kept, where=inside[:, :1] != 0)
            rest = rest - inside
        replaced = np.divide(rest[:, 1:], rest[:, :1], out=kept.copy(), where=rest[:, :1] != 0)
        # A constant's mean may be off by a digit, which must not pass for an effect.
        return kept, np.where(np.abs(kept - replaced) <= 1e-14 * np.abs(kept), kept, replaced)

    def _tally(
        self, basis: Callable[[Any], Iterator[Any]], row_bins: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return where each feature's bins start; and each bin's rows, then its functions' sums."""
        table, n_scores = self._table, self.n_scores
        d, weights = (
            table.n_columns,
            np.ones(table.n_rows) if table.weights is None else table.weights,
        )
        sizes = np.ones(d, dtype=int) if row_bins is None else row_bins.max(axis=0).astype(int) + 1
        starts, sums = np.append(0, np.cumsum(sizes)), 0.0
        for at, numbers in self._chunks():
            own = weights[at : at + numbers.shape[1]]
            if row_bins is None:
                parts = [(values @ own).reshape(d, -1) for values in basis(numbers)]
                sums = sums + np.hstack([np.full((d, 1), own.sum()), *parts])
                continue
            for part in slices(len(own), max(1, NUMBERS // d // n_scores)):
                bins, n = row_bins[at:][part].T + starts[:-1, None], len(own[part])
                cells = np.tile(own[part], d), bins.ravel(), np.arange(d * n + 1)
                members = sp.csc_array(cells, shape=(starts[-1], d * n))
                parts = [
                    members @ values.reshape(d, -1, n).transpose(0, 2, 1).reshape(d * n, -1)
                    for values in basis(dense(numbers[:, part]))
                ]
                sums = sums + np.hstack([members.sum(axis=1)[:, None], *parts])
        return starts, np.asarray(sums)


def _as_they_are(terms: Any) -> Iterator[Any]:
    yield terms
