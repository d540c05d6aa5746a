"""How much the walks take on at once, and the arrays that they work in."""

from math import prod

import numpy as np

BLOCK = 256
"""Rows in one walk. More would share more of the work, but their sums would leave the cache."""

POINTS = 64
"""Grid points along one axis in one walk: the bits of a word."""

CELLS = 8_192
"""Grid points of all features in one walk, which makes 16 MB of sums for each score."""

NUMBERS = 4_000_000
"""Cells of the model's input held at once."""

TREE_BYTES = 800 * 2**20
"""The most memory for a copy of the trees."""

_LINE = 64


def aligned_zeros(*shape: int) -> np.ndarray:
    """Return floats that start on a cache line, so that no vector of a walk straddles two."""
    cells = np.zeros(prod(shape) + _LINE // 8)
    start = -cells.ctypes.data % _LINE // 8
    return cells[start : start + prod(shape)].reshape(shape)
