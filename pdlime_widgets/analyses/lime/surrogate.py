"""LIME, from scored samples to an explanation (Ribeiro, Singh and Guestrin, KDD 2016).

Around an instance x, LIME fits the linear surrogate g, with at most K weights, that minimizes

    Σ π(z) (f(z) − g(z′))²  over the samples z,      where π(z) = exp(−D(x, z)² / σ²).

Here f is the model, z′ is the 0/1 vector that says which parts of x a sample keeps, and z is the
input that is rebuilt from it. The kernel π makes samples count for more the nearer they are to x.

`tables` and `media` draw the samples, call the model and return a `Neighborhood`. Its `explain`
chooses K parts (see `selection`) and fits them by weighted least squares.

The standard errors cover sampling noise alone. Choosing K of many parts favors those that noise has
inflated, so a weight that barely clears its interval may still be noise.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import ndtri, stdtrit

from pdlime_widgets.analyses.attribution.method import (
    AttributionMethod,
    Evidence,
    Part,
    naming_fields,
)
from pdlime_widgets.analyses.lime.selection import check_selection, invert, select
from pdlime_widgets.core.copying import copy_with
from pdlime_widgets.core.formatting import count_of, probability_scale
from pdlime_widgets.core.limits import WEIGHTS, slices
from pdlime_widgets.core.notices import Notice, with_advice
from pdlime_widgets.core.options import check_positive
from pdlime_widgets.core.units import Units
from pdlime_widgets.results.base import Method
from pdlime_widgets.results.explanation import Explanation

_FEWEST_EFFECTIVE_SAMPLES = 30
"""A kernel that leaves fewer effective samples than this is widened."""

_FEWEST_SAMPLES_PER_WEIGHT = 8
_LARGEST_PROBABILITY_ERROR = 0.1
"""A surrogate that misses the instance's own probability by more than this earns a notice."""

_CHUNK_CELLS = 4_000_000


@dataclass(frozen=True)
class FitOptions:
    """The user's options for the fit, which are the same for rows, texts and images."""

    kernel_width: float
    selection: str
    ridge: float


class LimeMethod(AttributionMethod):
    """The base of LIME for each kind of instance. Its `examine` returns a `Neighborhood`."""

    kernel = "exponential"

    def __init__(
        self, default_width: float, *, kernel_width: float | None, selection: str, ridge: float
    ) -> None:
        self.options = FitOptions(
            check_positive("kernel_width", default_width if kernel_width is None else kernel_width),
            check_selection(selection),
            check_positive("ridge", ridge, or_zero=True),
        )

    def with_kernel_width(self, width: float) -> Self:
        return copy_with(self, options=replace(self.options, kernel_width=width))


def kernel(squared_distances: np.ndarray, width: float) -> np.ndarray:
    """Return π = exp(−D² / σ²), scaled so that the nearest sample has 1 and cannot underflow."""
    return np.exp(-(squared_distances - squared_distances.min()) / max(width * width, 1e-300))


def effective_size(weights: np.ndarray, unsampled: np.ndarray | float = 1.0) -> float:
    """Return Kish's effective sample size. `Samples` describes ``unsampled``."""
    noise = float((weights**2 * unsampled).sum())
    return float(weights.sum()) ** 2 / noise if noise else np.inf


def usable_width(
    squared_distances: np.ndarray,
    width: float,
    masses: np.ndarray | float = 1.0,
    unsampled: np.ndarray | float = 1.0,
) -> tuple[float, tuple[Notice, ...]]:
    """Return the kernel width, or a wider one and a notice if it leaves too few samples to fit.

    ``masses`` are the samples' weights before the kernel is applied.
    """

    def samples_left(candidate: float) -> float:
        return effective_size(masses * kernel(squared_distances, candidate), unsampled)

    n = len(squared_distances)
    left = samples_left(width)
    needed = min(_FEWEST_EFFECTIVE_SAMPLES, n / 4, samples_left(np.inf) / 2)
    if left >= needed:
        return width, ()
    wider = max(width, 1e-6)
    while samples_left(wider) < needed:
        wider *= 1.1
    finding = (
        f"This looks further afield than was asked. A width of {width:.3g} leaves about "
        f"{left:.0f} of {n:,} samples with any weight, so {wider:.3g} was used instead"
    )
    return wider, (with_advice("few_samples", finding, "raise kernel_width or n_samples"),)


@dataclass(frozen=True, eq=False)
class Moments:
    """The weighted means and covariances of z′ and f. They fix the fit for any class and K."""

    mean_z: np.ndarray
    mean_f: np.ndarray
    gram: np.ndarray  # The covariances among the parts, or just the variances of independent ones.
    cross: np.ndarray  # The covariances of the parts with the outputs, shape (parts, outputs).
    total_weight: float  # The sum of the samples' weights, which a ridge penalty is relative to.


@dataclass(frozen=True, eq=False)
class Samples:
    """The samples around an instance, with the model's outputs for them."""

    design: np.ndarray  # z′, shape (samples, parts). Gaussian sampling puts real offsets here.
    outputs: np.ndarray
    weights: np.ndarray  # How much each sample counts in the fit.
    block_starts: np.ndarray | None = None  # Set if only whole blocks of samples are independent.
    # The finite population correction: the share of each sample's stratum that was not drawn.
    unsampled: np.ndarray | float = 1.0

    def moments(self) -> Moments:
        total_weight = float(self.weights.sum())
        shares = self.weights / total_weight
        roots = np.sqrt(shares)[:, None]
        # Measuring from the heaviest sample keeps a constant at exactly zero, and avoids the
        # cancellation that would ruin the fit under a narrow kernel.
        origin = int(shares.argmax())
        f = self.outputs - self.outputs[origin]
        n, d = self.design.shape
        mean_z, gram, cross = np.zeros(d), np.zeros((d, d)), np.zeros((d, f.shape[1]))
        for rows in slices(n, max(1, _CHUNK_CELLS // max(d, 1))):
            z = np.subtract(self.design[rows], self.design[origin], dtype=float)
            mean_z += shares[rows] @ z
            z *= roots[rows]
            gram += z.T @ z
            cross += z.T @ (f[rows] * roots[rows])
        mean_f = shares @ f
        return Moments(
            mean_z=mean_z + self.design[origin],
            mean_f=mean_f + self.outputs[origin],
            gram=gram - np.outer(mean_z, mean_z),
            cross=cross - np.outer(mean_z, mean_f),
            total_weight=total_weight,
        )

    def mean(self, values: np.ndarray) -> float:
        return float((values * self.weights).sum() / self.weights.sum())

    def std(self, output: int) -> float:
        f = self.outputs[:, output] - self.outputs[0, output]
        return math.sqrt(self.mean((f - self.mean(f)) ** 2))

    def standard_errors(
        self, chosen: np.ndarray, residuals: np.ndarray, inverse_gram: np.ndarray
    ) -> np.ndarray:
        """Return Huber and White's sandwich standard errors, with each block as one observation.

        The samples within a block are balanced, so treating them as independent would overstate
        the errors. The errors are widened by Student's t, so that ±1.96 of them is a 95% interval
        even with few blocks.
        """
        shares = self.weights / self.weights.sum()
        z = self.design[:, chosen].astype(float)
        scores = (z - shares @ z) * (shares * residuals * np.sqrt(self.unsampled))[:, None]
        if self.block_starts is not None:
            scores = np.add.reduceat(scores, self.block_starts)
        blocks, n = max(len(scores), 2), min(effective_size(shares, self.unsampled), 1e12)
        small_sample_factor = blocks / (blocks - 1) * n / max(n - len(chosen), 1)
        student = stdtrit(blocks - 1, 0.975) / ndtri(0.975)
        return student * np.sqrt(small_sample_factor * ((scores @ inverse_gram) ** 2).sum(axis=0))

    def fewest_samples_per_weight(self, chosen: np.ndarray) -> float:
        """Return roughly how many samples the least well measured of these weights rests on.

        A weight compares the samples that keep its part with those that lack it, so it is only as
        good as the smaller of the two groups.
        """
        n = len(self.weights)
        fewest = float(n)
        if self.design.dtype == bool:
            kept = self.design.T[chosen]
            groups = np.vstack([kept, ~kept]).astype(float)
            sums, squares = groups @ self.weights, groups @ (self.weights**2 * self.unsampled)
            fewest = float(np.min(sums[squares > 0] ** 2 / squares[squares > 0], initial=np.inf))
        return min(fewest, n / max(len(chosen), 1) * 2)


def least_squares(
    moments: Moments, chosen: np.ndarray, output: int, ridge: float
) -> tuple[np.ndarray, float, np.ndarray | None]:
    """Return the weights, the intercept and, unless the parts are independent, the inverse gram."""
    penalty, cross, inverse = ridge / moments.total_weight, moments.cross[chosen, output], None
    if moments.gram.ndim == 1:
        variances = moments.gram[chosen]
        weights = cross / np.where(variances > 0, variances + penalty, np.inf)
    else:
        inverse = invert(moments.gram[np.ix_(chosen, chosen)] + penalty * np.eye(len(chosen)))
        weights = inverse @ cross
    intercept = float(moments.mean_f[output] - moments.mean_z[chosen] @ weights)
    return weights + 0.0, intercept, inverse  # Adding zero turns −0.0 into 0.0.


@dataclass(kw_only=True, eq=False)
class Neighborhood(Evidence):
    """The scored samples around one instance, from which any class's surrogate can be fitted."""

    options: FitOptions
    samples: Samples
    parts: Sequence[int]  # The part in each column of the design. Screening may leave some out.
    instance_design: np.ndarray | float = 1.0  # The instance's own z′.
    is_exhaustive: bool = False  # Whether every possible sample was scored.
    # The moments of infinitely many samples, from the fast path. `samples` then only measure R².
    exact_moments: Moments | None = None
    method: Method = "model"
    notices: tuple[Notice, ...] = ()

    @cached_property
    def moments(self) -> Moments:
        if self.exact_moments is not None:
            return self.exact_moments
        WEIGHTS.check(len(self.parts))
        return self.samples.moments()

    def name_part(self, part: int) -> Part:
        return self.instance.part(part)

    def explain(self, n_features: int | None, target: Any) -> Explanation:
        outputs, output = self.instance.model.outputs, self.output(target)
        moments, samples, options = self.moments, self.samples, self.options
        k = n_features or len(self.parts)
        chosen = select(moments.gram, moments.cross[:, output], k, options.selection)
        weights, intercept, inverse_gram = least_squares(moments, chosen, output, options.ridge)
        residuals = samples.outputs[:, output] - intercept - samples.design[:, chosen] @ weights
        stderr, n_samples = np.zeros(len(chosen)), 0
        if not self.is_exhaustive and inverse_gram is not None:
            stderr = samples.standard_errors(chosen, residuals, inverse_gram)
            n_samples = len(residuals)

        prediction, std = float(self.prediction[output]), samples.std(output)
        at_instance = np.broadcast_to(self.instance_design, len(self.parts))[chosen]
        local_prediction = intercept + float(at_instance @ weights)
        is_flat = std <= 1e-12 * abs(prediction)
        if outputs.bounded:
            scale = probability_scale(max(prediction, abs(local_prediction), *np.abs(weights)))
            tolerance = _LARGEST_PROBABILITY_ERROR
        else:
            scale = max(3 * std, abs(prediction) / 100)
            tolerance = 0.75 * std + 1e-6 * abs(prediction)

        notices = self.notices
        if abs(local_prediction - prediction) > tolerance:
            units = Units(outputs.bounded, scale)
            notices += (_low_fidelity_notice(local_prediction, prediction, units),)
        if n_samples and not any(notice.code == "few_samples" for notice in notices):
            notices += _few_samples_notice(samples.fewest_samples_per_weight(chosen))

        order = np.argsort(-np.abs(weights), kind="stable")
        parts = [int(self.parts[column]) for column in chosen[order]]
        fields = {
            **naming_fields([self.name_part(part) for part in parts]),
            "weights": weights[order],
            "stderr": stderr[order],
            "rest": _sum_of_other_weights(moments, chosen, weights, output, options.ridge),
            "intercept": intercept,
            "prediction": prediction,
            "local_prediction": local_prediction,
            "score": 1.0 if is_flat else 1 - samples.mean(residuals**2) / std**2,
            "target": outputs.target(output),
            "method": self.method,
            "notices": notices,
            "quantity": outputs.quantity(output),
            "scale": scale,
            "n_samples": n_samples,
        }
        return self.instance.build_explanation(np.array(parts), fields)


def _sum_of_other_weights(
    moments: Moments, chosen: np.ndarray, weights: np.ndarray, output: int, ridge: float
) -> float:
    """Fit each part that was not chosen to the residuals, alone, and add up those weights."""
    cross, variances = moments.cross[:, output], moments.gram
    if moments.gram.ndim == 2:
        cross, variances = cross - moments.gram[:, chosen] @ weights, moments.gram.diagonal()
    penalized = np.where(variances > 0, variances + ridge / moments.total_weight, np.inf)
    return float(np.delete(cross / penalized, chosen).sum())


def _low_fidelity_notice(local_prediction: float, prediction: float, units: Units) -> Notice:
    explained, predicted = units.distinct([local_prediction, prediction])
    finding = (
        f"These reasons are only a rough guide. They add up to {explained}, but the model gives "
        f"{predicted}"
    )
    advice = "raise n_features, lower kernel_width, or use kernel='shapley'"
    return with_advice("low_fidelity", finding, advice)


def _few_samples_notice(fewest: float) -> tuple[Notice, ...]:
    if fewest >= _FEWEST_SAMPLES_PER_WEIGHT:
        return ()
    samples = count_of(max(fewest, 1), "sample")
    finding = f"Some of these reasons may be chance, as they rest on only about {samples}"
    return (with_advice("few_samples", finding, "raise n_samples, or widen the kernel"),)
