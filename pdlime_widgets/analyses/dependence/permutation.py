"""Permutation importance: how much the loss rises when a feature takes another row's value.

For a loss L and row weights wᵢ that sum to 1, it is the mean over every permutation of the
feature's column (Breiman, 2001; Fisher, Rudin and Dominici, 2019):

    hᵢₖ = L(yᵢ, f(row i with the value of row k)) − L(yᵢ, f(row i))
    importance = Σᵢ Σₖ wᵢ wₖ hᵢₖ

The predictions in hᵢₖ are row i's ICE line, so one line serves every permutation. It needs a point
for each of the feature's `cells`. Where those are too many, each row gets a stratified sample.

Each row counts twice: as the receiver i and as the donor k. So the standard error is that of the
mean of Σₖ wₖ hᵢₖ + Σₖ wₖ hₖᵢ over the rows i (Hoeffding, 1948).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np

from pdlime_widgets.analyses.dependence.cells import Cells, find_cells
from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.dependence.ice import Predictor
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.formatting import count_of, format_value
from pdlime_widgets.core.limits import keep_freed_memory, slices
from pdlime_widgets.core.progress import Steps, stage
from pdlime_widgets.core.workers import Workers
from pdlime_widgets.data.containers import Fill
from pdlime_widgets.data.table import Feature, sample_rows
from pdlime_widgets.fastpath.trees.sizes import BLOCK, POINTS
from pdlime_widgets.models.losses import MOST_LOG_LOSS, Loss
from pdlime_widgets.models.model_data import ModelData
from pdlime_widgets.results.base import Z_95

_DRAWS, _GROUP_DRAWS = 4, 8
"""How many donors a row gets where its line is sampled by predicting whole synthetic rows."""

_EXACT_PAIRS = 250_000
"""The fast path is exact up to this many rows × cells, and whenever the cells fit in one walk."""

_MAX_CHUNKS = 16
"""The rows are dealt into up to this many chunks, each with its own sample of the cells."""

_CHUNK_ROWS = 2 * BLOCK
"""The size of a widget's step, and about the least for which a chunk is worth setting up."""

_BATCH_CELLS = 4_000_000
"""The most rows × features whose cells are held in memory at once."""

_STEP_FEATURES = 20
_Z_99 = 2.575829
_GOLDEN_RATIO = (5**0.5 - 1) / 2


@dataclass(frozen=True, eq=False)
class LossImportance:
    """The rise in the mean ``loss`` for each feature, from its ``baseline`` on ``n_rows`` rows.

    ``loss`` is a name such as "log loss". ``note`` says in a sentence what was measured.
    ``caveat`` says why the numbers are noisier than usual, or is empty.
    """

    features: tuple[Feature, ...]
    importance: np.ndarray
    stderr: np.ndarray
    loss: str
    baseline: float
    n_rows: int
    note: str
    caveat: str
    curvature: float  # See `Loss.curvature`.

    def does_not_help(self, feature: Feature, effect: float) -> bool:
        """Return whether a feature moves the predictions, and clearly fails to lower the loss.

        ``effect`` is the standard deviation of its curve. If the model were right about it, the
        loss would rise by about ``curvature × effect²``. The true rise must be less than that
        with 99.5% confidence, and might be nothing. Its estimate must be under a third of that, as
        at half the feature breaks even. With few rows, no feature can be shown to fail.
        """
        i = self.features.index(feature)
        rise, stderr, expected = self.importance[i], self.stderr[i], self.curvature * effect**2
        return bool(rise <= Z_95 * stderr and max(3 * rise, rise + _Z_99 * stderr) < expected > 0)


def why_no_loss(data: ModelData) -> str:
    """Return why the model has no loss, as a sentence that lacks its subject, or else ""."""
    outputs = data.model.not_raw.outputs
    if outputs.task not in ("classifier", "multi-label classifier", "regressor"):
        return f"needs a model that estimates y, which a {outputs.task} does not."
    if data.scorer is None:
        return "needs the true outcomes. Pass them as y."
    if not outputs.classifies and outputs.measure not in ("prediction", "probability", "share"):
        return (
            f"needs predictions in y's units, not a {outputs.measure}. Pass a function that "
            "converts them."
        )
    return ""


def loss_importance(
    context: PDContext, features: Sequence[Feature] | None = None
) -> Steps[LossImportance]:
    """Compute the permutation importance of some features or groups, by default of every feature.

    For short steps, pass ``context.in_steps()``.
    """
    if problem := why_no_loss(context.data):
        raise InputError(f"importance(kind='loss') {problem}")
    keep_freed_memory()
    features = context.table.features if features is None else features
    predictor = context.predictor()
    if predictor.model.raw:  # A loss compares predictions with y, which a margin is not.
        predictor = replace(predictor, model=predictor.model.not_raw, ensemble=None)
    rows, n_known = _scored_rows(context)
    if predictor.ensemble is not None and 2 * len(rows) > context.table.n_rows:
        predictor.ensemble.cache_x()
    sample = yield from stage(_Sample.of(context, predictor, rows), 0, 0.05)

    importance, stderr = np.zeros((2, len(features)))
    used = [i for i, feature in enumerate(features) if _is_read(predictor, feature)]
    size = max(1, _BATCH_CELLS // len(rows))
    parts = slices(len(used), min(size, _STEP_FEATURES) if context.stepwise else size)
    with Workers((predictor, sample), context.n_jobs) as workers:
        for done, part in enumerate(parts):
            batch = [features[i] for i in used[part]]
            steps = _estimate(context, predictor, sample, batch, workers)
            start, end = (0.05 + 0.95 * k / len(parts) for k in (done, done + 1))
            importance[used[part]], stderr[used[part]] = yield from stage(steps, start, end)

    outputs, loss = predictor.model.outputs, sample.loss.name
    baseline = float(np.sum(sample.weights * sample.losses))
    is_one_of_several = len(outputs) > 1 and not outputs.classifies
    note = f"Each number is the rise in the {loss}"
    note += f" of the {outputs.quantity(context.output)}" * is_one_of_several
    note += f", from {format_value(baseline, 3)}"
    note += f", on a random {len(rows):,} of {n_known:,} rows" * (len(rows) < n_known)
    caveat = ""
    if loss == "log loss" and (n_ruled_out := int((sample.losses >= MOST_LOG_LOSS).sum())):
        caveat = (
            f"The model gives the true class a probability of 0 in {count_of(n_ruled_out, 'row')}. "
            "Such a row weighs heavily in the log loss, which makes these numbers noisy."
        )
    curvature = sample.loss.curvature(float(np.sum(sample.weights * sample.scores)), len(outputs))
    return LossImportance(
        features=tuple(features),
        importance=importance,
        stderr=stderr,
        loss=loss,
        baseline=baseline,
        n_rows=len(rows),
        note=f"{note}. {caveat}".strip(),
        caveat=caveat,
        curvature=0.0 if context.data.model.raw else curvature,
    )


def _truth(context: PDContext) -> np.ndarray:
    """Return y for every row of X: a class's position, or the value for the target output."""
    assert context.data.scorer is not None
    truth = context.data.scorer.truth
    return truth if truth.ndim == 1 else truth[:, context.output]


def _scored_rows(context: PDContext) -> tuple[np.ndarray, int]:
    """Return up to ``max_rows`` of the rows with a known y and some weight, and their number."""
    has_weight = True if context.weights is None else context.weights > 0
    known = np.flatnonzero(~np.isnan(_truth(context)) & has_weight)
    if len(known) < 2:
        raise InputError(
            "importance(kind='loss') needs at least two rows with both a known y and some weight."
        )
    return sample_rows(known, max(len(context.rows), 2), context.data.seed), len(known)


def _is_read(predictor: Predictor, feature: Feature) -> bool:
    """Return whether the feature could change a prediction, by itself or by a derived column."""
    columns = [*feature.columns, *predictor.table.derived.followers(feature.columns)]
    return predictor.ensemble is None or not predictor.ensemble.columns.isdisjoint(columns)


class _Sample(NamedTuple):
    """The scored ``rows`` of X, with their y, their weights (which sum to 1) and their losses.

    ``scores`` are their predictions for the target. In ``order``, neighbors have similar errors.
    """

    rows: np.ndarray
    truth: np.ndarray
    weights: np.ndarray
    loss: Loss
    losses: np.ndarray
    scores: np.ndarray
    order: np.ndarray

    @classmethod
    def of(cls, context: PDContext, predictor: Predictor, rows: np.ndarray) -> Steps["_Sample"]:
        data, parts = context.data, []
        for part in slices(len(rows), predictor.batch_rows):
            parts.append(_predict(predictor, rows[part], {}))
            yield part.stop / len(rows)
        assert data.scorer is not None
        predictions, truth = np.vstack(parts), _truth(context)[rows]
        rates = data.exposure is not None
        loss = Loss.of(predictor.model, context.output, predictions, data.scorer.truth[rows], rates)
        losses, scores = loss(loss.select(predictions), truth), predictions[:, context.output]
        weights = np.ones(len(rows)) if context.weights is None else context.weights[rows]
        classifies = predictor.model.outputs.classifies
        order = np.lexsort((losses, truth) if classifies else (truth - scores,))
        return cls(rows, truth, weights / weights.sum(), loss, losses, scores, order)


def _predict(predictor: Predictor, rows: np.ndarray, fills: dict[int, Fill]) -> np.ndarray:
    """Return every output for these rows of X, with the fills written in."""
    table = predictor.table
    if predictor.ensemble is None:
        return predictor.model.predict(table.batch(rows, fills), len(rows), table.offsets(rows))
    return predictor.ensemble.predict(table.take(rows, fills) if fills else table.subset(rows))


class _Sums(NamedTuple):
    """A part of the sums of h for one feature.

    The ``receivers`` (positions in the sample) each add ``by_receiver`` to their mean over the
    donors. The ``cells`` each add ``by_cell`` to their weighted sum over the receivers, and
    ``cell_weights`` to the weight of those.
    """

    feature: int
    receivers: np.ndarray
    by_receiver: np.ndarray
    cells: np.ndarray
    by_cell: np.ndarray
    cell_weights: np.ndarray


class _Donors(NamedTuple):
    """Some of a feature's ``cells``, their ``values``, and how much each counts for a receiver."""

    feature: int
    cells: np.ndarray
    values: dict[int, np.ndarray]
    shares: np.ndarray

    @classmethod
    def of(cls, feature: int, of: Cells, cells: np.ndarray, shares: np.ndarray) -> "_Donors":
        values = {j: points[cells] for j, points in of.intervention.values.items()}
        return cls(feature, cells, values, shares)


class _Lines(NamedTuple):
    """A task for the fast path, in which every receiver is paired with all of each `_Donors`."""

    receivers: np.ndarray
    donors: list[_Donors]

    def run(self, predictor: Predictor, sample: _Sample) -> list[_Sums]:
        assert predictor.ensemble is not None
        truth, losses = sample.truth[self.receivers], sample.losses[self.receivers]
        weights = sample.weights[self.receivers]

        def reduce(
            i: int, points: slice, block: slice, lines: np.ndarray
        ) -> tuple[np.ndarray, ...]:
            rises = sample.loss(lines, truth[block])
            rises -= losses[block]
            # einsum wakes no BLAS threads, which would compete with the walks.
            by_receiver = np.einsum("k,ki->i", self.donors[i].shares[points], rises)
            return by_receiver, np.einsum("ki,i->k", rises, weights[block])

        sums = [
            _Sums(
                each.feature,
                self.receivers,
                np.zeros(len(weights)),
                each.cells,
                np.zeros(len(each.cells)),
                np.full(len(each.cells), weights.sum()),
            )
            for each in self.donors
        ]
        table = predictor.table.subset(sample.rows[self.receivers])
        grids = [each.values for each in self.donors]
        pieces = predictor.ensemble.reduce_ice(table, grids, sample.loss.output, reduce)
        for i, points, block, (by_receiver, by_cell) in pieces:
            sums[i].by_receiver[block] += by_receiver
            sums[i].by_cell[points] += by_cell
        return sums


class _Pairs(NamedTuple):
    """A task in which each receiver has donors of its own: ``cells`` is (receivers, draws)."""

    feature: int
    of: Cells
    receivers: np.ndarray
    cells: np.ndarray
    shares: np.ndarray  # How much each draw counts

    def run(self, predictor: Predictor, sample: _Sample) -> list[_Sums]:
        cells, receivers = self.cells, self.receivers
        # A row's own cell changes nothing, and a cell that it draws twice is predicted once.
        is_repeat = np.diff(cells, axis=1, prepend=-1) == 0
        is_needed = (cells != self.of.of_row[receivers, None]) & ~is_repeat
        changed, rises = receivers[is_needed.nonzero()[0]], np.zeros(cells.shape)
        points, parts = cells[is_needed], [np.zeros(0)]
        for part in slices(len(changed), predictor.batch_rows):
            distinct, order = np.unique(points[part], return_inverse=True)
            fills = {j: Fill(v[distinct], order) for j, v in self.of.intervention.values.items()}
            predicted = sample.loss.select(_predict(predictor, sample.rows[changed[part]], fills))
            parts.append(sample.loss(predicted, sample.truth[changed[part]]))
        rises[is_needed] = np.concatenate(parts) - sample.losses[changed]
        for draw in range(1, cells.shape[1]):
            rises[is_repeat[:, draw], draw] = rises[is_repeat[:, draw], draw - 1]
        weights = sample.weights[receivers].repeat(cells.shape[1])
        by_receiver = np.einsum("ik,k->i", rises, self.shares)
        by_cell = rises.ravel() * weights
        return [_Sums(self.feature, receivers, by_receiver, cells.ravel(), by_cell, weights)]


def _run(shared: tuple[Predictor, _Sample], task: _Lines | _Pairs) -> list[_Sums]:
    return task.run(*shared)


def _estimate(
    context: PDContext,
    predictor: Predictor,
    sample: _Sample,
    features: Sequence[Feature],
    workers: Workers[tuple[Predictor, _Sample]],
) -> Steps[tuple[np.ndarray, np.ndarray]]:
    """Return the importance of each feature, and its standard error."""
    rows, weights = sample.rows, sample.weights
    cells = find_cells(predictor.table, predictor.ensemble, features, rows, weights, sample.scores)
    yield 0.0
    tasks = list(_tasks(context, predictor, sample, features, cells))
    as_receiver = np.zeros((len(features), len(rows)))
    as_donor = [np.zeros((2, len(each.shares))) for each in cells]
    results = workers.run(_run, tasks, label="Importance", progress=context.progress)
    for done, result in enumerate(results, 1):
        for sums in result:
            as_receiver[sums.feature, sums.receivers] = sums.by_receiver
            np.add.at(as_donor[sums.feature][0], sums.cells, sums.by_cell)
            np.add.at(as_donor[sums.feature][1], sums.cells, sums.cell_weights)
        yield done / len(tasks)
    standard_errors = map(partial(_standard_error, weights), cells, as_receiver, as_donor)
    return np.einsum("fi,i->f", as_receiver, weights), np.fromiter(standard_errors, float)


def _standard_error(
    weights: np.ndarray, cells: Cells, as_receiver: np.ndarray, donor_sums: np.ndarray
) -> float:
    sums, totals = donor_sums
    if not len(drawn := np.flatnonzero(totals)):
        return 0.0
    # A cell that was never drawn is taken to act like its neighbors.
    as_donor = np.interp(np.arange(len(totals)), drawn, sums[drawn] / totals[drawn])
    influence = as_receiver + as_donor[cells.of_row]
    deviations = weights * (influence - np.sum(weights * influence))
    return float(np.sqrt(np.sum(deviations**2) * len(weights) / (len(weights) - 1)))


def _tasks(
    context: PDContext,
    predictor: Predictor,
    sample: _Sample,
    features: Sequence[Feature],
    cells: Sequence[Cells],
) -> Iterator[_Lines | _Pairs]:
    """Choose each feature's donors, and cut the work in the same way whatever ``n_jobs`` is."""
    n_rows, shifts = len(sample.rows), {}
    spread, most_cells = _spread_evenly(sample.order), max(POINTS, _EXACT_PAIRS // n_rows)
    for i, (feature, each) in enumerate(zip(features, cells, strict=True)):
        if (n_cells := len(each.shares)) == 1:
            continue
        rng = np.random.default_rng([context.data.seed, *feature.columns])
        is_group = len(feature.columns) > 1
        has_lines = predictor.ensemble is not None and each.intervention.is_uniform
        # A group's cells have no good order, so a sample that many rows share would be poor.
        if has_lines and (n_cells <= most_cells or not is_group):
            shifts[i] = rng.random()
            continue
        drawn, shares = _draw_for_each_row(each, _GROUP_DRAWS if is_group else _DRAWS, spread, rng)
        for part in slices(n_rows, max(1, predictor.batch_rows // len(shares))):
            yield _Pairs(i, each, np.arange(part.start, part.stop), drawn[part], shares)
    if not shifts:
        return

    # The longest line sets the number of walks, so lines are shortened either all or none.
    is_exact = all(len(cells[i].shares) <= most_cells for i in shifts)
    n_chunks = ceil(n_rows / (_CHUNK_ROWS if context.stepwise else predictor.batch_rows))
    if not is_exact:
        n_chunks = max(n_chunks, min(ceil(n_rows / _CHUNK_ROWS), _MAX_CHUNKS))
    for chunk in range(n_chunks):
        donors = []
        for i, shift in shifts.items():
            drawn, shares = np.arange(len(cells[i].shares)), cells[i].shares
            if not is_exact and len(drawn) > POINTS and len(features[i].columns) == 1:
                drawn, shares = _draw_for_chunk(shares, (chunk + shift) / n_chunks)
            donors.append(_Donors.of(i, cells[i], drawn, shares))
        yield _Lines(np.sort(sample.order[chunk::n_chunks]), donors)


def _spread_evenly(order: np.ndarray) -> np.ndarray:
    """Give the rows evenly spaced numbers in [0, 1), far apart for neighbors in the order."""
    ranks = (np.arange(len(order)) * _GOLDEN_RATIO % 1).argsort().argsort()
    spread = np.empty(len(order))
    spread[order] = ranks / len(order)
    return spread


def _draw_for_each_row(
    cells: Cells, n_draws: int, spread: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's donor cells, ascending, and how much each draw counts.

    A row draws once from each of several equally likely ranges of cells. As in a permutation,
    every donor is used equally often, and here also equally among rows with similar errors.
    """
    n_cells = len(cells.shares)
    if n_cells <= n_draws + 1:
        return np.broadcast_to(np.arange(n_cells), (len(spread), n_cells)), cells.shares
    quantiles = (np.arange(n_draws) + (spread[:, None] + rng.random(n_draws)) % 1) / n_draws
    drawn = cells.shares.cumsum()[:-1].searchsorted(quantiles, "right")
    return drawn, np.full(n_draws, 1 / n_draws)


def _draw_for_chunk(shares: np.ndarray, shift: float) -> tuple[np.ndarray, np.ndarray]:
    """Return a systematic sample of cells that fits one walk, and how much each cell counts."""
    # A few extreme values can make up most of the rise. So half the draws are spread evenly over
    # the log-odds of the quantile, which reaches into both tails.
    middles = shares.cumsum() - shares / 2
    tails = shares / np.maximum(middles * (1 - middles), shares / 4)
    chances = (shares + tails / tails.sum()) / 2
    quantiles = (np.arange(POINTS) + shift) / POINTS
    drawn, counts = np.unique(chances.cumsum()[:-1].searchsorted(quantiles), return_counts=True)
    drawn_shares = counts * shares[drawn] / chances[drawn]
    return drawn, drawn_shares / drawn_shares.sum()
