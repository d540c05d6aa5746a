import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.colors import to_hex, to_rgba
from matplotlib.figure import Figure

from pdlime_widgets.charts.description import (
    COLORS,
    Area,
    Axis,
    Bars,
    Cells,
    Chart,
    Dots,
    Image,
    Line,
)
from pdlime_widgets.charts.matplotlib import draw
from pdlime_widgets.charts.matplotlib.style import Style
from pdlime_widgets.charts.overlay import outlines
from tests.charts.descriptions import (
    KINDS,
    assert_same_strokes,
    charts,
    placed,
    rectangles,
    strokes,
)


def layers(ax):
    """Return the artists in the order in which they are painted."""
    return sorted([*ax.lines, *ax.collections, *ax.patches, *ax.images], key=lambda a: a.zorder)


def check_line(mark, artist):
    if isinstance(artist, LineCollection):
        found = [run for path in artist.get_paths() for run in strokes(*path.vertices.T)]
        colour, dashed = artist.get_edgecolor()[0], artist.get_linestyle()[0][1] is not None
    else:
        found = strokes(*artist.get_data())
        colour, dashed = artist.get_color(), artist.is_dashed()
    assert_same_strokes(found, strokes(mark.x, mark.y))
    assert (to_hex(colour), dashed) == (COLORS[mark.tone], mark.dashed)
    assert artist.get_linewidth() == pytest.approx(0.6 * mark.width)


def check_dots(mark, artist):
    x, y, area = placed(mark)
    if np.ndim(mark.area):
        places, widths = artist.get_offsets(), np.sqrt(artist.get_sizes())
        assert all(to_hex(colour) == COLORS[mark.tone] for colour in artist.get_facecolor())
    else:
        places, widths = artist.get_xydata(), artist.get_markersize()
        assert (artist.get_color(), artist.get_linestyle()) == (COLORS[mark.tone], "None")
        assert (artist.get_fillstyle() == "none") == mark.hollow
    np.testing.assert_array_equal(places, np.column_stack([x, y]))
    np.testing.assert_allclose(np.pi * (widths / 0.75 / 2) ** 2, area)


def check_mark(mark, chart, take):
    match mark:
        case Line():
            check_line(mark, take(mark))
        case Area():
            patch = take(mark)
            assert_same_strokes(strokes(*patch.get_path().vertices.T), strokes(mark.x, mark.y))
            assert patch.get_facecolor() == to_rgba(COLORS[mark.tone], mark.opacity)
        case Bars():
            for sides, tone in rectangles(mark):
                bar = take(mark)
                assert bar.get_bbox().extents == pytest.approx(sides)
                assert to_hex(bar.get_facecolor()) == COLORS[tone]
        case Dots() if np.ndim(mark.area) or placed(mark).size:
            check_dots(mark, take(mark))
        case Cells():
            mesh = take(mark)
            np.testing.assert_array_equal(
                mesh.get_coordinates().T, np.meshgrid(mark.x, mark.y, indexing="ij")
            )
            np.testing.assert_array_equal(mesh.get_array().T, mark.values)
            assert [to_hex(mesh.to_rgba(end)) for end in mark.extent] == list(mark.ramp)
        case Image():
            image = take(mark)
            np.testing.assert_array_equal(image.get_array(), mark.shown)
            assert list(image.get_extent()) == [
                chart.x.start,
                chart.x.end,
                chart.y.start,
                chart.y.end,
            ]
            assert image.origin == "upper"


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=12)
@given(data=st.data())
def test_matplotlib_draws_the_marks_described_in_their_order_and_nothing_else(kind, data):
    chart = data.draw(charts(kind))
    ax = draw(chart, Figure().add_subplot(), Style())
    artists = layers(ax)

    def take(mark):
        assert artists[0].get_alpha() == mark.opacity
        return artists.pop(0)

    for mark in chart.marks:
        check_mark(mark, chart, take)
    assert [artist.get_xydata().tolist() for artist in artists] == (
        [[[1, 0], [1, 1]], [[1, -2]]] if chart.cursor else []
    )
    for axis, drawn in [(chart.x, ax.xaxis), (chart.y, ax.yaxis)]:
        assert drawn.get_view_interval().tolist() == [axis.start, axis.end]
        assert drawn.get_label_text() == axis.title
        texts = [label.get_text() for label in drawn.get_ticklabels()]
        assert list(zip(drawn.get_ticklocs(), texts, strict=True)) == axis.ticks
    keys = [text.get_text() for text in ax.get_legend().get_texts()] if ax.get_legend() else []
    assert keys == [key.label for key in dict.fromkeys(chart.keys)]


def painted(mark, side):
    """Return the colour at the middle of each unit square, with y running downwards."""
    canvas = FigureCanvasAgg(Figure(figsize=(side, side), dpi=10))
    draw(
        Chart(Axis("", 0, side, []), Axis("", side, 0, []), [mark]),
        canvas.figure.add_axes((0, 0, 1, 1)),
    )
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[5::10, 5::10, :3]


def test_an_area_is_painted_without_its_holes_and_with_their_islands():
    ring = np.pad(np.pad([[1]], 1), 1, constant_values=1)
    ring = np.pad(ring, 1)
    np.testing.assert_array_equal(
        painted(Area(*outlines(ring)[1], tone="ink"), 7)[..., 0] < 99, ring
    )


def test_an_images_first_row_is_painted_at_the_top():
    rgb = np.random.default_rng(0).integers(0, 256, (3, 3, 3), dtype=np.uint8)
    np.testing.assert_array_equal(painted(Image(rgb), 3), rgb)
