import numpy as np
import pandas as pd
import pytest

import pdlime_widgets as pw
from tests.widgets.screens import listed, send, shown

X = pd.DataFrame(
    {
        "age": [20, 30, np.nan, 50, 60, 70],
        "rock and roll": ["<=50K", "R and B", "rent", None, "rent", "own"],
    }
)


def older(batch):
    return batch.age.fillna(0) / 100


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
def test_a_search_lists_the_rows_that_it_describes(query, rows, opened):
    y = ["young"] * 5 + ["old"]
    widget = opened(pw.LimeWidget(older, X, y, class_names=["young", "old"]))
    send(widget, "search", query)
    assert listed(widget) == rows


def test_a_regressions_errors_can_be_compared(opened):
    widget = opened(pw.LimeWidget(older, X, np.full(6, 0.4)))
    send(widget, "search", "error > 0.15")
    assert listed(widget) == [4, 5]


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("agee > 1", "Did you mean 'age'"),
        ("age > old", "takes a number"),
        ("rock and roll = rant", "Did you mean 'rent'"),
        ("age > 99", "Nothing matches"),
    ],
)
def test_an_empty_table_says_why(query, said, opened):
    widget = opened(pw.LimeWidget(older, X))
    send(widget, "search", query)
    assert listed(widget) == []
    assert said in shown(widget, "instances")[0]["empty"]
