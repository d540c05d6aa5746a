from dataclasses import replace

import numpy as np
import pytest

import pdlime_widgets as pw
from pdlime_widgets.charts.weights import pick_chart, weights_chart
from tests import cases
from tests.definitions import weights_of

X = cases.rng().normal(size=(60, 4))
ENGINE = pw.TabularLime(lambda X: X[:, 0] * X[:, 1] - X[:, 2], X)


@pytest.mark.parametrize("most", [3, 40])
def test_each_weight_is_a_bar_with_its_interval_beside_its_label_from_the_top(most):
    weights, stderr = np.array([-4, 2, 1, -0.1]), np.array([0.5, 0.1, 1, 0])
    explanation = replace(ENGINE.explain(0), weights=weights, stderr=stderr)
    chart = weights_chart(explanation, most)
    _, bars, intervals = chart.marks
    x0, y0, x1, y1 = bars.corners
    places, labels = zip(*chart.y.ticks, strict=True)
    assert (x0.any(), x1.tolist(), labels) == (False, [*weights[:most]], explanation.labels[:most])
    assert bars.tones == ["lowers", "raises", "faint", "lowers"][:most]
    np.testing.assert_allclose([(y0 + y1) / 2, *intervals.y.T], [places] * 3)
    np.testing.assert_allclose(intervals.x, (weights + np.outer([-1.96, 1.96], stderr)).T[:most])
    assert (np.diff(chart.y.share(places)) < 0).all()
    assert chart.x.start < intervals.x.min() < intervals.x.max() < chart.x.end


def test_rounding_error_is_not_stretched_into_bars():
    explanation = replace(ENGINE.explain(0), weights=np.full(4, 1e-17), stderr=np.zeros(4))
    chart = weights_chart(explanation, 40)
    assert chart.x.share(1e-17) == pytest.approx(chart.x.share(0))
    assert set(chart.marks[1].tones) == {"faint"}


def test_a_pick_has_each_weight_under_its_instance_and_beside_its_feature():
    pick = ENGINE.pick(3, range(9), n_features=2)
    chart = pick_chart(pick)
    (cells,) = chart.marks
    for i, position in chart.x.ticks:
        weights = weights_of(ENGINE.explain(int(position), n_features=2))
        expected = [weights.get(int(name[1]), 0) for _, name in chart.y.ticks]
        np.testing.assert_allclose(cells.values[i], expected)
    assert cells.values.shape == (len(pick.positions), len(chart.y.ticks))
    assert -cells.extent[0] == cells.extent[1] == np.abs(cells.values).max()
