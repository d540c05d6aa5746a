import pandas as pd
import pytest

import pdlime_widgets as pw
from pdlime_widgets.data.column import TimeColumn, read_column
from pdlime_widgets.data.query import parse_value


@pytest.mark.parametrize("zone", [None, "Europe/Paris"])
def test_a_number_typed_for_a_date_gets_an_example_of_one(zone):
    column = TimeColumn("day", pd.Series(pd.date_range("2024-01-01", periods=3, tz=zone)), "date")
    assert parse_value(column, " 2024-01-02 ") == pd.Timestamp("2024-01-02", tz=zone)
    with pytest.raises(pw.InputError, match=r"day holds dates.*2024-05-17"):
        parse_value(column, "-1")


@pytest.mark.parametrize("typed", ["nan", "NaN", "-nan", ""])
def test_nan_is_refused_where_no_value_is_missing(typed):
    complete, gappy = (
        read_column("age", pd.Series([1.5, last]), categorical=False) for last in (2.5, None)
    )
    with pytest.raises(pw.InputError, match="age takes a number"):
        parse_value(complete, typed)
    assert parse_value(gappy, typed.lstrip("-")) is None
