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
_SLIDERS = (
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
_X_AXIS, _Y_AXIS = Axis.numbers("x1", -3.6, 3.6), Axis.numbers("x2", -2.4, 2.4)
_NO_KERNEL = 1e9
"""At this kernel width, the samples are drawn from a unit Gaussian and all weigh the same."""


@cache
def _engine(n_samples: int) -> TabularLime:
    return TabularLime(worlds.wave, worlds.plane(), sampling="gaussian", n_samples=n_samples)


def _describe_slope(feature: str, weight: float) -> str:
    if abs(weight) < 0.005:
        return f"hardly changes with {feature}"
    return f"{'rises' if weight > 0 else 'falls'} by {abs(weight):.2f} for each unit of {feature}"


class _WeightedSamples(NamedTuple):
    """Weighted samples, their distances from the instance, and the kernel's width."""

    neighborhood: Neighborhood
    distances: np.ndarray
    width: float


@dataclass(frozen=True)
class Fitting(LessonState):
    """The lesson's state: the instance's two coordinates, and LIME's options."""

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
        return _SLIDERS

    @cached_property
    def weighted_samples(self) -> _WeightedSamples:
        """The samples, drawn widely and then weighted by the kernel, as in the paper.

        The engine normally draws straight from the kernel. That tends to the same fit, but gives
        every sample the same weight, so there would be nothing to see.
        """
        lime = _engine(self.n_samples).explainer.lime.with_kernel_width(_NO_KERNEL)
        neighborhood = lime.examine([self.x1, self.x2], None, None)
        distances = np.linalg.norm(neighborhood.samples.design, axis=1)
        width, notices = usable_width(distances**2, self.kernel_width)
        # `kernel` gives 1 to the nearest sample, so the instance itself is put in as that one.
        samples = replace(
            neighborhood.samples, weights=kernel(np.append(0, distances**2), width)[1:]
        )
        return _WeightedSamples(
            replace(neighborhood, samples=samples, notices=notices), distances, width
        )

    @cached_property
    def result(self) -> Explanation:
        return self.weighted_samples.neighborhood.explain(self.n_features, None)

    @property
    def _slopes(self) -> np.ndarray:
        """The surrogate's weights for x1 and x2, with 0 for a feature that was left out."""
        fitted = dict(zip(self.result.features, self.result.weights, strict=True))
        return np.array([fitted.get(feature, 0.0) for feature in _FEATURES])

    def describe(self) -> Page:
        result = self.result
        moves = join_words(map(_describe_slope, result.features, result.weights))
        return Page(
            prompt="Drag the instance along the boundary, and watch the straight line follow.",
            dials=_SLIDERS,
            outcome=f"The model predicts {result.prediction:.2f} here, and LIME’s line "
            f"{format_prediction(result.local_prediction, 10)}. Nearby, says the line, "
            f"the prediction {moves}.",
            panels=[
                self._samples_panel(),
                self._kernel_panel(),
                self._loss_panel(),
                self._lasso_panel(),
            ],
            notices=result.notices,
            source="A synthetic model: the probability of lying above a sine wave. "
            "Samples get Gaussian noise.",
        )

    def _dots(self, x: np.ndarray, y: np.ndarray, size: int, legend: bool = False) -> list[Mark]:
        """Return the samples, coloured by the model's answer and sized by weight."""
        samples = self.weighted_samples.neighborhood.samples
        high = samples.outputs[:, 0] > 0.5
        sides: Any = ("raises", high, "above 0.5"), ("lowers", ~high, "below")
        # A sample with no weight is still drawn as a speck.
        areas = np.maximum(samples.weights, 0.03)
        return [
            Dots(
                x[on],
                y[on],
                tone=tone,
                label=label if legend else "",
                area=size * areas[on],
                opacity=0.7,
            )
            for tone, on, label in sides
        ]

    def _samples_panel(self) -> Panel:
        neighborhood, _, width = self.weighted_samples
        here = np.array([self.x1, self.x2])
        x = np.linspace(_X_AXIS.start, _X_AXIS.end, 90)
        y, outline = worlds.boundary(x), [*x, x[-1], x[0]]
        angles = np.linspace(0, 2 * np.pi, 49)
        ring = self.x1 + width * np.cos(angles), self.x2 + width * np.sin(angles)
        (z1, z2), (line1, line2) = (
            (here + neighborhood.samples.design).T,
            (here + self._surrogate_boundary()).T,
        )
        layers = [
            Area(outline, [*y, _Y_AXIS.end, _Y_AXIS.end], tone="raises", opacity=0.12),
            Area(outline, [*y, _Y_AXIS.start, _Y_AXIS.start], tone="lowers", opacity=0.12),
            *self._dots(z1, z2, 110, legend=True),
            Line(x, y, tone="soft", width=1.5),
            Line(*ring, tone="ink", label="σ", width=1.8, dashed=True),
            Line(line1, line2, label="LIME’s line", width=3),
            Dots([self.x1], [self.x2], tone="ink", label="instance", area=220),
        ]
        corners = np.array([(x1, x2) for x1 in x[[0, -1]] for x2 in (_Y_AXIS.start, _Y_AXIS.end)])
        above = self.result.local_prediction + (corners - here) @ self._slopes > 0.5
        caption = "The model gives 0.5 on the wavy boundary, and the surrogate on LIME’s line."
        if above.all() or not above.any():
            caption = (
                f"The surrogate is {'above' if above[0] else 'below'} 0.5 all over this chart."
            )
        return Panel(
            "1. Sample nearby, and ask the model",
            Chart(_X_AXIS, _Y_AXIS, layers, square=True),
            f"A larger dot weighs more. {caption}",
            drags=("x1", "x2"),
        )

    def _surrogate_boundary(self) -> np.ndarray:
        """Return two points on the line where the surrogate is 0.5, relative to the instance."""
        slopes = self._slopes
        steepness = max(float(np.linalg.norm(slopes)), 1e-9)
        uphill = slopes / steepness
        away = np.clip((0.5 - self.result.local_prediction) / steepness, -20, 20)
        return away * uphill + np.outer([-10, 10], [-uphill[1], uphill[0]])

    def _kernel_panel(self) -> Panel:
        neighborhood, distances, width = self.weighted_samples
        grid, weights = np.linspace(0, 4, 81), neighborhood.samples.weights
        layers = [
            Line(grid, kernel(grid**2, width), tone="soft", label="π = exp(−D² / σ²)", width=1.5),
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

    def _loss_panel(self) -> Panel:
        samples, result = self.weighted_samples.neighborhood.samples, self.result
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

    def _lasso_panel(self) -> Panel:
        moments = self.weighted_samples.neighborhood.moments
        penalties, path = lasso_path(moments.gram, moments.cross[:, 0], 8)
        penalty_lifted = 100 * (1 - penalties / penalties[0])
        stop = penalty_lifted[np.flatnonzero((path != 0).sum(axis=0) <= self.n_features)[-1]]
        first, second = _FEATURES if path[0, 1] else _FEATURES[::-1]
        limit = max(0.5, 1.1 * np.abs(path).max())
        allowed = [0, 0, stop, stop], [-limit, limit, limit, -limit]
        layers = [
            Area(*allowed, label=f"at most K = {self.n_features}", opacity=0.13),
            Line(penalty_lifted, path[0], tone="ink", label="x1", width=2.5),
            Line(penalty_lifted, path[1], tone="group", label="x2", width=2.5, dashed=True),
        ]
        axes = ("share of the penalty lifted (%)", 0, 100), ("lasso weight", -limit, limit)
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
    """Return a lesson that shows LIME's four steps while you drag an instance across a plane.

    Parameters
    ----------
    renderer : "auto", "bqplot" or "svg"
        What draws the live charts. "auto" takes bqplot wherever the notebook can show it.

    Returns
    -------
    widget
        Set the instance's ``x1`` and ``x2``, and ``kernel_width``, which may all lie between their
        sliders' stops; and ``n_samples`` and ``n_features``. Read ``result``, the Explanation.
        A handout has fewer stops: four widths, two sample counts and 15 places for the instance.

    Examples
    --------
    >>> from pdlime_widgets import lessons
    >>> lesson = lessons.how_lime_works()
    >>> lesson.n_features = 1
    >>> len(lesson.result.weights)
    1
    """
    return HowLimeWorks(Fitting(), renderer)
