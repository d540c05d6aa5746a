from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import pdlime_widgets as pw
from pdlime_widgets.charts.description import Area, Bars, Key, Line, legend_entry
from pdlime_widgets.charts.overlay import image_chart, outlines, segment_outlines
from tests.widgets.media import IMAGES, QUARTERS


def winding_numbers(path, shape):
    """Count the path's vertical steps to the left of each pixel, upwards as positive."""
    counts = np.zeros(shape, dtype=int)
    for loop in np.split(path.T, np.flatnonzero(np.isnan(path[0]))):
        corners = loop[~np.isnan(loop[:, 0])].astype(int).tolist()
        assert corners[0] == corners[-1]
        for (x, y), (to_x, to_y) in pairwise(corners):
            assert x == to_x or y == to_y
            counts[slice(*sorted([y, to_y])), x:] -= np.sign(to_y - y)
    return counts


@given(arrays(int, array_shapes(min_dims=2, max_dims=2, max_side=7), elements=st.integers(-1, 1)))
def test_an_outline_encloses_exactly_its_segment_even_with_holes_and_islands(ids):
    paths = outlines(ids)
    assert set(paths) == set(ids.ravel())
    for segment, path in paths.items():
        np.testing.assert_array_equal(winding_numbers(path, ids.shape), ids == segment)


def test_a_large_images_outlines_are_within_a_stride_of_its_pixels():
    segments = np.add.outer(np.arange(1000) >= 301, 2 * (np.arange(500) >= 100))
    x, y = segment_outlines(segments)[3]
    np.testing.assert_allclose([x.min(), y.min()], [99.5, 300.5], atol=4)
    assert (x.max(), y.max()) == (499.5, 999.5)


def test_each_segment_is_tinted_by_its_weights_sign_and_size_unless_it_is_hidden():
    images = np.full_like(IMAGES, 255)
    engine = pw.ImageLime(lambda x: 2.0 * x[:, 0, 7, 0] - x[:, 7, 0, 0], segmenter=QUARTERS)
    explanation = engine.explain(images[0])
    chart = image_chart(explanation)
    up, down = (mark for mark in chart.marks if isinstance(mark, Area))
    for area, tone, segment in [(up, "raises", 3), (down, "lowers", 5)]:
        inside = winding_numbers(np.array(area.points) + 0.5, QUARTERS.shape)
        assert (area.tone, inside.tolist()) == (tone, (segment == QUARTERS).tolist())
    assert up.opacity > down.opacity
    assert (chart.x.start, chart.x.end, chart.y.start, chart.y.end) == (-0.5, 7.5, 7.5, -0.5)
    np.testing.assert_array_equal(chart.marks[0].rgb, images[0])

    marks = image_chart(explanation, hidden=[3]).marks
    assert [mark.tone for mark in marks if isinstance(mark, Area)] == ["lowers"]
    (dashed,) = (mark for mark in marks if isinstance(mark, Line) and mark.dashed)
    np.testing.assert_array_equal(dashed.points, up.points)


def test_each_weighted_segment_has_its_number_inside_it_on_a_gray_picture():
    ring = np.pad(np.full((6, 6), 7), 3, constant_values=2)
    orange = np.full((12, 12, 3), (224, 116, 28), np.uint8)
    explanation = pw.ImageLime(lambda x: x.mean(axis=(1, 2, 3)), segmenter=ring).explain(orange)
    chart = image_chart(explanation)
    inside = {label.text: ring[round(label.y), round(label.x)] for label in chart.labels}
    assert inside == {"2": 2, "7": 7}
    assert not np.ptp(chart.marks[0].shown, axis=2).any()


def test_a_key_is_pale_only_if_its_mark_is():
    solid, pale = (Bars(0, 0, 1, 1, label="a", opacity=opacity) for opacity in (1, 0.15))
    assert legend_entry(solid) == Key("area", "accent", "a")
    assert legend_entry(pale) == Key("tint", "accent", "a")
