import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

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
