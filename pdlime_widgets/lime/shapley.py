"""The Shapley kernel: weights that add up, from the background's mean to the prediction.

A fit under the weight (d − 1) / (C(d, k) k (d − k)) on all subsets of k of the d parts, held exact
at both ends, gives Shapley values (Lundberg and Lee, NeurIPS 2017). Those are also each part's mean
effect as the parts are restored in a random order, which is how they are estimated here: it adds up
after any number of orders, and gives exactly zero to a part that the model ignores.

Each background row is a game of its own, among the parts in which it differs from the instance.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy.special import comb, ndtri, stdtrit

from pdlime_widgets.core.formatting import probability_scale
from pdlime_widgets.core.limits import SHAPLEY
from pdlime_widgets.core.notices import with_advice
from pdlime_widgets.core.outputs import Outputs
from pdlime_widgets.lime.surrogate import Part, named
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
        The inputs scored, or 0 where the weights are exact.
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

    def __init__(self, rows: np.ndarray, m: int, n: int) -> None:
        self.rows, self.m = rows, m
        # A standard error needs two.
        self._count = max(2, (n - 2) // (2 * m - 2))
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


def estimate(
    score: Score, differs: np.ndarray, shares: np.ndarray, n: int, rng: np.random.Generator
) -> Values:
    """Return Shapley values from about n subsets a background row: all, if there are no more.

    ``differs``, of shape (background rows, parts), says where a row is unlike the instance.
    ``shares`` are the rows' weights, and sum to 1.
    """
    (n_rows, d), sizes = differs.shape, differs.sum(axis=1)
    plans: list[_Subsets | _Orders] = []
    for m in np.unique(sizes[sizes > 0]).tolist():
        rows = np.flatnonzero(sizes == m)
        plans.append(_Subsets(rows, m) if 2**m <= max(n, 4 * m) else _Orders(rows, m, n))
    starts = np.cumsum([1 + n_rows, *(len(plan.rows) * plan.each for plan in plans)]).tolist()
    SHAPLEY.check(starts[-1] * d)
    players = [np.nonzero(differs[plan.rows])[1].reshape(-1, plan.m) for plan in plans]
    spans = list(map(slice, starts, starts[1:]))

    # The instance comes first, then each background row as it is.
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

    full, empty = outputs[0], outputs[1 : 1 + n_rows]
    weights, variance, doubt = np.zeros((3, d, len(full)))
    for plan, parts, span in zip(plans, players, spans, strict=True):
        inner = outputs[span].reshape(len(parts), plan.each, len(full))
        start = empty[plan.rows, None]
        effects = plan.effects(start, inner, np.broadcast_to(full, start.shape))
        effects *= shares[plan.rows, None, None, None]
        count = effects.shape[1]
        means = np.einsum("rcpo->rpo", effects) / count
        np.add.at(weights, parts, means)
        if count > 1:
            effects -= means[:, None]
            noise = np.einsum("rcpo,rcpo->rpo", effects, effects) / (count * (count - 1))
            np.add.at(variance, parts, noise)
            np.add.at(doubt, parts, noise**2 / (count - 1))
    rounding = _ROUNDING * np.abs(outputs).max(axis=0)
    stderr = np.where(np.sqrt(variance) > rounding, _widened(variance, doubt), 0)
    sampled = any(isinstance(plan, _Orders) for plan in plans)
    return Values(shares @ empty, full, weights + 0.0, stderr, len(outputs) * sampled)


def _widened(variance: np.ndarray, doubt: np.ndarray) -> np.ndarray:
    """Welch's correction makes ±1.96 errors a 95% interval where few orders bear on a part."""
    freedom = np.divide(variance**2, doubt, out=np.ones_like(doubt), where=doubt > 0)
    return np.sqrt(variance) * stdtrit(freedom, 0.975) / ndtri(0.975)
