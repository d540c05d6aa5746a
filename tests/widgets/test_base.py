"""What holds for every widget."""

import anywidget
import ipywidgets
import numpy as np
import pytest
import traitlets
from matplotlib import pyplot
from matplotlib.figure import Figure

import pdlime_widgets as pw
from tests.widgets.kinds import EVERY_KIND, make
from tests.widgets.screens import charts, open_models, picture, send, shown, traits

EVERY = pytest.mark.parametrize("kind", [*EVERY_KIND, *pw.lessons.__all__])


@pytest.mark.parametrize(
    ("kind", "name", "advice"),
    [
        ("explorer", "second_feature", "settings = {'second_feature'"),
        ("dependence", "featrue", "Did you mean 'feature'"),
        ("text", "edits", "Choose from"),
        ("how_lime_works", "x3", "Choose from"),
    ],
)
def test_assigning_a_trait_that_a_widget_lacks_warns_at_that_line(kind, name, advice, opened):
    widget = opened(make(kind))
    before = traits(widget)
    with pytest.warns(UserWarning, match=f"no trait '{name}'.*{advice}") as caught:
        setattr(widget, name, "b")
    assert (caught[0].filename, traits(widget)) == (__file__, before)


@EVERY
def test_a_widget_is_one_anywidget_and_its_figures_and_nests_in_a_box(kind, opened):
    before = open_models()
    widget = opened(make(kind))
    figures = widget.link.figures
    parts = [widget, widget.layout]
    for figure in figures:
        scales = [scale for mark in figure.marks for scale in mark.scales.values()]
        parts += [figure, figure.layout, *figure.marks, *scales]
    assert isinstance(widget, anywidget.AnyWidget)
    assert open_models() - before == {part.model_id for part in parts}
    assert len(figures) == len(charts(widget))

    widget.layout.width = "700px"
    box = opened(ipywidgets.VBox([widget], layout=opened(ipywidgets.Layout())))
    assert box.get_state()["children"] == [f"IPY_MODEL_{widget.model_id}"]
    assert widget.get_state()["layout"] == f"IPY_MODEL_{widget.layout.model_id}"


def test_widgets_of_different_kinds_link_by_their_traits_also_from_the_page(opened):
    explorer, lime, curve = (opened(make(kind)) for kind in ("explorer", "lime", "dependence"))
    traitlets.link((explorer, "instance"), (lime, "instance"))
    traitlets.link((explorer, "feature"), (curve, "feature"))
    send(lime, "instance", 7)
    send(explorer, "feature", 2)
    assert (shown(explorer, "instances")[0]["selected"], curve.result.feature) == (7, "c")


def test_changing_a_list_or_dict_that_was_read_changes_nothing(opened):
    explorer = opened(make("explorer", feature="a", selection=[1], move_with=["b"]))
    explorer.selection.append(2)
    explorer.settings["move_with"].append("c")
    assert (explorer.selection, explorer.settings) == ([1], {"move_with": ["b"]})


def test_an_own_instance_that_was_changed_in_place_is_explained_anew(opened):
    widget, image = opened(make("image", target=0)), np.full((8, 8, 3), 200, dtype="uint8")
    widget.instance = image
    image[..., 1:] = 0
    widget.instance = image
    assert widget.result.prediction > 0.99


@EVERY
def test_plot_returns_one_figure_with_each_chart_and_leaves_none_open(kind, opened):
    widget, before = opened(make(kind)), pyplot.get_fignums()
    figure = widget.plot()
    assert isinstance(figure, Figure)
    assert pyplot.get_fignums() == before
    blocks = [b for one in ("dependence", "chart", "image", "weights") for b in shown(widget, one)]
    titles = [block["chart"]["x"]["title"] for block in blocks]
    titles += [""] * sum(len(block["items"]) for block in shown(widget, "thumbnails"))
    assert sorted(ax.get_xlabel() for ax in figure.axes) == sorted(titles)


def test_plot_draws_the_curve_that_is_on_the_screen(opened):
    widget = opened(make("dependence", feature="b"))
    np.testing.assert_array_equal(widget.plot().axes[0].lines[0].get_ydata(), widget.result.average)


@pytest.mark.parametrize("kind", ["lime", "explorer", "text"])
def test_a_saved_notebook_shows_the_explanation_but_no_other_instance(kind, opened):
    widget = opened(make(kind, instance=1))
    (table,), saved = shown(widget, "instances"), picture(widget)
    assert f"Why {table['noun']} 1?" in saved
    assert ("<table" in saved, "<script" in saved, "bad" in saved.split("<img")[0]) == (False,) * 3
