"""Which notices a pane shows, and which it keeps under Details."""

from typing import get_args

import numpy as np
import pandas as pd
import pytest

import pdlime_widgets as pw
from pdlime_widgets.core.notices import Code, with_advice
from pdlime_widgets.ui.notices import notice_details, notices_with_advice


def shown(notices, **options):
    return [item.finding for item in notices_with_advice(notices, **options).items]


def related(correlation):
    a, noise, c = np.random.default_rng(0).normal(size=(3, 1000))
    return pd.DataFrame(
        {"a": a, "b": correlation * a + (1 - correlation**2) ** 0.5 * noise, "c": c}
    )


@pytest.mark.parametrize(("correlation", "is_shown"), [(0.7, False), (0.9, True)])
def test_a_curve_warns_on_screen_only_of_a_very_strong_relation(correlation, is_shown):
    notices = pw.PartialDependence(lambda X: X.a, related(correlation)).curve("a").notices
    (notice,) = (notice for notice in notices if notice.code == "correlated")
    assert "move_with" in notice.message
    assert (notice.finding in shown(notices)) == is_shown
    assert (notice.finding in notice_details(notices)) != is_shown


@pytest.mark.parametrize(
    ("slopes", "expected"),
    [
        ((3, 1, 1), []),
        ((2, 2, 5), []),
        ((3, -2.5, 1), ["their effects largely cancel, so read them as one."]),
        ((2, 2, 2.5), ["together they outweigh c."]),
    ],
)
def test_weights_warn_on_screen_only_if_grouping_would_change_the_leading_reason(slopes, expected):
    lime = pw.TabularLime(lambda X: X @ np.array(slopes), related(0.9), kernel="shapley")
    notices = lime.explain([1, 1, 1]).notices
    assert [notice.code for notice in notices] == ["correlated"]
    assert [text.partition(", and ")[2] for text in shown(notices)] == expected


@pytest.mark.parametrize("code", get_args(Code))
def test_every_notice_is_given_once_and_no_keyword_is_on_screen(code):
    notice = with_advice(code, "Something is amiss", "pass a_keyword")
    items = notices_with_advice([notice, notice]).items
    assert [*shown([notice, notice]), *notice_details([notice, notice])].count(notice.finding) == 1
    assert not any("a_keyword" in item.finding + item.advice for item in items)
    assert shown([notice], said=[notice]) == notice_details([notice], said=[notice]) == []


def test_a_doubt_about_the_model_comes_before_one_about_the_method():
    notices = [pw.Notice("few_samples", "Few."), pw.Notice("weak_model", "Weak.")]
    assert shown(notices) == ["Weak.", "Few."]
