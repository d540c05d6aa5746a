"""Lesson 2: three ways in which partial dependence misleads."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from pdlime_widgets.analyses.realism.unrealistic_rows import NearRows
from pdlime_widgets.charts.description import Bars, Dots, Line, Mark
from pdlime_widgets.core.formatting import count_of, format_prediction, format_share
from pdlime_widgets.engines.partial_dependence import PartialDependence
from pdlime_widgets.lessons import worlds
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.ui.lesson import LessonState, Page, Panel, Slider, plot, steps
from pdlime_widgets.widgets.base import Field, Lesson

_HEIGHTS = steps(150, 200, 2.5)
_USUAL_HEIGHT = 175
_LARGE_ERROR = 0.2
"""A curve that is off by more litres than this is said to have parted from the true effect."""

_CORRELATION = Slider("correlation", "Correlation of height and weight", steps(0, 0.95, 0.05))
_HEIGHT = Slider("height", "Height that PD gives everyone", _HEIGHTS, "{:g} cm")
_SHARE = Slider("gene_share", "Patients with the gene", steps(0, 1, 0.1), "{:.0%}")
_WET = Slider(
    "wet_rows", f"Fields with over {worlds.WET} mm of rain", (0, 1, 2, 5, 10, 20, 50, 150)
)
_SLIDERS = {"correlated": [_CORRELATION, _HEIGHT], "opposed": [_SHARE], "sparse": [_WET]}


@cache
def _people(correlation: float) -> tuple[pd.DataFrame, list[Curve], NearRows]:
    """Return the people, height's true curve, PD and ALE, and a test for unrealistic rows."""
    model, X = worlds.people(correlation)
    engine = PartialDependence(model, X)
    truth = PartialDependence(worlds.lung_capacity, X).curve("height", grid=_HEIGHTS)
    curves = [truth, engine.curve("height", grid=_HEIGHTS), engine.ale("height")]
    return X, curves, NearRows(engine.context.table, [0, 1], np.arange(len(X)))


@cache
def _patients(share: float) -> Curve:
    engine = PartialDependence(worlds.recovery, worlds.patients(share))
    return engine.curve("dose", grid=steps(0, 100, 10), ice=True)


@cache
def _fields(wet_rows: int) -> tuple[Curve, Curve, pd.DataFrame, np.ndarray]:
    """Return the forest's curve for rainfall, the true curve, and the forest's X and y."""
    model, X, y = worlds.fields(wet_rows)
    # For so small a forest, calling the model is quicker than compiling the fast path.
    curve, truth = (
        PartialDependence(f, X, method="model").curve("rainfall", grid=steps(300, 1500, 25))
        for f in (model, worlds.harvest)
    )
    return curve, truth, X, y


def _from_usual_height(curve: Curve) -> np.ndarray:
    """Return a curve's change from the usual height, so that PD and ALE can share one axis."""
    heights = np.interp([_USUAL_HEIGHT, *_HEIGHTS], curve.grid, curve.average)
    return heights[1:] - heights[0]


def _true_effect_band(x: Any, y: np.ndarray) -> Mark:
    """Draw the true effect as a wide band, which still shows under a curve that follows it."""
    return Line(x, y, tone="group", label="true effect", width=10, opacity=0.35)


@dataclass(frozen=True)
class Pitfalls(LessonState):
    """The lesson's state: the scene that is open, and the sliders of all three scenes."""

    scene: str = "correlated"
    correlation: float = 0
    height: float = 200
    gene_share: float = 0.5
    wet_rows: int = 2

    title = "When partial dependence lies"
    scenes: ClassVar = {
        "correlated": "1. Impossible rows",
        "opposed": "2. Opposite effects",
        "sparse": "3. A sparse range",
    }
    tour: ClassVar = {
        "No correlation": {},
        "Impossible rows": {"correlation": 0.95},
        "Opposite effects": {"scene": "opposed"},
        "A sparse range": {"scene": "sparse"},
        "The range filled": {"scene": "sparse", "wet_rows": 150},
    }

    @property
    def dials(self) -> tuple[Slider, ...]:
        return _CORRELATION, _HEIGHT, _SHARE, _WET

    @property
    def result(self) -> Curve:
        if self.scene == "correlated":
            return _people(self.correlation)[1][1]
        return _patients(self.gene_share) if self.scene == "opposed" else _fields(self.wet_rows)[0]

    def for_handout(self, saved: Self) -> Self:
        of_scene = {slider.name: getattr(self, slider.name) for slider in _SLIDERS[self.scene]}
        return replace(saved, scene=self.scene, **of_scene)

    def describe(self) -> Page:
        if self.scene == "correlated":
            return _correlated_page(self.correlation, self.height)
        return (
            _opposed_page(self.gene_share)
            if self.scene == "opposed"
            else _sparse_page(self.wet_rows)
        )


def _correlated_page(correlation: float, height: float) -> Page:
    """Show that correlated features make PD ask the model about impossible rows."""
    X, (truth, curve, ale), realism = _people(correlation)
    synthetic_heights = np.full(len(X), float(height))
    unrealistic = format_share(realism.unlike({0: synthetic_heights}).mean())
    least_likely_weight = X.weight.min() if height >= _USUAL_HEIGHT else X.weight.max()
    true, dependence, local = map(_from_usual_height, (truth, curve, ale))
    pd_error, ale_error = (np.abs(effect - true).max() for effect in (dependence, local))
    wrong = [name for name, error in (("PD", pd_error), ("ALE", ale_error)) if error > _LARGE_ERROR]
    verdicts = ("Both curves follow", f"{''.join(wrong)} has parted from", "Both have parted from")
    cloud = [
        Dots(X.height, X.weight, tone="soft", label="real people", area=14, opacity=0.55),
        Dots(synthetic_heights, X.weight, label="PD’s made-up rows", area=18, opacity=0.5),
        Dots(
            [height],
            [least_likely_weight],
            tone="ink",
            label=f"{height:g} cm, {least_likely_weight:.0f} kg",
            area=90,
        ),
    ]
    effects = [
        _true_effect_band(_HEIGHTS, true),
        Line(_HEIGHTS, dependence, label="PD", width=3.5),
        Line(_HEIGHTS, local, tone="danger", label="ALE", width=1.5),
        Dots([height], [dependence[_HEIGHTS.index(height)]], area=90),
    ]
    limit = max(2.0, 1.1 * np.abs(dependence).max())
    change = "change in lung capacity (litres)", -limit, limit
    return Page(
        prompt="Change the correlation, and compare the made-up rows with the real people.",
        dials=_SLIDERS["correlated"],
        outcome=f"At {height:g} cm, {unrealistic} of the made-up rows are unlike any real person. "
        f"{verdicts[len(wrong)]} the true effect: PD is off by up to {pd_error:.2f} litres, "
        f"and ALE by up to {ale_error:.2f}.",
        panels=[
            Panel(
                "The rows that PD asks about",
                plot(("height (cm)", 138, 212), ("weight (kg)", 36, 104), *cloud),
                "PD changes each person’s height and keeps their weight. "
                "Away from the cloud, nothing has taught the model what to say.",
            ),
            Panel(
                "The effect of height",
                plot(("height (cm)", 148, 202), change, *effects),
                f"Each curve is measured from {_USUAL_HEIGHT} cm. ALE (accumulated local effects) "
                "moves each person only a little, so it asks about rows like real ones.",
            ),
        ],
        notices=curve.notices,
        source=f"{len(X)} synthetic people. The model is a cubic polynomial, "
        "fitted again at each correlation.",
    )


def _opposed_page(share: float) -> Page:
    """Show that opposite effects in two groups cancel in the average."""
    curve = _patients(share)
    grid, ice = curve.grid.astype(float), np.asarray(curve.ice)
    changes, change = ice[:, -1] - ice[:, 0], curve.average[-1] - curve.average[0]
    up, down = ice[changes > 0], ice[changes < 0]
    movement = f"PD moves by {format_prediction(change, 100, signed=True)} points"
    if abs(change) < 1e-9:
        movement = "PD is flat, as if the dose did not matter"
    on_average = "Every line runs the same way, so nothing cancels in their mean."
    on_lines = "The lines are parallel: among these patients the dose acts alike."
    if len(up) and len(down):
        cancelled = 1 - abs(change) / np.abs(changes).mean()
        on_average = (
            f"Opposite effects cancel: the mean loses {format_share(cancelled)} of their size."
        )
        on_lines = "The lines are not parallel, so the dose interacts with another feature."
    axes = ("dose (mg)", 0, 100), ("predicted recovery score", 10, 90)
    average = Line(grid, curve.average, label="PD", width=3.5)
    lines = [
        Line(grid, up, tone="raises", label="dose raises it", width=1, opacity=0.7),
        Line(grid, down, tone="lowers", label="dose lowers it", width=1, opacity=0.7),
    ]
    return Page(
        prompt="Compare the two charts, then change how many patients carry the gene.",
        dials=_SLIDERS["opposed"],
        outcome=f"From no dose to the full dose, {movement}. The prediction rises for "
        f"{count_of(len(up), 'patient')} and falls for {len(down)}, "
        f"each by {np.abs(changes).mean():.1f} points.",
        panels=[
            Panel("The average alone", plot(*axes, average), on_average),
            Panel(
                "Each patient’s own line (ICE)",
                plot(*axes, *lines, average),
                on_lines,
            ),
        ],
        notices=curve.notices,
        source=f"{len(ice)} synthetic patients, and a formula for a model.",
    )


def _sparse_page(wet_rows: int) -> Page:
    """Show that a curve looks just as sure where there are hardly any rows."""
    curve, truth, X, y = _fields(wet_rows)
    errors = np.abs(curve.average - truth.average)
    dry, wet = errors[curve.grid <= worlds.WET].max(), errors[curve.grid > worlds.WET].max()
    axes = ("rainfall (mm)", 280, 1520), ("harvest (tonnes a hectare)", 0, 10)
    starts, ends = np.reshape(curve.axis.thin_spans, (-1, 2)).T
    thin = Bars(starts, 0, ends, 10, tone="caution", label="few rows", opacity=0.15)
    rows = Dots(X.rainfall, y, tone="soft", label="real fields", area=16, opacity=0.7)
    line = Line(curve.grid, curve.average, label="PD", width=3.5)
    on_rows = "Nothing is shaded: every rainfall has enough real rows near it."
    on_curve = (
        f"With rows all along it, the line stays within {errors.max():.1f} tonnes of the truth."
    )
    if len(starts):
        shaded = ((curve.grid[:, None] >= starts) & (curve.grid[:, None] <= ends)).any(axis=1)
        on_rows = "Shading marks rainfalls with few real rows near them."
        on_curve = (
            "The line looks as sure in the shade as anywhere. "
            f"There it is off by up to {errors[shaded].max():.1f} tonnes."
        )
    shade = [thin] if len(starts) else []
    return Page(
        prompt="Change how many wet fields are in the data, and watch the right half of the curve.",
        dials=_SLIDERS["sparse"],
        outcome=f"With {count_of(wet_rows, 'field')} above {worlds.WET} mm, PD is off there by up "
        f"to {wet:.1f} tonnes. Below, where there are {len(X) - wet_rows}, "
        f"it is off by up to {dry:.1f}.",
        panels=[
            Panel(
                "The rows that the model learned from",
                plot(*axes, *shade, rows),
                on_rows,
            ),
            Panel(
                "The effect of rainfall",
                plot(*axes, *shade, _true_effect_band(truth.grid, truth.average), line),
                on_curve,
            ),
        ],
        notices=curve.notices,
        source="Synthetic fields. The model is a random forest, fitted again at each step.",
    )


class WhenPDLies(Lesson):
    scene = Field(help="'correlated', 'opposed' or 'sparse'.")
    correlation = Field(help="The correlation between height and weight.")
    height = Field(help="The height that every synthetic row is given.")
    gene_share = Field(help="The share of patients whom the dose helps.")
    wet_rows = Field(help="How many rows lie in the sparse range.")
    result = Field(read_only=True, help="The scene's Curve.")


def when_pd_lies(*, renderer: str = "auto") -> WhenPDLies:
    """Return a lesson on correlated features, effects that cancel, and sparse ranges.

    Parameters
    ----------
    renderer : "auto", "bqplot" or "svg"
        What draws the live charts. "auto" takes bqplot wherever the notebook can show it.

    Returns
    -------
    widget
        Set ``scene`` to "correlated", whose traits are ``correlation`` and ``height``; to
        "opposed", with ``gene_share``; or to "sparse", with ``wet_rows``. Read ``result``, the
        scene's Curve.

    Examples
    --------
    >>> from pdlime_widgets import lessons
    >>> lesson = lessons.when_pd_lies()
    >>> lesson.correlation = 0.9
    >>> lesson.result.notices[0].code
    'correlated'
    """
    return WhenPDLies(Pitfalls(), renderer)
