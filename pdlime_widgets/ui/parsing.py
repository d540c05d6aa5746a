"""What the browser sends, as checked values."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from pdlime_widgets.charts.description import Chart
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.options import is_integer

T = TypeVar("T")

_LONGEST_TEXT = 1_000_000
_REACH_PIXELS = 20


def refuse(sent: object) -> InputError:
    return InputError(f"The page sent {sent!r:.60}, which is not one of its choices. Try again.")


def choose(options: Sequence[T] | np.ndarray, index: object) -> T:
    if not is_integer(index) or not 0 <= index < len(options):
        raise refuse(index)
    return options[index]


def as_text(sent: object) -> str:
    if not isinstance(sent, str) or len(sent) > _LONGEST_TEXT:
        raise refuse(sent)
    return sent


def as_flag(sent: object) -> bool:
    if not isinstance(sent, bool):
        raise refuse(sent)
    return sent


def as_pair(sent: object) -> tuple[Any, Any]:
    if not isinstance(sent, list) or len(sent) != 2:
        raise refuse(sent)
    return sent[0], sent[1]


def as_point(sent: object) -> tuple[float, float]:
    """Return two finite numbers, such as a place on a chart."""
    pair = as_pair(sent)
    if not all(isinstance(number, int | float) and abs(number) < 1e9 for number in pair):
        raise refuse(sent)
    return float(pair[0]), float(pair[1])


def nearest_dot(sent: object, chart: Chart, x: np.ndarray, y: np.ndarray) -> int | None:
    """Return which of a chart's dots was clicked, if any is within reach."""
    (across, up), (width, height) = map(as_point, as_pair(sent))
    apart = np.hypot((chart.x.share(x) - across) * width, (chart.y.share(y) - up) * height)
    at = int(np.nan_to_num(apart, nan=np.inf).argmin())
    return at if apart[at] <= _REACH_PIXELS else None


def as_box(sent: object, chart: Chart) -> tuple[list[float], list[float]]:
    """Return the ranges of x and y between two corners, which are sent as shares of the chart."""
    xs, ys = zip(*map(as_point, as_pair(sent)), strict=True)
    return sorted(map(chart.x.value, xs)), sorted(map(chart.y.value, ys))
