"""Checks the values that the page sends with its actions.

The page may be out of date by the time its message arrives, so any value can be a wrong one. Each
function here returns a value of the expected form, or raises an `InputError`.
"""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from pdlime_widgets.charts.description import Chart
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.options import is_integer

T = TypeVar("T")

_LONGEST_TEXT = 1_000_000
_CLICK_RADIUS_PIXELS = 20


def invalid_value(sent: object) -> InputError:
    return InputError(f"The page sent {sent!r:.60}, which is not one of its choices. Try again.")


def choose(options: Sequence[T] | np.ndarray, position: object) -> T:
    """Return the option at the position that the page sent."""
    if not is_integer(position) or not 0 <= position < len(options):
        raise invalid_value(position)
    return options[position]


def as_text(sent: object) -> str:
    if not isinstance(sent, str) or len(sent) > _LONGEST_TEXT:
        raise invalid_value(sent)
    return sent


def as_flag(sent: object) -> bool:
    if not isinstance(sent, bool):
        raise invalid_value(sent)
    return sent


def as_pair(sent: object) -> tuple[Any, Any]:
    if not isinstance(sent, list) or len(sent) != 2:
        raise invalid_value(sent)
    return sent[0], sent[1]


def as_point(sent: object) -> tuple[float, float]:
    """Return two finite numbers, such as a position on a chart."""
    pair = as_pair(sent)
    if not all(isinstance(number, int | float) and abs(number) < 1e9 for number in pair):
        raise invalid_value(sent)
    return float(pair[0]), float(pair[1])


def as_box(sent: object, chart: Chart) -> tuple[list[float], list[float]]:
    """Return the ranges of x and y in a box, whose corners are sent as fractions of the chart."""
    xs, ys = zip(*map(as_point, as_pair(sent)), strict=True)
    return sorted(map(chart.x.value, xs)), sorted(map(chart.y.value, ys))


def nearest_dot(sent: object, chart: Chart, x: np.ndarray, y: np.ndarray) -> int | None:
    """Return the position of the dot that was clicked, or None if no dot is near the click.

    The page sends the click as fractions of the chart, and then the chart's size in pixels.
    """
    (across, up), (width, height) = map(as_point, as_pair(sent))
    distances = np.hypot((chart.x.share(x) - across) * width, (chart.y.share(y) - up) * height)
    nearest = int(np.nan_to_num(distances, nan=np.inf).argmin())
    return nearest if distances[nearest] <= _CLICK_RADIUS_PIXELS else None
