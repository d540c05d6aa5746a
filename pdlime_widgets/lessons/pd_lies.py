"""Lesson 2: three ways in which partial dependence misleads."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from pdlime_widgets.analyses.dependence.realism import NearRows
from pdlime_widgets.charts.description import Bars, Dots, Line, Mark
from pdlime_widgets.core.formatting import count_of, format_prediction, format_share
from pdlime_widgets.engines.partial_dependence import PartialDependence
from pdlime_widgets.lessons import worlds
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.ui.lesson import LessonState, Page, Panel, Slider, plot, steps
from pdlime_widgets.widgets.base import Field, Lesson

_HEIGHTS = steps(150, 200, 2.5)
_USUAL_HEIGHT = 175
_ASTRAY = 0.2
_CORRELATION = Slider("correlation", "Correlation of height and weight", steps(0, 0.95, 0.05))
_HEIGHT = Slider("height", "Height that PD gives everyone", _HEIGHTS, "{:g} cm")
_SHARE = Slider("gene_share", "Patients with the gene", steps(0, 1, 0.1), "{:.0%}")
_WET = Slider(
    "wet_rows", f"Fields with over {worlds.WET} mm of rain", (0, 1, 2, 5, 10, 20, 50, 150)
)
_DIALS = {"correlated": [_CORRELATION, _HEIGHT], "opposed": [_SHARE], "sparse": [_WET]}


@cache
def _people(correlation: float) -> tuple[pd.DataFrame, list[Curve], NearRows]:
    """Return the people; the true effect of height, its PD and its ALE; and what is like them."""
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
    model, X, y = worlds.fields(wet_rows)
    # Reading so small a forest's trees would not repay compiling the walk.
    curve, truth = (
        PartialDependence(f, X, method="model").curve("rainfall", grid=steps(300, 1500, 25))
        for f in (model, worlds.harvest)
    )
    return curve, truth, X, y


def _from_usual_height(curve: Curve) -> np.ndarray:
    """ALE has no level of its own, so all three curves are measured from one height."""
    heights = np.interp([_USUAL_HEIGHT, *_HEIGHTS], curve.grid, curve.average)
    return heights[1:] - heights[0]


def _truth(x: Any, y: np.ndarray) -> Mark:
    """A wide band, so that it still shows under a curve that follows it."""
    return Line(x, y, tone="group", label="true effect", width=10, opacity=0.35)


@dataclass(frozen=True)
class Pitfalls(LessonState):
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
        own = {dial.name: getattr(self, dial.name) for dial in _DIALS[self.scene]}
        return replace(saved, scene=self.scene, **own)

    def describe(self) -> Page:
        if self.scene == "correlated":
            return _correlated(self.correlation, self.height)
        return _opposed(self.gene_share) if self.scene == "opposed" else _sparse(self.wet_rows)


def _correlated(correlation: float, height: float) -> Page:
    X, (truth, curve, ale), realism = _people(correlation)
    made_up = np.full(len(X), float(height))
    unlike = format_share(realism.unlike({0: made_up}).mean())
    oddest = X.weight.min() if height >= _USUAL_HEIGHT else X.weight.max()
    true, dependence, local = map(_from_usual_height, (truth, curve, ale))
    pd_error, ale_error = (np.abs(effect - true).max() for effect in (dependence, local))
    astray = [name for name, error in (("PD", pd_error), ("ALE", ale_error)) if error > _ASTRAY]
    verdict = ("Both curves follow", f"{''.join(astray)} has parted from", "Both have parted from")
    cloud = [
        Dots(X.height, X.weight, tone="soft", label="real people", area=14, opacity=0.55),
        Dots(made_up, X.weight, label="PD’s made-up rows", area=18, opacity=0.5),
        Dots([height], [oddest], tone="ink", label=f"{height:g} cm, {oddest:.0f} kg", area=90),
    ]
    effects = [
        _truth(_HEIGHTS, true),
        Line(_HEIGHTS, dependence, label="PD", width=3.5),
        Line(_HEIGHTS, local, tone="danger", label="ALE", width=1.5),
        Dots([height], [dependence[_HEIGHTS.index(height)]], area=90),
    ]
    reach = max(2.0, 1.1 * np.abs(dependence).max())
    change = "change in lung capacity (litres)", -reach, reach
    return Page(
        prompt="Change the correlation, and compare the made-up rows with the real people.",
        dials=_DIALS["correlated"],
        outcome=f"At {height:g} cm, {unlike} of the made-up rows are unlike any real person. "
        f"{verdict[len(astray)]} the true effect: PD is off by up to {pd_error:.2f} litres, "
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


def _opposed(share: float) -> Page:
    curve = _patients(share)
    grid, ice = curve.grid.astype(float), np.asarray(curve.ice)
    changes, change = ice[:, -1] - ice[:, 0], curve.average[-1] - curve.average[0]
    up, down = ice[changes > 0], ice[changes < 0]
    said = f"PD moves by {format_prediction(change, 100, signed=True)} points"
    if abs(change) < 1e-9:
        said = "PD is flat, as if the dose did not matter"
    mixed = "Every line runs the same way, so nothing cancels in their mean."
    shapes = "The lines are parallel: among these patients the dose acts alike."
    if len(up) and len(down):
        cancelled = 1 - abs(change) / np.abs(changes).mean()
        mixed = f"Opposite effects cancel: the mean loses {format_share(cancelled)} of their size."
        shapes = "The lines are not parallel, so the dose interacts with another feature."
    axes = ("dose (mg)", 0, 100), ("predicted recovery score", 10, 90)
    average = Line(grid, curve.average, label="PD", width=3.5)
    lines = [
        Line(grid, up, tone="raises", label="dose raises it", width=1, opacity=0.7),
        Line(grid, down, tone="lowers", label="dose lowers it", width=1, opacity=0.7),
    ]
    return Page(
        prompt="Compare the two charts, then change how many patients carry the gene.",
        dials=_DIALS["opposed"],
        outcome=f"From no dose to the full dose, {said}. The prediction rises for "
        f"{count_of(len(up), 'patient')} and falls for {len(down)}, "
        f"each by {np.abs(changes).mean():.1f} points.",
        panels=[
            Panel("The average alone", plot(*axes, average), mixed),
            Panel(
                "Each patient’s own line (ICE)",
                plot(*axes, *lines, average),
                shapes,
            ),
        ],
        notices=curve.notices,
        source=f"{len(ice)} synthetic patients, and a formula for a model.",
    )


def _sparse(wet_rows: int) -> Page:
    curve, truth, X, y = _fields(wet_rows)
    errors = np.abs(curve.average - truth.average)
    dry, wet = errors[curve.grid <= worlds.WET].max(), errors[curve.grid > worlds.WET].max()
    axes = ("rainfall (mm)", 280, 1520), ("harvest (tonnes a hectare)", 0, 10)
    starts, ends = np.reshape(curve.axis.thin_spans, (-1, 2)).T
    thin = Bars(starts, 0, ends, 10, tone="caution", label="few rows", opacity=0.15)
    rows = Dots(X.rainfall, y, tone="soft", label="real fields", area=16, opacity=0.7)
    line = Line(curve.grid, curve.average, label="PD", width=3.5)
    shading = "Nothing is shaded: every rainfall has enough real rows near it."
    doubt = f"With rows all along it, the line stays within {errors.max():.1f} tonnes of the truth."
    if len(starts):
        shaded = ((curve.grid[:, None] >= starts) & (curve.grid[:, None] <= ends)).any(axis=1)
        shading = "Shading marks rainfalls with few real rows near them."
        doubt = (
            "The line looks as sure in the shade as anywhere. "
            f"There it is off by up to {errors[shaded].max():.1f} tonnes."
        )
    shade = [thin] if len(starts) else []
    return Page(
        prompt="Change how many wet fields are in the data, and watch the right half of the curve.",
        dials=_DIALS["sparse"],
        outcome=f"With {count_of(wet_rows, 'field')} above {worlds.WET} mm, PD is off there by up "
        f"to {wet:.1f} tonnes. Below, where there are {len(X) - wet_rows}, "
        f"it is off by up to {dry:.1f}.",
        panels=[
            Panel(
                "The rows that the model learned from",
                plot(*axes, *shade, rows),
                shading,
            ),
            Panel(
                "The effect of rainfall",
                plot(*axes, *shade, _truth(truth.grid, truth.average), line),
                doubt,
            ),
        ],
        notices=curve.notices,
        source="Synthetic fields. The model is a random forest, fitted again at each step.",
    )


class WhenPDLies(Lesson):
    scene = Field(help="'correlated', 'opposed' or 'sparse'.")
    correlation = Field(help="Between height and weight.")
    height = Field(help="The height of the made-up rows.")
    gene_share = Field(help="The share of patients whom the dose helps.")
    wet_rows = Field(help="How many rows lie in the sparse range.")
    result = Field(read_only=True, help="The scene's Curve.")


def when_pd_lies(*, renderer: str = "auto") -> WhenPDLies:
    """Return a lesson on correlated features, effects that cancel, and sparse ranges.

    Parameters
    ----------
    renderer : "auto", "bqplot" or "svg"
        What draws the live charts.

    Returns
    -------
    widget
        Set ``scene``, ``correlation``, ``height``, ``gene_share`` and ``wet_rows``;
        read ``result``.

    Examples
    --------
    >>> from pdlime_widgets import lessons
    >>> lesson = lessons.when_pd_lies()
    >>> lesson.correlation = 0.9
    >>> lesson.result.notices[0].code
    'correlated'
    """
    return WhenPDLies(Pitfalls(), renderer)
