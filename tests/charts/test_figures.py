"""Matplotlib figures hold the results' numbers, follow the user's style, and overlap nowhere."""

import io
import pickle
import warnings
from functools import cache
from itertools import combinations

import matplotlib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import font_manager, pyplot
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.colors import to_hex
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

import pdlime_widgets as pw
from pdlime_widgets.charts.matplotlib.text import Ruler

RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "months_since_the_last_payment": RNG.integers(0, 12, 80),
        "fee in $ or $_k": RNG.uniform(0, 50_000, 80),
        "region": RNG.choice([f"district number {k}" for k in range(9)], 80),
        "plan": RNG.choice(["basic", "premium"], 80),
        "opened": pd.Timestamp("2020-01-01") + pd.to_timedelta(RNG.integers(0, 900, 80), "D"),
    }
)
MONTHS, FEE = X.columns[:2]
COLUMN = {"figure.figsize": (3.35, 2.6)}


class Model:
    classes_ = np.array(["stays", "leaves"])

    def predict_proba(self, X):
        odds = (
            X[MONTHS] / 4 * (X.plan == "basic") - X[FEE] / 30_000 + (X.region > "district number 5")
        )
        leaves = 1 / (1 + np.exp(-np.asarray(odds, dtype=float)))
        return np.column_stack([1 - leaves, leaves])


@cache
def results():
    y = np.where(RNG.random(80) < Model().predict_proba(X)[:, 1], "leaves", "stays")
    engine = pw.PartialDependence(Model(), X, y=y)
    summary = pw.TabularLime(Model(), X, kernel="shapley").summarize(range(24))
    return {
        "curve": engine.curve(FEE, ice=True),
        "months": engine.curve(MONTHS),
        "levels": engine.curve("region"),
        "dates": engine.curve("opened"),
        "ale": engine.ale(FEE),
        "split": engine.curves_by(MONTHS, "plan"),
        "other split": engine.curves_by(MONTHS, (X[FEE] > 25_000).rename("dear")),
        "surface": engine.surface(MONTHS, "plan"),
        "waterfall": summary[0],
        "beeswarm": summary,
        "gap": pw.Cohorts(Model(), X, "plan").gap("basic", "premium"),
        "loss": engine.importance("loss"),
    }


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def tick_labels(axis):
    axis.get_ticklabels()  # This writes the labels.
    low, high = sorted(axis.get_view_interval())
    ticks = zip(axis.get_majorticklocs(), axis.get_major_ticks(), strict=False)
    labels = ((at, text) for at, tick in ticks for text in (tick.label1, tick.label2))
    return {at: text for at, text in labels if low <= at <= high and text.get_visible()}


def assert_legible(figure):
    """Every text is inside the figure and at least 6 points, and no two overlap."""
    figure.draw_without_rendering()
    texts, legends = [], list(figure.legends)
    for ax in figure.axes:
        texts += [ax.title, ax.xaxis.label, ax.yaxis.label, *ax.texts]
        for axis in (ax.xaxis, ax.yaxis):
            texts += tick_labels(axis).values()
        legends += filter(None, [ax.get_legend()])
    texts = [t for t in [*texts, *(t for one in legends for t in one.get_texts())] if t.get_text()]
    boxes = [(text.get_text(), text.get_window_extent().padded(-0.5)) for text in texts]
    assert min(text.get_fontsize() for text in texts) >= 6
    assert [t for t, box in boxes if figure.bbox.count_contains(box.corners()) < 4] == []
    assert [(s, t) for (s, a), (t, b) in combinations(boxes, 2) if a.overlaps(b)] == []
    for legend in legends:
        assert not any(legend.get_window_extent().overlaps(ax.bbox) for ax in figure.axes)


@pytest.mark.parametrize("style", ["ggplot", "dark_background"])
def test_a_curve_holds_its_own_numbers_in_the_colors_of_the_style_sheet(style):
    curve, split = results()["curve"], results()["split"]
    with pyplot.style.context(
        [style, {"lines.linewidth": 3, "font.family": "serif", "font.size": 14}]
    ):
        cycle = [to_hex(f"C{k}") for k in range(2)]
        ink = to_hex(matplotlib.rcParams["text.color"])
        ax, groups = curve.plot(), split.plot()
    np.testing.assert_array_equal(ax.lines[0].get_xydata().T, [curve.grid, curve.average])
    assert to_hex(ax.lines[0].get_color()) == cycle[0]
    assert ax.lines[0].get_linewidth() == 2 * curve.plot().lines[0].get_linewidth()
    ticks = tick_labels(ax.yaxis)
    assert len(ticks) > 2
    for at, text in ticks.items():
        assert (text.get_text(), text.get_fontsize()) == (f"{at:.0%}", 14)
        assert text.get_fontfamily()[0] == "serif"
    assert {to_hex(text.get_color()) for text in ax.get_legend().get_texts()} == {ink}
    drawn = {to_hex(line.get_color()): line for line in groups.lines}
    for color, part in zip(cycle, split.curves.values(), strict=True):
        np.testing.assert_array_equal(drawn[color].get_ydata(), part.average)
    assert (
        len({line.get_marker() for line in drawn.values()}) == 3
    )  # So grayscale tells them apart.


@pytest.mark.parametrize("style", ["grayscale", "bmh"])
def test_a_waterfall_writes_each_step_in_points_beside_its_bar(style):
    explanation = results()["waterfall"]
    with pyplot.style.context(style):
        ax = explanation.plot()
    first, *numbers, last = ax.texts
    np.testing.assert_allclose(
        [bar.get_width() for bar in ax.patches], explanation.weights, atol=1e-12
    )
    written = [float(text.get_text().replace("−", "-")) for text in numbers]
    np.testing.assert_allclose(written, 100 * explanation.weights, atol=0.5)
    assert [text.xy[1] for text in numbers] == pytest.approx(
        [b.get_center()[1] for b in ax.patches]
    )
    assert first.get_text() == f"average {explanation.intercept:.0%}"
    assert last.get_text() == f"prediction {explanation.prediction:.0%}"


@pytest.mark.parametrize(
    "kind", ["split", "levels", "dates", "surface", "waterfall", "beeswarm", "gap"]
)
def test_a_figure_one_column_wide_is_legible_even_under_a_title_that_is_added_later(kind):
    with pyplot.rc_context(COLUMN):
        ax = results()[kind].plot()
    ax.set_title("(a)")
    assert ax.figure.get_figwidth() == 3.35
    assert_legible(ax.figure)


@pytest.mark.parametrize("kind", ["split", "beeswarm"])
def test_a_chart_fits_small_axes_that_the_user_made(kind):
    figure, ax = pyplot.subplots(figsize=(3.35, 2.6), layout="constrained")
    results()[kind].plot(ax)
    assert_legible(figure)


def test_a_resized_figure_is_fitted_again_and_keeps_the_users_changes():
    ax = pickle.loads(pickle.dumps(results()["levels"].plot()))
    ax.set(ylabel=r"$\hat p$", ylim=(0, 1))
    ax.get_legend().remove()
    ax.figure.set_size_inches(3.35, 2.6)
    assert_legible(ax.figure)
    assert (ax.get_ylabel(), ax.yaxis.label.get_parse_math()) == (r"$\hat p$", True)
    assert (ax.get_legend(), ax.get_ylim()) == (None, (0, 1))


def test_a_second_curve_on_the_same_axes_takes_the_next_color():
    ax = results()["months"].plot(results()["months"].plot())
    assert [to_hex(line.get_color()) for line in ax.lines] == [to_hex("C0"), to_hex("C1")]


def test_a_plain_savefig_keeps_text_as_text_and_changes_no_setting():
    before, svg, pdf, pages = dict(matplotlib.rcParams), io.StringIO(), io.BytesIO(), io.BytesIO()
    figure = results()["curve"].plot().figure
    figure.savefig(svg, format="svg")
    figure.savefig(pdf, format="pdf")
    with PdfPages(pages) as document:
        document.savefig(figure)
    assert f">{FEE}</text>" in svg.getvalue()
    assert (b"/FontFile2" in pdf.getvalue(), b"/Type3" in pdf.getvalue()) == (True, False)
    assert b"/Type3" in pages.getvalue()  # A document of several pages follows the user's setting.
    assert dict(matplotlib.rcParams) == before


@pytest.mark.skipif(
    "Noto Sans CJK JP" not in font_manager.get_font_names(), reason="No Japanese font is installed."
)
def test_japanese_labels_find_a_font():
    table = pd.DataFrame({"契約の種類": ["月払い", "年払い"] * 5})
    curve = pw.PartialDependence(lambda X: 1.0 * (X["契約の種類"] == "月払い"), table).curve(0)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")
        figure = pw.plot({"解約の確率": curve})
        figure.savefig(pdf := io.BytesIO(), format="pdf")
        assert_legible(figure)
    assert b"/FontFile2" not in pdf.getvalue()  # That would call an OpenType font TrueType.


@settings(max_examples=30)
@given(text=st.text("abcWi_ =/1", min_size=1, max_size=60), width=st.integers(40, 200))
def test_wrapped_text_keeps_every_letter_and_fits_as_matplotlib_measures_it(text, width):
    font = FontProperties(size=10)
    lines = Ruler(font).wrapped(text, width).split("\n")
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")
    for line in filter(str.strip, lines):
        assert text_to_path.get_text_width_height_descent(line, font, False)[0] <= width + 1


def test_a_grid_shares_an_axis_only_between_panels_of_one_quantity():
    chosen = [results()[kind] for kind in ("curve", "months", "ale")]
    a, b, ale = pw.plot(chosen).axes
    for ax, curve in zip((a, b, ale), chosen, strict=True):
        np.testing.assert_array_equal(ax.lines[0].get_ydata(), curve.average)
        histogram = [bar for bar in ax.patches if bar.get_alpha() == 1]
        lowest = ax.transData.transform((0, curve.average.min()))[1]
        assert max(bar.get_window_extent().y1 for bar in histogram) < lowest
        assert curve.average.max() < ax.get_ylim()[1]
    assert set(a.get_shared_y_axes().get_siblings(a)) == {a, b}
    assert (b.get_ylabel(), ale.get_ylabel().endswith("(points)")) == ("", True)
    a, b = pw.plot(chosen[:2], sharey=False).axes
    assert a.get_ylim() != b.get_ylim()


def test_one_legend_gives_each_group_one_color_of_its_own():
    splits = [results()["split"], results()["other split"]]
    figure = pw.plot(splits)
    (legend,) = figure.legends
    pairs = zip(legend.get_texts(), legend.legend_handles, strict=True)
    colors = {text.get_text().split(" (")[0]: handle.get_color() for text, handle in pairs}
    for ax, split in zip(figure.axes, splits, strict=True):
        assert ax.get_legend() is None
        drawn = {line.get_color(): line.get_ydata() for line in ax.lines}
        for label, curve in split.curves.items():
            np.testing.assert_array_equal(drawn[colors[split.titles[label]]], curve.average)
    assert len({colors[title] for split in splits for title in split.titles.values()}) == 4


def test_a_grid_of_every_kind_overlaps_nowhere():
    figure = pw.plot(results())
    assert [ax.get_title() for ax in figure.axes[:12]] == list(results())
    assert_legible(figure)
    widths = [bar.get_width() for bar in figure.axes[11].patches]
    assert widths == results()["loss"].importance.tolist()


@pytest.mark.parametrize(("n", "style"), [(20, {}), (4, COLUMN)])
def test_a_grid_of_curves_overlaps_nowhere(n, style):
    curves = [results()[kind] for kind in ("months", "levels", "dates", "curve")] * 5
    with pyplot.rc_context(style):
        figure = pw.plot(curves[:n])
    assert len(figure.axes) == n
    assert_legible(figure)


def test_ncols_sets_the_panels_in_a_row():
    figure = pw.plot(results()["split"].curves, ncols=1)
    assert [ax.get_subplotspec().get_geometry()[:2] for ax in figure.axes] == [(2, 1)] * 2
    assert [ax.get_title() for ax in figure.axes] == ["basic", "premium"]


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (lambda curve: [], {}, "empty"),
        (lambda curve: [curve, "age"], {}, r"results\[1\] is a str"),
        (lambda curve: {"a": [curve]}, {}, "one flat list"),
        (lambda curve: curve.to_frame(), {}, "DataFrame.*importance"),
        (lambda curve: [curve] * 101, {}, "at most 100"),
        (lambda curve: curve, {"ncols": 0}, "ncols"),
        (lambda curve: curve, {"sharey": "row"}, "True or False"),
    ],
)
def test_bad_input_is_named_and_leaves_no_figure(make, options, message):
    with pytest.raises(pw.InputError, match=message):
        pw.plot(make(results()["months"]), **options)
    assert not pyplot.get_fignums()
