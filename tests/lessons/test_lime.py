"""The two lessons on LIME, against scikit-learn's fits to what they draw."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Lasso, LinearRegression

import pdlime_widgets as pw
from pdlime_widgets.lessons import worlds
from pdlime_widgets.lessons.lime_doubts import Doubts
from pdlime_widgets.lessons.lime_works import Fitting


def samples_on_the_chart(lesson, drawn):
    marks = drawn(lesson, 0, "above 0.5"), drawn(lesson, 0, "below")
    x1, x2, sizes = (np.concatenate([getattr(m, key) for m in marks]) for key in ("x", "y", "size"))
    Z = pd.DataFrame({"x1": x1, "x2": x2})
    weights = np.exp(-((x1 - lesson.x1) ** 2 + (x2 - lesson.x2) ** 2) / lesson.kernel_width**2)
    return Z, weights, sizes


@pytest.mark.parametrize("k", [1, 2])
def test_the_line_and_the_loss_are_the_weighted_fit_to_the_dots_on_the_chart(k, start, drawn):
    lesson = start("how_lime_works", x1=-1.7, x2=-0.2, kernel_width=0.9, n_features=k)
    Z, weights, sizes = samples_on_the_chart(lesson, drawn)
    assert len(Z) == lesson.n_samples
    assert sizes == pytest.approx(np.maximum(weights, 0.03))

    kept, f = list(lesson.result.features), worlds.wave(Z)
    fit = LinearRegression().fit(Z[kept], f, sample_weight=weights)
    assert len(kept) == k
    assert lesson.result.weights == pytest.approx(fit.coef_)
    line = drawn(lesson, 0, "LIME’s line")
    assert fit.predict(pd.DataFrame({"x1": line.x, "x2": line.y})[kept]) == pytest.approx(0.5)
    loss = np.average((f - fit.predict(Z[kept])) ** 2, weights=weights)
    assert f"= {loss:.4f}," in lesson._state.page.panes[2].caption


@pytest.mark.parametrize(("x1", "x2", "chosen"), [(0, 0, "x1"), (1, 1, "x2")])
def test_the_path_is_the_lassos_and_k_keeps_what_enters_first(x1, x2, chosen, start, drawn):
    lesson = start("how_lime_works", x1=x1, x2=x2, n_features=1)
    Z, weights, _ = samples_on_the_chart(lesson, drawn)
    f = worlds.wave(Z)
    greatest = np.abs(np.cov(Z.T, f, aweights=weights, bias=True)[2, :2]).max()
    for lifted in (5, 50, 90):
        lasso = Lasso(greatest * (1 - lifted / 100), tol=1e-12).fit(Z, f, sample_weight=weights)
        lines = [drawn(lesson, 3, name) for name in Z]
        assert [np.interp(lifted, m.x, m.y) for m in lines] == pytest.approx(lasso.coef_, abs=1e-6)
    assert lesson.result.features == (chosen,)
    assert f"{chosen} enters first" in lesson._state.page.panes[3].caption


def test_weighing_wide_samples_tends_to_the_engines_draws_from_the_kernel():
    engine = pw.TabularLime(
        worlds.wave, worlds.plane(), sampling="gaussian", kernel_width=0.7, n_samples=50_000
    )
    weighed = Fitting(x1=0.3, x2=0.6, kernel_width=0.7, n_samples=50_000).result
    assert weighed.weights == pytest.approx(engine.explain([0.3, 0.6]).weights, abs=0.01)


@given(st.floats(-3, 3), st.floats(-2, 2), st.floats(0.3, 3), st.sampled_from([25, 100]))
def test_every_place_and_width_gives_finite_marks(x1, x2, width, n):
    for pane in Fitting(x1, x2, width, n).page.panes:
        assert all(np.isfinite([layer.x, layer.y]).all() for layer in pane.content.layers)


def test_a_dot_dragged_off_the_chart_comes_back_to_the_edge(start, drawn):
    lesson = start("how_lime_works")
    dot = drawn(lesson, 0, "instance")
    with dot.hold_trait_notifications():
        dot.x, dot.y = [9.0], [-1.2345]
    assert (lesson.x1, lesson.x2) == (3, -1.23)
    assert dot.x.tolist() == [3]


def test_the_draws_are_the_engines_and_settle_as_samples_grow(start, drawn):
    lesson = start("when_to_doubt_lime", draws=8)

    def scatter():
        dots = drawn(lesson, 0, "raises it"), drawn(lesson, 0, "lowers it")
        assert dots[0].x.min() > 0 >= dots[1].x.max()
        weights = pd.Series(*(np.concatenate([getattr(m, key) for m in dots]) for key in "xy"))
        assert len(weights) == 8 * 5
        return weights.groupby(level=0).std().mean()

    few, lesson.n_samples = scatter(), 2048
    assert scatter() < few / 5
    engine = pw.TabularLime(worlds.default_risk, worlds.applicants(), random_state=8)
    assert lesson.result.as_list() == engine.explain(0).as_list()


def test_the_leak_leads_every_explanation_and_removing_it_helps_in_use(start, drawn):
    lesson = start("when_to_doubt_lime", scene="leak")

    def scores():
        return [float(row[1][:-1]) for row in lesson._state.page.panes[2].content.rows]

    tested, in_use, baseline = scores()
    assert lesson._state.page.outcome.startswith("refund_issued leads 20 of 20")
    assert tested > 95
    assert in_use < baseline + 3
    lesson.dropped = "refund_issued"
    tested, in_use, baseline = scores()
    assert "refund_issued" not in lesson.result.features
    own, names = drawn(lesson, 1, "this customer"), lesson._state.page.panes[1].content.y.names
    assert dict(zip(np.take(names, own.y.astype(int)), own.x, strict=True)) == dict(
        zip(lesson.result.features, lesson.result.weights, strict=True)
    )
    assert tested == in_use > baseline + 15


def test_no_customers_weight_falls_off_the_chart_whatever_is_dropped():
    for dropped in (None, *worlds.CUSTOMER_COLUMNS):
        plot = Doubts(scene="leak", dropped=dropped).page.panes[1].content
        assert max(np.abs(layer.x).max() for layer in plot.layers) < plot.x.high == -plot.x.low
