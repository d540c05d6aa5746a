"""How much work a walk takes on at once, and how its arrays are allocated."""

from math import prod

import numpy as np

BLOCK = 256
"""The rows in one walk. More would share more work, but their sums would not fit the CPU cache."""

POINTS = 64
"""The most grid points along one axis in one walk. Each is one bit of a word."""

CELLS = 8_192
"""The most grid points of all features together in one walk: 16 MB of sums for each score."""

NUMBERS = 4_000_000
"""The most encoded values (rows × columns) that are held in memory at once."""

TREE_BYTES = 800 * 2**20
"""The most memory for a copy of the trees."""

_CACHE_LINE_BYTES = 64


def aligned_zeros(*shape: int) -> np.ndarray:
    """Return zeros that start on a CPU cache line, so that no vector instruction spans two."""
    cells = np.zeros(prod(shape) + _CACHE_LINE_BYTES // 8)
    start = -cells.ctypes.data % _CACHE_LINE_BYTES // 8
    return cells[start : start + prod(shape)].reshape(shape)
