"""Splits the gap between two cohorts' mean predictions among the features.

Take a row of cohort b, and switch its features over to those of a row of cohort a, one at a time
and in a random order. A feature's weight is the mean change in the prediction at its switch, over
all the pairs of rows and all the orders. That is the mean Shapley value of a's rows with b's rows
as the background, so the weights add up to the gap.

There are three algorithms, and `gap_between` takes the first that applies:

- `_from_structure` reads exact weights from the trees or terms, if the output is a sum of those.
- `_from_all_subsets` is exact too. It predicts every mix of every pair, if there are few enough.
- `_from_random_orders` samples pairs and orders, and has standard errors.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from pdlime_widgets.analyses.attribution.table import TableMasker, weighted_ranks
from pdlime_widgets.analyses.cohorts.metrics import chance_gap
from pdlime_widgets.analyses.cohorts.predictions import Predictions
from pdlime_widgets.analyses.cohorts.split import Split
from pdlime_widgets.analyses.dependence.groups import small_notice
from pdlime_widgets.analyses.shapley.values import exact_values, pool_replicates
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.formatting import probability_scale
from pdlime_widgets.core.limits import BATCH_BYTES, keep_freed_memory, slices
from pdlime_widgets.core.progress import Steps
from pdlime_widgets.core.workers import Workers
from pdlime_widgets.fastpath.ensemble import Ensemble
from pdlime_widgets.fastpath.shapley import AdditiveShapley
from pdlime_widgets.fastpath.tree_members import Trees
from pdlime_widgets.fastpath.trees.shapley import TooManyPlayers
from pdlime_widgets.models.model_data import ModelData
from pdlime_widgets.results.gap import Gap

OFFSET = "(offset)"
"""The name of the weight for the rows' offsets, where those differ from row to row."""

_MOST_INSTANCES_AT_ONCE, _MOST_VALUES_AT_ONCE = 1_024, 4_000_000

_QUICK_NODE_VISITS = 5 * 10**8
"""Exact weights take a few seconds when the nodes times the rows come to this."""

_EXACT_BUDGET, _SAMPLING_BUDGET = 2**19, 2**16
"""The most synthetic rows for exact weights, and the usual number for sampled ones."""

_FAST_PATH_FACTOR = 4
"""The fast path predicts synthetic rows more cheaply, so its budgets are this many times larger."""

_REPLICATES, _FEWEST_PAIRS = 16, 16
"""How many independent samples give the standard errors, and the fewest pairs of rows in each."""

_NOTED_FEATURES = 20


class _Cohort(NamedTuple):
    """A cohort's rows in the order of their predictions, with weights that sum to 1."""

    rows: np.ndarray
    shares: np.ndarray

    def sample(self, size: int, rng: np.random.Generator) -> np.ndarray:
        """Draw rows at even steps of weight, so that they are typical, and shuffle them."""
        ranks = weighted_ranks(self.shares, (np.arange(size) + rng.random(size)) / size)
        return rng.permutation(self.rows[ranks])


class _Mixer:
    """Predicts rows that take some parts from a row of one cohort, and the rest from the other's.

    The parts are the features, and then the offset if that varies. ``players`` are the positions of
    the parts that can change a prediction.
    """

    def __init__(self, data: ModelData, output: int) -> None:
        self.data, self.output, table = data, output, data.table
        self.ensemble = data.fast_path.ensemble()
        self.part_of_column = TableMasker(data, table.features).part_of_column
        self.has_offset = table.offset is not None and bool(np.ptp(table.offset))
        self.n_parts = len(table.features) + self.has_offset
        self.players = np.arange(self.n_parts)
        if self.ensemble is not None and self.ensemble.mixes_freely:
            read = self.part_of_column[list(self.ensemble.columns)]
            self.players = np.union1d(read, self.players[len(table.features) :])
        self.batch_rows = min(data.batch_rows, max(1, BATCH_BYTES // (8 * table.n_columns)))
        self.budget_factor = 1 if self.ensemble is None else _FAST_PATH_FACTOR
        self._any_row = table.take([0])

    def predict(self, a: np.ndarray, b: np.ndarray, from_a: np.ndarray) -> np.ndarray:
        """Predict mixes of the rows ``a[i]`` and ``b[i]``. ``from_a`` has shape (mixes, parts)."""
        table, ensemble = self.data.table, self.ensemble
        donors = np.where(from_a, a[:, None], b[:, None])
        by_column = donors.take(self.part_of_column, axis=1)
        if ensemble is not None and not self.has_offset:
            return ensemble.predict_mixed(self._any_row, by_column)[:, self.output]
        batch, offset = table.mix(self._any_row, by_column), table.offsets(donors[:, -1])
        if ensemble is None:
            return self.data.model.predict(batch, len(donors), offset)[:, self.output]
        return ensemble.outputs(ensemble.raw_scores(table.like(batch)), offset)[:, self.output]

    def differing_parts(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Return which players differ in each pair of rows, as a mask of shape (pairs, parts)."""
        table, differs = self.data.table, np.zeros((len(a), self.n_parts), dtype=bool)
        if table.is_sparse:
            pairs, columns = (
                sp.csr_array(table.batch(a)) != sp.csr_array(table.batch(b))
            ).nonzero()
            differs[pairs, self.part_of_column[columns]] = True
        else:
            for part, feature in enumerate(table.features):
                in_a, in_b = (table.column_of(feature).encoded[rows] for rows in (a, b))
                differs[:, part] = (in_a != in_b) & ~(np.isnan(in_a) & np.isnan(in_b))
        if self.has_offset:
            differs[:, -1] = table.offsets(a) != table.offsets(b)
        return differs & np.isin(np.arange(self.n_parts), self.players)


_Shared = tuple[_Mixer, _Cohort, _Cohort]


def gap_between(
    data: ModelData, predictions: Predictions, split: Split, a: int, b: int, *, quick: bool = False
) -> Steps[Gap]:
    """Return the gap between the cohorts at two positions of a split.

    With ``quick``, a large forest on many rows is sampled, since exact weights could take minutes.
    No workers are started then, so that each step is short.
    """
    check_distinct(split, a, b)
    pair, outputs, output = [a, b], predictions.outputs, predictions.output
    cohorts = [_cohort(predictions, split.members(k)) for k in pair]
    predicted, row_weights = predictions.predicted, 1.0 * predictions.weights
    means = np.array([np.average(predicted[c.rows], weights=row_weights[c.rows]) for c in cohorts])
    mixer = _Mixer(data, output)
    weights, stderr = yield from _weights(mixer, cohorts[0], cohorts[1], means, quick)

    features = data.table.features
    largest = [k for k in np.argsort(-np.abs(weights))[:_NOTED_FEATURES] if k < len(features)]
    notices = (
        *small_notice([split.titles[k] for k in pair if split.small[k]], "gap"),
        *data.notices_on(features[k].columns for k in largest),
        *data.notices,
    )
    size = float(np.abs(means).max())
    return Gap(
        cohorts=(split.labels[a], split.labels[b]),
        titles=(split.titles[a], split.titles[b]),
        rows=(int(split.rows[a]), int(split.rows[b])),
        means=(float(means[0]), float(means[1])),
        chance=chance_gap(split, predicted, row_weights, pair),
        features=tuple([feature.key for feature in features] + [OFFSET] * mixer.has_offset),
        names=tuple([feature.name for feature in features] + [OFFSET] * mixer.has_offset),
        values=weights,
        errors=stderr,
        quantity=outputs.quantity(output),
        scale=probability_scale(size)
        if outputs.bounded
        else max(np.abs(weights).sum(), size / 100),
        method="model" if mixer.ensemble is None else mixer.ensemble.method,
        notices=notices,
    )


def check_distinct(split: Split, a: int, b: int) -> None:
    if a == b:
        finding = f"A gap needs two cohorts, but both are {split.titles[a]}."
        raise InputError(f"{finding} Name two different ones.", finding=finding)


def _cohort(predictions: Predictions, rows: np.ndarray) -> _Cohort:
    rows = rows[np.argsort(predictions.predicted[rows], kind="stable")]
    return _Cohort(rows, predictions.weights[rows] / predictions.weights[rows].sum())


def _weights(
    mixer: _Mixer, a: _Cohort, b: _Cohort, means: np.ndarray, quick: bool
) -> Steps[tuple[np.ndarray, np.ndarray]]:
    """Return each part's weight and its standard error. They add up to the gap in ``means``."""
    keep_freed_memory()
    ensemble, total, exact = mixer.ensemble, means[0] - means[1], None
    if ensemble is not None and ensemble.additive:
        n_nodes = sum(int(m.forest.starts[-1]) for m in ensemble.members if isinstance(m, Trees))
        if not quick or n_nodes * (len(a.rows) + len(b.rows)) <= _QUICK_NODE_VISITS:
            with suppress(TooManyPlayers):
                exact = yield from _from_structure(mixer, ensemble, a, b, total)
    n_mixes = len(a.rows) * len(b.rows) * 2 ** len(mixer.players)
    workers = Workers((mixer, a, b), 1 if quick else mixer.data.n_jobs)
    if exact is None and n_mixes <= _EXACT_BUDGET * mixer.budget_factor:
        with workers:
            exact = yield from _from_all_subsets(mixer, n_mixes, workers)
    if exact is None:
        with workers:
            estimates = yield from _from_random_orders(mixer, a, b, workers)
        equal_shares = [1 / len(estimates)] * len(estimates)
        weights, stderr = pool_replicates(estimates[..., None], equal_shares, means[1:], means[:1])
        return weights[:, 0], stderr[:, 0]
    # A model that predicts in single precision leaves a remainder of its own rounding.
    sizes = np.abs(exact)
    return exact + (total - exact.sum()) * sizes / (sizes.sum() or 1), np.zeros(len(exact))


def _from_structure(
    mixer: _Mixer, ensemble: Ensemble, a: _Cohort, b: _Cohort, total: float
) -> Steps[np.ndarray]:
    # Swapping the cohorts only changes the sign, and a short background is quicker to walk.
    explained, background, sign = (a, b, 1) if len(a.rows) >= len(b.rows) else (b, a, -1)
    data, table, weights = mixer.data, mixer.data.table, np.zeros(mixer.n_parts)
    rows, compiler = table.take(background.rows), data.fast_path.compiler
    shapley = AdditiveShapley(ensemble, mixer.part_of_column, rows, background.shares, 1, compiler)
    at_once = _MOST_VALUES_AT_ONCE // (table.n_columns * len(data.model.outputs))
    for part in slices(len(explained.rows), max(1, min(at_once, _MOST_INSTANCES_AT_ONCE))):
        values = shapley.values(table.take(explained.rows[part]))[0, :, :, mixer.output]
        weights[: values.shape[1]] += sign * explained.shares[part] @ values
        yield part.stop / len(explained.rows)
    if mixer.has_offset:  # It is one more term of the sum.
        weights[-1] = total - weights.sum()
    return weights


def _from_all_subsets(mixer: _Mixer, n_mixes: int, workers: Workers[_Shared]) -> Steps[np.ndarray]:
    m, parts = len(mixer.players), slices(n_mixes, mixer.batch_rows)
    mean_of_subset = np.zeros(2**m)
    all_sums = workers.run(_sums_by_subset, parts, label="Gap", progress=False)
    for part, sums in zip(parts, all_sums, strict=True):
        mean_of_subset += sums
        yield part.stop / n_mixes
    weights = np.zeros(mixer.n_parts)
    weights[mixer.players] = exact_values(mean_of_subset)
    return weights


def _sums_by_subset(shared: _Shared, part: slice) -> np.ndarray:
    """Predict a part of all the mixes, and sum them by which players come from a."""
    mixer, a, b = shared
    m = len(mixer.players)
    shape = len(a.rows), len(b.rows), 2**m
    i, j, subset = np.unravel_index(np.arange(part.start, part.stop), shape)
    from_a = np.zeros((len(subset), mixer.n_parts), dtype=bool)
    from_a[:, mixer.players] = subset[:, None] >> np.arange(m) & 1
    predicted = mixer.predict(a.rows[i], b.rows[j], from_a)
    return np.bincount(subset, a.shares[i] * b.shares[j] * predicted, 2**m)


def _from_random_orders(
    mixer: _Mixer, a: _Cohort, b: _Cohort, workers: Workers[_Shared]
) -> Steps[np.ndarray]:
    """Return independent estimates of the weights, with shape (replicates, parts)."""
    rng = np.random.default_rng([mixer.data.seed, 5])
    differs = mixer.differing_parts(a.sample(64, rng), b.sample(64, rng))
    budget, mixes_per_pair = _SAMPLING_BUDGET * mixer.budget_factor, 1 + differs.sum(axis=1).mean()
    n_pairs = max(_FEWEST_PAIRS, int(budget / _REPLICATES / mixes_per_pair))
    tasks, estimates = [(n_pairs, each) for each in rng.spawn(_REPLICATES)], []
    for estimate in workers.run(_mean_changes, tasks, label="Gap", progress=False):
        estimates.append(estimate)
        yield len(estimates) / _REPLICATES
    return np.array(estimates)


def _mean_changes(shared: _Shared, task: tuple[int, np.random.Generator]) -> np.ndarray:
    """Draw pairs, switch each row of b over to its partner, and return each part's mean change."""
    (mixer, cohort_a, cohort_b), (n_pairs, rng) = shared, task
    a, b = cohort_a.sample(n_pairs, rng), cohort_b.sample(n_pairs, rng)
    differs = mixer.differing_parts(a, b)
    # The parts in which a pair agrees come last in its order, and take no step.
    orders = np.argsort(rng.random(differs.shape) + ~differs, axis=1)
    ranks = np.argsort(orders, axis=1)
    pair, step = np.nonzero(np.arange(mixer.n_parts + 1) <= differs.sum(axis=1, keepdims=True))
    predicted = np.concatenate(
        [
            mixer.predict(a[pair[part]], b[pair[part]], ranks[pair[part]] < step[part, None])
            for part in slices(len(pair), mixer.batch_rows)
        ]
    )
    after = np.flatnonzero(step)
    switched, changes = (
        orders[pair[after], step[after] - 1],
        predicted[after] - predicted[after - 1],
    )
    return np.bincount(switched, changes, mixer.n_parts) / len(a)
