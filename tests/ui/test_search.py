import contextlib

import numpy as np
import pandas as pd
import pytest

import pdlime_widgets as pw
from tests.widgets.screens import send, shown

X = pd.DataFrame(
    {
        "age": [20, 30, np.nan, 50, 60, 70],
        "rock and roll": ["<=50K", "R and B", "rent", None, "rent", "own"],
    }
)


def older(batch):
    return batch.age.fillna(0) / 100


def search(query, y=None, **options):
    """Return the positions that are listed, and what an empty table would say."""
    with contextlib.closing(pw.LimeWidget(older, X, y, **options)) as widget:
        send(widget, "search", query)
        (table,) = shown(widget, "instances")
    return [row["position"] for row in table["rows"]], table["empty"]


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("age > 40", [3, 4, 5]),
        ("age == missing", [2]),
        ("age != missing and age<40", [0, 1]),
        ('rock and roll == "rent"', [2, 4]),
        ("rock and roll = R and B", [1]),
        ("`rock and roll` = 'rent' and age > 40", [4]),
        ("rock and roll = missing", [3]),
        ("<=50K", [0]),
        ("predicted = old", [4, 5]),
        ("true != old and probability >= 0.6", [4]),
    ],
)
def test_a_search_lists_the_rows_that_it_describes(query, rows):
    assert search(query, ["young"] * 5 + ["old"], class_names=["young", "old"])[0] == rows


def test_a_regressions_errors_can_be_compared():
    assert search("error > 0.15", np.full(6, 0.4))[0] == [4, 5]


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("agee > 1", "Did you mean 'age'"),
        ("age > old", "takes a number"),
        ("rock and roll = rant", "Did you mean 'rent'"),
        ("age > 99", "Nothing matches"),
    ],
)
def test_an_empty_table_says_why(query, said):
    rows, why = search(query)
    assert rows == []
    assert said in why
