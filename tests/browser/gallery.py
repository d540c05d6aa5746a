"""A lesson whose charts hold every kind of mark, and the colour that some points must have."""

from dataclasses import dataclass

import numpy as np

from pdlime_widgets.charts.description import Area, Axis, Bars, Cells, Chart, Dots, Image, Line
from pdlime_widgets.ui.lesson import LessonState, Page, Panel
from pdlime_widgets.widgets.base import Lesson

ORANGE, BLUE, GREEN, WHITE = (224, 116, 28), (59, 139, 203), (18, 160, 135), (255, 255, 255)
RED, BLACK, NAN = (255, 0, 0), (0, 0, 0), np.nan

_ACROSS, _DOWN = Axis("x", 10, 20, []), Axis("y", 10, 0, [])
_SHAPES = Chart(
    _ACROSS,
    _DOWN,
    [
        Area([10, 14, 14, 10, NAN, 11, 11, 13, 13], [0, 0, 4, 4, NAN, 1, 3, 3, 1], tone="raises"),
        Bars(15, [0, 2], [19, 17], [1, 3], tones=["lowers", "group"]),
        Line([10, 13, NAN, 17, 20], [6, 6, NAN, 6, 6], tone="group", width=9),
        Line([10, 20], [[7, 7], [8, 8]], tone="lowers", width=9),
        Dots([12, NAN], [9, 5], tone="raises", area=300),
        Dots([18], [9], tone="raises", area=300, hollow=True),
    ],
)
_CELLS = Cells(
    np.array([10, 12, 20]),
    np.array([0, 8, 10]),
    np.array([[0, 1], [1, 0]]),
    extent=(0, 1),
    ends=("0", "1"),
    ramp=["#ff0000", "#000000"],
)
_PICTURE = np.kron([[RED, BLACK], [BLUE, GREEN]], np.ones((8, 8, 1))).astype(np.uint8)

PROBES = [
    (
        _SHAPES,
        {
            (10.5, 2): ORANGE,
            (12, 2): WHITE,
            (18, 0.5): BLUE,
            (16, 2.5): GREEN,
            (18, 2.5): WHITE,
            (12, 6): GREEN,
            (15, 6): WHITE,
            (15, 7): BLUE,
            (15, 7.5): WHITE,
            (15, 8): BLUE,
            (12, 9): ORANGE,
            (18, 9): WHITE,
        },
    ),
    (
        Chart(_ACROSS, Axis("y", 0, 10, []), [_CELLS]),
        {(11, 7): RED, (11, 9): BLACK, (13, 7): BLACK, (13, 9): RED},
    ),
    (
        Chart(_ACROSS, _DOWN, [Image(_PICTURE)]),
        {(12, 2): RED, (18, 2): BLACK, (12, 8): BLUE, (18, 8): GREEN},
    ),
]


@dataclass(frozen=True)
class _Gallery(LessonState):
    title, tour, dials = "Marks", {}, ()

    def describe(self):
        panels = [Panel(f"Chart {k}", chart) for k, (chart, _) in enumerate(PROBES)]
        return Page(prompt="", dials=[], outcome="", panels=panels, source="")


def gallery(renderer="auto"):
    return Lesson(_Gallery(), renderer)
