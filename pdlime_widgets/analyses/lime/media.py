"""LIME's samples for texts and images. `surrogate` has the formula and the fit.

A sample is the instance with some parts removed. From a text, one to all of the words are removed,
and each number is equally likely. In an image, a fair coin decides whether each segment is hidden.

The samples are stratified: a stratum is all those that lack the same number of parts. No sample is
scored twice, and a small stratum is scored completely. If the budget covers all 2ᵈ variants of the
d parts, the weights are exact. The kernel is constant within a stratum, so the draw does not depend
on its width, and another width needs no model call. As the width shrinks, each weight tends to the
effect of removing that part alone.
"""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Self

import numpy as np
from scipy.special import comb
from scipy.stats import binom

from pdlime_widgets.analyses.attribution.media import MediaMasker
from pdlime_widgets.analyses.lime.surrogate import (
    LimeMethod,
    Neighborhood,
    Samples,
    kernel,
    usable_width,
)
from pdlime_widgets.core.limits import DESIGN, WEIGHTS
from pdlime_widgets.core.notices import Notice, with_advice
from pdlime_widgets.core.options import check_choice
from pdlime_widgets.core.progress import Progress
from pdlime_widgets.results.explanation import Explanation

_WIDE, _SCREENED = 1024, 512
"""Of more parts than the first number, only the second number are candidates for a weight."""

_SMALLEST_KERNEL = 1e-11
"""The nearest samples never weigh less than this. A narrower kernel would not change the fit."""

_IMAGE_WIDTHS = {"cosine": 0.25 * math.sqrt(2), "l2": 4.0}
"""The default kernel width for each distance. At 50 segments, both kernels fall about as fast."""


@dataclass(frozen=True, eq=False)
class Draw:
    """Distinct samples, in order of how many parts they lack. The first is the instance itself."""

    kept: np.ndarray  # Shape (samples, parts).
    n_removed: np.ndarray
    masses: np.ndarray  # How many independent draws each sample stands for.
    unsampled: np.ndarray  # The share of each sample's stratum that was not drawn.

    @property
    def is_exhaustive(self) -> bool:
        return len(self.kept) == 2 ** self.kept.shape[1]


@dataclass(kw_only=True, eq=False)
class MediaNeighborhood(Neighborhood):
    """The scored samples around a text or an image, with their distances D from it."""

    draw: Draw
    distances: np.ndarray

    def reweighted(self, width: float) -> Self:
        """Return the neighborhood that another kernel width would have given."""
        weights, notices = _sample_weights(self.draw, self.distances, width)
        return replace(self, samples=replace(self.samples, weights=weights), notices=notices)

    def explain(self, n_features: int | None, target: Any) -> Explanation:
        if not n_features or len(self.parts) <= _WIDE:
            return super().explain(n_features, target)
        screened = self._screened(self.output(target), max(_SCREENED, 2 * n_features))
        return Neighborhood.explain(screened, n_features, target)

    def _screened(self, output: int, count: int) -> Self:
        """Keep only the ``count`` parts whose removal covaries most with the output."""
        design, weights = self.samples.design, self.samples.weights
        # Every part correlates with the number removed, so that common trend is taken out first.
        trend = np.column_stack([np.ones(len(design)), self.draw.n_removed / design.shape[1]])
        f, roots = self.samples.outputs[:, output], np.sqrt(weights)
        residuals = f - trend @ np.linalg.lstsq(trend * roots[:, None], f * roots)[0]
        covariances = np.abs(np.einsum("i,ij->j", weights * residuals, design))
        best = np.sort(np.argsort(-covariances, kind="stable")[:count]).tolist()
        return replace(self, samples=replace(self.samples, design=design[:, best]), parts=best)


class MediaLimeMethod(LimeMethod):
    """LIME by removing parts. A subclass says how samples are drawn, and how far away they are."""

    def __init__(self, masker: MediaMasker, default_width: float, **fit_options: Any) -> None:
        super().__init__(default_width, **fit_options)
        self.masker = masker

    @abstractmethod
    def _draw(self, n_parts: int, n_samples: int, rng: np.random.Generator) -> Draw: ...

    @abstractmethod
    def _distances(self, n_removed: np.ndarray, n_parts: int) -> np.ndarray: ...

    def describe(self, noun: str) -> str:
        return self.masker.describe(noun)

    def examine(self, item: Any, n_features: int | None, progress: Progress) -> MediaNeighborhood:
        instance, n_samples = self.masker.read(item), self.masker.n_samples
        n_parts = len(instance)
        DESIGN.check(n_samples * n_parts)
        WEIGHTS.check(n_parts if n_features is None else min(n_parts, 2 * n_features))
        draw = self._draw(n_parts, n_samples, np.random.default_rng(self.masker.seed))
        outputs = instance.predict_variants(draw.kept, progress)
        distances = self._distances(draw.n_removed, n_parts)
        weights, notices = _sample_weights(draw, distances, self.options.kernel_width)
        return MediaNeighborhood(
            instance=instance,
            prediction=outputs[0],
            options=self.options,
            samples=Samples(draw.kept, outputs, weights, unsampled=draw.unsampled),
            parts=range(n_parts),
            is_exhaustive=draw.is_exhaustive,
            notices=notices,
            draw=draw,
            distances=distances,
        )


class TextLimeMethod(MediaLimeMethod):
    """LIME for texts.

    The ``lime`` package writes its kernel as exp(−D² / 2w²) with w = 25. Ours is the same kernel
    in the paper's notation, so σ = √2 w.
    """

    def __init__(self, masker: MediaMasker, **fit_options: Any) -> None:
        super().__init__(masker, 25 * math.sqrt(2), **fit_options)

    def _draw(self, n_parts: int, n_samples: int, rng: np.random.Generator) -> Draw:
        chances = np.append(0, np.full(n_parts, 1 / n_parts))
        return draw_stratified(chances, n_samples, rng, each_alone=True)

    def _distances(self, n_removed: np.ndarray, n_parts: int) -> np.ndarray:
        return 100 * _cosine_distances(n_removed, n_parts)


class ImageLimeMethod(MediaLimeMethod):
    """LIME for images.

    A typical sample hides half of the image, so a weight is a segment's average effect on such
    half-hidden images, and the surrogate often misses the prediction for the intact one.
    """

    def __init__(self, masker: MediaMasker, *, distance: str, **fit_options: Any) -> None:
        self._distance = check_choice("distance", distance, tuple(_IMAGE_WIDTHS))
        super().__init__(masker, _IMAGE_WIDTHS[distance], **fit_options)

    def describe(self, noun: str) -> str:
        return f"{super().describe(noun)}, {self._distance} distance"

    def _draw(self, n_parts: int, n_samples: int, rng: np.random.Generator) -> Draw:
        return draw_stratified(binom.pmf(np.arange(n_parts + 1), n_parts, 0.5), n_samples, rng)

    def _distances(self, n_removed: np.ndarray, n_parts: int) -> np.ndarray:
        if self._distance == "l2":
            return np.sqrt(n_removed)
        return _cosine_distances(n_removed, n_parts)


def _cosine_distances(n_removed: np.ndarray, n_parts: int) -> np.ndarray:
    """Return the cosine distance from a vector of ones to one with this many zeros."""
    return 1 - np.sqrt(1 - n_removed / n_parts)


def _sample_weights(
    draw: Draw, distances: np.ndarray, width: float
) -> tuple[np.ndarray, tuple[Notice, ...]]:
    """Return each sample's mass times its kernel π, and a notice if too few samples count."""
    squared, masses = distances[1:] ** 2, draw.masses[1:]
    usable, notices = usable_width(squared, width, masses, draw.unsampled[1:])
    # `kernel` gives 1 to the nearest sample, which is then scaled down to its true π.
    nearest = max(kernel(np.array([0, squared.min()]), usable)[1], _SMALLEST_KERNEL)
    weights = np.concatenate([draw.masses[:1], masses * nearest * kernel(squared, usable)])
    return weights, notices or _few_samples_notice(weights, draw.kept.shape[1], width)


def _few_samples_notice(weights: np.ndarray, n_parts: int, width: float) -> tuple[Notice, ...]:
    if weights[1:].sum() < 1e-4 * weights[0]:
        finding = (
            f"These reasons may be chance, as a width of {width:.3g} leaves only the nearest "
            "few samples with any weight"
        )
        return (with_advice("few_samples", finding, "raise kernel_width"),)
    if len(weights) < n_parts:
        finding = (
            f"The smaller reasons may be chance, as there are only {len(weights):,} samples for "
            f"{n_parts:,} parts"
        )
        return (with_advice("few_samples", finding, "raise n_samples"),)
    return ()


def draw_stratified(
    chances: np.ndarray, n: int, rng: np.random.Generator, *, each_alone: bool = False
) -> Draw:
    """Return the instance and up to n − 1 other samples.

    ``chances[k]`` is the probability that a sample lacks k parts. With ``each_alone``, every part
    is also removed by itself, if that takes no more than a quarter of the samples.
    """
    d = len(chances) - 1
    stratum_sizes = comb(d, np.arange(d + 1)).round()
    take_all = np.full(d + 1, 2**d <= n)
    take_all[0] = True
    take_all[1] |= each_alone and 4 * d <= n
    quotas = _quotas(chances, stratum_sizes, take_all, n)
    # Systematic rounding gives each stratum its quota on average, even a quota below one.
    counts = np.diff(np.floor(np.cumsum(quotas) + rng.uniform(1e-6, 1 - 1e-6)), prepend=0)
    kept = _sample_strata(counts.astype(int), stratum_sizes, rng)
    n_removed = d - kept.sum(axis=1)
    n_drawn, quota = np.bincount(n_removed, minlength=d + 1)[n_removed], quotas[n_removed]
    masses = (n - 1) * chances[n_removed] / np.where(quota < 1, quota, n_drawn)
    masses[0] += 1
    return Draw(kept, n_removed, masses, 1 - n_drawn / stratum_sizes[n_removed])


def _quotas(chances: np.ndarray, sizes: np.ndarray, take_all: np.ndarray, n: int) -> np.ndarray:
    """Share n samples among the strata by their chances. A full stratum passes on its surplus."""
    while not take_all.all():
        spare = n - sizes[take_all].sum()
        quotas = np.where(take_all, sizes, spare * chances / chances[~take_all].sum())
        if (quotas <= sizes).all():
            return quotas
        take_all = take_all | (quotas > sizes)
    return sizes


def _sample_strata(counts: np.ndarray, sizes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return ``counts[k]`` random samples that lack k parts, for each k, less any duplicates."""
    d = len(counts) - 1
    n_removed = np.repeat(np.arange(d + 1), counts)
    kept = _remove_at_random(n_removed, d, rng)
    # Independent draws would often repeat in a small stratum, so it is listed and shuffled.
    for k in np.flatnonzero((counts > 0) & (sizes <= 16 * counts)).tolist():
        subsets = np.array(list(combinations(range(d), min(k, d - k))), dtype=int)
        in_subset = np.zeros((counts[k], d), dtype=bool)
        np.put_along_axis(in_subset, rng.permutation(subsets)[: counts[k]], True, axis=1)
        kept[n_removed == k] = ~in_subset if k <= d - k else in_subset
    packed = np.packbits(kept, axis=1)
    keys = packed.view(f"V{packed.shape[1]}").ravel().tolist()
    return kept[list({key: at for at, key in enumerate(keys)}.values())]


def _remove_at_random(n_removed: np.ndarray, d: int, rng: np.random.Generator) -> np.ndarray:
    """Return samples that lack these numbers of the d parts, by Knuth's selection sampling."""
    removed, to_remove = np.empty((d, len(n_removed)), dtype=bool), n_removed.astype(float)
    for part in range(d):
        removed[part] = rng.random(len(to_remove)) * (d - part) < to_remove
        to_remove -= removed[part]
    return np.ascontiguousarray(~removed.T)
