"""Lesson 1: partial dependence by hand, on six rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np

from pdlime_widgets.charts.description import Chart, Dots, Line
from pdlime_widgets.core.options import check_choice, check_flag
from pdlime_widgets.engines.partial_dependence import PartialDependence
from pdlime_widgets.lessons import worlds
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.ui import controls
from pdlime_widgets.ui.lesson import LessonState, Page, Panel, Sheet, Slider, plot, steps
from pdlime_widgets.ui.parsing import as_flag, choose
from pdlime_widgets.widgets.base import Field, Lesson

_GRIDS = {"area": steps(30, 120, 10), "distance": steps(0, 10, 1), "age": steps(0, 60, 10)}
_UNITS = {"area": "m²", "distance": "km", "age": "years"}
_TITLES = {name: f"{name} ({unit})" for name, unit in _UNITS.items()}


@cache
def _curve(feature: str) -> Curve:
    engine = PartialDependence(worlds.rent, worlds.flats())
    return engine.curve(feature, grid=_GRIDS[feature], ice=True)


@dataclass(frozen=True)
class Tracing(LessonState):
    """The lesson's state. ``traced`` holds the values that the slider has visited so far."""

    feature: str = "area"
    value: float = 30
    traced: tuple[float, ...] = (30,)
    with_ice: bool = False

    title = "What partial dependence computes"
    settings = ("traced", "with_ice")
    actions: ClassVar = {
        "feature": lambda _, sent: {"feature": choose(list(_GRIDS), sent)},
        "finish": lambda state, _: {"traced": _GRIDS[state.feature]},
        "restart": lambda state, _: {"traced": (), "value": _GRIDS[state.feature][0]},
        "ice": lambda _, sent: {"with_ice": as_flag(sent)},
    }
    tour: ClassVar = {
        "One point": {},
        "Two points": {"value": 40},
        "Half the curve": {"value": 70, "traced": _GRIDS["area"][:5]},
        "Every flat’s line": {"value": 120, "traced": _GRIDS["area"], "with_ice": True},
    }

    @property
    def dials(self) -> tuple[Slider]:
        label, pattern = f"Every flat’s {self.feature}", f"{{:g}} {_UNITS[self.feature]}"
        return (Slider("value", label, _GRIDS[self.feature], pattern),)

    @property
    def result(self) -> Curve:
        return _curve(self.feature)

    @property
    def dependence(self) -> float:
        return float(self.result.average[self._point])

    @property
    def _point(self) -> int:
        """The position of the slider's value in the grid."""
        return _GRIDS[self.feature].index(self.value)

    @property
    def _predictions(self) -> np.ndarray:
        """Each flat's predicted rent at the slider's value."""
        return np.asarray(self.result.ice)[:, self._point]

    def changed(self, changes: Mapping[str, Any]) -> Self:
        state = self
        feature = check_choice("feature", changes.get("feature", self.feature), list(_GRIDS))
        if feature != self.feature:
            state = replace(self, feature=feature, value=_GRIDS[feature][0], traced=())
        state = LessonState.changed(state, changes)
        check_flag("with_ice", state.with_ice)
        return replace(state, traced=state.dials[0].visited(state.traced, state.value))

    def for_handout(self, saved: Self) -> Self:
        grid = _GRIDS[self.feature]
        return self if self.traced == grid else replace(self, traced=grid[: self._point + 1])

    def describe(self) -> Page:
        done, total = len(self.traced), len(_GRIDS[self.feature])
        rents = " + ".join(f"{rent:.0f}" for rent in self._predictions)
        progress = "The curve is complete." if done == total else f"Traced: {done} of {total}."
        return Page(
            prompt="Move the slider a step at a time. Each overwrites a column and adds a point.",
            controls=[
                controls.select("feature", "Column", _GRIDS, list(_GRIDS).index(self.feature)),
                controls.button("finish", "Trace the rest"),
                controls.button("restart", "Start again"),
                controls.checkbox("ice", "Trace each flat too (ICE)", self.with_ice),
            ],
            dials=self.dials,
            outcome=f"With every flat’s {self.feature} set to {self.value} {_UNITS[self.feature]}, "
            f"the model predicts a mean rent of {self.dependence:.1f}. That is one point of the "
            f"partial dependence curve. {progress}",
            panels=[
                Panel(
                    "1. Overwrite, predict and average",
                    self._sheet(),
                    f"({rents}) ÷ {len(self._predictions)} = {self.dependence:.1f}. "
                    "The other columns keep their real values.",
                ),
                Panel("2. Plot the mean", self._plot()),
            ],
            source="Six synthetic flats, and a formula for a model. "
            "Distance is to the town centre.",
        )

    def _sheet(self) -> Sheet:
        flats = worlds.flats()
        cells = flats.assign(**{self.feature: self.value}, rent=self._predictions.astype(int))
        return Sheet(
            headers=["flat", *_TITLES.values(), "predicted rent"],
            rows=[[name, *map(str, row)] for name, row in zip("ABCDEF", cells.values, strict=True)],
            foot=("mean", f"{self.dependence:.1f}"),
            marked=1 + list(flats).index(self.feature),
            was=list(map(str, flats[self.feature])),
        )

    def _plot(self) -> Chart:
        grid, ice = self.result.grid.astype(float), np.asarray(self.result.ice)
        is_traced = np.isin(grid, list(self.traced))
        first, last = np.flatnonzero(is_traced)[[0, -1]]
        # A point that the slider has skipped leaves a gap in the lines.
        x = grid[first : last + 1]
        drawn = np.where(is_traced, np.vstack([self.result.average, ice]), np.nan)[
            :, first : last + 1
        ]
        mean, rows = drawn[0], drawn[1:]
        pad, at_value = 0.04 * np.ptp(grid), np.full(len(ice), self.value)
        return plot(
            (_TITLES[self.feature], grid[0] - pad, grid[-1] + pad),
            ("predicted rent", 0.85 * ice.min(), 1.05 * ice.max()),
            Line(x, rows if self.with_ice else rows[:0], tone="soft", width=1, opacity=0.7),
            Dots(at_value, self._predictions, tone="soft", label="each flat", area=30),
            Line(x, mean, width=3),
            Dots(grid[is_traced], self.result.average[is_traced], label="mean", area=50),
            Dots([self.value], [self.dependence], area=260, opacity=0.35),
        )


class WhatPDComputes(Lesson):
    feature = Field(help="The column to overwrite.")
    value = Field(help="What to overwrite it with.")
    dependence = Field(read_only=True, help="The mean prediction.")
    result = Field(read_only=True, help="The whole Curve.")


def what_pd_computes(*, renderer: str = "auto") -> WhatPDComputes:
    """Return a lesson that traces a partial dependence curve point by point, from six rows.

    Parameters
    ----------
    renderer : "auto", "bqplot" or "svg"
        What draws the live charts. "auto" takes bqplot wherever the notebook can show it.

    Returns
    -------
    widget
        Set ``feature`` ("area", "distance" or "age") and its ``value``. Read ``dependence``, the
        mean prediction at that value, and ``result``, the whole Curve. Its ``settings`` are
        ``traced``, the values visited so far, and ``with_ice``, which draws each row's own line.

    Examples
    --------
    >>> from pdlime_widgets import lessons
    >>> lesson = lessons.what_pd_computes()
    >>> lesson.value = 90
    >>> lesson.result.feature
    'area'
    """
    return WhatPDComputes(Tracing(), renderer)
