import datetime
import enum
from decimal import Decimal
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import pdlime_widgets as pw
from pdlime_widgets.ui.code import assignments


class Size(enum.Enum):
    SMALL = 1


def rerun(value):
    target = SimpleNamespace()
    exec(assignments("view", {"value": value}), {"view": target})
    return target.value


@pytest.mark.parametrize(
    "value",
    [
        "it's \"so\" \\ \n'''",
        0.1 + 0.2,
        -np.inf,
        2**70,
        (1,),
        {("a", 2): [None, True]},
        list(range(200)),
        pd.Timestamp("2021-03-01 01:02:03.000000004"),
        pd.Timestamp("2021-10-31 00:30", tz="UTC").tz_convert("Europe/Paris"),
        pd.Timedelta("-3 days 4 ns"),
        pd.Period("2021Q2"),
        pd.Interval(0.5, 2, closed="left"),
        datetime.date(2021, 3, 1),
        datetime.time(1, 2),
        Decimal("1.50"),
        Fraction(1, 3),
        Size.SMALL,
    ],
    ids=lambda value: type(value).__name__,
)
def test_the_code_for_a_value_gives_an_equal_one_of_its_type(value):
    assert (rerun(value), type(rerun(value))) == (value, type(value))


@pytest.mark.parametrize("value", [pd.NA, pd.NaT, None, np.nan], ids=str)
def test_a_missing_value_is_written_in_words(value):
    assert pd.isna(rerun(value))
    assert "pickle" not in assignments("view", {"value": value})


@pytest.mark.parametrize(
    "array", [np.eye(2, dtype="uint8"), np.float32([[0.1, np.nan, np.inf]]), np.array(["a", "b"])]
)
def test_an_array_keeps_its_values_and_dtype(array):
    np.testing.assert_array_equal(rerun(array), array, strict=True)


@pytest.mark.parametrize("name", ["", "a b", "class", "a.", "view; x", None])
def test_a_name_that_is_no_variable_is_refused(name):
    with pytest.raises(pw.InputError, match="variable's name"):
        assignments(name, {})
