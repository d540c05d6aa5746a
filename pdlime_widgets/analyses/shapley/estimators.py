"""The Shapley kernel: weights that add up, from the background's mean to the prediction.

A fit under the weight (d − 1) / (C(d, k) k (d − k)) on all subsets of k of the d parts, held exact
at both ends, gives Shapley values (Lundberg and Lee, NeurIPS 2017). Those are also each part's mean
effect as the parts are restored in a random order, which is how they are estimated here: it adds up
after any number of orders, and gives exactly zero to a part that the model ignores.

Each background row z is a game of its own, among the m parts in which it differs from the instance
x. With f(S) for the model's output when the parts S come from x and the others from z, part j gets

    φⱼ(z) = Σ over the S without j of  (f(S ∪ {j}) − f(S)) / (m C(m − 1, |S|)).

These add up to f(x) − f(z). The weights are their means over the background, so they add up to
f(x) less the baseline, which is the background's mean prediction. `estimate` uses every row of a
background. `estimate_from_sample` uses a sample of a background whose mean prediction is known.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy.special import comb, ndtri, stdtrit

from pdlime_widgets.analyses.lime.surrogate import Part, named
from pdlime_widgets.core.formatting import probability_scale
from pdlime_widgets.core.limits import SHAPLEY
from pdlime_widgets.core.notices import with_advice
from pdlime_widgets.models.outputs import Outputs
from pdlime_widgets.results.base import Method
from pdlime_widgets.results.explanation import Explanation

KERNELS = ("exponential", "shapley")

Score = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From which parts each sample keeps, and its background row, to the model's outputs."""

_ROUNDING = 1e-13


class Values(NamedTuple):
    """
    Attributes
    ----------
    baseline, prediction : ndarray of shape (outputs,)
    weights, stderr : ndarray of shape (parts, outputs)
    n_samples : int
        The inputs scored, or the background rows sampled for trees; 0 where the weights are exact.
    """

    baseline: np.ndarray
    prediction: np.ndarray
    weights: np.ndarray
    stderr: np.ndarray
    n_samples: int = 0
    method: Method = "model"


class Parts(Protocol):
    """An instance, as its explanation names and shows it."""

    def part(self, index: int) -> Part: ...

    def explanation(self, chosen: np.ndarray, fields: dict[str, Any]) -> Explanation: ...


@dataclass(eq=False)
class Attribution:
    """What takes the place of a `Neighborhood`. Any class and K follow from it."""

    values: Values
    whole: Parts
    decision: int | None = None

    @property
    def prediction(self) -> np.ndarray:
        return self.values.prediction

    def explain(self, outputs: Outputs, output: int, k: int | None) -> Explanation:
        values = self.values
        weights, stderr = values.weights[:, output], values.stderr[:, output]
        order = np.argsort(-np.abs(weights), kind="stable")
        chosen, rest = np.split(order, [k or len(order)])
        baseline, prediction = float(values.baseline[output]), float(values.prediction[output])
        largest = abs(float(weights[order[0]]))
        scale = max(3 * largest, abs(prediction - baseline), abs(prediction) / 100)
        if outputs.bounded:
            scale = probability_scale(max(prediction, baseline, largest))
        finding = "Sampling noise is over half the size of the largest weight"
        noisy = 4 * stderr[chosen].max() > largest > 0
        fields = {
            **named([self.whole.part(index) for index in chosen.tolist()]),
            "weights": weights[chosen],
            "stderr": stderr[chosen],
            "intercept": baseline,
            "rest": float(weights[rest].sum()),
            "prediction": prediction,
            "local_prediction": baseline + float(weights[chosen].sum()),
            # The kernel's weight is infinite at the two ends, where the fit is exact.
            "score": 1.0,
            "kernel": "shapley",
            "target": outputs.target(output),
            "method": values.method,
            "notices": (with_advice("few_samples", finding, "raise n_samples"),) if noisy else (),
            "quantity": outputs.quantity(output),
            "scale": scale,
            "n_samples": values.n_samples,
        }
        return self.whole.explanation(chosen, fields)


class _Subsets:
    """Every subset of m parts, for some background rows."""

    def __init__(self, rows: np.ndarray, m: int) -> None:
        self.rows, self.m, self.each = rows, m, 2**m - 2

    def kept(self, rng: np.random.Generator) -> np.ndarray:
        return (np.arange(1, 2**self.m - 1)[:, None] >> np.arange(self.m) & 1 == 1)[None]

    def effects(self, empty: np.ndarray, inner: np.ndarray, full: np.ndarray) -> np.ndarray:
        m, outputs = self.m, np.concatenate([empty, inner, full], axis=1)
        chances = 1 / (m * comb(m - 1, np.bitwise_count(np.arange(2 ** (m - 1)))))
        effects = []
        for part in range(m):
            halves = outputs.reshape(len(outputs), -1, 2, 2**part, outputs.shape[2])
            gained = (halves[:, :, 1] - halves[:, :, 0]).reshape(len(outputs), len(chances), -1)
            effects.append(np.einsum("rso,s->ro", gained, chances))
        return np.stack(effects, axis=1)[:, None]


class _Orders:
    """Random orders of m parts, other ones for each background row, with their reverses.

    The subsets of an order and of its reverse are complements. Together they are exact where no
    more than two parts interact.
    """

    def __init__(self, rows: np.ndarray, m: int, n: int, least: int) -> None:
        self.rows, self.m = rows, m
        self._count = max(least, (n - 2) // (2 * m - 2))
        self.each = self._count * (2 * m - 2)

    def kept(self, rng: np.random.Generator) -> np.ndarray:
        shape = len(self.rows), self._count, self.m
        self._ranks = rng.permuted(np.broadcast_to(np.arange(self.m), shape), axis=2)
        first = self._ranks[:, :, None, :] < np.arange(1, self.m)[:, None]
        return np.stack([first, ~first], axis=2).reshape(len(self.rows), -1, self.m)

    def effects(self, empty: np.ndarray, inner: np.ndarray, full: np.ndarray) -> np.ndarray:
        inner = inner.reshape(len(inner), self._count, 2, self.m - 1, -1)
        # Each subset along an order, less its complement.
        gaps = np.empty((len(inner), self._count, self.m + 1, inner.shape[-1]))
        gaps[:, :, 0], gaps[:, :, -1] = empty - full, full - empty
        np.subtract(inner[:, :, 0], inner[:, :, 1], out=gaps[:, :, 1:-1])
        gained = np.diff(gaps, axis=2) / 2
        starts = self.m * np.arange(len(inner) * self._count).reshape(-1, self._count, 1)
        return gained.reshape(-1, inner.shape[-1]).take(starts + self._ranks, axis=0)


class _Games(NamedTuple):
    """The games of the background rows that differ from the instance in equally many parts.

    Attributes
    ----------
    rows : ndarray of shape (rows,)
    parts : ndarray of shape (rows, m)
    effects : ndarray of shape (rows, orders, m, outputs)
        The estimate of φ(z) from each order and its reverse; or the one exact value.
    """

    rows: np.ndarray
    parts: np.ndarray
    effects: np.ndarray


def estimate(
    score: Score, differs: np.ndarray, shares: np.ndarray, n: int, rng: np.random.Generator
) -> Values:
    """Return Shapley values from about n subsets a background row: all, if there are no more.

    ``differs``, of shape (background rows, parts), says where a row is unlike the instance.
    ``shares`` are the rows' weights, and sum to 1.
    """
    # A standard error needs two orders for each row.
    games, outputs = _play(score, differs, n, rng, least_orders=2)
    weights, variance, variance_noise = np.zeros((3, differs.shape[1], outputs.shape[1]))
    for rows, parts, unweighted in games:
        effects = unweighted * shares[rows, None, None, None]
        count = effects.shape[1]
        means = np.einsum("rcpo->rpo", effects) / count
        np.add.at(weights, parts, means)
        if count > 1:
            effects -= means[:, None]
            noise = np.einsum("rcpo,rcpo->rpo", effects, effects) / (count * (count - 1))
            np.add.at(variance, parts, noise)
            np.add.at(variance_noise, parts, noise**2 / (count - 1))
    # Welch's degrees of freedom are few where few orders bear on a part.
    freedom = _ratio(variance**2, variance_noise, otherwise=1.0)
    stderr = _standard_error(variance, freedom, np.abs(outputs).max(axis=0))
    is_sampled = any(effects.shape[1] > 1 for _, _, effects in games)
    baseline = shares @ outputs[1 : 1 + len(shares)]
    return Values(baseline, outputs[0], weights + 0.0, stderr, len(outputs) * is_sampled)


def estimate_from_sample(
    score: Score,
    differs: np.ndarray,
    shares: np.ndarray,
    replicates: Sequence[float],
    baseline: np.ndarray,
    n: int,
    rng: np.random.Generator,
) -> Values:
    """`estimate` from a sample of a background whose mean prediction is ``baseline``.

    The rows are dealt in turn to the replicates, and ``shares`` sum to 1 within each. Every row
    has its own orders, so the replicates' scatter covers the sampling of both rows and orders.
    """
    games, outputs = _play(score, differs, n, rng, least_orders=1)
    estimates = np.zeros((len(replicates), differs.shape[1], outputs.shape[1]))
    for rows, parts, effects in games:
        weighted = effects.mean(axis=1) * shares[rows, None, None]
        np.add.at(estimates, (rows[:, None] % len(replicates), parts), weighted)
    weights, stderr = pool_replicates(estimates, replicates, baseline, outputs[0])
    return Values(baseline, outputs[0], weights, stderr, len(outputs))


def pool_replicates(
    estimates: np.ndarray, replicates: Sequence[float], baseline: np.ndarray, prediction: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return weights that add up from the baseline to the prediction, and their standard errors.

    ``estimates`` has shape (replicates, ..., parts, outputs), and the last two (..., outputs).
    ``replicates`` holds the share of the background that each stands for.

    A replicate adds up from its own rows' mean prediction, which misses the baseline by a little.
    That gap is the sum of the parts' errors, so it is shared out in proportion to their variances.
    A part that the model ignores has no variance, and keeps its weight of exactly zero.
    """
    count, total = len(estimates), (prediction - baseline)[..., None, :]
    # Scaled about their weighted mean, the replicates count equally.
    shares = np.reshape(replicates, (count, *[1] * (estimates.ndim - 1)))
    pooled = (shares * estimates).sum(axis=0)
    estimates = pooled + count * shares * (estimates - pooled)

    sizes = np.abs(estimates).max(axis=0)
    scale = (np.abs(baseline) + np.abs(prediction))[..., None, :] + _over_parts(sizes)
    variances = estimates.var(axis=0)
    # Where the replicates agree, the gap goes to the parts that matter to any output.
    agree = np.sqrt(_over_parts(variances)) <= _ROUNDING * scale
    by_size = _portions(
        np.where(sizes.any(axis=-2, keepdims=True), sizes, sizes.sum(-1)[..., None])
    )
    by_variance = np.where(agree, by_size, _portions(variances))

    gaps = total - _over_parts(estimates)
    corrected = estimates + by_variance * gaps
    variance = corrected.var(axis=0, ddof=1) / count
    # Replicates can agree on a part by chance, so some of the gap may belong to any that matters.
    gap_squared = gaps.mean(axis=0) ** 2 + gaps.var(axis=0, ddof=1) / count
    variance += (2 * by_size * (1 - by_size)) ** 2 * gap_squared
    return corrected.mean(axis=0) + 0.0, _standard_error(variance, count - 1, scale)


def _play(
    score: Score, differs: np.ndarray, n: int, rng: np.random.Generator, *, least_orders: int
) -> tuple[list[_Games], np.ndarray]:
    """Score about n subsets for each background row, and return the games and all the outputs.

    The first output is the instance's, and the next are those of the background rows as they are.
    """
    (n_rows, d), sizes = differs.shape, differs.sum(axis=1)
    plans: list[_Subsets | _Orders] = []
    for m in np.unique(sizes[sizes > 0]).tolist():
        rows, all_fit = np.flatnonzero(sizes == m), 2**m <= max(n, 2 * m * least_orders)
        plans.append(_Subsets(rows, m) if all_fit else _Orders(rows, m, n, least_orders))
    starts = np.cumsum([1 + n_rows, *(len(plan.rows) * plan.each for plan in plans)]).tolist()
    SHAPLEY.check(starts[-1] * d)
    players = [np.nonzero(differs[plan.rows])[1].reshape(-1, plan.m) for plan in plans]
    spans = list(map(slice, starts, starts[1:]))

    kept = np.zeros((starts[-1], d), dtype=bool)
    kept[0] = True
    for plan, parts, span in zip(plans, players, spans, strict=True):
        block = kept[span].reshape(len(parts), plan.each, d)
        block[np.arange(len(parts))[:, None], :, parts] = plan.kept(rng).transpose(0, 2, 1)
    donors = [
        np.zeros(1, dtype=int),
        np.arange(n_rows),
        *(np.repeat(plan.rows, plan.each) for plan in plans),
    ]
    outputs = score(kept, np.concatenate(donors))

    games = []
    for plan, parts, span in zip(plans, players, spans, strict=True):
        inner = outputs[span].reshape(len(parts), plan.each, outputs.shape[1])
        empty = outputs[1 + plan.rows, None]
        effects = plan.effects(empty, inner, np.broadcast_to(outputs[0], empty.shape))
        games.append(_Games(plan.rows, parts, effects))
    return games, outputs


def _standard_error(variance: np.ndarray, freedom: Any, scale: np.ndarray) -> np.ndarray:
    """Return errors widened by Student's t, so that ±1.96 of them is a 95% interval.

    One that is only the rounding of numbers of this ``scale`` is zero.
    """
    error = np.sqrt(variance)
    return np.where(error > _ROUNDING * scale, error * stdtrit(freedom, 0.975) / ndtri(0.975), 0)


def _over_parts(numbers: np.ndarray) -> np.ndarray:
    return np.asarray(numbers.sum(axis=-2, keepdims=True))


def _portions(claims: np.ndarray) -> np.ndarray:
    return _ratio(claims, _over_parts(claims), otherwise=0.0)


def _ratio(above: np.ndarray, below: np.ndarray, *, otherwise: float) -> np.ndarray:
    return np.asarray(np.divide(above, below, out=np.full(above.shape, otherwise), where=below > 0))
