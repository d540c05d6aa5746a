"""Shapley values: weights that add up from a baseline to the prediction.

An absent part takes its value from a background instance z. Let f(S) be the model's output when the
parts in S come from the instance x and the others from z. If x and z differ in m parts, part j gets

    φⱼ(z) = Σ (f(S ∪ {j}) − f(S)) / (m C(m − 1, |S|))   over the subsets S without j.

These add up to f(x) − f(z). The weights are their means over the background, so they add up to f(x)
less the baseline, which is the background's mean prediction. For a text or an image, the background
is one instance: x with every part removed.

φⱼ is also the mean effect of restoring part j, when the parts are restored in a random order. Where
there are too many subsets, it is estimated in that way. The estimate adds up exactly after any
number of orders, and gives exactly zero to a part that the model ignores.

The option is called ``kernel="shapley"`` because LIME's fit gives these same weights under the
kernel (d − 1) / (C(d, k) k (d − k)) on subsets of k of d parts (Lundberg and Lee, NeurIPS 2017).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import comb, ndtri, stdtrit

from pdlime_widgets.analyses.attribution.media import MediaMasker
from pdlime_widgets.analyses.attribution.method import AttributionMethod, Evidence, naming_fields
from pdlime_widgets.core.limits import SHAPLEY
from pdlime_widgets.core.notices import Notice, with_advice
from pdlime_widgets.core.progress import Progress
from pdlime_widgets.results.base import Method
from pdlime_widgets.results.explanation import Explanation, shapley_scale

PredictSubsets = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Computes f(S). It takes the parts that each sample keeps, and each sample's background row."""

_ROUNDING = 1e-13


class ShapleyValues(NamedTuple):
    """The Shapley values of one instance, for every part and output."""

    baseline: np.ndarray  # Shape (outputs,), like the prediction.
    prediction: np.ndarray
    weights: np.ndarray  # Shape (parts, outputs), like the standard errors.
    stderr: np.ndarray
    n_samples: int = 0  # Inputs predicted, or background rows sampled for trees. 0 means exact.
    method: Method = "model"


@dataclass(kw_only=True, eq=False)
class ShapleyEvidence(Evidence):
    """An instance with its Shapley values. Explaining it only selects and sorts them."""

    values: ShapleyValues
    notices: tuple[Notice, ...]

    def explain(self, n_features: int | None, target: Any) -> Explanation:
        outputs, output, values = self.instance.model.outputs, self.output(target), self.values
        weights, stderr = values.weights[:, output], values.stderr[:, output]
        order = np.argsort(-np.abs(weights), kind="stable")
        chosen, others = np.split(order, [n_features or len(order)])
        baseline, prediction = float(values.baseline[output]), float(values.prediction[output])
        largest = abs(float(weights[order[0]]))
        scale = shapley_scale(prediction, baseline, largest, bounded=outputs.bounded)
        notices = self.notices
        if 4 * stderr[chosen].max() > largest > 0:
            finding = "These reasons may be chance, as their noise is over half the largest of them"
            notices += (with_advice("few_samples", finding, "raise n_samples"),)
        fields = {
            **naming_fields([self.instance.part(part) for part in chosen.tolist()]),
            "weights": weights[chosen],
            "stderr": stderr[chosen],
            "rest": float(weights[others].sum()),
            "intercept": baseline,
            "prediction": prediction,
            "local_prediction": baseline + float(weights[chosen].sum()),
            # The Shapley kernel is infinite for no parts and for all parts, where the fit is exact.
            "score": 1.0,
            "kernel": "shapley",
            "target": outputs.target(output),
            "method": values.method,
            "notices": notices,
            "quantity": outputs.quantity(output),
            "scale": scale,
            "n_samples": values.n_samples,
        }
        return self.instance.build_explanation(chosen, fields)


class MediaShapleyMethod(AttributionMethod):
    """Shapley values for texts and images. Every explanation carries the ``notices``."""

    kernel = "shapley"

    def __init__(self, masker: MediaMasker, notices: tuple[Notice, ...]) -> None:
        self.masker, self.notices = masker, notices

    def describe(self, noun: str) -> str:
        return self.masker.describe(noun)

    def examine(self, item: Any, n_features: int | None, progress: Progress) -> ShapleyEvidence:
        instance = self.masker.read(item)
        values = estimate(
            lambda kept, _: instance.predict_variants(kept, progress),
            differs=np.ones((1, len(instance)), dtype=bool),
            shares=np.ones(1),
            budget=self.masker.n_samples,
            rng=np.random.default_rng(self.masker.seed),
        )
        return ShapleyEvidence(
            instance=instance, prediction=values.prediction, values=values, notices=self.notices
        )


def estimate(
    predict: PredictSubsets,
    differs: np.ndarray,
    shares: np.ndarray,
    budget: int,
    rng: np.random.Generator,
) -> ShapleyValues:
    """Return Shapley values against every row of a background.

    ``differs``, of shape (background rows, parts), says where each row differs from the instance.
    ``shares`` are the rows' weights, and sum to 1. ``budget`` is roughly how many subsets to
    predict for each row. If it covers them all, φ is exact.
    """
    # A standard error needs at least two orders for each row.
    groups, outputs = _effects_by_row(predict, differs, budget, rng, fewest_orders=2)
    weights, variance, welch_sum = np.zeros((3, differs.shape[1], outputs.shape[1]))
    for rows, parts, unweighted in groups:
        effects = unweighted * shares[rows, None, None, None]
        n_orders = effects.shape[1]
        means = np.einsum("rcpo->rpo", effects) / n_orders
        np.add.at(weights, parts, means)
        if n_orders > 1:
            effects -= means[:, None]
            squares = np.einsum("rcpo,rcpo->rpo", effects, effects)
            variance_of_means = squares / (n_orders * (n_orders - 1))
            np.add.at(variance, parts, variance_of_means)
            np.add.at(welch_sum, parts, variance_of_means**2 / (n_orders - 1))
    # The variance is a sum of estimates, one for each row, so its degrees of freedom are those of
    # Welch and Satterthwaite. They are few if a few rows with few orders hold most of the variance.
    degrees_of_freedom = _ratio(variance**2, welch_sum, otherwise=1.0)
    stderr = _standard_error(variance, degrees_of_freedom, np.abs(outputs).max(axis=0))
    is_sampled = any(group.effects.shape[1] > 1 for group in groups)
    baseline = shares @ outputs[1 : 1 + len(shares)]
    return ShapleyValues(baseline, outputs[0], weights + 0.0, stderr, len(outputs) * is_sampled)


def estimate_from_sample(
    predict: PredictSubsets,
    differs: np.ndarray,
    shares: np.ndarray,
    replicate_shares: Sequence[float],
    baseline: np.ndarray,
    budget: int,
    rng: np.random.Generator,
) -> ShapleyValues:
    """Like `estimate`, but from a sample of a background whose mean prediction is ``baseline``.

    The sample is divided into replicates, as `background.WeightedRows` describes. Every row has
    its own orders, so the scatter between replicates covers the sampling of both rows and orders.
    """
    groups, outputs = _effects_by_row(predict, differs, budget, rng, fewest_orders=1)
    n_replicates = len(replicate_shares)
    estimates = np.zeros((n_replicates, differs.shape[1], outputs.shape[1]))
    for rows, parts, effects in groups:
        weighted = effects.mean(axis=1) * shares[rows, None, None]
        np.add.at(estimates, (rows[:, None] % n_replicates, parts), weighted)
    weights, stderr = pool_replicates(estimates, replicate_shares, baseline, outputs[0])
    return ShapleyValues(baseline, outputs[0], weights, stderr, len(outputs))


def pool_replicates(
    estimates: np.ndarray,
    replicate_shares: Sequence[float],
    baseline: np.ndarray,
    prediction: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return weights that add up from the baseline to the prediction, and their standard errors.

    A replicate's weights add up from the mean prediction of its own rows, which misses the baseline
    by a little. That gap is the sum of the parts' errors, so it is shared among the parts in
    proportion to their variances. A part that the model ignores has no variance, and so keeps its
    weight of exactly zero.

    ``estimates`` has shape (replicates, ..., parts, outputs), the baseline (..., outputs).
    """
    n_replicates, total = len(estimates), (prediction - baseline)[..., None, :]
    # After this scaling about their weighted mean, the replicates all count equally.
    shares = np.reshape(replicate_shares, (n_replicates, *[1] * (estimates.ndim - 1)))
    pooled = (shares * estimates).sum(axis=0)
    estimates = pooled + n_replicates * shares * (estimates - pooled)

    sizes = np.abs(estimates).max(axis=0)
    scale = (np.abs(baseline) + np.abs(prediction))[..., None, :] + _sum_over_parts(sizes)
    variances = estimates.var(axis=0)
    # If no part has any variance, the gap is shared by the size of the weights. If this output's
    # weights are all zero too, their sizes for the other outputs decide.
    no_variance = np.sqrt(_sum_over_parts(variances)) <= _ROUNDING * scale
    has_weights = sizes.any(axis=-2, keepdims=True)
    by_size = _proportions(np.where(has_weights, sizes, sizes.sum(-1)[..., None]))
    share_of_gap = np.where(no_variance, by_size, _proportions(variances))

    gaps = total - _sum_over_parts(estimates)
    corrected = estimates + share_of_gap * gaps
    variance = corrected.var(axis=0, ddof=1) / n_replicates
    # Replicates can agree on a part by chance, so some of the gap may belong to any large weight.
    gap_squared = gaps.mean(axis=0) ** 2 + gaps.var(axis=0, ddof=1) / n_replicates
    variance += (2 * by_size * (1 - by_size)) ** 2 * gap_squared
    return corrected.mean(axis=0) + 0.0, _standard_error(variance, n_replicates - 1, scale)


def exact_values(by_subset: np.ndarray) -> np.ndarray:
    """Apply the formula to f(S) for all the subsets of m parts. Subset i keeps the set bits of i.

    The first axis has the 2ᵐ subsets, and in the result it has the m parts.
    """
    m, by_subset = len(by_subset).bit_length() - 1, np.ascontiguousarray(by_subset)
    factors = 1 / (m * comb(m - 1, np.bitwise_count(np.arange(len(by_subset) // 2))))
    values = np.empty((m, by_subset[0].size))
    for part in range(m):
        # The second axis is this part's bit, so it pairs each S with S ∪ {part}.
        pairs = by_subset.reshape(2 ** (m - 1 - part), 2, -1)
        gains = (pairs[:, 1] - pairs[:, 0]).reshape(len(factors), -1)
        values[part] = np.einsum("s,sc->c", factors, gains)
    return values.reshape(m, *by_subset.shape[1:])


class _AllSubsets:
    """Computes φ(z) exactly, for background rows that differ from the instance in m parts."""

    def __init__(self, rows: np.ndarray, m: int) -> None:
        self.rows, self.m, self.subsets_per_row = rows, m, 2**m - 2

    def subsets(self, rng: np.random.Generator) -> np.ndarray:
        """Return all subsets but the empty and the full one. Subset i keeps the set bits of i."""
        return (np.arange(1, 2**self.m - 1)[:, None] >> np.arange(self.m) & 1 == 1)[None]

    def effects(self, empty: np.ndarray, between: np.ndarray, full: np.ndarray) -> np.ndarray:
        """Return φ(z), given the outputs for the empty subset, for `subsets` and for the full."""
        outputs = np.concatenate([empty, between, full], axis=1)
        return exact_values(outputs.swapaxes(0, 1)).swapaxes(0, 1)[:, None]


class _RandomOrders:
    """Estimates φ(z) from random orders, for background rows that differ in m parts.

    Each row has its own orders, and each order is averaged with its reverse. Such a pair is exact
    wherever no more than two parts interact.
    """

    def __init__(self, rows: np.ndarray, m: int, budget: int, fewest_orders: int) -> None:
        self.rows, self.m = rows, m
        self._n_orders = max(fewest_orders, (budget - 2) // (2 * m - 2))
        self.subsets_per_row = self._n_orders * (2 * m - 2)

    def subsets(self, rng: np.random.Generator) -> np.ndarray:
        """Draw the orders. Return their prefixes, and the complements, which are the reverse's."""
        shape = len(self.rows), self._n_orders, self.m
        self._ranks = rng.permuted(np.broadcast_to(np.arange(self.m), shape), axis=2)
        prefixes = self._ranks[:, :, None, :] < np.arange(1, self.m)[:, None]
        return np.stack([prefixes, ~prefixes], axis=2).reshape(len(self.rows), -1, self.m)

    def effects(self, empty: np.ndarray, between: np.ndarray, full: np.ndarray) -> np.ndarray:
        """Return an estimate of φ(z) from each order, given outputs as in `_AllSubsets.effects`."""
        n_rows, n_outputs = len(between), between.shape[-1]
        between = between.reshape(n_rows, self._n_orders, 2, self.m - 1, n_outputs)
        # A step in f(prefix) − f(complement) is a part's effect in the order plus in the reverse.
        contrasts = np.empty((n_rows, self._n_orders, self.m + 1, n_outputs))
        contrasts[:, :, 0], contrasts[:, :, -1] = empty - full, full - empty
        np.subtract(between[:, :, 0], between[:, :, 1], out=contrasts[:, :, 1:-1])
        effects_by_rank = np.diff(contrasts, axis=2) / 2
        starts = self.m * np.arange(n_rows * self._n_orders).reshape(-1, self._n_orders, 1)
        return effects_by_rank.reshape(-1, n_outputs).take(starts + self._ranks, axis=0)


class _RowGroup(NamedTuple):
    """The background rows that differ from the instance in the same number m of parts."""

    rows: np.ndarray
    parts: np.ndarray  # The parts in which each row differs, shape (rows, m).
    effects: np.ndarray  # φ(z) by order, shape (rows, orders, m, outputs). One order if exact.


def _effects_by_row(
    predict: PredictSubsets,
    differs: np.ndarray,
    budget: int,
    rng: np.random.Generator,
    *,
    fewest_orders: int,
) -> tuple[list[_RowGroup], np.ndarray]:
    """Return φ(z) for each background row, and all the outputs that were predicted for it.

    The first output is the instance's. The next ones are those of the unchanged background rows.
    """
    (n_rows, d), n_differing = differs.shape, differs.sum(axis=1)
    plans: list[_AllSubsets | _RandomOrders] = []
    for m in np.unique(n_differing[n_differing > 0]).tolist():
        rows = np.flatnonzero(n_differing == m)
        if 2**m <= max(budget, 2 * m * fewest_orders):
            plans.append(_AllSubsets(rows, m))
        else:
            plans.append(_RandomOrders(rows, m, budget, fewest_orders))
    sample_counts = (len(plan.rows) * plan.subsets_per_row for plan in plans)
    starts = np.cumsum([1 + n_rows, *sample_counts]).tolist()
    SHAPLEY.check(starts[-1] * d)
    parts_by_plan = [np.nonzero(differs[plan.rows])[1].reshape(-1, plan.m) for plan in plans]
    spans = list(map(slice, starts, starts[1:]))

    kept = np.zeros((starts[-1], d), dtype=bool)
    kept[0] = True
    donors = [np.zeros(1, dtype=int), np.arange(n_rows)]
    for plan, parts, span in zip(plans, parts_by_plan, spans, strict=True):
        block = kept[span].reshape(len(parts), plan.subsets_per_row, d)
        block[np.arange(len(parts))[:, None], :, parts] = plan.subsets(rng).transpose(0, 2, 1)
        donors.append(np.repeat(plan.rows, plan.subsets_per_row))
    outputs = predict(kept, np.concatenate(donors))

    groups = []
    for plan, parts, span in zip(plans, parts_by_plan, spans, strict=True):
        between = outputs[span].reshape(len(parts), plan.subsets_per_row, outputs.shape[1])
        empty = outputs[1 + plan.rows, None]
        effects = plan.effects(empty, between, np.broadcast_to(outputs[0], empty.shape))
        groups.append(_RowGroup(plan.rows, parts, effects))
    return groups, outputs


def _standard_error(variance: np.ndarray, degrees_of_freedom: Any, scale: np.ndarray) -> np.ndarray:
    """Return standard errors, widened by Student's t so that ±1.96 of them is a 95% interval.

    An error that is no more than the rounding of numbers of this ``scale`` becomes zero.
    """
    error = np.sqrt(variance)
    widened = error * stdtrit(degrees_of_freedom, 0.975) / ndtri(0.975)
    return np.where(error > _ROUNDING * scale, widened, 0)


def _sum_over_parts(numbers: np.ndarray) -> np.ndarray:
    return np.asarray(numbers.sum(axis=-2, keepdims=True))


def _proportions(numbers: np.ndarray) -> np.ndarray:
    return _ratio(numbers, _sum_over_parts(numbers), otherwise=0.0)


def _ratio(above: np.ndarray, below: np.ndarray, *, otherwise: float) -> np.ndarray:
    return np.asarray(np.divide(above, below, out=np.full(above.shape, otherwise), where=below > 0))
