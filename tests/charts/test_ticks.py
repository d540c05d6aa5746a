import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from pdlime_widgets.charts.ticks import date_ticks, number_ticks


@given(st.floats(-1e6, 1e6), st.floats(1e-3, 1e6))
def test_ticks_are_few_and_within_the_range(low, span):
    ticks = [at for at, _ in number_ticks(low, low + span)]
    assert 2 <= len(ticks) <= 8
    assert low - span * 1e-6 <= ticks[0] < ticks[-1] <= low + span * (1 + 1e-6)


def test_date_ticks_fall_on_calendar_boundaries():
    low, high = (pd.Timestamp(day).timestamp() for day in ("2011-01-05", "2012-12-28"))
    assert [text for _, text in date_ticks(low, high)] == ["Jul 2011", "Jan 2012", "Jul 2012"]
