"""Finds the shape of a curve: the stretches over which it clearly rises or falls."""

from itertools import pairwise

import numpy as np

_CLEAR_MOVE = 0.2
"""A rise or a fall counts if it covers this share of the curve's range."""

_LEVEL_HEIGHT, _LEVEL_WIDTH = 0.08, 0.15
"""An end of a stretch is level if it stays within this share of the change, for this share of
the stretch's width."""


def turning_points(y: np.ndarray) -> list[int]:
    """Return the positions between which a curve that is not constant rises and falls in turn.

    A rising or falling curve has two, and one with a peak or a dip has three. They always include
    a lowest and a highest point.
    """
    least_move = _CLEAR_MOVE * np.ptp(y)
    first_move = int((np.maximum.accumulate(y) - np.minimum.accumulate(y) >= least_move).argmax())
    direction = 1 if y[first_move] > y[0] else -1
    points = [int((direction * y[:first_move]).argmin()), first_move]
    for i in range(first_move + 1, len(y)):
        move = direction * (y[i] - y[points[-1]])
        if move > 0:
            points[-1] = i
        elif -move >= least_move:
            points.append(i)
            direction = -direction
    return points


def without_level_ends(x: np.ndarray, y: np.ndarray, start: int, end: int) -> tuple[int, int]:
    """Narrow a stretch from its lowest to its highest point, or back, to where it changes."""
    progress = (y[start : end + 1] - y[start]) / (y[end] - y[start])
    first = start + int((progress > _LEVEL_HEIGHT).argmax()) - 1
    last = end + 1 - int((progress < 1 - _LEVEL_HEIGHT)[::-1].argmax())
    least_width = _LEVEL_WIDTH * (x[end] - x[start])
    return (
        first if x[first] - x[start] >= least_width else start,
        last if x[end] - x[last] >= least_width else end,
    )


def direction(y: np.ndarray) -> int:
    """Return 1 if a curve only rises, −1 if it only falls, and 0 otherwise. Ripples are ignored."""
    moves = [np.sign(y[b] - y[a]) for a, b in pairwise(turning_points(y))] if np.ptp(y) else []
    return int(moves[0]) if len(moves) == 1 else 0


def correlation(a: np.ndarray, b: np.ndarray) -> float:
    """Return the correlation of two curves, or 0 if either is constant."""
    return float(np.corrcoef(a, b)[0, 1]) if np.ptp(a) and np.ptp(b) else 0.0
