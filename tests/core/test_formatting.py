import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pdlime_widgets.charts.ticks import date_ticks, number_ticks
from pdlime_widgets.core.formatting import format_distinct, format_prediction, format_value


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), unique=True, max_size=8))
def test_distinct_numbers_get_distinct_labels(values):
    assert len(set(format_distinct(values))) == len(values)


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (2007, "2007"),
        (12345.0, "12,345"),
        (1.5e-10, "1.5e-10"),
        (-0.0, "0"),
        (pd.NA, "(missing)"),
        (np.datetime64("2020-01-02"), "2020-01-02"),
        ("", "''"),
    ],
)
def test_values_read_as_people_write_them(value, text):
    assert format_value(value) == text


def test_predictions_keep_three_digits_of_their_scale():
    assert format_prediction(0.12345) == "0.123"
    assert format_prediction(-1e-9, signed=True) == "0.000"
    assert format_prediction(123456.7, 5e4) == "123,457"
    assert format_prediction(1.234e-10, 1e-10) == "1.23e-10"


@given(st.floats(-1e6, 1e6), st.floats(1e-3, 1e6))
def test_ticks_are_few_and_within_the_range(low, span):
    ticks = [at for at, _ in number_ticks(low, low + span)]
    assert 2 <= len(ticks) <= 8
    assert low - span * 1e-6 <= ticks[0] < ticks[-1] <= low + span * (1 + 1e-6)


def test_date_ticks_fall_on_calendar_boundaries():
    low, high = (pd.Timestamp(day).timestamp() for day in ("2011-01-05", "2012-12-28"))
    assert [text for _, text in date_ticks(low, high)] == ["Jul 2011", "Jan 2012", "Jul 2012"]
