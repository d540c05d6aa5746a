import re

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from pdlime_widgets.views.image import outlines


def winding_numbers(path, shape):
    """Count the path's vertical steps to the left of each pixel, upwards as positive."""
    counts = np.zeros(shape, dtype=int)
    for x, y, moves in re.findall(r"M(\d+) (\d+)([^z]*)z", path):
        start = x, y = int(x), int(y)
        for axis, length in re.findall(r"([hv])(-?\d+)", moves):
            if axis == "h":
                x += int(length)
            else:
                counts[slice(*sorted([y, y + int(length)])), x:] -= np.sign(int(length))
                y += int(length)
        assert (x, y) == start
    return counts


@given(arrays(int, array_shapes(min_dims=2, max_dims=2, max_side=7), elements=st.integers(-1, 1)))
def test_an_outline_encloses_exactly_its_segment_even_with_holes_and_islands(ids):
    paths = outlines(ids)
    assert set(paths) == set(ids.ravel())
    for segment, path in paths.items():
        np.testing.assert_array_equal(winding_numbers(path, ids.shape), ids == segment)
