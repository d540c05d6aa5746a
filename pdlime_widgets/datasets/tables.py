"""Two small public tables, stored compressed beside this file."""

from importlib.resources import files

import pandas as pd


def load_churn() -> tuple[pd.DataFrame, pd.Series]:
    """Return ``X, y`` for 5,000 phone customers: 19 features, and "yes" for those who left.

    The data is artificial, and its first 3,333 rows are the usual training set. It is
    ``mlc_churn`` from the R package modeldata (MIT licence), which took it from MLC++.
    """
    return _read("churn", label="churn")


def load_penguins() -> tuple[pd.DataFrame, pd.Series]:
    """Return ``X, y`` for 344 penguins of three species, with missing values.

    Measured by K. Gorman at Palmer Station LTER; from the R package palmerpenguins (CC0).
    """
    return _read("penguins", label="species")


def _read(name: str, label: str) -> tuple[pd.DataFrame, pd.Series]:
    with (files("pdlime_widgets.datasets") / f"{name}.csv.gz").open("rb") as stream:
        frame = pd.read_csv(stream, compression="gzip")
    return frame.drop(columns=label), frame[label]
