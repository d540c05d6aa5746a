import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pdlime_widgets.core.formatting import format_label
from pdlime_widgets.core.units import Units

PERCENT = Units(percent=True)


def read(text):
    return float(text.replace("−", "-").replace(",", "").strip("%<>"))


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.552, "55%"), (0.014, "1.4%"), (0.002, "0.2%"), (0.997, "99.7%"), (0, "0%"), (1, "100%")],
)
def test_a_probability_is_a_percentage(value, text):
    assert PERCENT.value(value) == text


@settings(derandomize=True)
@given(st.floats(1e-12, 1 - 1e-12))
def test_a_possible_event_is_never_written_as_impossible_or_certain(value):
    written = read(PERCENT.value(value))
    assert 0 < written < 100
    assert abs(written - 100 * value) <= 0.5 + 1e-9


@settings(derandomize=True)
@given(st.floats(-10, 10), st.integers(-9, 14))
def test_other_numbers_are_right_to_a_hundredth_of_their_scale(share, exponent):
    units = Units(False, scale := 3.1 * 10.0**exponent)
    assert abs(read(units.value(share * scale)) - share * scale) <= scale / 100
    assert abs(read(units.signed(share * scale)) - share * scale) <= scale / 100


def test_changes_are_points_and_close_values_get_more_digits():
    changes = [PERCENT.change(change) for change in (0.41, -0.01, -0.003, 1e-17)]
    assert changes == ["+41 points", "−1 point", "−0.3 points", "0 points"]
    assert PERCENT.distinct([0.136, 0.144]) == ["13.6%", "14.4%"]
    assert PERCENT.ticks([0, 0.025, 0.30000000000000004]) == ["0%", "2.5%", "30%"]


def test_an_identifier_is_neither_rounded_nor_separated():
    labels = [1234567, 1234567.0, (12345, "a"), True]
    assert list(map(format_label, labels)) == ["1234567", "1234567", "12345, a", "True"]
