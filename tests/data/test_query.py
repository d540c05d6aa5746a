import pandas as pd
import pytest

import pdlime_widgets as pw
from pdlime_widgets.data.column import TimeColumn
from pdlime_widgets.data.query import parse_value


@pytest.mark.parametrize("zone", [None, "Europe/Paris"])
def test_a_number_typed_for_a_date_gets_an_example_of_one(zone):
    column = TimeColumn("day", pd.Series(pd.date_range("2024-01-01", periods=3, tz=zone)), "date")
    assert parse_value(column, " 2024-01-02 ") == pd.Timestamp("2024-01-02", tz=zone)
    with pytest.raises(pw.InputError, match=r"day holds dates.*2024-05-17"):
        parse_value(column, "-1")
