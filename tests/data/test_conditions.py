"""A rule is short enough to read, and as it is shown it selects the same rows."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pdlime_widgets as pw
from pdlime_widgets.data.column import read_column
from pdlime_widgets.data.conditions import Levels, Range, Rule, redactions, threshold

HOURS = np.arange(2400) % 24
DOSES = np.random.default_rng(0).random(2400)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("hours", [(1, 11), (0, 5), (12, 17), (2, 9)])
def test_no_rule_separates_values_that_differ_by_rounding_error(hours, dtype):
    X = pd.DataFrame({"sine": np.sin((2 * np.pi * HOURS / 24).astype(dtype)), "dose": DOSES})
    y = 5.0 * ((hours[0] <= HOURS) & (hours[1] > HOURS)) + DOSES
    engine = pw.PartialDependence(lambda X: X.dose * (X.sine > 0.1), X, y=y)
    spots, split = engine.weak_spots(), engine.curves_by("dose", "sine")
    assert len(spots)
    for rule, rows in [*zip(spots.rule, spots.positions, strict=True), *split.positions.items()]:
        assert not re.search(r"\d{5}|e-", rule)
        np.testing.assert_array_equal(np.flatnonzero(X.eval(rule)), rows)
    bins = engine.observed("sine").labels
    assert len(bins) == 13
    assert "sine = 0" in bins


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.integers(-3000, 3000), st.integers(1, 50), st.sampled_from([np.float32, np.float64]))
def test_a_threshold_as_it_is_shown_separates_its_two_values(low, gap, dtype):
    values = pd.Series(np.array([low / 100, (low + gap) / 100], dtype), name="x")
    column = read_column("x", values, categorical=False)
    shown = str(Range(column, high=threshold(column, *column.encoded)))
    assert values.to_frame().eval(shown).tolist() == [True, False]


def test_a_threshold_among_many_close_values_has_four_digits():
    X = pd.DataFrame({"x": np.random.default_rng(0).random(50_000), "dose": np.arange(50_000) % 2})
    split = pw.PartialDependence(lambda X: X.dose * X.x, X).curves_by("dose", "x")
    for rule, rows in split.positions.items():
        assert not re.search(r"\d{5}", rule)
        np.testing.assert_array_equal(np.flatnonzero(X.eval(rule)), rows)


def test_a_long_list_of_levels_is_counted_in_a_title_and_whole_in_the_key():
    X = pd.DataFrame({"town": [f"t{k}" for k in np.arange(2400) % 60], "dose": DOSES})
    coastal = [f"t{k}" for k in range(25)]
    engine = pw.PartialDependence(lambda X: X.dose * X.town.isin(coastal), X)
    split = engine.regions("dose")
    key = next(label for label in split.curves if " not " not in label)
    assert set(re.findall(r"t\d+", key)) == set(coastal)
    assert re.fullmatch(r"town in \((t\d+, ){3}22 others\)", split.titles[key])
    assert "or one of 22 others" in engine.findings().sentence[0]


@pytest.mark.parametrize("n_chosen", [1, 2, 4, 8, 19])
def test_every_wording_of_a_rare_level_is_redacted(n_chosen):
    towns = ["secret", *(f"t{k}" for k in range(19) for _ in range(5))]
    column = read_column("town", pd.Series(towns), categorical=True)
    rule = Rule().narrowed(0, Levels(column, np.arange(20) < n_chosen))
    if n_chosen == 19:
        rule = Rule().narrowed(0, Levels(column, np.arange(20) > 0))
    assert "secret" in str(rule)
    for text in (str(rule), rule.label, rule.words):
        assert "secret" not in redactions([rule]).get(text, text)
