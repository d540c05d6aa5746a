import base64
import dataclasses
import html
import pickle
import re
import subprocess
import sys
from functools import cache

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import pdlime_widgets as pw
from tests import cases
from tests.fitted import penguins

KINDS = pytest.mark.parametrize("kind", ["curve", "ale", "surface", "explanation", "pick"])


@cache
def results():
    model, X, _ = cases.case("awkward names")
    engine, lime = pw.PartialDependence(model, X), pw.TabularLime(model, X)
    return {
        "curve": engine.curve("$5 to $10", ice=True),
        "ale": engine.ale("$5 to $10"),
        "surface": engine.surface("$5 to $10", "</script>"),
        "explanation": lime.explain(0),
        "pick": lime.pick(2, range(4)),
    }


@KINDS
def test_results_are_frozen_also_after_pickling(kind):
    for result in (results()[kind], pickle.loads(pickle.dumps(results()[kind]))):
        assert result.to_frame().equals(results()[kind].to_frame())
        with pytest.raises(dataclasses.FrozenInstanceError):
            result.method = "other"
        arrays = [value for value in vars(result).values() if isinstance(value, np.ndarray)]
        assert arrays
        assert not any(array.flags.writeable for array in arrays)


@KINDS
def test_the_rich_repr_shows_names_as_typed(kind):
    markup = results()[kind]._repr_html_()
    assert "<b>x" not in markup
    assert "</script>" not in markup
    picture = base64.b64decode(re.search('base64,([^"]+)', markup)[1]).decode()
    assert "$5 to $10" in html.unescape(picture)


@KINDS
def test_plot_draws_on_the_axes_given(kind):
    ax = Figure().add_subplot()
    assert results()[kind].plot(ax) is ax
    assert ax.has_data()


def test_plots_hold_the_results_own_numbers():
    curve, explanation = results()["curve"], results()["explanation"]
    np.testing.assert_array_equal(curve.plot().lines[0].get_ydata(), curve.average)
    assert [bar.get_width() for bar in explanation.plot().patches] == explanation.weights.tolist()


def test_a_surface_over_few_levels_has_room_for_its_colour_bars_title():
    model, X, _ = penguins()
    engine = pw.PartialDependence(model, X, method="model", target="Chinstrap", max_rows=9)
    figure = engine.surface("year", "island").plot().figure
    figure.draw_without_rendering()
    title = figure.axes[1].yaxis.label.get_window_extent()
    assert 0 <= title.y0 < title.y1 <= figure.bbox.height


def test_a_surfaces_frame_has_a_row_for_each_cell():
    surface = results()["surface"]
    cell = surface.to_frame().iloc[31]
    assert cell.tolist() == [surface.grids[0][1], surface.grids[1][1], surface.average[1, 1]]


DOSES = pd.DataFrame({"dose": [1, 2, 3] * 2, "adult": [0, 0, 0, 1, 1, 1]})


def test_a_splits_summary_says_where_its_curves_differ_most_or_that_they_do_not():
    different = pw.PartialDependence(lambda X: X.dose * X.adult, DOSES).curves_by("dose", "adult")
    assert re.match(r"Where dose is 3, .* is 3\.0+ for .*1 and 0\.0+ for .*0\.", different.summary)
    same = pw.PartialDependence(lambda X: 1.0 * X.dose, DOSES).curves_by("dose", "adult")
    assert same.summary.startswith("The curves are the same at every value of dose.")


def test_a_negative_curve_has_no_ratios_and_the_error_gives_its_values():
    curve = pw.PartialDependence(lambda X: X.dose - 2.0, DOSES).curve("dose")
    with pytest.raises(pw.InputError, match=r"is 1 at dose = 3, and at least -1\."):
        curve.relative_to(3)


def test_a_result_draws_itself_in_a_process_that_has_only_unpickled_it():
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer)._repr_html_())"
    curve = results()["curve"]
    process = subprocess.run(
        [sys.executable, "-c", code], input=pickle.dumps(curve), capture_output=True, check=True
    )
    assert b'<img src="data:image/svg+xml' in process.stdout
