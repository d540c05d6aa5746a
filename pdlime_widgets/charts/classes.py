"""Builds the charts that show the curves of all of a classifier's classes together."""

from dataclasses import replace
from typing import Any

from pdlime_widgets.charts.dependence import curve_chart, thumbnail_chart, thumbnail_mark
from pdlime_widgets.charts.description import SERIES, Chart, Mark, Tone
from pdlime_widgets.charts.groups import marks_chart, series
from pdlime_widgets.core.units import Quantity, Units
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.curve_set import CurveSet


def class_tones(classes: CurveSet, chosen: Any = None) -> dict[Any, Tone]:
    """Return the color of each class that gets one.

    If there are more classes than colors, they go to the ``chosen`` class and to those whose
    curves change most. The others are drawn in gray.
    """
    colored = sorted(classes.most_changing, key=lambda label: label != chosen)[: len(SERIES)]
    return dict(zip((label for label in classes.curves if label in colored), SERIES, strict=False))


def class_marks(classes: CurveSet, centred: bool = False, chosen: Any = None) -> list[Mark]:
    """Return a line for each class but the ``chosen`` one, which the caller draws."""
    tones, marks = class_tones(classes, chosen), []
    gray = [curve for label, curve in classes.curves.items() if label not in tones]
    shared_label = "1 other class" if len(gray) == 1 else f"{len(gray):,} other classes"
    for k, curve in enumerate(gray):
        marks += series(curve, centred, "soft", shared_label if k == 0 else "", width=1)
    for label, tone in reversed(tones.items()):  # The legend starts with the topmost mark.
        if label != chosen:
            marks += series(classes.curves[label], centred, tone, classes.titles[label], width=2.2)
    return marks


def _reworded(curve: Curve, words: str) -> Quantity:
    """Return other words for a curve's quantity, in the same units."""
    return Quantity(words, is_share=Units.of(curve.quantity).percent)


def classes_chart(classes: CurveSet) -> Chart:
    first = next(iter(classes.curves.values()))
    scale = max(curve.scale for curve in classes.curves.values())
    chart = marks_chart(
        first, class_marks(classes), _reworded(first, classes.class_quantity), scale
    )
    return replace(chart, summary=classes.summary)


def curve_among_classes(
    curve: Curve, classes: CurveSet, *, centred: bool, more: list[Mark], **options: Any
) -> Chart:
    """Return one class's `curve_chart`, with the other classes' average curves added."""
    chosen = curve.target
    named = classes.titles[chosen], class_tones(classes, chosen)[chosen]
    more = [*more, *class_marks(classes, centred, chosen)]
    together = replace(curve, quantity=_reworded(curve, classes.class_quantity))
    chart = curve_chart(together, centred=centred, more=more, named=named, **options)
    return replace(chart, summary=classes.summary)


def classes_thumbnail(classes: CurveSet, extent: tuple[float, float]) -> Chart:
    """Return a small chart of every class's curve, in gray unless there are colors for all."""
    curves = list(classes.curves.values())
    gray: Tone = "soft"
    tones = SERIES if len(curves) <= len(SERIES) else (gray,) * len(curves)
    lines = [thumbnail_mark(curve, tone) for curve, tone in zip(curves, tones, strict=False)]
    return thumbnail_chart(curves[0], extent, lines)
