"""The two lessons on partial dependence, against the definition as a plain loop."""

import numpy as np
import pytest

from pdlime_widgets.lessons import worlds
from tests.widgets.screens import drawn, unjoined


@pytest.mark.parametrize(("feature", "value"), [("area", 80), ("distance", 0), ("age", 60)])
def test_the_table_holds_the_overwritten_rows_their_predictions_and_the_mean(feature, value, start):
    lesson = start("what_pd_computes", feature=feature, value=value)
    rows = worlds.flats().assign(**{feature: value})
    rents = worlds.rent(rows)
    sheet = lesson.link.view.state.page.panels[0].content
    assert np.array(sheet.rows)[:, 1:].astype(float).tolist() == np.c_[rows, rents].tolist()
    assert sheet.headers[sheet.marked].startswith(feature)
    assert sheet.was == worlds.flats()[feature].astype(str).tolist()
    assert lesson.dependence == pytest.approx(rents.mean())
    assert sheet.foot == ("mean", f"{rents.mean():.1f}")


def test_the_curve_holds_only_the_points_visited_for_this_column(start):
    lesson = start("what_pd_computes", value=40)
    lesson.value = 100
    dots = drawn(lesson, "mean")
    assert dots.x.tolist() == [30, 40, 100]
    assert dots.y == pytest.approx(
        [worlds.rent(worlds.flats().assign(area=v)).mean() for v in dots.x]
    )
    lesson.feature = "age"
    assert drawn(lesson, "mean").x.tolist() == [0]


def test_correlation_parts_pd_from_the_truth_while_ale_stays_near(start):
    lesson = start("when_pd_lies")

    def errors():
        lines = drawn(lesson, "PD", 1), drawn(lesson, "ALE", 1)
        return [np.abs(line.y - 0.04 * (line.x - 175)).max() for line in lines]

    assert max(errors()) < 0.1
    assert "Both curves follow" in lesson.link.view.state.page.outcome
    lesson.correlation = 0.95
    pd_error, ale_error = errors()
    assert pd_error > 1 > 0.1 > ale_error
    assert f"PD is off by up to {pd_error:.2f} litres" in lesson.link.view.state.page.outcome
    assert [notice.code for notice in lesson.link.view.state.page.notices] == ["correlated"]

    model, X = worlds.people(0.95)
    by_hand = [model.predict(X.assign(height=h)).mean() for h in (175.0, 200.0)]
    assert drawn(lesson, "PD", 1).y[-1] == pytest.approx(by_hand[1] - by_hand[0])


def test_the_made_up_row_of_200_cm_and_40_kg_is_far_from_the_correlated_cloud(start):
    lesson = start("when_pd_lies", correlation=0.9)
    real, odd = drawn(lesson, "real people", 0), drawn(lesson, "200 cm, 40 kg", 0)
    assert np.corrcoef(real.x, real.y)[0, 1] == pytest.approx(0.9, abs=0.02)
    assert np.hypot(real.x - odd.x, real.y - odd.y).min() > 30
    assert drawn(lesson, "PD’s made-up rows", 0).y.tolist() == real.y.tolist()


def test_a_flat_average_hides_orange_lines_that_rise_and_blue_ones_that_fall(start):
    lesson = start("when_pd_lies", scene="opposed")
    assert np.ptp(drawn(lesson, "PD", 0).y) < 1e-9
    for label, colour, sign in [("dose raises it", "raises", 1), ("dose lowers it", "lowers", -1)]:
        lines = drawn(lesson, label, 1)
        assert colour in lines.colors[0]
        assert np.min(sign * np.diff(unjoined(lines.y))) > 0
    lesson.gene_share = 0.8
    assert "PD moves by +14.5 points" in lesson.link.view.state.page.outcome  # 0.6 × 25 tanh 2


def test_the_sparse_range_is_shaded_and_wrong_until_rows_fill_it(start):
    lesson = start("when_pd_lies", scene="sparse")
    shade, curve, truth = (drawn(lesson, key, 1) for key in ("few rows", "PD", "true effect"))
    assert np.nanmin(shade.x) > worlds.WET
    assert np.abs(curve.y - truth.y).max() > 4
    lesson.wet_rows = 150
    shade, curve, truth = (drawn(lesson, key, 1) for key in ("few rows", "PD", "true effect"))
    assert shade is None
    assert np.abs(curve.y - truth.y).max() < 0.6
