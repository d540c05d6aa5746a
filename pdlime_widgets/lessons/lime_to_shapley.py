"""Lesson 5: the same samples under LIME's usual kernel and under Shapley's."""

from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import product
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy.special import comb

from pdlime_widgets.analyses.lime.surrogate import kernel
from pdlime_widgets.charts.description import Axis, Bars, Chart, Dots, Mark, Tone, rules
from pdlime_widgets.core.formatting import format_number, format_prediction
from pdlime_widgets.engines.tabular_lime import TabularLime
from pdlime_widgets.lessons import worlds
from pdlime_widgets.results.explanation import Explanation
from pdlime_widgets.ui.lesson import LessonState, Page, Panel, Sheet, Slider, steps
from pdlime_widgets.widgets.base import Field, Lesson

_FEATURES = list(worlds.BORROWER)
_N_FEATURES = len(_FEATURES)
_KEPT = np.array(list(product([False, True], repeat=_N_FEATURES)))
"""Which features each of the 16 samples keeps. The first keeps none, and the last keeps all."""

_N_KEPT = _KEPT.sum(axis=1)
_SLIDERS = (
    Slider("interaction", "Interaction", steps(0, 40, 10)),
    Slider("kernel_width", "Exponential’s σ", (0.5, 0.7, 0.85, 1.2, 2, 5)),
    Slider("pin", "Its two ends weigh", (1, 10, 100, 1_000, 10_000, 1_000_000), "× {:,}"),
)
_TONES: dict[str, Tone] = {"exponential": "group", "Shapley": "accent"}


def _points(value: float, *, signed: bool = False) -> str:
    return format_prediction(value, 100, signed=signed)


@cache
def _samples(interaction: float) -> tuple[np.ndarray, Explanation]:
    """Return each sample's mean prediction, and the engine's Shapley values."""
    X, model = worlds.borrowers(), partial(worlds.risk_points, interaction=interaction)
    borrower = pd.Series(worlds.BORROWER)
    means = [model(X.assign(**borrower[kept])).mean() for kept in _KEPT]
    engine = TabularLime(model, X, kernel="shapley")
    return np.array(means), engine.explain(worlds.BORROWER, n_features=None)


def _shapley_kernel(kept: np.ndarray) -> np.ndarray:
    """Return the weight of a sample that keeps this many features. For none or all it is ∞."""
    with np.errstate(divide="ignore"):
        return (_N_FEATURES - 1) / (comb(_N_FEATURES, kept) * kept * (_N_FEATURES - kept))


@dataclass(frozen=True)
class Kernels(LessonState):
    """The lesson's state.

    ``pin`` multiplies the exponential kernel's weight for the two "ends": the samples that keep no
    feature and every feature.
    """

    interaction: float = 30
    kernel_width: float = 0.85
    pin: float = 1

    title = "From LIME to Shapley"
    tour: ClassVar = {
        "No interaction": {"interaction": 0},
        "A wide kernel": {"kernel_width": 5},
        "Both ends pinned": {"pin": 1_000_000},
    }

    @property
    def dials(self) -> tuple[Slider, ...]:
        return _SLIDERS

    @property
    def result(self) -> Explanation:
        return _samples(self.interaction)[1]

    def _exponential_kernel(self, kept: np.ndarray) -> np.ndarray:
        return kernel(_N_FEATURES - kept, self.kernel_width) * np.where(
            kept % _N_FEATURES, 1, self.pin
        )

    @cached_property
    def weights(self) -> dict[str, np.ndarray]:
        """Each kernel's weights, in the order of the columns."""
        means, root = _samples(self.interaction)[0], np.sqrt(self._exponential_kernel(_N_KEPT))
        design = np.column_stack([np.ones(len(_KEPT)), _KEPT])
        fitted = np.linalg.lstsq(design * root[:, None], means * root)[0]
        shapley = dict(zip(self.result.features, self.result.weights, strict=True))
        return {"exponential": fitted[1:], "Shapley": np.array([shapley[f] for f in _FEATURES])}

    def describe(self) -> Page:
        result, exponential = self.result, self.weights["exponential"]
        distance = _points(result.prediction - result.intercept)
        gap = float(_points(exponential.sum())) - float(distance)
        verdict = f"The exponential kernel’s add up to {_points(exponential.sum())}: "
        verdict += f"{_points(abs(gap))} too {'much' if gap > 0 else 'little'}."
        if not gap:
            difference = np.abs(exponential - self.weights["Shapley"]).max()
            verdict = (
                f"So do the exponential kernel’s, which differ by up to {_points(difference)}."
            )
            if not float(_points(difference)):
                verdict = "The exponential kernel’s are the same."
        return Page(
            prompt="Change the interaction and σ. Then make the two ends heavy, as Shapley’s are.",
            dials=_SLIDERS,
            outcome=f"The prediction is {distance} above the average, and Shapley’s weights add up "
            f"to {_points(result.weights.sum())}. {verdict}",
            panels=[
                self._samples_panel(),
                self._waterfalls_panel(),
                self._kernels_panel(),
                self._weights_panel(),
            ],
            source="A synthetic borrower, and a formula for risk in which three columns interact.",
        )

    def _samples_panel(self) -> Panel:
        means, exponential = _samples(self.interaction)[0], self._exponential_kernel(_N_KEPT)
        ends = _N_KEPT % _N_FEATURES == 0
        shapley = np.where(ends, 0, _shapley_kernel(_N_KEPT))
        marks = [
            Dots(_N_KEPT[ends] + 0.2, means[ends], label="infinite", area=420, hollow=True),
            Dots(
                _N_KEPT[~ends] + 0.2,
                means[~ends],
                label="Shapley",
                area=_areas(shapley[~ends] / 2),
                opacity=0.7,
            ),
            Dots(
                _N_KEPT - 0.2,
                means,
                tone="group",
                label="exponential",
                area=_areas(exponential / exponential.max()),
                opacity=0.7,
            ),
        ]
        x_axis = Axis.names("features kept", [str(k) for k in range(_N_FEATURES + 1)])
        share = exponential[0] / exponential.sum()
        return Panel(
            f"1. The same {len(_KEPT)} samples, weighed twice",
            Chart(x_axis, Axis.numbers("mean prediction", 20, 100), marks),
            "Keeping none gives the average; keeping all, the prediction. The exponential kernel "
            f"gives the first {'under 0.1%' if share < 0.001 else f'{share:.1%}'} of its weight.",
        )

    def _waterfalls_panel(self) -> Panel:
        average, prediction, rows = (
            self.result.intercept,
            self.result.prediction,
            np.arange(_N_FEATURES),
        )
        marks: list[Mark] = [
            rules(
                average, -0.5, average, _N_FEATURES + 0.5, tone="soft", dashed=True, label="average"
            ),
            rules(prediction, -0.5, prediction, _N_FEATURES + 0.5, tone="ink", label="prediction"),
        ]
        highest = prediction
        for top, (name, weights) in zip((-0.35, 0.0), self.weights.items(), strict=True):
            ends = average + np.cumsum(weights)
            starts, at = np.append(ends - weights, average), np.append(rows, _N_FEATURES) + top
            stops = np.append(ends, ends[-1])
            marks.append(Bars(starts, at, stops, at + 0.33, tone=_TONES[name], label=name))
            highest = max(highest, ends.max())
        signs = np.where(self.weights["Shapley"] > 0, "→", "←")
        names = [*map("{} {}".format, _FEATURES, signs), "sum"]
        x_axis = Axis.numbers("risk points", 25, max(110, highest + 5))
        return Panel(
            "2. Stack each kernel’s weights",
            Chart(x_axis, Axis.names("", names, downwards=True), marks),
            "Shapley’s fit must pass through both ends, so its sum stops at the prediction.",
            tab="2. Stack",
        )

    def _kernels_panel(self) -> Panel:
        kept = np.arange(_N_FEATURES + 1)
        both = zip(kept, self._exponential_kernel(kept), _shapley_kernel(kept), strict=True)
        rows = [[str(k), format_number(a, 2), f"{b:g}".replace("inf", "∞")] for k, a, b in both]
        return Panel(
            "3. What one sample weighs",
            Sheet(["features kept", *_TONES], rows),
            "The two ends make the weights add up. The rest decide how an interaction is shared.",
            tab="3. Kernels",
        )

    def _weights_panel(self) -> Panel:
        weights = np.column_stack(list(self.weights.values()))
        named = zip([*_FEATURES, "sum"], [*weights, weights.sum(axis=0)], strict=True)
        rows = [[name, *(_points(w, signed=True) for w in pair)] for name, pair in named]
        verdict = "and both kernels agree on it."
        if rows[-2][1] != rows[-2][2]:
            verdict = "yet the pinned exponential kernel gives it a part of the interaction."
        return Panel(
            "4. The weights",
            Sheet(["feature", *_TONES], rows),
            f"The column years interacts with nothing, {verdict}",
            tab="4. Weights",
        )


def _areas(shares: np.ndarray) -> np.ndarray:
    """Return the dots' areas. A sample with no weight is still drawn as a speck."""
    return np.maximum(420 * shares, 9)


class FromLimeToShapley(Lesson):
    interaction = Field(help="The size, in risk points, of the interaction of three columns.")
    kernel_width = Field(help="σ in exp(−features replaced / σ²).")
    pin = Field(help="A factor on the weight of the samples that keep no feature, or all.")
    result = Field(read_only=True, help="The Explanation with the Shapley kernel.")


def from_lime_to_shapley(*, renderer: str = "auto") -> FromLimeToShapley:
    """Return a lesson on why weights from the Shapley kernel add up, and the usual ones do not.

    Parameters
    ----------
    renderer : "auto", "bqplot" or "svg"
        What draws the live charts. "auto" takes bqplot wherever the notebook can show it.

    Returns
    -------
    widget
        Set ``interaction``, the size of the model's interaction; ``kernel_width``; and ``pin``, a
        factor on the exponential kernel's weight for the samples that keep no feature or every
        feature. Read ``result``, the Explanation by Shapley values.

    Examples
    --------
    >>> from pdlime_widgets import lessons
    >>> lesson = lessons.from_lime_to_shapley()
    >>> lesson.interaction = 0
    >>> round(float(lesson.result.weights.sum()), 6)
    15.0
    """
    return FromLimeToShapley(Kernels(), renderer)
