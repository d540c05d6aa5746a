"""Lesson 3: LIME's samples, kernel, loss and lasso path, in two dimensions."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from pdlime_widgets.analyses.lime.selection import lasso_path
from pdlime_widgets.analyses.lime.surrogate import (
    Neighborhood,
    effective_size,
    kernel,
    usable_width,
)
from pdlime_widgets.charts.description import Area, Axis, Chart, Dots, Line, Mark
from pdlime_widgets.core.formatting import format_prediction, join_words
from pdlime_widgets.engines.tabular_lime import TabularLime
from pdlime_widgets.lessons import worlds
from pdlime_widgets.results.explanation import Explanation
from pdlime_widgets.ui.lesson import LessonState, Page, Panel, Slider, plot, steps
from pdlime_widgets.widgets.base import Field, Lesson

_FEATURES = ("x1", "x2")
_DIALS = (
    Slider(
        "kernel_width",
        "Kernel width σ",
        steps(0.3, 3, 0.1),
        between=True,
        shows=1,
        few=(0.3, 0.7, 1.5, 3),
    ),
    Slider("n_samples", "Samples", (25, 50, 100, 200, 300, 500, 800), few=(50, 300)),
    Slider("n_features", "Features kept, K", (1, 2), shows=3),
    Slider("x1", "Instance’s x1", steps(-3, 3, 0.1), between=True, few=steps(-2, 2, 1)),
    Slider("x2", "Instance’s x2", steps(-2, 2, 0.1), between=True, few=(-1, 0, 1)),
)
_ACROSS, _UP = Axis.numbers("x1", -3.6, 3.6), Axis.numbers("x2", -2.4, 2.4)
_NO_KERNEL = 1e9


@cache
def _engine(n_samples: int) -> TabularLime:
    return TabularLime(worlds.wave, worlds.plane(), sampling="gaussian", n_samples=n_samples)


def _describe_slope(feature: str, weight: float) -> str:
    if abs(weight) < 0.005:
        return f"hardly changes with {feature}"
    return f"{'rises' if weight > 0 else 'falls'} by {abs(weight):.2f} for each unit of {feature}"


class _WeightedSamples(NamedTuple):
    """Weighted samples, their distances from the instance, and the kernel's width."""

    sampled: Neighborhood
    distances: np.ndarray
    width: float


@dataclass(frozen=True)
class Fitting(LessonState):
    x1: float = 0.3
    x2: float = 0.6
    kernel_width: float = 0.7
    n_samples: int = 300
    n_features: int = 2

    title = "How LIME works"
    tour: ClassVar = {
        "On a slope": {},
        "On a crest": {"x1": 1, "x2": 1},
        "A wide kernel": {"kernel_width": 3},
        "One feature": {"n_features": 1},
    }

    @property
    def dials(self) -> tuple[Slider, ...]:
        return _DIALS

    @cached_property
    def neighbourhood(self) -> _WeightedSamples:
        """Sample widely and then weigh, as the paper does.

        Left to itself the engine draws straight from the kernel. That tends to the same fit, but
        leaves every sample the same weight, and nothing to see.
        """
        lime = _engine(self.n_samples).explainer.lime.with_kernel_width(_NO_KERNEL)
        sampled = lime.examine([self.x1, self.x2], None, None)
        distances = np.linalg.norm(sampled.samples.design, axis=1)
        width, notices = usable_width(distances**2, self.kernel_width)
        # The instance leads, so that it is what weighs 1.
        samples = replace(sampled.samples, weights=kernel(np.append(0, distances**2), width)[1:])
        return _WeightedSamples(
            replace(sampled, samples=samples, notices=notices), distances, width
        )

    @cached_property
    def result(self) -> Explanation:
        return self.neighbourhood.sampled.explain(self.n_features, None)

    @property
    def _slopes(self) -> np.ndarray:
        fitted = dict(zip(self.result.features, self.result.weights, strict=True))
        return np.array([fitted.get(feature, 0.0) for feature in _FEATURES])

    def describe(self) -> Page:
        result = self.result
        moves = join_words(map(_describe_slope, result.features, result.weights))
        return Page(
            prompt="Drag the instance along the boundary, and watch the straight line follow.",
            dials=_DIALS,
            outcome=f"The model predicts {result.prediction:.2f} here, and LIME’s line "
            f"{format_prediction(result.local_prediction, 10)}. Nearby, says the line, "
            f"the prediction {moves}.",
            panels=[self._plane(), self._kernel(), self._loss(), self._path()],
            notices=result.notices,
            source="A synthetic model: the probability of lying above a sine wave. "
            "Samples get Gaussian noise.",
        )

    def _dots(self, x: np.ndarray, y: np.ndarray, size: int, key: bool = False) -> list[Mark]:
        """Return the samples, coloured by the model's answer and sized by weight."""
        samples = self.neighbourhood.sampled.samples
        high = samples.outputs[:, 0] > 0.5
        sides: Any = ("raises", high, "above 0.5"), ("lowers", ~high, "below")
        # A sample with no weight stays a speck, to show that it was drawn.
        areas = np.maximum(samples.weights, 0.03)
        return [
            Dots(x[on], y[on], tone=tone, label=said * key, area=size * areas[on], opacity=0.7)
            for tone, on, said in sides
        ]

    def _plane(self) -> Panel:
        sampled, _, width = self.neighbourhood
        here = np.array([self.x1, self.x2])
        x = np.linspace(_ACROSS.start, _ACROSS.end, 90)
        y, outline = worlds.boundary(x), [*x, x[-1], x[0]]
        turn = np.linspace(0, 2 * np.pi, 49)
        ring = self.x1 + width * np.cos(turn), self.x2 + width * np.sin(turn)
        (z1, z2), (line1, line2) = (here + sampled.samples.design).T, (here + self._even_odds()).T
        layers = [
            Area(outline, [*y, _UP.end, _UP.end], tone="raises", opacity=0.12),
            Area(outline, [*y, _UP.start, _UP.start], tone="lowers", opacity=0.12),
            *self._dots(z1, z2, 110, key=True),
            Line(x, y, tone="soft", label="boundary", width=1.5),
            Line(*ring, tone="ink", label="σ", width=1.8, dashed=True),
            Line(line1, line2, label="LIME’s line", width=3),
            Dots([self.x1], [self.x2], tone="ink", label="instance", area=220),
        ]
        corners = np.array([(x1, x2) for x1 in x[[0, -1]] for x2 in (_UP.start, _UP.end)])
        above = self.result.local_prediction + (corners - here) @ self._slopes > 0.5
        said = "The model gives 0.5 on the boundary, and the surrogate on LIME’s line."
        if above.all() or not above.any():
            said = f"The surrogate is {'above' if above[0] else 'below'} 0.5 all over this chart."
        return Panel(
            "1. Sample nearby, and ask the model",
            Chart(_ACROSS, _UP, layers, square=True),
            f"A larger dot weighs more. {said}",
            drags=("x1", "x2"),
        )

    def _even_odds(self) -> np.ndarray:
        """Return two offsets from the instance, on the line where the surrogate predicts 0.5."""
        slopes = self._slopes
        steepness = max(float(np.linalg.norm(slopes)), 1e-9)
        uphill = slopes / steepness
        away = np.clip((0.5 - self.result.local_prediction) / steepness, -20, 20)
        return away * uphill + np.outer([-10, 10], [-uphill[1], uphill[0]])

    def _kernel(self) -> Panel:
        sampled, distances, width = self.neighbourhood
        reach, weights = np.linspace(0, 4, 81), sampled.samples.weights
        layers = [
            Line(reach, kernel(reach**2, width), tone="soft", label="π = exp(−D² / σ²)", width=1.5),
            Line([width, width], [0, 1], tone="soft", label="σ", width=1, dashed=True),
            *self._dots(distances, weights, 110),
        ]
        return Panel(
            "2. Weigh the samples: nearer means heavier",
            plot(("distance D from the instance", 0, 4), ("weight π", -0.03, 1.05), *layers),
            f"With σ = {round(width, 2):g}, the {len(weights)} samples are worth about "
            f"{effective_size(weights):.0f} of equal weight.",
            tab="2. Weigh",
        )

    def _loss(self) -> Panel:
        samples, result = self.neighbourhood.sampled.samples, self.result
        surrogate = result.intercept + samples.design @ self._slopes
        loss = (1 - result.score) * samples.std(0) ** 2
        axes = ("surrogate’s prediction g", -0.5, 1.5), ("model’s prediction f", -0.1, 1.1)
        exact = Line([-0.5, 1.5], [-0.5, 1.5], label="no error", width=1.5)
        return Panel(
            "3. Fit the line with the least loss",
            plot(*axes, exact, *self._dots(surrogate, samples.outputs[:, 0], 70)),
            f"Loss = Σ π (f − g)² / Σ π = {loss:.4f}, and R² = {result.score:.2f}. "
            "A small dot may lie far from the line at little cost.",
            tab="3. Fit",
        )

    def _path(self) -> Panel:
        moments = self.neighbourhood.sampled.moments
        penalties, path = lasso_path(moments.gram, moments.cross[:, 0], 8)
        relaxed = 100 * (1 - penalties / penalties[0])
        stop = relaxed[np.flatnonzero((path != 0).sum(axis=0) <= self.n_features)[-1]]
        first, second = _FEATURES if path[0, 1] else _FEATURES[::-1]
        reach = max(0.5, 1.1 * np.abs(path).max())
        allowed = [0, 0, stop, stop], [-reach, reach, reach, -reach]
        layers = [
            Area(*allowed, label=f"at most K = {self.n_features}", opacity=0.13),
            Line(relaxed, path[0], tone="ink", label="x1", width=2.5),
            Line(relaxed, path[1], tone="group", label="x2", width=2.5, dashed=True),
        ]
        axes = ("share of the penalty lifted (%)", 0, 100), ("lasso weight", -reach, reach)
        return Panel(
            "4. Keep K features from the lasso path",
            plot(*axes, *layers),
            f"As the penalty lifts, {first} enters first, then {second}. "
            f"With K = {self.n_features}, LIME keeps {join_words(self.result.features)}, "
            "and fits the line again with no penalty.",
            tab="4. Keep K",
        )


class HowLimeWorks(Lesson):
    x1 = Field(help="The instance's first feature.")
    x2 = Field(help="The instance's second feature.")
    kernel_width = Field(help="σ in exp(−D² / σ²).")
    n_samples = Field(help="How many samples to draw.")
    n_features = Field(help="K, the most weights to fit.")
    result = Field(read_only=True, help="The Explanation.")


def how_lime_works(*, renderer: str = "auto") -> HowLimeWorks:
    """Return a lesson in which a dragged instance takes LIME's line along a curved boundary.

    Parameters
    ----------
    renderer : "auto", "bqplot" or "svg"
        What draws the live charts.

    Returns
    -------
    widget
        Set ``x1``, ``x2``, ``kernel_width``, ``n_samples`` and ``n_features``; read ``result``.

    Examples
    --------
    >>> from pdlime_widgets import lessons
    >>> lesson = lessons.how_lime_works()
    >>> lesson.n_features = 1
    >>> len(lesson.result.weights)
    1
    """
    return HowLimeWorks(Fitting(), renderer)
