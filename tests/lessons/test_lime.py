"""The lessons on LIME, against scikit-learn's fits to what they draw."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Lasso, LinearRegression

import pdlime_widgets as pw
from pdlime_widgets.lessons import worlds
from pdlime_widgets.lessons.lime_doubts import Doubts
from pdlime_widgets.lessons.lime_to_shapley import Kernels
from pdlime_widgets.lessons.lime_works import Fitting
from tests.widgets.screens import charts, drawn, send


def samples_on_the_chart(lesson):
    marks = drawn(lesson, "above 0.5", 0), drawn(lesson, "below", 0)
    x1, x2 = (np.concatenate([getattr(mark, key) for mark in marks]) for key in "xy")
    sizes = np.concatenate([mark.size * mark.default_size for mark in marks])
    Z = pd.DataFrame({"x1": x1, "x2": x2})
    weights = np.exp(-((x1 - lesson.x1) ** 2 + (x2 - lesson.x2) ** 2) / lesson.kernel_width**2)
    return Z, weights, sizes


@pytest.mark.parametrize("k", [1, 2])
def test_the_line_and_the_loss_are_the_weighted_fit_to_the_dots_on_the_chart(k, start):
    lesson = start("how_lime_works", x1=-1.7, x2=-0.2, kernel_width=0.9, n_features=k)
    Z, weights, sizes = samples_on_the_chart(lesson)
    assert len(Z) == lesson.n_samples
    assert sizes == pytest.approx(110 * np.maximum(weights, 0.03))

    kept, f = list(lesson.result.features), worlds.wave(Z)
    fit = LinearRegression().fit(Z[kept], f, sample_weight=weights)
    assert len(kept) == k
    assert lesson.result.weights == pytest.approx(fit.coef_)
    line = drawn(lesson, "LIME’s line", 0)
    assert fit.predict(pd.DataFrame({"x1": line.x, "x2": line.y})[kept]) == pytest.approx(0.5)
    loss = np.average((f - fit.predict(Z[kept])) ** 2, weights=weights)
    assert f"= {loss:.4f}," in lesson.link.view.state.page.panels[2].caption


@pytest.mark.parametrize(("x1", "x2", "chosen"), [(0, 0, "x1"), (1, 1, "x2")])
def test_the_path_is_the_lassos_and_k_keeps_what_enters_first(x1, x2, chosen, start):
    lesson = start("how_lime_works", x1=x1, x2=x2, n_features=1)
    Z, weights, _ = samples_on_the_chart(lesson)
    f = worlds.wave(Z)
    greatest = np.abs(np.cov(Z.T, f, aweights=weights, bias=True)[2, :2]).max()
    for lifted in (5, 50, 90):
        lasso = Lasso(greatest * (1 - lifted / 100), tol=1e-12).fit(Z, f, sample_weight=weights)
        lines = [drawn(lesson, name, 3) for name in Z]
        assert [np.interp(lifted, m.x, m.y) for m in lines] == pytest.approx(lasso.coef_, abs=1e-6)
    assert lesson.result.features == (chosen,)
    assert f"{chosen} enters first" in lesson.link.view.state.page.panels[3].caption


def test_weighing_wide_samples_tends_to_the_engines_draws_from_the_kernel():
    engine = pw.TabularLime(
        worlds.wave, worlds.plane(), sampling="gaussian", kernel_width=0.7, n_samples=50_000
    )
    weighed = Fitting(x1=0.3, x2=0.6, kernel_width=0.7, n_samples=50_000).result
    assert weighed.weights == pytest.approx(engine.explain([0.3, 0.6]).weights, abs=0.01)


@given(st.floats(-3, 3), st.floats(-2, 2), st.floats(0.3, 3), st.sampled_from([25, 100]))
def test_every_place_and_width_gives_finite_marks(x1, x2, width, n):
    for panel in Fitting(x1, x2, width, n).page.panels:
        assert all(np.isfinite([mark.x, mark.y]).all() for mark in panel.content.marks)


def test_a_dot_dragged_off_the_chart_comes_back_to_the_edge(start):
    lesson = start("how_lime_works")
    chart, _ = charts(lesson)[0]
    send(lesson, "drag", [1.7, float(chart.y.share(-1.2345))])
    assert (lesson.x1, lesson.x2) == (3, -1.23)
    assert drawn(lesson, "instance").x.tolist() == [3]


def test_the_draws_are_the_engines_and_settle_as_samples_grow(start):
    lesson = start("when_to_doubt_lime", draws=8)

    def scatter():
        dots = drawn(lesson, "raises it", 0), drawn(lesson, "lowers it", 0)
        assert dots[0].x.min() > 0 >= dots[1].x.max()
        weights = pd.Series(*(np.concatenate([getattr(m, key) for m in dots]) for key in "xy"))
        assert len(weights) == 8 * 5
        return weights.groupby(level=0).std().mean()

    few, lesson.n_samples = scatter(), 2048
    assert scatter() < few / 5
    engine = pw.TabularLime(worlds.default_risk, worlds.applicants(), random_state=8)
    assert lesson.result.as_list() == engine.explain(0).as_list()


def test_the_leak_leads_every_explanation_and_removing_it_helps_in_use(start):
    lesson = start("when_to_doubt_lime", scene="leak")

    def scores():
        return [float(row[1][:-1]) for row in lesson.link.view.state.page.panels[2].content.rows]

    tested, in_use, baseline = scores()
    assert lesson.link.view.state.page.outcome.startswith("refund_issued leads 20 of 20")
    assert tested > 95
    assert in_use < baseline + 3
    lesson.dropped = "refund_issued"
    tested, in_use, baseline = scores()
    assert "refund_issued" not in lesson.result.features
    own, names = drawn(lesson, "this customer"), [name for _, name in charts(lesson)[0][0].y.ticks]
    assert dict(zip(np.take(names, own.y.astype(int)), own.x, strict=True)) == dict(
        zip(lesson.result.features, lesson.result.weights, strict=True)
    )
    assert tested == in_use > baseline + 15


def test_no_customers_weight_falls_off_the_chart_whatever_is_dropped():
    for dropped in (None, *worlds.CUSTOMER_COLUMNS):
        plot = Doubts(scene="leak", dropped=dropped).page.panels[1].content
        assert (
            max(np.abs(mark.x).max(initial=0) for mark in plot.marks) < plot.x.end == -plot.x.start
        )


def test_the_two_kernels_weights_are_shapleys_definition_and_the_engines_limit():
    state, X = Kernels(interaction=30, kernel_width=0.85), worlds.borrowers()

    def model(X):
        return worlds.risk_points(X, 30)

    def value(kept):
        return model(X.assign(**{name: worlds.BORROWER[name] for name in kept})).mean()

    gains = [
        [value(order[: order.index(name) + 1]) - value(order[: order.index(name)]) for name in X]
        for order in permutations(X)
    ]
    assert state.weights["Shapley"] == pytest.approx(np.mean(gains, axis=0))
    usual = pw.TabularLime(model, X, kernel_width=0.85, n_samples=50_000).explain(worlds.BORROWER)
    by_name = dict(zip(usual.features, usual.weights, strict=True))
    assert state.weights["exponential"] == pytest.approx([by_name[name] for name in X], abs=0.3)
