"""Two small public tables, stored compressed beside this file."""

from importlib.resources import files

import pandas as pd


def load_churn() -> tuple[pd.DataFrame, pd.Series]:
    """Load 5,000 phone customers, and whether each left.

    The data is artificial, and its first 3,333 rows are the usual training set. It is
    ``mlc_churn`` from the R package modeldata (MIT licence), which took it from MLC++.

    Returns
    -------
    X : DataFrame of shape (5000, 19)
        Four columns of strings, and fifteen of numbers.
    y : Series of shape (5000,)
        "yes" for those who left, and "no" for the others.

    Examples
    --------
    >>> import pdlime_widgets as pw
    >>> X, y = pw.datasets.load_churn()
    >>> X.shape, int((y == "yes").sum())
    ((5000, 19), 707)
    """
    return _read("churn", label="churn")


def load_penguins() -> tuple[pd.DataFrame, pd.Series]:
    """Load the measurements of 344 penguins, and their species.

    They were measured by K. Gorman at Palmer Station LTER. The table comes from the R package
    palmerpenguins (CC0).

    Returns
    -------
    X : DataFrame of shape (344, 7)
        Strings and numbers, with missing values in both.
    y : Series of shape (344,)
        One of three species.

    Examples
    --------
    >>> import pdlime_widgets as pw
    >>> X, y = pw.datasets.load_penguins()
    >>> X.shape, sorted(set(y))
    ((344, 7), ['Adelie', 'Chinstrap', 'Gentoo'])
    """
    return _read("penguins", label="species")


def _read(name: str, label: str) -> tuple[pd.DataFrame, pd.Series]:
    with (files("pdlime_widgets.datasets") / f"{name}.csv.gz").open("rb") as stream:
        frame = pd.read_csv(stream, compression="gzip")
    return frame.drop(columns=label), frame[label]
