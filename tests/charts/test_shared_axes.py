"""Results drawn on shared or used Matplotlib axes stay in view, under true labels."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure

import pdlime_widgets as pw

RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "a": RNG.integers(0, 10, 60),
        "b": RNG.integers(20, 30, 60),
        "size": RNG.choice(["large", "small"], 60),
        "zone": RNG.choice(["east", "north", "west"], 60),
    }
)


def model(X):
    return 3.0 * X.a + X.b + 40 * (X["size"] == "large") + 5 * (X.zone == "west")


def other_model(X):
    return 500 - 4 * model(X)


@cache
def engines(function):
    return (
        pw.PartialDependence(function, X, y=function(X) + 1),
        pw.TabularLime(function, X),
        pw.TabularLime(function, X, kernel="shapley"),
    )


RESULTS = {
    "curve": lambda pdp, lime, shapley, k: pdp.curve("ab"[k], ice=True),
    "levels": lambda pdp, lime, shapley, k: pdp.curve(["size", "zone"][k]),
    "groups": lambda pdp, lime, shapley, k: pdp.curves_by("ab"[k], "size"),
    "observed": lambda pdp, lime, shapley, k: pdp.observed("ab"[k]),
    "surface": lambda pdp, lime, shapley, k: pdp.surface(*["ab", "ba"][k]),
    "weights": lambda pdp, lime, shapley, k: lime.explain(k, n_features=4 - 2 * k),
    "waterfall": lambda pdp, lime, shapley, k: shapley.explain(k),
    "beeswarm": lambda pdp, lime, shapley, k: shapley.summarize(range(10)),
    "pick": lambda pdp, lime, shapley, k: lime.pick(2, range(k, k + 3), n_features=2),
}


def points(ax):
    """Return every drawn point whose height is a value, in the axes' own units."""
    parts = [line.get_xydata() for line in ax.lines]
    for drawn in ax.collections:
        is_dots = isinstance(drawn, PathCollection)
        parts += [drawn.get_offsets()] if is_dots else [p.vertices for p in drawn.get_paths()]
    parts += [bar.get_corners() for bar in ax.patches if bar.get_data_transform() is ax.transData]
    every = np.vstack(parts)
    return every[np.isfinite(every).all(axis=1)]


def assert_in_view(ax):
    shares = (ax.transData + ax.transAxes.inverted()).transform(points(ax))
    assert shares.min() > -1e-9
    assert shares.max() < 1 + 1e-9


@pytest.mark.parametrize("kind", RESULTS)
def test_two_results_on_shared_axes_both_stay_in_view(kind):
    axes = Figure().subplots(1, 2, sharex=True, sharey=True)
    for k, function in enumerate((model, other_model)):
        RESULTS[kind](*engines(function), k).plot(axes[k])
    for ax in axes:
        assert_in_view(ax)


@pytest.mark.parametrize("ours_first", [False, True])
def test_the_users_own_marks_stay_in_view(ours_first):
    left, right = Figure().subplots(1, 2, sharey=True)
    steps = [
        lambda: (left.plot([-5, 40], [0, 300]), right.plot([0, 1], [-70, 0])),
        lambda: engines(model)[0].curve("a").plot(left),
    ]
    for step in steps[::-1] if ours_first else steps:
        step()
    left.get_xlim(), left.get_ylim()  # Matplotlib works the limits out only when asked.
    assert_in_view(left)
    assert_in_view(right)


def labels_at(axis):
    return dict(
        zip(axis.get_ticklocs(), (t.get_text() for t in axis.get_ticklabels()), strict=True)
    )


def test_shared_numbers_keep_their_values_and_get_ticks_over_the_whole_range():
    axes = Figure().subplots(1, 2, sharey=True)
    curves = [engines(function)[0].curve("a") for function in (model, other_model)]
    for ax, curve in zip(axes, curves, strict=True):
        np.testing.assert_array_equal(curve.plot(ax).lines[0].get_ydata(), curve.average)
    ticks = labels_at(axes[0].yaxis)
    assert all(float(text) == at for at, text in ticks.items())
    assert min(ticks) <= curves[0].average.max() < curves[1].average.min() <= max(ticks)
    # Each histogram still stands on the floor of its axes.
    for ax in axes:
        assert ax.patches[0].get_window_extent().y0 == pytest.approx(ax.bbox.y0)


def test_each_bar_on_a_shared_axis_lies_beside_its_own_name():
    axes = Figure().subplots(1, 2, sharey=True)
    explanations = [engines(model)[1].explain(k) for k in (0, 1)]
    for ax, explanation in zip(axes, explanations, strict=True):
        explanation.plot(ax)
    names = labels_at(axes[0].yaxis)
    for ax, explanation in zip(axes, explanations, strict=True):
        bars = {names[round(bar.get_center()[1])]: bar.get_width() for bar in ax.patches}
        assert bars == pytest.approx(dict(explanation.as_list()))


def test_cleared_axes_forget_what_was_drawn():
    curve, used = engines(model)[0].curve("size"), Figure().add_subplot()
    engines(other_model)[0].curve("zone").plot(used).clear()
    assert curve.plot(used).axis() == curve.plot(Figure().add_subplot()).axis()
